"""Several findings a case, each with a truth of its own, such as a nodule and an effusion."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from mcsim.studies.tables import values
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.raw_table import Table


def _texts(column: pd.Series) -> pd.Series:
    codes, names = labels(column)
    return pd.Series(names[codes], column.index, dtype=object)


def findings_column(table: Table, among: Sequence[str]) -> str | None:
    """One of these, if a case has several truths, and just one for each of its values."""
    if not (among and {"case", "truth"} <= set(table.cells)):
        return None
    ids = [role for role in ("case", "patient") if role in table.cells]
    stated = table.cells[[*ids, "truth"]].apply(_texts)
    stated = stated[~stated["truth"].str.casefold().isin(values.MISSING)]
    if stated.empty or stated.groupby(ids)["truth"].nunique().max() == 1:
        return None
    wanted = {name.strip().casefold() for name in among}
    for name, column in table.unused.items():
        if name.casefold() in wanted:
            by_finding = stated.assign(finding=_texts(column)).groupby([*ids, "finding"])["truth"]
            cases = len(stated.drop_duplicates(ids))
            is_usual = by_finding.ngroups >= 1.5 * cases  # and not a slip in a few rows
            if is_usual and by_finding.nunique().max() == 1:
                return name
    return None


def by_finding(table: Table, name: str) -> Table:
    """Each finding becomes a case. Those of one case stay together, as a patient's do."""
    column = next((c for n, c in table.unused.items() if n.casefold() == name.casefold()), None)
    if column is None:
        return table
    case = _texts(table.cells["case"])
    findings = (case + ", " + _texts(column)).where(case != "", "")
    patient = table.cells.get("patient", case)
    return replace(table.with_columns(case=findings, patient=patient), findings=name)
