"""A table's cells as truths and scores."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mcsim.data.cells import cell_text, first_row, in_natural_order, labels
from mcsim.data.table import Table
from mcsim.errors import InputError, again_with, suggestion

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", "–", "—"}
_TRUTHS = (
    {"0", "false", "no", "n", "absent", "negative", "neg", "normal", "nondiseased", "healthy"}
    | {"benign", "noncancer", "signalabsent"},
    {"1", "true", "yes", "y", "present", "positive", "pos", "abnormal", "diseased"}
    | {"malignant", "cancer", "signalpresent"},
)
MOST_LEVELS = 15
_PLAIN_SIGNS = str.maketrans("−－．", "--.")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_DOTTED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")


def _meaning(name: str) -> int:
    """0 or 1 for one of the usual words for a truth, and otherwise -1."""
    word = re.sub(r"[.,]0+$|[-_ ]", "", name.casefold()) if name != "-1" else name
    return next((truth for truth in (0, 1) if word in _TRUTHS[truth]), -1)


def _listed(names: Any) -> str:
    return ", ".join(f"'{name[:30]}'" for name in names[:8]) + ", ..." * (len(names) > 8)


def truths(table: Table, column: pd.Series, positive: Sequence[str] | None = None) -> np.ndarray:
    """With `positive`, those labels mean present and all others absent."""
    found = labels(column)
    folded = [name.casefold() for name in found.names]
    meanings = list(map(_meaning, found.names))
    if positive:
        for label in positive:
            if label.casefold() not in folded:
                hint = suggestion(label, found.names)
                raise InputError(f"{table.name}: no case has the truth '{label}'; {hint}")
        present = [label.casefold() for label in positive]
        meanings = [-1 if name in MISSING - {"none"} else name in present for name in folded]
    values = np.array(meanings, np.int8)[found.codes]
    if (row := first_row(values < 0)) is not None:
        cause = f"the truth must be 0 (absent) or 1 (present), not '{found.at(row)}'"
        if not positive and found.at(row).casefold() not in MISSING:
            cause += (
                f". The column holds {_listed(found.names)}; name what means signal present, as in "
                f"{again_with(positive=found.names[-1])}"
            )
        raise table.fault(column.index[row], cause)
    return values


def ratings(table: Table, column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Each level's place, from 1 up. NaN for a missing one."""
    found = labels(column)
    places = dict.fromkeys(MISSING, np.nan) | {w.casefold(): i for i, w in enumerate(levels, 1)}
    values = np.array([places.get(name.casefold(), 0) for name in found.names], float)[found.codes]
    if (row := first_row(values == 0)) is not None:
        hint = suggestion(found.at(row), levels)
        raise table.fault(
            column.index[row], f"the score '{found.at(row)[:40]}' is no level; {hint}"
        )
    return values


def calls(column: pd.Series, positive: Sequence[str] | None, truths: Any) -> np.ndarray | None:
    """1 and 0, if the scores are words for yes and no: the usual ones, or those of the `truths`."""
    if column.dtype.kind in "biuf" or any(map(_is_number, column.iloc[:100])):
        return None
    found, present = labels(column), [label.casefold() for label in positive or ()]
    own = {name.casefold(): name.casefold() in present for name in truths} if positive else {}
    meanings = [
        own.get(name.casefold(), np.nan if name.casefold() in MISSING else _meaning(name))
        for name in found.names
    ]
    is_call = -1 not in meanings and not np.isnan(meanings).all()
    return np.array(meanings, float)[found.codes] if is_call else None


def _is_number(cell: Any) -> bool:
    return cell_text(cell).lstrip("+-.")[:1].isdigit()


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
        "nan" if name.casefold() in MISSING else name.translate(_PLAIN_SIGNS)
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
            if "," not in text and len(written) <= MOST_LEVELS:
                names = [n for n in in_natural_order(found).names if n.casefold() not in MISSING]
                cause += (
                    f". If these are ratings, list them lowest first, as in "
                    f"{again_with(levels=names)}"
                )
            raise table.fault(column.index[np.argmax(found.codes == code)], cause) from None
    return values[found.codes]
