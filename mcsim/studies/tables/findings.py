"""Several findings a case, each with a truth of its own, such as a nodule and an effusion."""

from collections.abc import Sequence
from dataclasses import replace

from mcsim.studies.tables import values
from mcsim.studies.tables.cells import text_column
from mcsim.studies.tables.raw_table import Table

_LEAST_FINDINGS_A_CASE = 1.5  # on average; fewer would be a slip in a few rows


def findings_column(table: Table, among: Sequence[str]) -> str | None:
    """The heading, of those in `among`, of a column that names each case's findings.

    There is one if some case has several truths, but only one for each value of that column.
    """
    if not (among and {"case", "truth"} <= set(table.cells)):
        return None
    ids = [role for role in ("case", "patient") if role in table.cells]
    stated = table.cells[[*ids, "truth"]].apply(text_column)
    stated = stated[~stated["truth"].str.casefold().isin(values.MISSING)]
    if stated.empty or stated.groupby(ids)["truth"].nunique().max() == 1:
        return None
    wanted = {name.strip().casefold() for name in among}
    cases = len(stated.drop_duplicates(ids))
    for name, column in table.unused.items():
        if name.casefold() not in wanted:
            continue
        truths = stated.assign(finding=text_column(column)).groupby([*ids, "finding"])["truth"]
        if truths.ngroups >= _LEAST_FINDINGS_A_CASE * cases and truths.nunique().max() == 1:
            return name
    return None


def by_finding(table: Table, name: str) -> Table:
    """The table with each finding in the column `name` as a case of its own.

    The findings of one case then belong to one patient, so that they stay together.
    """
    matches = [
        own for heading, own in table.unused.items() if heading.casefold() == name.casefold()
    ]
    if not matches:
        return table
    case = text_column(table.cells["case"])
    findings = (case + ", " + text_column(matches[0])).where(case != "", "")
    patient = table.cells.get("patient", case)
    return replace(table.with_columns(case=findings, patient=patient), findings=name)
