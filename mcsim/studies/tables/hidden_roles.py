"""Columns that may hold a study's arms or patients under another name.

Pooled arms give a meaningless AUC, and cases that lose their patients too small a variance.
"""

import difflib
import re

import numpy as np
import pandas as pd

from mcsim.studies.tables.cells import Labels, labels
from mcsim.studies.tables.columns import plain_name, role_of
from mcsim.studies.tables.reads import Reads

_ORDINALS = re.compile(
    r"\d+(st|nd|rd|th)?|first|second|third|fourth|fifth|\b(i{1,3}|iv|v|one|two|three)\b"
    r"|initial|original|repeat(ed)?|(re-?)?(test|read(ing)?)|[\W_]"
)
_OCCASIONS = re.compile(r"|r|s|rep(licate)?|session|round|run|pass|trial|time|day|week|month|visit")
_MOST_OCCASIONS = 20
_FIRST_YEAR = 1900
_PATIENTS = re.compile(
    r"pa?t|p|mrn|participant|person|individual|woman|(patient|subject)(name|code|key|u)"
)
_MOST_ARMS, _MOST_NUMBERED_ARMS = 6, 3


def _listed(names: np.ndarray) -> str:
    return " and ".join(f"'{name[:30]}'" for name in names[:2]) + ", ..." * (len(names) > 2)


def _counts_occasions(name: str) -> bool:
    """Such as "2", "session 2", "retest" or a date; and unlike "3D", "T2" or a dose of 100."""
    if name.isdigit():
        return not _MOST_OCCASIONS < int(name) < _FIRST_YEAR
    return bool(_OCCASIONS.fullmatch(_ORDINALS.sub("", name.casefold())))


def refuse_arms_as_readings(reads: Reads) -> None:
    """Repeated readings are numbered. A column that names them may mean the arms."""
    column = reads.table.guessed.get("reading")
    if column is None:
        return
    found = reads.ordered("reading")
    if len(found.names) > 1 and not all(map(_counts_occasions, found.names)):
        raise reads.fault(
            0,
            f"the column '{column}' holds {_listed(found.names)}, which may be modalities and not "
            f"repeats of one; say which with {role_of(column, 'modality')} or "
            f"{role_of(column, 'reading')}",
        )


def _varies_within(groups: np.ndarray, found: Labels) -> bool:
    """Whether it takes several values in most of the groups that have several rows."""
    several = np.bincount(groups) > 1
    combinations = np.unique(groups * len(found.names) + found.codes)
    varies = np.bincount(combinations // len(found.names)) > 1
    return bool(2 * varies.sum() > several.sum())


def _could_be_arms(found: Labels, reads: Reads, scores: np.ndarray) -> bool:
    """A few values of like frequency, which follow from neither case, nor reader, nor score."""
    counts = np.bincount(found.codes)[found.names != ""]
    numbered = all(re.fullmatch(r"[-+\d.,%]*", name) for name in found.names)
    if not 2 <= len(counts) <= (_MOST_NUMBERED_ARMS if numbered else _MOST_ARMS):
        return False
    if counts.min() < len(found.codes) / len(counts) / 2:
        return False
    if not all(_varies_within(reads.ids[role].codes, found) for role in ("case", "reader")):
        return False
    table = pd.DataFrame(
        {"value": found.codes, "score": scores, "reader": reads.ids["reader"].codes}
    )
    truth = reads.truth[reads.ids["case"].codes]
    for given in (table["reader"], truth):  # a call made from the score, or whether it was right
        spans = table.groupby([given, "value"])["score"].agg(["min", "max"]).sort_values("min")
        if (spans["min"] <= spans.groupby(level=0)["max"].shift()).sum() == 0:
            return False
    return True


def refuse_hidden_arms(reads: Reads, scores: np.ndarray) -> None:
    """In a crossover no read is repeated, so nothing else would show a second arm."""
    if reads.table.one_modality or len(reads.ordered("modality").names) > 1:
        return
    for column, cells in reads.table.unused.items():
        found = labels(cells.loc[reads.cells.index])
        if _could_be_arms(found, reads, scores):
            raise reads.fault(
                0,
                f"the column '{column}' holds {_listed(found.names[found.names != ''])}, and "
                "changes within readers and within cases as modalities would; if it names them, "
                f"give {role_of(column, 'modality')}, and if there is one modality, "
                f"{role_of('', 'modality')}",
            )


def refuse_hidden_patients(reads: Reads) -> None:
    """An unused column that is called much as a patient's would be, and joins some cases."""
    if "patient" in reads.ids or "patient" in reads.table.absent_roles:
        return
    case = reads.ids["case"].codes
    for column, cells in reads.table.unused.items():
        name = plain_name(column)
        is_misspelt = difflib.get_close_matches(name, ["patient", "subject"], cutoff=0.85)
        if not (is_misspelt or _PATIENTS.fullmatch(name)):
            continue
        found = labels(cells.loc[reads.cells.index])
        by_case = pd.Series(found.codes[~found.blank]).groupby(case[~found.blank])
        is_of_cases = by_case.nunique().median() == 1
        if is_of_cases and 1 < by_case.first().nunique() < len(np.unique(case)):
            raise reads.fault(
                0,
                f"the column '{column}' joins cases as patients would; if it names them, give "
                f"{role_of(column, 'patient')}, and if not, {role_of('', 'patient')}",
            )
