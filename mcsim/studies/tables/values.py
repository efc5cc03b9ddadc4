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
from mcsim.errors import InputError, again_with, keyword, suggestion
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
    if name == "-1":  # which would be 1 without its dash
        return -1
    word = re.sub(r"[.,]0+$|[-_ ]", "", name.casefold())
    for truth, words in enumerate(_TRUTHS):
        if word in words:
            return truth
    return -1


def _meanings(names: Sequence[str]) -> list[int]:
    """The `_meaning` of each of a column's names, where "+" means present.

    "None" or a dash means absent, if some word means present and no other means absent.
    """
    meanings = [1 if name == "+" else _meaning(name) for name in names]
    if 1 in meanings and 0 not in meanings:
        pairs = zip(names, meanings, strict=True)
        return [0 if name.casefold() in NOTHING else meaning for name, meaning in pairs]
    return meanings


def yes_or_no(names: Sequence[str] | np.ndarray) -> list[int]:
    """For each of a column's names, 1 for yes, 0 for no, and −1 for anything else."""
    return _meanings([{"correct": "1", "wrong": "0", "incorrect": "0"}.get(n, n) for n in names])


def quoted(names: Any) -> str:
    return listed([f"'{name[:30]}'" for name in names])


def plain_word(word: str) -> str:
    """A word in the form in which it is compared, so that 99.0 equals 99, and None equals none."""
    return re.sub(r"(?<=\d)[.,]0+$", "", word.casefold())


def missing_words(given: Sequence[str] | None) -> frozenset[str]:
    """The usual words for a missing value and the `given` ones, as `plain_word` writes them."""
    return MISSING | set(map(plain_word, given or ()))


def _missing_truths(table: Table, given: Sequence[str] | None) -> frozenset[str]:
    """The words that mean a missing truth.

    A `given` word that could be a truth, such as 0 or a dash that occurs among the scores, is
    taken to be meant for the scores alone.
    """
    words = [word for word in given or () if _meaning(word) < 0]
    if NOTHING & missing_words(words) and "score" in table.cells:
        among_scores = NOTHING.intersection(map(plain_word, labels(table.cells["score"]).names))
        words = [word for word in words if plain_word(word) not in among_scores]
    return missing_words(words)


def truths(table: Table, column: pd.Series, options: TableOptions) -> np.ndarray:
    """[row]: 0 for absent, 1 for present, and -1 where the truth is missing.

    If the option `positive` names the labels for present, all other labels mean absent.
    """
    found = labels(column)
    missing = _missing_truths(table, options.missing)
    names = [name for name in found.names if plain_word(name) not in missing]
    meanings = dict(zip(names, _meanings(names), strict=True))
    present = [label.casefold() for label in options.positive or ()]
    for name in names:
        if present:
            meanings[name] = name.casefold() in present
        if cause := _doubt(name, meanings[name], names, present):
            raise table.fault(column.index[np.argmax(found.texts == name)], cause)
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
    """Whether `word` is `other` with a negation in front, as "abnormal" and "no tumour" are."""
    return word.endswith(other) and bool(_NEGATION.fullmatch(word.removesuffix(other)))


def _misspells(word: str, label: str) -> bool:
    """Whether `word` seems to be a slip for `label`, and not to differ from it on purpose."""
    is_graded = re.search(r"\d|\b\w$", word)  # as "grade 1" and "type a" are
    if is_graded or _negates(word, label) or _negates(label, word) or _meaning(word) == 0:
        return False
    return difflib.SequenceMatcher(None, word, label).ratio() >= _ALIKE


def _likely_present(names: list[str]) -> str | None:
    """The one of just two labels that seems to mean present, if either does."""
    if len(names) != 2:
        return None
    for name, other in itertools.permutations(names):
        other_means_absent = (
            _meaning(other) == 0
            or other.casefold() in NOTHING | _LIKELY_ABSENT
            or _negates(other.casefold(), name.casefold())
        )
        means_present = _meaning(name) == 1 and not is_number(name)
        if other_means_absent or means_present:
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


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def calls(column: pd.Series, truths: Mapping[str, int], missing: Set[str]) -> np.ndarray | None:
    """The scores as 1, 0 and NaN if they are words for yes and no, and otherwise None.

    The usual words count, and so do the study's own words for its `truths`.
    """
    if _is_numeric(column) or any(map(is_number, column.iloc[:100])):
        return None
    found = labels(column)
    as_digits = {name.casefold(): str(truth) for name, truth in truths.items()}
    names = [name for name in found.names if plain_word(name) not in missing]
    as_usual = [as_digits.get(name.casefold(), name) for name in names]
    meanings = dict(zip(names, _meanings(as_usual), strict=True))
    if not names or -1 in meanings.values():
        return None
    return np.array([meanings.get(name, np.nan) for name in found.names], float)[found.codes]


def _may_group_thousands(cell: Any) -> bool:
    """Whether a cell is a text like 1.312, whose dots may separate thousands."""
    return isinstance(cell, str) and bool(_DOTTED.fullmatch(cell.strip()))


def _is_decimal(cell: Any) -> bool:
    """Whether a cell shows that its dot is a decimal point."""
    return isinstance(cell, str) and "." in cell.strip(". ") and not _may_group_thousands(cell)


def _refuse_grouping_dots(table: Table, column: pd.Series) -> None:
    """Refuse a score like 1.312, if as 1312 it would rank otherwise among the undotted scores."""
    if any(map(_is_decimal, column.iloc[:100])):  # settles most tables at once
        return
    cells = column.drop_duplicates()
    dotted = cells[[_may_group_thousands(cell) for cell in cells]]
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
    """Whether the scores are percentages. The first tells, once `scores` has accepted them all."""
    if _is_numeric(column):
        return False
    first_number = next(filter(is_number, column), "")
    return cell_text(first_number).endswith("%")


def scores(table: Table, column: pd.Series, missing: Set[str]) -> np.ndarray:
    """The scores as numbers, with NaN for a missing one."""
    has_own_words = missing != MISSING
    if _is_numeric(column) and not has_own_words:
        return column.to_numpy(np.float64, na_value=np.nan)
    _refuse_grouping_dots(table, column)
    if not has_own_words:
        with suppress(ValueError, TypeError):  # most columns need nothing more
            return column.to_numpy(object).astype(np.float64)
    found = labels(column)
    values = np.empty(len(found.names))
    for code, text in enumerate(_as_python_numbers(found.names, missing)):
        try:
            values[code] = float(text)
        except ValueError:
            raise _not_a_number(table, column, found, code, missing) from None
    return values[found.codes]


def plain_numbers(column: pd.Series, missing: Set[str] = MISSING) -> np.ndarray:
    """The cells as numbers, with NaN for any that is not clearly one."""
    if _is_numeric(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    codes, names = labels(column)
    numbers = np.full(len(names), np.nan)
    for code, text in enumerate(_as_python_numbers(names, missing)):
        with suppress(ValueError):
            numbers[code] = float(text)
    return numbers[codes]


def _as_python_numbers(names: np.ndarray, missing: Set[str]) -> list[str]:
    """The texts as `float` reads them: without percent signs, and with decimal points."""
    texts = [
        "nan" if plain_word(name) in missing else name.translate(_PLAIN_SIGNS) for name in names
    ]
    written = [text for text in texts if text != "nan"]
    if all(text.endswith("%") for text in written if is_number(text)):
        texts = [text.removesuffix("%") for text in texts]
    has_decimal_commas = any("," in text and not _THOUSANDS.fullmatch(text) for text in written)
    has_points = any("." in text for text in written)
    if has_decimal_commas and not has_points:
        texts = [text.replace(",", ".") for text in texts]
    return texts


def _not_a_number(
    table: Table, column: pd.Series, found: Labels, code: int, missing: Set[str]
) -> InputError:
    """The error for scores of which the one with this `code` is the first that is no number."""
    written = [name for name in in_natural_order(found).names if plain_word(name) not in missing]
    strays = [name for name in written if _meaning(name) < 0]
    has_yes_and_no = {0, 1} <= set(map(_meaning, written))
    if has_yes_and_no and len(strays) == 1 and not is_number(strays[0]):
        blamed = strays[0]
        cause = (
            f"the score '{blamed}' stands beside both yes and no. Write one of those; or if it "
            f"is a rating of its own, list the {keyword('levels')}; or if the read is missing, "
            f"give {keyword('missing', blamed)}"
        )
    else:
        blamed = found.names[code]
        cause = _why_no_number(blamed, written)
    return table.fault(
        column.index[found.first_row_with(found.names.tolist().index(blamed))], cause
    )


def _why_no_number(name: str, written: list[str]) -> str:
    """What is wrong with a score and how to mend it, given all the scores that are `written`."""
    cause = f"the score '{name[:40]}' is not clearly a number"
    words = [other for other in written if not _NUMBER.fullmatch(other)]
    is_only_word = len(words) == 1 and not is_number(name)
    if SPREADSHEET_ERROR.fullmatch(name):
        return f"the score is '{name}', so it has been lost; restore it, or leave it blank"
    if "," in name:
        return f"{cause}; write it as 1234.5"
    if name.endswith("%"):
        return f"{cause}, since others are not percentages; write them all alike"
    if is_only_word and re.search(r"\d", name):
        return f"{cause}; write it as one"
    if is_only_word or len(written) > MOST_LEVELS:
        return (
            f"{cause}. If it means that nothing was found, write the lowest score; if the read "
            f"is missing, leave it blank or give {keyword('missing', name[:40])}"
        )
    if ordered := in_rising_order(written):
        return f"{cause}. If these are ratings, use {again_with(levels=ordered)}"
    return (
        f"{cause}. If {quoted(written)} are ratings, list them lowest first as {keyword('levels')}"
    )
