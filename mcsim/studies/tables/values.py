"""A table's cells as truths and scores."""

import difflib
import itertools
import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mcsim.common.wording import listed
from mcsim.errors import again_with, keyword, suggestion
from mcsim.studies.tables.cells import (
    SPREADSHEET_ERROR,
    Labels,
    cell_text,
    first_row,
    in_natural_order,
    is_number,
    labels,
)
from mcsim.studies.tables.rating_words import in_rising_order
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.table_options import TableOptions

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "."})
NOTHING = frozenset({"none", "-", "–", "—", "−"})
"""These may say that nothing was found, or that nothing was written down."""
_UNKNOWN = re.compile(
    r"\?+|unk|tbd|tbc|n[/.]?[dk]\.?|pending|missing|indeterminate|inconclusive|equivocal|lost\b.*"
    r"|(un|not )(known|certain|clear|sure|done|available|verified|confirmed|assessed|evaluable)"
)
_LIKELY_ABSENT = {"clear", "clean", "control", "intact", "nil", "unremarkable"}
_NEGATION = re.compile(r"(no[nt]?|without|un|ab|a)[-_ ]*")
_ALIKE = 0.8  # in spelling
_TRUTHS = (
    {"0", "false", "no", "n", "absent", "negative", "neg", "normal", "nondiseased", "healthy"}
    | {"benign", "noncancer", "signalabsent"},
    {"1", "true", "yes", "y", "present", "positive", "pos", "abnormal", "diseased"}
    | {"malignant", "cancer", "signalpresent"},
)
MOST_LEVELS = 15
_PLAIN_SIGNS = str.maketrans("−－．", "--.")
_NUMBER = re.compile(r"[-+\d.,]*\d%?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_DOTTED = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")


def _meaning(name: str) -> int:
    """0 or 1 for one of the usual words for a truth, and otherwise -1."""
    word = re.sub(r"[.,]0+$|[-_ ]", "", name.casefold()) if name != "-1" else name
    return next((truth for truth in (0, 1) if word in _TRUTHS[truth]), -1)


def _meanings(names: Sequence[str]) -> list[int]:
    """As `_meaning`. "None" or a dash means absent, if no other word does."""
    meanings = [1 if name == "+" else _meaning(name) for name in names]
    if 1 in meanings and 0 not in meanings:
        pairs = zip(names, meanings, strict=True)
        return [0 if name.casefold() in NOTHING else meaning for name, meaning in pairs]
    return meanings


def quoted(names: Any) -> str:
    return listed([f"'{name[:30]}'" for name in names])


def plain_word(word: str) -> str:
    """Numbers such as 99.0 and 99 are one word, as are None and none."""
    return re.sub(r"(?<=\d)[.,]0+$", "", word.casefold())


def missing_words(given: Sequence[str] | None) -> frozenset[str]:
    """Each as `plain_word` writes it."""
    return MISSING | set(map(plain_word, given or ()))


def _missing_truths(table: Table, given: Sequence[str] | None) -> frozenset[str]:
    """A word that could be a truth, such as 0 or a dash among the scores, was given for those."""
    words = [word for word in given or () if _meaning(word) < 0]
    if NOTHING & missing_words(words) and "score" in table.cells:
        among_scores = NOTHING.intersection(map(plain_word, labels(table.cells["score"]).names))
        words = [word for word in words if plain_word(word) not in among_scores]
    return missing_words(words)


def truths(table: Table, column: pd.Series, options: TableOptions) -> np.ndarray:
    """0 or 1, and -1 where it is missing. With `positive`, all other labels mean absent."""
    found = labels(column)
    missing = _missing_truths(table, options.missing)
    names = [name for name in found.names if plain_word(name) not in missing]
    meanings = dict(zip(names, _meanings(names), strict=True))
    present = [label.casefold() for label in options.positive or ()]
    for name in names:
        if present:
            meanings[name] = name.casefold() in present
        if cause := _doubt(name, meanings[name], names, present):
            raise table.fault(column.index[np.argmax(found.names[found.codes] == name)], cause)
    return np.array([meanings.get(name, -1) for name in found.names], np.int8)[found.codes]


def _doubt(name: str, meaning: int, names: list[str], present: list[str]) -> str | None:
    """Why a label cannot be taken as a truth, if it cannot."""
    word = name.casefold()
    if word in present:
        return None
    if SPREADSHEET_ERROR.fullmatch(name):
        return f"the truth is '{name}', so it has been lost; restore it"
    if _UNKNOWN.fullmatch(word):
        return (
            f"the truth is '{name}'; to leave such cases out, give {keyword('missing', name)}, or "
            "else write what it is"
        )
    if alike := [label for label in present if _misspells(word, label)]:
        return (
            f"the truth '{name}' is nearly '{alike[0]}', but would count as absent; correct it, "
            "or if it does mean absent, write another word"
        )
    if meaning >= 0:
        return None
    cause = f"the truth must be 0 (absent) or 1 (present), not '{name[:40]}'"
    if len(names) > MOST_LEVELS:
        return f"{cause}. With {len(names):,} different values, this column seems to be no truth"
    if likely := _likely_present(names):
        advice = f"If '{likely}' means signal present, use {again_with(positive=likely)}"
    else:
        advice = f"Name what means signal present with {keyword('positive')}"
    return f"{cause}. The column holds {quoted(names)}. {advice}"


def _negates(word: str, other: str) -> bool:
    return word.endswith(other) and bool(_NEGATION.fullmatch(word.removesuffix(other)))


def _misspells(word: str, label: str) -> bool:
    """Such labels as "grade 1" and "grade 2", or "4a" and "4b", differ on purpose."""
    if _negates(word, label) or _negates(label, word) or re.search(r"\d|\b\w$", word):
        return False
    return _meaning(word) != 0 and difflib.SequenceMatcher(None, word, label).ratio() >= _ALIKE


def _likely_present(names: list[str]) -> str | None:
    """Of two labels, the one that is left when the other plainly means absent."""
    for name, other in itertools.permutations(names, 2) if len(names) == 2 else ():
        word = other.casefold()
        if (
            _meaning(other) == 0
            or word in NOTHING | _LIKELY_ABSENT
            or _negates(word, name.casefold())
        ):
            return name
        if _meaning(name) == 1 and not is_number(name):
            return name
    return None


def ratings(
    table: Table, column: pd.Series, levels: Sequence[str], missing: Set[str]
) -> np.ndarray:
    """Each level's place, from 1 up. NaN for a missing one."""
    found = labels(column)
    places = dict.fromkeys(missing, np.nan) | {plain_word(w): i for i, w in enumerate(levels, 1)}
    values = np.array([places.get(plain_word(name), 0) for name in found.names], float)[found.codes]
    if (row := first_row(values == 0)) is not None:
        name = found.at(row)
        hint = suggestion(name, levels)
        if name.casefold() in NOTHING:
            hint = (
                f"add it if it is one, or if the read is missing, give {keyword('missing', name)}"
            )
        raise table.fault(column.index[row], f"the score '{name[:40]}' is no level; {hint}")
    return values


def calls(column: pd.Series, truths: Mapping[str, int], missing: Set[str]) -> np.ndarray | None:
    """1 and 0, if the scores are words for yes and no: the usual ones, or those of the `truths`."""
    if column.dtype.kind in "biuf" or any(map(is_number, column.iloc[:100])):
        return None
    found = labels(column)
    own = {name.casefold(): truth for name, truth in truths.items()}
    names = [name for name in found.names if plain_word(name) not in missing]
    as_usual = [str(own[name.casefold()]) if name.casefold() in own else name for name in names]
    meanings = dict(zip(names, _meanings(as_usual), strict=True))
    if not names or -1 in meanings.values():
        return None
    return np.array([meanings.get(name, np.nan) for name in found.names], float)[found.codes]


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


def are_percentages(column: pd.Series) -> bool:
    """For a column that `scores` has read, and so is written in one way."""
    if column.dtype.kind in "biuf":
        return False
    return cell_text(next(filter(is_number, column), "")).endswith("%")


def scores(table: Table, column: pd.Series, missing: Set[str]) -> np.ndarray:
    """NaN for a missing score."""
    if missing == MISSING and column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    _refuse_grouping_dots(table, column)
    if missing == MISSING:
        with suppress(ValueError, TypeError):
            return column.to_numpy(object).astype(np.float64)
    found = labels(column)
    texts = [
        "nan" if plain_word(name) in missing else name.translate(_PLAIN_SIGNS)
        for name in found.names
    ]
    written = [text for text in texts if text != "nan"]
    if all(text.endswith("%") for text in written if is_number(text)):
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
            blamed, cause = _not_a_number(found, code, missing)
            raise table.fault(column.index[np.argmax(found.codes == blamed)], cause) from None
    return values[found.codes]


def _not_a_number(found: Labels, code: int, missing: Set[str]) -> tuple[int, str]:
    """The score that is most to blame, given the first that is no number; and the cause."""
    written = [name for name in in_natural_order(found).names if plain_word(name) not in missing]
    strays = [name for name in written if _meaning(name) < 0]
    if len(strays) == 1 and {0, 1} <= set(map(_meaning, written)) and not is_number(strays[0]):
        return found.names.tolist().index(strays[0]), (
            f"the score '{strays[0]}' stands beside both yes and no. Write one of those; or if it "
            f"is a rating of its own, list the {keyword('levels')}; or if the read is missing, "
            f"give {keyword('missing', strays[0])}"
        )
    name = found.names[code]
    cause = f"the score '{name[:40]}' is not clearly a number"
    words = [own for own in written if not _NUMBER.fullmatch(own)]
    if SPREADSHEET_ERROR.fullmatch(name):
        return code, f"the score is '{name}', so it has been lost; restore it, or leave it blank"
    if "," in name:
        return code, f"{cause}; write it as 1234.5"
    if name.endswith("%"):
        return code, f"{cause}, since others are not percentages; write them all alike"
    if re.search(r"\d", name) and not is_number(name) and len(words) == 1:
        return code, f"{cause}; write it as one"
    if len(written) > MOST_LEVELS or (len(words) == 1 and not is_number(name)):
        return code, (
            f"{cause}. If it means that nothing was found, write the lowest score; if the read "
            f"is missing, leave it blank or give {keyword('missing', name[:40])}"
        )
    if ordered := in_rising_order(written):
        return code, f"{cause}. If these are ratings, use {again_with(levels=ordered)}"
    return code, (
        f"{cause}. If {quoted(written)} are ratings, list them lowest first as {keyword('levels')}"
    )
