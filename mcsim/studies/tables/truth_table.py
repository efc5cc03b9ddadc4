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


def with_truths(table: Table, key: Table, options: TableOptions) -> Table:
    """The table of reads, joined by case with the truth and the other columns of the `key`.

    The key's cases that nobody read are recorded in `unread_cases`.
    """
    _refuse_unfit_tables(table, key, options)
    # Cases may be numbered within each patient.
    with_patients = "patient" in table.cells and "patient" in key.cells
    cases = _ids(table, with_patients)
    key_cases = _ids(key, with_patients)
    _refuse_unlisted(table, cases, key, key_cases)

    is_named = key_cases != ""
    is_read = (key_cases.isin(cases) & is_named).to_numpy()
    if not is_read.any():
        raise InputError(f"{table.name}: holds no scores")
    unread = key_cases[~is_read & is_named].unique().tolist()
    key = key.rows(is_read)
    key_cases = key_cases[is_read]

    truths = values.truths(key, key.cells["truth"], options)
    if (row := first_row(truths != truths[_first_rows(key_cases, key_cases)])) is not None:
        raise key.fault(
            key.cells.index[row], f"case '{key_cases.iloc[row]}' has the other truth above"
        )
    key_rows = _first_rows(key_cases, cases)
    has_case = (cases != "").to_numpy()
    if "truth" in table.cells:
        _refuse_contradictions(table, has_case, key.name, truths[key_rows], options)

    def by_read(column: pd.Series) -> pd.Series:
        cells = np.where(has_case, column.to_numpy(object)[key_rows], "")
        return pd.Series(cells, table.cells.index)

    added = {role: by_read(key.cells[role]) for role in ("truth", "patient") if role in key.cells}
    unused = {name: by_read(column) for name, column in key.unused.items()}
    return replace(table.with_columns(**added), unused=table.unused | unused, unread_cases=unread)


def _ids(table: Table, with_patients: bool) -> pd.Series:
    """Each row's case as text, such as "left" or "left of patient 7". A blank stays blank."""
    case = pd.Series(labels(table.cells["case"]).texts, dtype=object)
    if not with_patients:
        return case
    patient = pd.Series(labels(table.cells["patient"]).texts, dtype=object)
    return case + (" of patient " + patient).where(case != "", "")


def _first_rows(key_cases: pd.Series, cases: pd.Series) -> np.ndarray:
    """For each of the `cases`, the first row of the key that lists it. A blank gets any row."""
    first = np.flatnonzero(~key_cases.duplicated())
    return first[pd.Index(key_cases.iloc[first]).get_indexer(cases)]


def _refuse_unfit_tables(table: Table, key: Table, options: TableOptions) -> None:
    if table.truth_in_rows:
        raise InputError(
            f"{table.name}: has rows that state the truth, so leave {keyword('truth')} out"
        )
    if lacks := [role for role in ("case", "truth") if role not in key.cells]:
        mapped = {role: name for role, name in (options.columns or {}).items() if role == "truth"}
        raise lacking(key, lacks, mapped, is_key=True)


def _refuse_unlisted(table: Table, cases: pd.Series, key: Table, key_cases: pd.Series) -> None:
    is_unlisted = ~cases.isin(key_cases) & (cases != "")
    row = first_row(is_unlisted.to_numpy())
    if row is None:
        return
    cause = f"case '{cases[row]}' is not in {key.name}"
    alike = [name for name in key_cases if plain_id(name) == plain_id(cases[row])]
    if alike:
        cause += f"; it has '{alike[0]}', so write them alike"
    raise table.fault(table.cells.index[row], cause)


def _refuse_contradictions(
    table: Table, has_case: np.ndarray, key_name: str, from_key: np.ndarray, options: TableOptions
) -> None:
    """Refuse a read whose own column of truths says other than the key, given as [read]."""
    own = values.truths(table, table.cells["truth"], options)
    if (row := first_row(has_case & (own >= 0) & (own != from_key))) is not None:
        what = "no" if from_key[row] < 0 else "the other"
        raise table.fault(table.cells.index[row], f"{key_name} gives this case {what} truth")
