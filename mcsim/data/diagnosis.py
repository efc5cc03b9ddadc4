"""What a table that lacks a role looks like, and how it could be read."""

from typing import Any

import numpy as np
import pandas as pd

from mcsim.data.cells import labels
from mcsim.data.columns import role_of
from mcsim.data.table import Table
from mcsim.data.values import MOST_LEVELS
from mcsim.errors import InputError, again_with


def _varies_by_case_alone(table: Table, column: pd.Series) -> bool:
    by_case = pd.Series(labels(column).codes).groupby(labels(table.cells["case"]).codes)
    return bool(by_case.nunique().max() == 1 and by_case.size().max() > 1)


def _score_columns(table: Table) -> list[str]:
    """Those of numbers or of a few words, unless they only describe the cases."""
    numeric, worded = [], []
    for name, column in table.unused.items():
        names = labels(column).names
        if len(names) > 1 and not _varies_by_case_alone(table, column):
            numbers = pd.to_numeric(pd.Series(names).str.replace(",", "."), errors="coerce")
            if numbers.notna().mean() >= 0.5:
                numeric.append(name)
            elif len(names) <= MOST_LEVELS:
                worded.append(name)
    return numeric or worded


def _looks_like(table: Table, role: str, has_sheets: bool) -> tuple[str, dict[str, Any]] | None:
    if "case" not in table.cells or table.cells.empty:
        return None
    if "score" not in table.cells:
        found, each = _score_columns(table), "modality" if "reader" in table.cells else "reader"
        if len(found) == 1:
            return f"'{found[0]}' holds the scores", {"columns": {"score": found[0]}}
        if found:
            wide = {"scores": found} | ({"each": each} if each == "modality" else {})
            return f"it has a column of scores for each {each}", wide
    elif role == "reader":
        whole = "each sheet" if has_sheets else "each file that you name"
        return f"{whole} holds one reader's scores", {"each": "reader"}
    elif role == "truth":
        for name, column in table.unused.items():
            if np.sum(labels(column).names != "") == 2 and _varies_by_case_alone(table, column):
                return f"'{name}' holds the truth", {"columns": {"truth": name}}
        return "the truth is kept in a table of its own", {"truth": "FILE"}
    return None


def lacking(table: Table, role: str, wanted: str, has_sheets: bool = False) -> InputError:
    """The error for a table that has no column for a role, which would be called `wanted`."""
    place, names = table.header
    message = f"{place}: there is no column '{wanted}' among {', '.join(names)[:200]}."
    if wanted == role and (guess := _looks_like(table, role, has_sheets)):
        other = f"{role_of('NAME', role)} maps another name"
        return InputError(
            f"{message} ({other}.) It looks as if {guess[0]}; if so, use {again_with(**guess[1])}"
        )
    return InputError(
        f"{message} A study has one row a read; {role_of('NAME', role)} maps another name."
    )
