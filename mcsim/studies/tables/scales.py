"""A study's scores as numbers. An algorithm may write them otherwise than the readers do."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.errors import InputError, keyword
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import cell_text, first_row
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import Reads
from mcsim.studies.tables.table_options import TableOptions

_READS_A_RATING = 10  # which show that the gap below a code is no accident
_CODES = 9, 99, 999, 9999
_IF_A_RATING = f"if it is a rating, list them all as {keyword('levels')}"
_GAP_IN_RANGES = 5  # how far a code lies from continuous scores; from ratings, one range will do
_MOST_IMBALANCE = 0.2  # between the truths' shares of missing scores
_ALL_BUT_CHANCE = 3  # standard errors


class Scores(NamedTuple):
    values: np.ndarray
    """[read]: its score, or NaN if that is missing."""
    levels: tuple[str, ...] = ()
    is_calls: bool = False
    unworded: frozenset[str] = frozenset()
    """The algorithms that do not use the readers' words."""
    is_percent: bool = False


def parsed_scores(reads: Reads, options: TableOptions) -> Scores:
    """Parse all the scores as values on one scale."""
    everyone = np.ones(len(reads.cells), bool)
    return _parsed(reads, everyone, levels_of(reads.cells["score"], options), options)


def parsed_apart(
    reads: Reads, options: TableOptions, algorithms: Mapping[str, np.ndarray]
) -> Scores:
    """Parse the readers' scores on one scale, and each algorithm's on a scale of its own.

    `algorithms` holds a mask of the reads of each, by its name.
    """
    is_reader = ~np.logical_or.reduce(list(algorithms.values()))
    readers = _parsed(reads, is_reader, levels_of(reads.cells["score"], options), options)
    numbers = np.empty(len(reads.cells))
    numbers[is_reader] = readers.values
    unworded = set()
    for name, is_own in algorithms.items():
        try:
            own = _parsed(reads, is_own, readers.levels, options)
        except InputError:
            own = _parsed(reads, is_own, (), options)
        numbers[is_own] = own.values
        if own.levels != readers.levels:
            unworded.add(name)
    return readers._replace(values=numbers, unworded=frozenset(unworded))


def _parsed(
    reads: Reads, rows: np.ndarray, levels: tuple[str, ...], options: TableOptions
) -> Scores:
    """Parse the scores of the masked `rows`: as `levels` if any, or else as calls or numbers."""
    column = reads.cells["score"][rows]
    missing = values.missing_words(options.missing)
    if levels:
        return Scores(values.ratings(reads.table, column, levels, missing), levels)
    calls = values.calls(column, reads.truth_words, missing)
    if calls is not None:
        return Scores(calls, is_calls=True)
    numbers = values.scores(reads.table, column, missing)
    refuse_codes(reads.table, column, numbers)
    return Scores(numbers, is_percent=values.are_percentages(column))


def refuse_codes(
    table: Table, column: pd.Series, scores: np.ndarray, if_real: str = _IF_A_RATING
) -> None:
    """Refuse a likely code for a missing read, such as 99 among ratings of 1 to 5."""
    is_code = np.isin(np.abs(scores), _CODES)
    if not is_code.any():
        return
    others = np.unique(scores[~is_code & ~np.isnan(scores)])
    are_continuous = len(others) > values.MOST_LEVELS
    are_ratings = len(scores) >= _READS_A_RATING * len(others) and not (others % 1).any()
    if len(others) < 2 or not (are_ratings or are_continuous):
        return
    lowest = others[0]
    highest = others[-1]
    least_gap = (highest - lowest) * (_GAP_IN_RANGES if are_continuous else 1)
    is_far = np.maximum(scores - highest, lowest - scores) >= least_gap
    if (row := first_row(is_code & is_far)) is not None:
        code = f"{scores[row]:g}"
        raise table.fault(
            column.index[row],
            f"the score {code} lies far from the others, {lowest:g} to {highest:g}. If it "
            f"marks a missing read, give {keyword('missing', code)}; {if_real}",
        )


def refuse_blanks_as_answers(reads: Reads, scores: np.ndarray) -> None:
    """Refuse blank scores that may be an answer, such as "nothing found".

    They may be if only one answer was ever written, or if absent cases have far more of them.
    """
    is_missing = np.isnan(scores)
    row = first_row(is_missing)
    if row is None or is_missing.all():
        return
    advice = f"write that in; if the read is missing, give {keyword('missing', '')}"
    if len(np.unique(scores[~is_missing])) == 1:
        written = cell_text(reads.cells["score"].iloc[np.argmin(is_missing)])
        raise reads.fault(
            row,
            f"the score is missing, and every one that is not says '{written}'. If a blank is the "
            f"other answer, {advice}",
        )
    case = reads.ids["case"].codes
    by_case = pd.Series(is_missing).groupby(case).mean()
    shares = by_case.groupby(reads.truth[by_case.index])
    if shares.ngroups < 2:
        return
    absent, present = shares.mean()
    standard_error = np.hypot(*shares.sem())
    if absent - present > max(_MOST_IMBALANCE, _ALL_BUT_CHANCE * standard_error):
        raise reads.fault(
            row,
            f"the score is missing, as {absent:.0%} are for signal-absent cases and {present:.0%} "
            f"for present ones. If a blank means that nothing was found, {advice}",
        )


def levels_of(column: pd.Series, options: TableOptions) -> tuple[str, ...]:
    """The levels that the user gave, or else those of an ordered Categorical.

    A Categorical of rising numbers has no levels, since its values can be taken as they are.
    """
    if options.levels:
        return options.levels
    if not getattr(column.dtype, "ordered", False):
        return ()
    names = column.dtype.categories
    if names.dtype.kind in "biuf" and names.is_monotonic_increasing:
        return ()
    return tuple(map(cell_text, names))
