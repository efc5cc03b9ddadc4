"""Cases that have no ID, and are told apart by the order of their rows."""

import numpy as np
import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.raw_table import Table

_OCCASION = ["reader", "modality", "reading"]


def numbered(tables: list[Table]) -> list[Table]:
    """Each reading must list every case, since one row too few would shift all the others."""
    found = [_numbered(table) for table in tables]
    lengths = [
        (table.name, *length)
        for table, (_, own) in zip(tables, found, strict=True)
        for length in own
    ]
    for name, who, count in lengths:
        first_name, first_who, first_count = lengths[0]
        if count != first_count:
            raise InputError(
                f"{name}: has {count} rows{who}, and {first_name} has {first_count}{first_who}. "
                "Cases are paired by their order, so give a missing read a row that says NA"
            )
    return [table for table, _ in found]


def _numbered(table: Table) -> tuple[Table, list[tuple[str, int]]]:
    """The table, and the number of rows of each reading in it."""
    roles = [role for role in _OCCASION if role in table.cells]
    if not roles:  # an empty row is then a case that was not read
        filled = np.flatnonzero(~table.is_empty_row())
        table = table.rows(np.arange(len(table.cells)) <= filled.max(initial=-1))
        numbers = table.row_numbers()
        return table.with_columns(case=numbers), [("", int(numbers.max(initial=0)))]
    table = table.rows(~table.is_empty_row())
    found = {role: labels(table.cells[role]) for role in roles}
    groups = pd.DataFrame({role: names[codes] for role, (codes, names) in found.items()})
    grouped = groups.groupby(roles, sort=False)
    lengths = [(f" for {' and '.join(key)}", len(rows)) for key, rows in grouped]
    return table.with_columns(case=grouped.cumcount().to_numpy() + 1), lengths
