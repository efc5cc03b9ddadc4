"""The reads that have each value of a column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.common.wording import were
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.study import Study
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import (
    SPREADSHEET_ERROR,
    Labels,
    first_row,
    in_natural_order,
    labels,
)
from mcsim.studies.tables.reads import Reads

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
    """If the truths share no value, as with the kind of a lesion, each group has the cases of its
    value and all those of the other truth.

    `row` and `case` place each read in the study, whose notes gain what is left out.
    """
    found = _values(reads, by)
    is_blank = np.array([name.casefold() in values.MISSING for name in found.names])
    if is_blank.all():
        raise InputError(f"{reads.table.name}: the column '{by}' is blank")
    truth = study.truth[case]
    codes = np.where(is_blank[found.codes], -1, found.codes)
    of_truth = [set(np.unique(codes[truth == value]).tolist()) for value in (0, 1)]
    is_apart = len(study.truths) == 2 and not (of_truth[0] & of_truth[1]) - {-1}
    is_apart &= len(of_truth[0] | of_truth[1]) > 2  # and not the truth itself
    whole = [value for value in (0, 1) if is_apart and len(of_truth[value]) == 1]
    is_shared = np.isin(truth, whole)
    _refuse_answers(reads, by, found, codes, case, row, is_shared)
    if len(case) == len(np.unique(case)):
        _refuse_calls(reads, by, codes, study.scores[row, case], truth)
    if is_apart:
        study.notes.append(
            f"No {by} has cases of both truths, so each subgroup has all those of the other truth."
        )
    if unplaced := int(np.sum((codes < 0) & ~is_shared)):
        study.notes.append(
            f"{were(unplaced, 'read')} left out of the subgroups for having no {by}."
        )
    placed = np.full(study.scores.shape, -1)
    placed[row, case] = codes
    groups = []
    for code in np.unique(codes[(codes >= 0) & ~is_shared]).tolist():
        is_other_truth = study.truth != (code in of_truth[1])
        groups.append(Subgroup(by, found.names[code], (placed == code) | is_apart & is_other_truth))
    return groups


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
    is_lost = np.array([bool(SPREADSHEET_ERROR.fullmatch(name)) for name in found.names])
    if (lost := first_row((is_lost & (found.names != "#N/A"))[found.codes])) is not None:
        raise reads.fault(lost, f"the {by} is a formula's error, or one without a saved value")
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
