"""The error for a table that lacks columns. It suggests only what is likely right."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcsim.common.wording import joined
from mcsim.errors import InputError, again_with, keyword
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.columns import plain_name, role_of
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.values import MISSING, MOST_LEVELS

_HINTS = {
    "reader": "reader|rater|observer|radiolog|patholog(ist|e)|reviewer|annotator|doctor|physician"
    "|clinician|expert|participant|^user|^rad$",
    "truth": "truth|label|diagnos|class$|^gt$|outcome|disease|patholog|histolog|biopsy|status"
    "|reference|cancer|malignan",
    "score": "score|rating|confiden|probab|likelih|suspici|rads|predict|^pom$|^los$|^prob$|grade",
    "modality": "modalit|^arm$|condition|^mode$|^test$|technique",
    "case": "case|image|^img|study|exam|file|accession|slide|scan|lesion|^id$|^uid$",
}
"""Words in a heading that speak for a role. Its values must suit it too."""
_NO_READER = re.compile(
    r"(?<![a-z])(mean|average|avg|median|majority|consensus|total|sum|sd|vote|size|age"
    r"|density|diameter|volume|weight|grade|stage|quality|difficulty|time|seconds|truth)(?![a-z])"
)
_LEAST_CORRELATION = 0.1
_LEAST_OVERLAP = 0.5  # of the range that two readers' scores span together
_ALL_BUT_CHANCE = 3  # standard errors


class _Guess(NamedTuple):
    """A way in which the table may be laid out."""

    clause: str
    """The words that follow "It looks as if"."""
    settings: dict[str, Any]
    """The keywords that would read the table in this way."""
    roles: frozenset[str]
    """The roles that would then be filled."""


def _values(column: pd.Series) -> list[str]:
    """The distinct texts in a column, apart from those that mean missing."""
    return [name for name in labels(column).names if name.casefold() not in MISSING]


def _numbers(column: pd.Series) -> pd.Series | None:
    """The column as numbers, or None unless at least two and half of its values are numbers."""
    codes, names = labels(column)
    texts = pd.Series(names).str.replace(",", ".").str.removesuffix("%")
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    is_numeric = numbers.count() >= max(2, len(_values(column)) / 2)
    return pd.Series(numbers.to_numpy()[codes]) if is_numeric else None


def _varies_by_case_alone(column: pd.Series, case: pd.Series | None) -> bool:
    """Whether some case has several rows, and the column never changes within a case."""
    if case is None:
        return False
    by_case = pd.Series(labels(column).codes).groupby(labels(case).codes)
    return bool(by_case.nunique().max() == 1 and by_case.size().max() > 1)


def _suits(role: str, column: pd.Series, case: pd.Series | None) -> bool:
    """Whether a column's values could be those of a role, given the column of cases if known."""
    count = len(_values(column))
    if role == "truth":
        is_per_case = case is None or case.is_unique or _varies_by_case_alone(column, case)
        return 2 <= count <= MOST_LEVELS and is_per_case
    if role == "case":
        return count > MOST_LEVELS or count == len(column)
    if _varies_by_case_alone(column, case):
        return False
    if role == "score":
        return count > 1 and (count <= MOST_LEVELS or _numbers(column) is not None)
    return 1 < count <= len(column) / 2


def _follows_truth(column: pd.Series, truth: pd.Series | None) -> bool:
    """Whether a column's numbers are related to the truth more closely than chance allows."""
    numbers = _numbers(column)
    if truth is None or numbers is None or len(_values(truth)) != 2:
        return False
    correlation = numbers.rank().corr(pd.Series(labels(truth).codes))
    return bool(abs(correlation) * np.sqrt(len(column)) > _ALL_BUT_CHANCE)


def _are_alike(first: pd.Series, second: pd.Series) -> bool:
    """Whether two columns could be two readers' scores of the same cases."""
    ours = _numbers(first)
    theirs = _numbers(second)
    if ours is None and theirs is None:
        our_words = set(_values(first))
        their_words = set(_values(second))
        return 2 * len(our_words & their_words) > len(our_words | their_words)
    if ours is None or theirs is None:
        return False
    shared_range = min(ours.max(), theirs.max()) - max(ours.min(), theirs.min())
    whole_range = max(ours.max(), theirs.max()) - min(ours.min(), theirs.min())
    correlation = ours.corr(theirs, min_periods=MOST_LEVELS)  # NaN if they share few cases
    are_unrelated = correlation < _LEAST_CORRELATION
    return shared_range >= _LEAST_OVERLAP * whole_range and not are_unrelated


def _wide_columns(spare: dict[str, pd.Series], case: pd.Series | None) -> list[str]:
    """The headings of the largest set of spare columns that could be scores on one scale."""
    candidates = {
        name: column
        for name, column in spare.items()
        if not _NO_READER.search(name.casefold()) and _suits("score", column, case)
    }
    sets = [
        [name for name, other in candidates.items() if _are_alike(column, other)]
        for column in list(candidates.values())[:MOST_LEVELS]
    ]
    return max(sets, key=len, default=[])


def _name_two_things(names: list[str]) -> bool:
    """Whether headings name both a reader and an arm, as Ana_aided and Ben_plain do.

    If such columns were taken as readers, the arms would be pooled.
    """
    words = [re.findall(r"[^\W_]+", name) for name in names]
    if not words or len({len(own) for own in words}) > 1:
        return False
    counts = [len(set(place)) for place in zip(*words, strict=True)]
    return sum(1 < count < len(names) for count in counts) > 1


def _likely_columns(table: Table, roles: Sequence[str]) -> dict[str, str]:
    """For each role, the one column whose heading and values both suit it, if there is one."""
    free = dict(table.unused)
    known = dict(table.cells.items())
    found = {}
    for role in ("case", *_HINTS):  # the case first, since the others are judged by it
        if role not in roles or role in found:
            continue
        suiting = [name for name in free if _suits(role, free[name], known.get("case"))]
        likely = [name for name in suiting if re.search(_HINTS[role], plain_name(name))]
        if role == "score" and not likely:
            likely = [name for name in suiting if _follows_truth(free[name], known.get("truth"))]
        if role == "case" and not likely and "patient" in table.guessed:
            found[role] = table.guessed["patient"]
            known[role] = known["patient"]
        elif len(likely) == 1:
            found[role] = likely[0]
            known[role] = free.pop(likely[0])
    return found


def _column(table: Table, role: str, likely: dict[str, str]) -> pd.Series | None:
    """The column that plays a role, or else the one that is `likely` to, or else None."""
    if role not in likely:
        return table.cells.get(role)
    # A likely column is an unused one, or the patient's standing in for the case.
    return table.unused.get(likely[role], table.cells.get("patient"))


def _has_one_reader(table: Table, likely: dict[str, str]) -> bool:
    """Whether the table has just one score for each case in each modality and reading."""
    found = {
        role: _column(table, role, likely) for role in ("case", "modality", "reading", "patient")
    }
    if found["case"] is None or _column(table, "score", likely) is None:
        return False
    ids = pd.DataFrame({role: labels(own).codes for role, own in found.items() if own is not None})
    return not ids[~labels(found["case"]).blank].duplicated().any()


def _guesses(table: Table, roles: Sequence[str], has_sheets: bool) -> list[_Guess]:
    """The ways in which the table seems to hold the `roles` that have no column."""
    has_arms = "modality" in table.cells or table.one_modality
    likely = _likely_columns(table, roles if has_arms else [*roles, "modality"])
    has_arms = has_arms or "modality" in likely
    has_reader = "reader" in table.cells or "reader" in likely
    case = _column(table, "case", likely)
    taken = [name for role, name in likely.items() if role != "score"]
    spare = {name: column for name, column in table.unused.items() if name not in taken}
    guesses = []

    if "score" in roles and not (has_reader and has_arms):
        wide = _wide_columns(spare, case)
        if len(wide) > 1:
            likely.pop("score", None)  # no one column holds the scores
            if not _name_two_things(wide):
                guesses.append(_wide_guess(wide, has_reader))
                has_reader = True

    if "reader" in roles and not has_reader and _has_one_reader(table, likely):
        whole = "each sheet" if has_sheets else "each file that you name"
        clause = f"{whole} holds one reader's scores"
        guesses.append(_Guess(clause, {"each": "reader"}, frozenset({"reader"})))

    is_blinded = not any(_suits("truth", column, case) for column in spare.values())
    if "truth" in roles and "truth" not in likely and is_blinded:
        clause = "the truth is kept in a table of its own"
        guesses.append(_Guess(clause, {"truth": "FILE"}, frozenset({"truth"})))

    if likely.keys() & roles:
        clause = joined([f"'{name}' holds the {role}" for role, name in likely.items()])
        guesses.insert(0, _Guess(clause, {"columns": likely}, frozenset(likely)))
    return guesses


def _wide_guess(headings: list[str], has_reader: bool) -> _Guess:
    """The guess that there is a column of scores for each reader, or else for each modality."""
    settings: dict[str, Any] = {"scores": headings}
    each = "reader"
    if has_reader:
        each = "modality"
        settings["each"] = each
    clause = f"it has a column of scores for each {each}"
    return _Guess(clause, settings, frozenset({"score", "reader"}))


def lacking(
    table: Table,
    roles: Sequence[str],
    mapped: Mapping[str, str],
    has_sheets: bool = False,
    is_key: bool = False,
) -> InputError:
    """The error that names the `roles` that have no column, and says how to supply them.

    `mapped` holds the headings that the user gave. `is_key` marks a table of truths.
    """
    guesses = []
    if not table.cells.index.empty:
        guesses = _guesses(table, [role for role in roles if role not in mapped], has_sheets)
    if is_key:  # the other settings apply only to a table of reads
        guesses = [guess for guess in guesses if "columns" in guess.settings]
    open_roles = [role for role in roles if not any(role in guess.roles for guess in guesses)]

    wanted = joined([f"'{mapped.get(role, role)}'" for role in roles], "or")
    headings = ", ".join(table.header.names)[:200]
    sentences = [f"{table.header.place}: there is no column {wanted} among {headings}."]
    if open_roles:
        setting = keyword("columns", dict.fromkeys(open_roles, "NAME"))
        shape = "A table of truths has one row a case" if is_key else "A study has one row a read"
        sentences.append(f"{shape}; {setting} maps another name.")
    if "truth" in open_roles and not is_key:
        sentences.append(f"If the truth has a table of its own, give {keyword('truth', 'FILE')}.")
    if "case" in open_roles:
        sentences.append(f"If cases have no ID, {role_of('', 'case')} numbers them by their rows.")
    if guesses:
        clauses = ", and ".join(guess.clause for guess in guesses)
        settings = {key: value for guess in guesses for key, value in guess.settings.items()}
        sentences.append(f"It looks as if {clauses}; if so, use {again_with(**settings)}")
    return InputError(" ".join(sentences))
