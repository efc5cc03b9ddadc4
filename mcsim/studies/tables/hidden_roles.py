"""Columns and readers that may hold a study's arms, patients or truth under another name.

Pooled arms give a meaningless AUC, and cases that lose their patients too small a variance.
"""

import difflib
import re

import numpy as np
import pandas as pd

from mcsim.studies.tables.cells import Labels, first_row
from mcsim.studies.tables.columns import names_role, plain_name, role_of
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
_MOST_ARMS = 6
_MOST_NUMBERED_ARMS = 3
_REFERENCES = re.compile(
    "^(gt|ref|key|label)$|truth|reference|pathology|histolog|biopsy|gold|consensus"
)
_TOO_MANY_FOR_LUCK = 20  # reads that all equal the truth


def _first_two(names: np.ndarray) -> str:
    shown = " and ".join(f"'{name[:30]}'" for name in names[:2])
    return f"{shown}, ..." if len(names) > 2 else shown


def _counts_occasions(name: str) -> bool:
    """Whether a name counts repeats, as "2", "retest" or a date do, unlike "T2" or "100"."""
    if name.isdigit():
        return not _MOST_OCCASIONS < int(name) < _FIRST_YEAR
    return bool(_OCCASIONS.fullmatch(_ORDINALS.sub("", name.casefold())))


def refuse_arms_as_readings(reads: Reads) -> None:
    """Refuse a column of readings whose values may name the arms, and not count repeats."""
    column = reads.table.guessed.get("reading")
    if column is None:
        return
    found = reads.ordered("reading")
    if len(found.names) > 1 and not all(map(_counts_occasions, found.names)):
        raise reads.fault(
            0,
            f"the column '{column}' holds {_first_two(found.names)}, which may be modalities and "
            f"not repeats of one; say which with {role_of(column, 'modality')} or "
            f"{role_of(column, 'reading')}",
        )


def _varies_within(groups: np.ndarray, found: Labels) -> bool:
    """Whether the labels vary within most of the groups that have several rows."""
    several = np.bincount(groups) > 1
    combinations = np.unique(groups * len(found.names) + found.codes)
    varies = np.bincount(combinations // len(found.names)) > 1
    return bool(2 * varies.sum() > several.sum())


def _could_be_arms(found: Labels, reads: Reads, scores: np.ndarray) -> bool:
    """Whether a column has a few values, about equally often, which follow from neither the
    case, nor the reader, nor the score."""
    counts = np.bincount(found.codes)[found.names != ""]
    is_numbered = all(re.fullmatch(r"[-+\d.,%]*", name) for name in found.names)
    most_arms = _MOST_NUMBERED_ARMS if is_numbered else _MOST_ARMS
    if not 2 <= len(counts) <= most_arms:
        return False
    even_share = len(found.codes) / len(counts)
    if counts.min() < even_share / 2:
        return False
    if not all(_varies_within(reads.ids[role].codes, found) for role in ("case", "reader")):
        return False
    # A call made from the score divides each reader's scores. Whether that call was right
    # divides each truth's.
    return not (
        _divides_scores(found, scores, within=reads.ids["reader"].codes)
        or _divides_scores(found, scores, within=reads.truth_by_read)
    )


def _divides_scores(found: Labels, scores: np.ndarray, within: np.ndarray) -> bool:
    """Whether, within every group, the scores of different labels never overlap."""
    table = pd.DataFrame({"group": within, "label": found.codes, "score": scores})
    ranges = table.groupby(["group", "label"])["score"].agg(["min", "max"]).sort_values("min")
    previous_max = ranges.groupby(level="group")["max"].shift()
    return not (ranges["min"] <= previous_max).any()


def refuse_hidden_arms(reads: Reads, scores: np.ndarray) -> None:
    """Refuse an unused column that varies as a modality would, if only one modality is known.

    In a crossover no read is repeated, so nothing else would show a second arm.
    """
    if reads.table.one_modality or len(reads.ordered("modality").names) > 1:
        return
    for column in reads.table.unused:
        found = reads.unused_labels(column)
        if not names_role(column, "score") and _could_be_arms(found, reads, scores):
            raise reads.fault(
                0,
                f"the column '{column}' holds {_first_two(found.names[found.names != ''])}, and "
                "changes within readers and within cases as modalities would; if it names them, "
                f"give {role_of(column, 'modality')}, and if there is one modality, "
                f"{role_of('', 'modality')}",
            )


def refuse_hidden_patients(reads: Reads) -> None:
    """Refuse an unused column that is named much as a patient's would be, and joins cases."""
    if "patient" in reads.ids or "patient" in reads.table.absent_roles:
        return
    case = reads.ids["case"].codes
    for column in reads.table.unused:
        name = plain_name(column)
        is_misspelt = difflib.get_close_matches(name, ["patient", "subject"], cutoff=0.85)
        if not (is_misspelt or _PATIENTS.fullmatch(name)):
            continue
        found = reads.unused_labels(column)
        by_case = pd.Series(found.codes[~found.blank]).groupby(case[~found.blank])
        is_of_cases = by_case.nunique().median() == 1
        if is_of_cases and 1 < by_case.first().nunique() < len(np.unique(case)):
            raise reads.fault(
                0,
                f"the column '{column}' joins cases as patients would; if it names them, give "
                f"{role_of(column, 'patient')}, and if not, {role_of('', 'patient')}",
            )


def refuse_truth_as_reader(reads: Reads, scores: np.ndarray, algorithm: str | None) -> None:
    """Refuse a "reader" whose scores are the truth itself, as 0 and 1."""
    reader = reads.ids["reader"]
    n_readers = len(reader.names)
    n_wrong = np.bincount(reader.codes, scores != reads.truth_by_read, n_readers)
    n_reads = np.bincount(reader.codes, minlength=n_readers)
    is_suspect = ((n_wrong == 0) & (n_reads >= _TOO_MANY_FOR_LUCK))[reader.codes]
    if np.isin(scores, (0, 1)).all():
        # Where everyone writes 0 and 1, only the name tells the truth from a perfect reader.
        is_suspect &= reader.where(lambda name: _REFERENCES.search(plain_name(name)))
    row = first_row(is_suspect)
    if row is None or reader.at(row) == algorithm:
        return
    has_both_truths = np.ptp(scores[is_suspect]) > 0
    if has_both_truths:
        raise reads.fault(
            row,
            f"the scores of reader '{reader.at(row)}' are just the truth. If that is "
            "the reference standard, call it 'truth' or remove it",
        )
