"""A table's cells as identifiers."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

UNSAVED = "#UNSAVED!"
"""Stands for a formula that was saved without its value."""
SPREADSHEET_ERROR = re.compile(r"#(N/?[ABDV]|[^\s#a-z]{3,}[!?])|Err:\d+")  # in any language


class Labels(NamedTuple):
    """A column as text, with each distinct text held once. A row says `names[codes[row]]`."""

    codes: np.ndarray
    names: np.ndarray

    def at(self, row: int) -> str:
        return self.names[self.codes[row]]

    @property
    def texts(self) -> np.ndarray:
        """[row]: what it says."""
        return self.names[self.codes]

    @property
    def blank(self) -> np.ndarray:
        """[row]: whether it is blank."""
        return (self.names == "")[self.codes]

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """[row]: whether its text passes the test, which is called once for each name."""
        return np.array([bool(test(name)) for name in self.names], bool)[self.codes]

    def first_row_with(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


def first_row(mask: np.ndarray) -> int | None:
    """The first position at which the mask is true, or None if it is true nowhere."""
    return int(np.argmax(mask)) if mask.any() else None


def first_in_group(groups: np.ndarray) -> np.ndarray:
    """[row]: the first row that is in the same group. Groups are numbered from 0."""
    first = np.empty(groups.max(initial=-1) + 1, np.int64)
    first[groups[::-1]] = np.arange(len(groups))[::-1]  # in reverse, so that the first row wins
    return first[groups]


def cell_text(cell: Any) -> str:
    """A cell as the user would type it: without outer spaces, 7 for 7.0, and "" if it is empty."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def is_number(cell: Any) -> bool:
    """Whether a cell begins as a number does, like "3", "-.5" and "4a"."""
    return cell_text(cell).lstrip("+-.")[:1].isdigit()


def labels(column: pd.Series) -> Labels:
    """A column as `Labels`. Cells with the same text, such as 7 and "7", share a code."""
    cell_codes, cells = pd.factorize(column, use_na_sentinel=False)
    texts = np.array([cell_text(cell) for cell in cells.tolist()], object)
    text_codes, names = pd.factorize(texts)
    return Labels(text_codes[cell_codes], names)


def text_column(column: pd.Series) -> pd.Series:
    """The column with each cell as its text."""
    return pd.Series(labels(column).texts, column.index, dtype=object)


def _natural_key(name: str) -> tuple[list[Any], str]:
    parts: list[Any] = re.split(r"([0-9]{1,18})", name)  # text and digits, in turn
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def in_natural_order(found: Labels) -> Labels:
    """The same labels, with unused names dropped and the rest sorted so that 2 precedes 10."""
    order = sorted(pd.unique(found.codes), key=lambda code: _natural_key(found.names[code]))
    ranks = np.zeros(len(found.names), np.int64)
    ranks[order] = np.arange(len(order))
    return Labels(ranks[found.codes], found.names[order])
