"""The readings of an additive model's studies: their scores, or their Wilcoxon counts alone.

Both kernels take a run of studies from any `first` one on, and draw the strips that it touches.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.random.strips import draw_reading, edges_of, new_room
from mcsim.kernels.ranking.in_lanes import count, counting_room
from mcsim.kernels.simd import LANES, aligned, load, store


@helper
def _strips(recipe: Any, first: int, studies: int) -> Any:
    return range(first // recipe.strip, (first + studies - 1) // recipe.strip + 1)


@helper
def _by_case(recipe: Any, scores: np.ndarray, truth: int) -> np.ndarray:
    """[case, study]: one truth's part of a strip's scores."""
    start = edges_of(recipe.n0, recipe.n1, recipe.strip)[truth]
    cases = recipe.n1 if truth else recipe.n0
    return scores[start : start + cases * recipe.strip].reshape(cases, recipe.strip)


@helper
def _copy_columns(values: np.ndarray, column: int, out: np.ndarray) -> None:
    """Copy values[row, study] to out[row, column + study], where there is such a column."""
    rows, width = values.shape
    low = max(0, -column)
    high = min(width, out.shape[1] - column)
    if (high - low) % LANES:
        for study in range(low, high):
            for row in range(rows):
                out[row, column + study] = values[row, study]
        return
    for row in range(rows):
        for study in range(low, high, LANES):
            vector = load(values, row * width + study, LANES)
            store(out, row * out.shape[1] + column + study, vector)


@kernel
def new_memory(recipe: Any, first: int, studies: int) -> np.ndarray:
    """[cases or what is expected, strip, score]: what `scores_of` keeps between readings."""
    strips = len(_strips(recipe, first, studies))
    _, _, size = edges_of(recipe.n0, recipe.n1, recipe.strip)
    return aligned(2 * strips * size, recipe.tables.cells.dtype).reshape(2, strips, size)


@kernel
def scores_of(
    recipe: Any, first: int, studies: int, row: tuple[int, int], is_last: bool, memory: np.ndarray
) -> Any:
    """The absent and the present scores [case, study] of a `row`, which is (reader, reading).

    Rows must come in order from (0, 0) on. `is_last` says that the reader reads no more.
    """
    reader, reading = row
    is_first = reader == 0 and reading == 0
    n0 = recipe.n0
    n1 = recipe.n1
    absent = aligned(n0 * studies, memory.dtype).reshape(n0, studies)
    present = aligned(n1 * studies, memory.dtype).reshape(n1, studies)
    room = new_room(recipe)
    scores = _by_case(recipe, room.scores, 0), _by_case(recipe, room.scores, 1)
    for index, strip in enumerate(_strips(recipe, first, studies)):
        cases = memory[0, index]
        expected = memory[1, 0 if reading == 0 and is_last else index]  # one stays in cache
        draw_reading(recipe, (strip, reader, reading), is_first, is_last, cases, expected, room)
        _copy_columns(scores[0], strip * recipe.strip - first, absent)
        _copy_columns(scores[1], strip * recipe.strip - first, present)
    return absent, present


@kernel
def counts_of(
    recipe: Any,
    first: int,
    studies: int,
    first_reader: int,
    readings: np.ndarray,
    thresholds: Any,
    passes: Any,
    searches: Any,
) -> np.ndarray:
    """[row, study]: the doubled counts of some readers, who make so many `readings` each.

    The scores are float32, and never leave the cache. The last three arguments are a `Way`.
    """
    dtype = recipe.tables.cells.dtype
    rows = readings.sum()
    wins = np.empty((rows, studies), np.int64)
    of_strip = aligned(rows * recipe.strip, np.int64).reshape(rows, recipe.strip)
    room = new_room(recipe)
    cases = aligned(len(room.scores), dtype)
    expected = aligned(len(room.scores), dtype)
    absent = _by_case(recipe, room.scores, 0)
    present = _by_case(recipe, room.scores, 1)
    for_counts = counting_room(len(absent) + len(present), passes, dtype)
    for strip in _strips(recipe, first, studies):
        row = 0
        for index, made in enumerate(readings):
            for reading in range(made):
                place = strip, first_reader + index, reading
                draw_reading(recipe, place, row == 0, reading + 1 == made, cases, expected, room)
                count(absent, present, thresholds, passes, searches, for_counts, of_strip[row])
                row += 1
        _copy_columns(of_strip, strip * recipe.strip - first, wins)
    return wins
