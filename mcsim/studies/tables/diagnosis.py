"""The error for a table that lacks columns. It suggests only what is likely right."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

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


def _values(column: pd.Series) -> list[str]:
    return [name for name in labels(column).names if name.casefold() not in MISSING]


def _numbers(column: pd.Series) -> pd.Series | None:
    codes, names = labels(column)
    texts = pd.Series(names).str.replace(",", ".").str.removesuffix("%")
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    is_numeric = numbers.count() >= max(2, len(_values(column)) / 2)
    return pd.Series(numbers.to_numpy()[codes]) if is_numeric else None


def _varies_by_case_alone(column: pd.Series, case: pd.Series | None) -> bool:
    if case is None:
        return False
    by_case = pd.Series(labels(column).codes).groupby(labels(case).codes)
    return bool(by_case.nunique().max() == 1 and by_case.size().max() > 1)


def _suits(role: str, column: pd.Series, case: pd.Series | None) -> bool:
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
    numbers = _numbers(column)
    if truth is None or numbers is None or len(_values(truth)) != 2:
        return False
    correlation = numbers.rank().corr(pd.Series(labels(truth).codes))
    return bool(abs(correlation) * np.sqrt(len(column)) > _ALL_BUT_CHANCE)


def _are_alike(first: pd.Series, second: pd.Series) -> bool:
    """Whether two columns could be two readers' scores of the same cases."""
    ours, theirs = _numbers(first), _numbers(second)
    if ours is None or theirs is None:
        words = [set(_values(column)) for column in (first, second)]
        return ours is theirs and 2 * len(words[0] & words[1]) > len(words[0] | words[1])
    shared = min(ours.max(), theirs.max()) - max(ours.min(), theirs.min())
    whole = max(ours.max(), theirs.max()) - min(ours.min(), theirs.min())
    correlation = ours.corr(theirs, min_periods=MOST_LEVELS)  # NaN if they share few cases
    return shared >= _LEAST_OVERLAP * whole and not correlation < _LEAST_CORRELATION


def _wide_columns(candidates: dict[str, pd.Series]) -> list[str]:
    """The largest set of columns that are like one of them."""
    sets = [
        [name for name, other in candidates.items() if _are_alike(column, other)]
        for column in list(candidates.values())[:MOST_LEVELS]
    ]
    return max(sets, key=len, default=[])


def _name_two_things(names: list[str]) -> bool:
    """As Ana_aided, Ana_plain, Ben_aided and Ben_plain do. Taken as readers, arms would pool."""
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
    for role in (role for role in ("case", *_HINTS) if role in roles and role not in found):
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
    if role not in likely:
        return table.cells.get(role)
    return table.unused.get(likely[role], table.cells.get("patient"))


def _has_one_reader(table: Table, likely: dict[str, str]) -> bool:
    """Whether it has one score for each case in each modality and reading."""
    found = {
        role: _column(table, role, likely) for role in ("case", "modality", "reading", "patient")
    }
    if found["case"] is None or _column(table, "score", likely) is None:
        return False
    ids = pd.DataFrame({role: labels(own).codes for role, own in found.items() if own is not None})
    return not ids[~labels(found["case"]).blank].duplicated().any()


def _guesses(table: Table, roles: Sequence[str], has_sheets: bool) -> dict[str, dict[str, Any]]:
    """What the table looks like, each with the settings that would read it so."""
    has_arms = "modality" in table.cells or table.one_modality
    columns = _likely_columns(table, roles if has_arms else [*roles, "modality"])
    guesses: dict[str, dict[str, Any]] = {}
    has_reader = "reader" in table.cells or "reader" in columns
    case = _column(table, "case", columns)
    taken = [name for role, name in columns.items() if role != "score"]
    spare = {name: column for name, column in table.unused.items() if name not in taken}
    if "score" in roles and not (has_reader and (has_arms or "modality" in columns)):
        plausible = [name for name in spare if not _NO_READER.search(name.casefold())]
        wide = _wide_columns({n: spare[n] for n in plausible if _suits("score", spare[n], case)})
        if _name_two_things(wide):
            columns.pop("score", None)
        elif len(wide) > 1:
            columns.pop("score", None)
            each = "modality" if has_reader else "reader"
            settings = {"scores": wide} | ({"each": each} if has_reader else {})
            guesses[f"it has a column of scores for each {each}"] = settings
            has_reader = True
    if "reader" in roles and not has_reader and _has_one_reader(table, columns):
        whole = "each sheet" if has_sheets else "each file that you name"
        guesses[f"{whole} holds one reader's scores"] = {"each": "reader"}
    is_blinded = not any(_suits("truth", column, case) for column in spare.values())
    if "truth" in roles and "truth" not in columns and is_blinded:
        guesses["the truth is kept in a table of its own"] = {"truth": "FILE"}
    if not columns.keys() & roles:
        return guesses
    holds = joined([f"'{name}' holds the {role}" for role, name in columns.items()])
    return {holds: {"columns": columns}} | guesses


def lacking(
    table: Table,
    roles: Sequence[str],
    mapped: Mapping[str, str],
    has_sheets: bool = False,
    is_key: bool = False,
) -> InputError:
    """Names every role that has no column. `mapped` holds the headings that the user gave."""
    place, names = table.header
    unmapped = [role for role in roles if role not in mapped]
    guesses = {} if table.cells.index.empty else _guesses(table, unmapped, has_sheets)
    if is_key:
        guesses = {said: own for said, own in guesses.items() if "columns" in own}
    settings = {key: value for own in guesses.values() for key, value in own.items()}
    wanted = joined([f"'{mapped.get(role, role)}'" for role in roles], "or")
    sentences = [f"{place}: there is no column {wanted} among {', '.join(names)[:200]}."]
    settled = {*settings.get("columns", ())}
    settled |= {"score", "reader"} if "scores" in settings else {settings.get("each")}
    settled |= settings.keys() & {"truth"}
    if open_roles := [role for role in roles if role not in settled]:
        flags = keyword("columns", dict.fromkeys(open_roles, "NAME"))
        shape = "A table of truths has one row a case" if is_key else "A study has one row a read"
        sentences.append(f"{shape}; {flags} maps another name.")
    if "truth" in open_roles and not is_key:
        sentences.append(f"If the truth has a table of its own, give {keyword('truth', 'FILE')}.")
    if "case" in open_roles:
        sentences.append(f"If cases have no ID, {role_of('', 'case')} numbers them by their rows.")
    if guesses:
        sentences.append(
            f"It looks as if {', and '.join(guesses)}; if so, use {again_with(**settings)}"
        )
    return InputError(" ".join(sentences))
