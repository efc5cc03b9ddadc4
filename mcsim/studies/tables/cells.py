"""A table's cells as identifiers."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

UNSAVED = "#UNSAVED!"
"""Stands for a formula that was saved without its value."""
SPREADSHEET_ERROR = re.compile(r"#(N/?[ABDV]|[^\s#a-z]{3,}[!?])|Err:\d+")  # in any language


class Labels(NamedTuple):
    """Identifiers as text: `names[codes[row]]`."""

    codes: np.ndarray
    names: np.ndarray

    def at(self, row: int) -> str:
        return self.names[self.codes[row]]

    @property
    def blank(self) -> np.ndarray:
        """[row]"""
        return (self.names == "")[self.codes]


def first_row(mask: np.ndarray) -> int | None:
    """The first position at which it is true, if any."""
    return int(np.argmax(mask)) if mask.any() else None


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def is_number(cell: Any) -> bool:
    """Whether it begins as one does."""
    return cell_text(cell).lstrip("+-.")[:1].isdigit()


def labels(column: pd.Series) -> Labels:
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    merged, names = pd.factorize(np.array([cell_text(cell) for cell in cells.tolist()], object))
    return Labels(merged[codes], names)


def in_natural_order(found: Labels) -> Labels:
    """Only the names in use, with 2 before 10, whatever the order of the rows."""

    def key(code: int) -> tuple[list[Any], str]:
        parts = re.split(r"([0-9]{1,18})", found.names[code])
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], found.names[code]

    order = sorted(pd.unique(found.codes), key=key)
    ranks = np.zeros(len(found.names), np.int64)
    ranks[order] = np.arange(len(order))
    return Labels(ranks[found.codes], found.names[order])
