"""A study's scores as numbers. An algorithm may write them otherwise than the readers do."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.data import values
from mcsim.data.cells import cell_text
from mcsim.data.options import TableOptions
from mcsim.data.reads import Reads
from mcsim.errors import InputError


class Scores(NamedTuple):
    values: np.ndarray
    """[read], and NaN where missing."""
    levels: tuple[str, ...] = ()
    is_calls: bool = False
    unworded: frozenset[str] = frozenset()
    """The algorithms that do not use the readers' words."""


def parsed_scores(reads: Reads, options: TableOptions) -> Scores:
    """All on one scale."""
    column = reads.cells["score"]
    return _parsed(reads, column, _levels(column, options), options.positive)


def parsed_apart(
    reads: Reads, options: TableOptions, algorithms: Mapping[str, np.ndarray]
) -> Scores:
    """The readers' on one scale, and each algorithm's on its own. Each has a mask of its reads."""
    column = reads.cells["score"]
    is_reader = ~np.logical_or.reduce(list(algorithms.values()))
    readers = _parsed(reads, column[is_reader], _levels(column, options), options.positive)
    numbers = np.empty(len(column))
    numbers[is_reader] = readers.values
    unworded = set()
    for name, is_own in algorithms.items():
        try:
            own = _parsed(reads, column[is_own], readers.levels, options.positive)
        except InputError:
            own = _parsed(reads, column[is_own], (), options.positive)
        numbers[is_own] = own.values
        if own.levels != readers.levels:
            unworded.add(name)
    return Scores(numbers, readers.levels, readers.is_calls, frozenset(unworded))


def _parsed(
    reads: Reads, column: pd.Series, levels: tuple[str, ...], positive: Sequence[str] | None
) -> Scores:
    if levels:
        return Scores(values.ratings(reads.table, column, levels), levels)
    calls = values.calls(column, positive, reads.truth_words)
    if calls is None:
        return Scores(values.scores(reads.table, column))
    return Scores(calls, is_calls=True)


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
