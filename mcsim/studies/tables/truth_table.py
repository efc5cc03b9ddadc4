"""Truth by case, in a table of its own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mcsim.errors import InputError, keyword
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import first_row, labels
from mcsim.studies.tables.diagnosis import lacking
from mcsim.studies.tables.lookalikes import plain_id
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.table_options import TableOptions


def _ids(table: Table, with_patients: bool) -> pd.Series:
    found = [labels(table.cells[role]) for role in ("case", "patient")[: 1 + with_patients]]
    ids = [pd.Series(names[codes], dtype=object) for codes, names in found]
    return ids[0] + (" of patient " + ids[1]).where(ids[0] != "", "") if with_patients else ids[0]


def with_truths(table: Table, key: Table, options: TableOptions) -> Table:
    """The reads, with the key's truth and its other columns. Cases that nobody read are counted."""
    if table.truth_in_rows:
        raise InputError(
            f"{table.name}: has rows that state the truth, so leave {keyword('truth')} out"
        )
    if lacks := [role for role in ("case", "truth") if role not in key.cells]:
        mapped = {role: name for role, name in (options.columns or {}).items() if role == "truth"}
        raise lacking(key, lacks, mapped, is_key=True)
    # Cases may be numbered within each patient.
    with_patients = "patient" in table.cells and "patient" in key.cells
    cases, stated = _ids(table, with_patients), _ids(key, with_patients)
    if (row := first_row((~cases.isin(stated) & (cases != "")).to_numpy())) is not None:
        alike = [name for name in stated if plain_id(name) == plain_id(cases[row])]
        hint = f"; it has '{alike[0]}', so write them alike" if alike else ""
        raise table.fault(table.cells.index[row], f"case '{cases[row]}' is not in {key.name}{hint}")
    is_read = (stated.isin(cases) & (stated != "")).to_numpy()
    if not is_read.any():
        raise InputError(f"{table.name}: holds no scores")
    unread = stated[~is_read & (stated != "")].unique().tolist()
    key, stated = key.rows(is_read), stated[is_read]
    truths = values.truths(key, key.cells["truth"], options)
    first = np.flatnonzero(~stated.duplicated())
    places = pd.Index(stated.iloc[first])
    if (row := first_row(truths != truths[first[places.get_indexer(stated)]])) is not None:
        raise key.fault(
            key.cells.index[row], f"case '{stated.iloc[row]}' has the other truth above"
        )
    rows, has_case = first[places.get_indexer(cases)], (cases != "").to_numpy()
    if "truth" in table.cells:
        other = values.truths(table, table.cells["truth"], options)
        if (row := first_row(has_case & (other >= 0) & (other != truths[rows]))) is not None:
            what = "no" if truths[rows[row]] < 0 else "the other"
            raise table.fault(table.cells.index[row], f"{key.name} gives this case {what} truth")

    def by_read(column: pd.Series) -> pd.Series:
        return pd.Series(np.where(has_case, column.to_numpy(object)[rows], ""), table.cells.index)

    added = {role: by_read(key.cells[role]) for role in ("truth", "patient") if role in key.cells}
    unused = {name: by_read(column) for name, column in key.unused.items()}
    return replace(table.with_columns(**added), unused=table.unused | unused, unread_cases=unread)
