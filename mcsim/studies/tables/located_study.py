"""A study with its marks, from a list of them or from an LROC table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcsim.stats.marks import Marks
from mcsim.studies.study import Study
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import first_row, labels
from mcsim.studies.tables.mark_table import ReadsOfMarks
from mcsim.studies.tables.reads import Reads
from mcsim.studies.tables.reversal import with_reversed


def with_listed_marks(
    study: Study, table: ReadsOfMarks, row: np.ndarray, case: np.ndarray, reverse: Sequence[str]
) -> Study:
    """`row` and `case` place each of the table's reads in the study."""
    in_study = np.full(len(table.lesions.case.names), -1)
    in_study[table.case_of_read] = case
    is_read = in_study[table.lesions.case_of] >= 0
    number = np.append(is_read.cumsum() - 1, -1)  # the last place serves false marks
    row_of_mark = row[table.marks.read]
    scores = table.marks.scores.values
    study = replace(study, notes=[*table.notes, *study.notes])
    read = ~np.isnan(study.scores)
    if reverse:
        slot = pd.Series(row_of_mark).groupby(row_of_mark).cumcount().to_numpy()
        by_row = np.full((len(read), slot.max(initial=0) + 1), np.nan)
        by_row[row_of_mark, slot] = scores
        study = with_reversed(replace(study, scores=by_row), reverse)
        scores = study.scores[row_of_mark, slot]
    marks = Marks(
        read=read,
        lesion_case=in_study[table.lesions.case_of[is_read]],
        lesion_weight=table.lesions.weights[is_read],
        row=row_of_mark,
        case=case[table.marks.read],
        lesion=number[table.marks.lesion],
        score=scores,
        is_forced=table.has_forced_marks,
    )
    return replace(study, scores=marks.highest, marks=marks)


def with_forced_marks(study: Study, reads: Reads, row: np.ndarray, case: np.ndarray) -> Study:
    """Each read is one mark, on the case's lesion if it was localised."""
    found = labels(reads.cells["localised"])
    is_present = study.truth[case] == 1
    meanings = np.array(values.yes_or_no(found.names))[found.codes]
    if (read := first_row(is_present & (meanings < 0))) is not None:
        raise reads.fault(
            read,
            f"localised must be 1 (yes) or 0 (no) for a present case, not '{found.at(read)[:40]}'",
        )
    if (read := first_row(~is_present & (meanings == 1))) is not None:
        whose = reads.describe(read, "case")
        raise reads.fault(read, f"{whose} is signal absent, so it has no lesion to localise")
    lesion_case = np.flatnonzero(study.truth == 1)
    marks = Marks(
        read=~np.isnan(study.scores),
        lesion_case=lesion_case,
        lesion_weight=np.ones(len(lesion_case)),
        row=row,
        case=case,
        lesion=np.where(meanings == 1, np.searchsorted(lesion_case, case), -1),
        score=study.scores[row, case],
        is_forced=True,
    )
    return replace(study, marks=marks)
