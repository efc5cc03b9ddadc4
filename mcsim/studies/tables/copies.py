"""A copy of a file or a sheet, which would count as another reader or modality."""

import math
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
    """One whose reads all equal another's; or that is named as its copy, and mostly does."""
    found = {name: labels(column) for name, column in table.cells.items()}
    rows = pd.DataFrame({name: own.codes for name, own in found.items()})[~found["score"].blank]
    reads = {
        found[role].names[code]: frozenset(pd.util.hash_pandas_object(own, index=False))
        for code, own in rows.drop(columns=role).groupby(rows[role])
    }
    least = _TOO_MANY_FOR_LUCK if rows["score"].nunique() > 2 else math.inf
    first_with: dict[frozenset[int], str] = {}
    for name, own in reads.items():
        original = first_with.setdefault(own, name) if len(own) >= least else name
        namesake = _COPY.sub("", name)
        if namesake != name and len(own & reads.get(namesake, frozenset())) > _MOSTLY * len(own):
            original = namesake
        if original != name:
            raise InputError(
                f"{table.name}: '{name}' looks like a copy of '{original}', and would count as "
                f"another {role}. Leave it out; or if it is one, put all the reads in one table"
            )
