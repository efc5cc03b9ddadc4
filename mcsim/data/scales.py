"""A study's scores as numbers. An algorithm may write them otherwise than the readers do."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.data import values
from mcsim.data.cells import cell_text, first_row
from mcsim.data.options import TableOptions
from mcsim.data.reads import Reads
from mcsim.errors import InputError, keyword


class Scores(NamedTuple):
    values: np.ndarray
    """[read], and NaN where missing."""
    levels: tuple[str, ...] = ()
    is_calls: bool = False
    unworded: frozenset[str] = frozenset()
    """The algorithms that do not use the readers' words."""
    is_percent: bool = False


def parsed_scores(reads: Reads, options: TableOptions) -> Scores:
    """All on one scale."""
    everyone = np.ones(len(reads.cells), bool)
    return _parsed(reads, everyone, _levels(reads.cells["score"], options), options)


def parsed_apart(
    reads: Reads, options: TableOptions, algorithms: Mapping[str, np.ndarray]
) -> Scores:
    """The readers' on one scale, and each algorithm's on its own. Each has a mask of its reads."""
    is_reader = ~np.logical_or.reduce(list(algorithms.values()))
    readers = _parsed(reads, is_reader, _levels(reads.cells["score"], options), options)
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
    column = reads.cells["score"][rows]
    missing = values.missing_words(options.missing)
    if levels:
        return Scores(values.ratings(reads.table, column, levels, missing), levels)
    calls = values.calls(column, reads.truth_words, missing)
    if calls is not None:
        return Scores(calls, is_calls=True)
    truth = reads.truth[reads.ids["case"].codes[rows]]
    numbers = values.scores(reads.table, column, missing, truth)
    return Scores(numbers, is_percent=values.are_percentages(column))


def refuse_blanks_as_answers(reads: Reads, scores: np.ndarray) -> None:
    """If only one answer was ever written, the blanks are the other one."""
    is_missing = np.isnan(scores)
    if len(np.unique(scores[~is_missing])) == 1 and (row := first_row(is_missing)) is not None:
        written = cell_text(reads.cells["score"].iloc[np.argmin(is_missing)])
        raise reads.fault(
            row,
            f"the score is missing, and every one that is not says '{written}'. If a blank is the "
            f"other answer, write that in; if the read is missing, give {keyword('missing', '')}",
        )


def _levels(column: pd.Series, options: TableOptions) -> tuple[str, ...]:
    """The user's; or those of an ordered Categorical, unless they are rising numbers."""
    if options.levels:
        return options.levels
    if not getattr(column.dtype, "ordered", False):
        return ()
    names = column.dtype.categories
    if names.dtype.kind in "biuf" and names.is_monotonic_increasing:
        return ()
    return tuple(map(cell_text, names))
