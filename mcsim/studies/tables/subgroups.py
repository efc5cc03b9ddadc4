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
    first_in_group,
    first_row,
    in_natural_order,
    labels,
)
from mcsim.studies.tables.reads import Reads

_TOO_MANY_FOR_CHANCE = 5  # reads on each side of a score
_BLANK = -1  # the code of a read that has no value in the column
_BIAS = "Choosing reads by the reader's own answer would bias every estimate"


class Subgroup(NamedTuple):
    column: str
    value: str
    reads: np.ndarray
    """[row, case]: whether that read is in the subgroup."""


def subgroups(
    reads: Reads, by: str, study: Study, row: np.ndarray, case: np.ndarray
) -> list[Subgroup]:
    """A subgroup for each value of the column `by`.

    If no value has cases of both truths, as with the kind of a lesion, each subgroup has the cases
    of its value and all those of the other truth.

    `row` and `case` place each read in the study, whose notes gain what is left out.
    """
    found = _values(reads, by)
    is_blank = found.where(lambda name: name.casefold() in values.MISSING)
    if is_blank.all():
        raise InputError(f"{reads.table.name}: the column '{by}' is blank")
    truth = study.truth[case]
    codes = np.where(is_blank, _BLANK, found.codes)
    absent_codes = set(np.unique(codes[truth == 0]).tolist())
    present_codes = set(np.unique(codes[truth == 1]).tolist())
    are_truths_apart = (
        len(study.truths) == 2
        and absent_codes & present_codes <= {_BLANK}
        and len(absent_codes | present_codes) > 2  # or else the column is the truth itself
    )
    # A truth that the column does not divide forms no subgroup, and is shared by all the others.
    is_shared = np.zeros(len(truth), bool)
    for value, own_codes in enumerate((absent_codes, present_codes)):
        if are_truths_apart and len(own_codes) == 1:
            is_shared |= truth == value

    _refuse_answers(reads, by, found, codes, case, row, is_shared)
    is_each_read_once = len(case) == len(np.unique(case))
    if is_each_read_once:
        _refuse_calls(reads, by, codes, study.scores[row, case], truth)

    if are_truths_apart:
        study.notes.append(
            f"No {by} has cases of both truths, so each subgroup has all those of the other truth."
        )
    if unplaced := int(np.sum(is_blank & ~is_shared)):
        study.notes.append(
            f"{were(unplaced, 'read')} left out of the subgroups for having no {by}."
        )

    placed = np.full(study.scores.shape, _BLANK)
    placed[row, case] = codes
    groups = []
    for code in np.unique(codes[~is_blank & ~is_shared]).tolist():
        members = placed == code
        if are_truths_apart:
            other_truth = 0 if code in present_codes else 1
            members |= study.truth == other_truth
        groups.append(Subgroup(by, found.names[code], members))
    return groups


def _column(reads: Reads, by: str) -> pd.Series:
    """The column that `by` names, by its heading or by its role. It must not be the score."""
    table = reads.table
    columns = {
        name: reads.cells[role] for role, name in table.guessed.items() if role in reads.cells
    }
    columns.update(reads.cells.items())
    columns.update(table.unused)
    by_folded_name = {name.casefold(): column for name, column in columns.items()}
    wanted = by.strip().casefold()
    if wanted not in by_folded_name:
        raise InputError(
            f"{table.name}: {keyword('by')}: has no column '{by}'; {suggestion(by, columns)}"
        )
    if wanted in ("score", table.guessed.get("score", "").casefold()):
        raise InputError(f"{table.name}: {keyword('by', by)}: that is the score. {_BIAS}")
    return by_folded_name[wanted].loc[reads.cells.index]


def _values(reads: Reads, by: str) -> Labels:
    """Each read's value in the column `by`, if those are fit to name subgroups."""
    found = in_natural_order(labels(_column(reads, by)))
    if fault := limits.excess((len(found.names), f"values of '{by}'", limits.SUBGROUPS)):
        raise InputError(f"{reads.table.name}: {fault}")
    is_lost = found.where(lambda name: name != "#N/A" and SPREADSHEET_ERROR.fullmatch(name))
    if (lost := first_row(is_lost)) is not None:
        raise reads.fault(lost, f"the {by} is a formula's error, or one without a saved value")
    folded = pd.Index(map(str.casefold, found.names))
    if (twice := first_row(folded.duplicated())) is not None:
        cause = f"the {by} '{found.names[twice]}' differs from another only in capitals"
        raise reads.fault(found.first_row_with(twice), cause)
    return found


def _refuse_answers(
    reads: Reads,
    by: str,
    found: Labels,
    codes: np.ndarray,
    case: np.ndarray,
    row: np.ndarray,
    is_shared: np.ndarray,
) -> None:
    """Refuse a column that is settled neither by the reading nor by the case.

    Within a reading, the reads that all subgroups share may have a value of their own.
    """
    part_of_reading = 2 * row + is_shared
    if (codes == codes[first_in_group(part_of_reading)]).all():
        return
    first = first_in_group(case)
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
    """Refuse a column in which some value divides the high scores from the low ones.

    Where each case is read once, nothing else shows that a column is part of the answer.
    """
    for code in np.unique(codes):
        has_value = codes == code
        inside = scores[has_value]
        outside = scores[~has_value]
        if min(len(inside), len(outside)) < _TOO_MANY_FOR_CHANCE:
            continue
        divides_scores = inside.max() < outside.min() or inside.min() > outside.max()
        follows_truth = np.ptp(truth) > 0 and len(np.unique(has_value == truth)) == 1
        if divides_scores and not follows_truth:
            raise InputError(
                f"{reads.table.name}: {keyword('by', by)}: the column divides the high scores from "
                f"the low ones, so it is part of the answer. {_BIAS}"
            )
