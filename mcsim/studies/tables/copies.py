"""A copy of a file or a sheet, which would count as another reader or modality."""

import re

import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.raw_table import Table

_COPY = re.compile(
    r"^copy of |[-_ ]*(\(\d+\)|[-_ (](old|new|copy|backup|bak|final|v\d+)\)?)$", re.IGNORECASE
)
_TOO_MANY_FOR_LUCK = 20  # ratings that are all alike; good readers' calls may well be
_MOSTLY = 0.8


def refuse_copies(table: Table, role: str) -> None:
    """Refuse a reader or a modality, as `role` says, whose reads were copied from another's.

    It is a copy if all its reads equal the other's, or if it is named as a copy and most do.
    """
    found = {name: labels(column) for name, column in table.cells.items()}
    scored = pd.DataFrame({name: own.codes for name, own in found.items()})[~found["score"].blank]
    reads_by_name = {
        found[role].names[code]: frozenset(pd.util.hash_pandas_object(rows, index=False))
        for code, rows in scored.drop(columns=role).groupby(scored[role])
    }
    are_ratings = scored["score"].nunique() > 2
    first_with: dict[frozenset[int], str] = {}
    for name, reads in reads_by_name.items():
        original = name
        if are_ratings and len(reads) >= _TOO_MANY_FOR_LUCK:
            original = first_with.setdefault(reads, name)
        namesake = _COPY.sub("", name)
        shared = reads & reads_by_name.get(namesake, frozenset())
        if namesake != name and len(shared) > _MOSTLY * len(reads):
            original = namesake
        if original != name:
            raise InputError(
                f"{table.name}: '{name}' looks like a copy of '{original}', and would count as "
                f"another {role}. Leave it out; or if it is one, put all the reads in one table"
            )
