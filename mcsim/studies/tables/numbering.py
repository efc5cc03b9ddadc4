"""Cases that have no ID, and are told apart by the order of their rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.raw_table import Table

_READING_ROLES = ["reader", "modality", "reading"]


class _Length(NamedTuple):
    """The number of rows that one reading has in a table."""

    table: str
    rows: int
    whose: str = ""
    """Such as " for Ana and CT", if the table names its readings."""


def numbered(tables: list[Table]) -> list[Table]:
    """The tables, with the cases of each reading numbered from 1.

    Each reading must list every case, since one row too few would shift all the others.
    """
    numbered_tables = []
    lengths = []
    for table in tables:
        with_numbers, own_lengths = _numbered(table)
        numbered_tables.append(with_numbers)
        lengths += own_lengths
    for length in lengths:
        first = lengths[0]
        if length.rows != first.rows:
            raise InputError(
                f"{length.table}: has {length.rows} rows{length.whose}, and {first.table} has "
                f"{first.rows}{first.whose}. Cases are paired by their order, so give a missing "
                "read a row that says NA"
            )
    return numbered_tables


def _numbered(table: Table) -> tuple[Table, list[_Length]]:
    """The table with its cases numbered, and the length of each reading in it."""
    roles = [role for role in _READING_ROLES if role in table.cells]
    if not roles:  # the table is one reading, so an empty row is a case that was not read
        last_filled = np.flatnonzero(~table.is_empty_row()).max(initial=-1)
        table = table.rows(np.arange(len(table.cells)) <= last_filled)
        numbers = table.row_numbers()
        return table.with_columns(case=numbers), [_Length(table.name, int(numbers.max(initial=0)))]
    table = table.rows(~table.is_empty_row())
    ids = pd.DataFrame({role: labels(table.cells[role]).texts for role in roles})
    readings = ids.groupby(roles, sort=False)
    lengths = [
        _Length(table.name, len(rows), f" for {' and '.join(names)}") for names, rows in readings
    ]
    return table.with_columns(case=readings.cumcount().to_numpy() + 1), lengths
