"""The reads that have each value of a column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.common.wording import were
from mcsim.data import values
from mcsim.data.cells import Labels, first_row, in_natural_order, labels
from mcsim.data.reads import Reads
from mcsim.data.study import Study
from mcsim.errors import InputError, keyword, suggestion

_TOO_MANY_FOR_CHANCE = 5  # reads on each side of a score
_BIAS = "Choosing reads by the reader's own answer would bias every estimate"


class Subgroup(NamedTuple):
    column: str
    value: str
    reads: np.ndarray
    """A mask [row, case]."""


def subgroups(
    reads: Reads, by: str, study: Study, row: np.ndarray, case: np.ndarray
) -> list[Subgroup]:
    """If one truth has no values, as with the kind of a lesion, every group has its cases.

    `row` and `case` place each read in the study, whose notes gain what is left out.
    """
    found = _values(reads, by)
    is_blank = np.array([name.casefold() in values.MISSING - {"none"} for name in found.names])
    if is_blank.all():
        raise InputError(f"{reads.table.name}: the column '{by}' is blank")
    blank = is_blank[found.codes]
    truth = study.truth[case]
    codes = np.where(blank, -1, found.codes)
    shared = [value for value in study.truths if blank[truth == value].all()]
    is_shared = np.isin(truth, shared)
    _refuse_answers(reads, by, found, codes, case, row, is_shared)
    if len(case) == len(np.unique(case)):
        _refuse_calls(reads, by, codes, study.scores[row, case], truth)
    for value in shared:
        kind = ("absent", "present")[value]
        study.notes.append(f"No signal-{kind} case has a {by}, so every subgroup has them all.")
    if unplaced := int(np.sum(blank & ~is_shared)):
        study.notes.append(
            f"{were(unplaced, 'read')} left out of the subgroups for having no {by}."
        )
    placed = np.full(study.scores.shape, -1)
    placed[row, case] = codes
    everywhere = np.isin(study.truth, shared)
    return [
        Subgroup(by, name, (placed == index) | everywhere)
        for index, name in enumerate(found.names)
        if not is_blank[index]
    ]


def _values(reads: Reads, by: str) -> Labels:
    table = reads.table
    columns = {
        name: reads.cells[role] for role, name in table.guessed.items() if role in reads.cells
    }
    columns |= {**dict(reads.cells.items()), **table.unused}
    named = {name.casefold(): column for name, column in columns.items()}
    if (column := named.get(by.strip().casefold())) is None:
        raise InputError(
            f"{table.name}: {keyword('by')}: has no column '{by}'; {suggestion(by, columns)}"
        )
    if by.strip().casefold() in ("score", table.guessed.get("score", "").casefold()):
        raise InputError(f"{table.name}: {keyword('by', by)}: that is the score. {_BIAS}")
    found = in_natural_order(labels(column.loc[reads.cells.index]))
    if fault := limits.excess((len(found.names), f"values of '{by}'", limits.SUBGROUPS)):
        raise InputError(f"{table.name}: {fault}")
    if (twice := first_row(pd.Index(map(str.casefold, found.names)).duplicated())) is not None:
        cause = f"the {by} '{found.names[twice]}' differs from another only in capitals"
        raise reads.fault(int(np.argmax(found.codes == twice)), cause)
    return found


def _first_alike(groups: np.ndarray) -> np.ndarray:
    """[read]: the first read of its group."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return first[group]


def _refuse_answers(
    reads: Reads,
    by: str,
    found: Labels,
    codes: np.ndarray,
    case: np.ndarray,
    row: np.ndarray,
    is_shared: np.ndarray,
) -> None:
    """A column must be settled by the case, or by who reads in which modality and reading."""
    if (codes == codes[_first_alike(2 * row + is_shared)]).all():
        return
    first = _first_alike(case)
    if (read := first_row(codes != codes[first])) is not None:
        raise reads.fault(
            read,
            f"{keyword('by', by)}: {reads.describe(read, 'case')} has '{found.at(read)}' here and "
            f"'{found.at(first[read])}' on {reads.place(first[read])}, so the column is no "
            f"property of the case or of the reader, and may be part of the answer. {_BIAS}",
        )


def _refuse_calls(
    reads: Reads, by: str, codes: np.ndarray, scores: np.ndarray, truth: np.ndarray
) -> None:
    """Where each case is read once, an answer shows only in that it follows the score."""
    for code in np.unique(codes):
        has = codes == code
        if min(has.sum(), (~has).sum()) < _TOO_MANY_FOR_CHANCE:
            continue
        is_apart = scores[has].max() < scores[~has].min() or scores[has].min() > scores[~has].max()
        follows_truth = np.ptp(truth) > 0 and len(np.unique(has == truth)) == 1
        if is_apart and not follows_truth:
            raise InputError(
                f"{reads.table.name}: {keyword('by', by)}: the column divides the high scores from "
                f"the low ones, so it is part of the answer. {_BIAS}"
            )
