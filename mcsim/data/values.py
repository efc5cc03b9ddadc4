"""A table's cells as identifiers, truths and scores."""

import re
import unicodedata
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcsim.data.table import Table

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", "–", "—"}
_TRUTHS = (
    ("0", "false", "no", "absent", "negative", "normal", "non-diseased", "nondiseased"),
    ("1", "true", "yes", "present", "positive", "abnormal", "diseased"),
)
_PLAIN_SIGNS = str.maketrans("−－．", "--.")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_DOTTED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")


class Labels(NamedTuple):
    """Identifiers as text: `names[codes[row]]`."""

    codes: np.ndarray
    names: np.ndarray

    def at(self, row: int) -> str:
        return self.names[self.codes[row]]


def first_row(mask: np.ndarray) -> int | None:
    """The first position at which it is true, if any."""
    return int(np.argmax(mask)) if mask.any() else None


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def labels(column: pd.Series) -> Labels:
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    merged, names = pd.factorize(np.array([_text(cell) for cell in cells.tolist()], object))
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


def truths(table: Table, column: pd.Series) -> np.ndarray:
    found, meanings = labels(column), {w: truth for truth in (0, 1) for w in _TRUTHS[truth]}
    words = (re.sub(r"[.,]0+$", "", name.casefold()) for name in found.names)
    values = np.array([meanings.get(word, -1) for word in words], np.int8)[found.codes]
    if (row := first_row(values < 0)) is not None:
        cause = f"the truth must be 0 (absent) or 1 (present), not '{found.at(row)}'"
        raise table.fault(column.index[row], cause)
    return values


def _is_decimal(cell: Any) -> bool:
    """Whether a cell shows that its dot is a decimal point."""
    return isinstance(cell, str) and "." in cell.strip(". ") and not _DOTTED.fullmatch(cell.strip())


def _refuse_grouping_dots(table: Table, column: pd.Series) -> None:
    """1.312 may be 1312. That matters if it would then rank otherwise among the undotted scores."""
    if any(map(_is_decimal, column.iloc[:100])):  # settles most tables at once
        return
    cells = column.drop_duplicates()
    dotted = cells[
        [isinstance(cell, str) and bool(_DOTTED.fullmatch(cell.strip())) for cell in cells]
    ]
    if dotted.empty or any(map(_is_decimal, cells)):
        return
    plain = pd.to_numeric(cells.drop(dotted.index), errors="coerce").dropna()
    for row, cell in dotted.items():
        whole = float(cell.replace(".", ""))
        low, high = sorted([whole / 1000, whole])
        if cell.count(".") > 1 or plain.between(low, high).any():
            raise table.fault(
                row,
                f"the score '{cell.strip()}' may be {whole:.0f}, with a dot that groups thousands; "
                "save the scores without separators, or with the same number of decimals in all",
            )


def scores(table: Table, column: pd.Series) -> np.ndarray:
    """NaN for a missing score."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    _refuse_grouping_dots(table, column)
    with suppress(ValueError, TypeError):
        return column.to_numpy(object).astype(np.float64)
    found = labels(column)
    texts = [
        "nan" if name.casefold() in _MISSING else name.translate(_PLAIN_SIGNS)
        for name in found.names
    ]
    written = [text for text in texts if text != "nan"]
    if all(text.endswith("%") for text in written):
        texts = [text.removesuffix("%") for text in texts]
    # A comma is a decimal one if some value shows it, and none has a point.
    with_commas = [text for text in written if "," in text]
    if not all(map(_THOUSANDS.fullmatch, with_commas)) and not any("." in text for text in written):
        texts = [text.replace(",", ".") for text in texts]
    values = np.empty(len(texts))
    for code, text in enumerate(texts):
        try:
            values[code] = float(text)
        except ValueError:
            hint = "write it as 1234.5" if "," in text else "leave a missing one blank or NA"
            cause = f"the score '{found.names[code][:40]}' is not clearly a number; {hint}"
            raise table.fault(column.index[np.argmax(found.codes == code)], cause) from None
    return values[found.codes]
