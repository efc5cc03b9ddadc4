"""Draws from the normal or from a table, added to scores as they are made."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.random.normals import PAIR, normal_pair, square_radii
from mcsim.kernels.random.table_draws import look_up_words
from mcsim.kernels.random.words import fill_words
from mcsim.kernels.simd import (
    LANES,
    aligned,
    convert,
    is_double,
    load,
    multiply_add,
    store,
    view,
)

_TILE = 512  # draws that go through each pass together, in the first-level cache


@helper
def in_pairs(size: int) -> int:
    """The least length that holds so many values in whole pairs of vectors."""
    return (size + PAIR - 1) // PAIR * PAIR


@helper
def drawing_room(dtype: Any) -> Any:
    """The arrays that `add_draws` works in."""
    return aligned(_TILE, np.uint32), aligned(_TILE, np.uint32), aligned(_TILE, dtype)


@helper
def store_scores(out: np.ndarray, start: int, scores: Any) -> None:
    """A float32 leaves its last bit clear, for the Wilcoxon count to keep the truth in."""
    if not is_double(scores):
        scores = view(view(scores, np.int32) & -2, out.dtype)
    store(out, start, scores)


@helper
def _add(draws: Any, start: int, base: Any, shift: Any, scale: Any, out: np.ndarray) -> None:
    study = start & (len(shift) - 1)
    mean = load(shift, study, LANES)
    if base is not None:
        mean += load(base, start, LANES)
    scores = multiply_add(convert(draws, out.dtype), load(scale, study, LANES), mean)
    store_scores(out, start, scores)


@helper
def add_draws(
    state: Any, lookup: Any, base: Any, shift: Any, scale: Any, room: Any, out: np.ndarray
) -> None:
    """out = base + shift + scale·draws, which are normal if `lookup` is None.

    `out` has whole pairs of vectors. `base` is None or as long, and may be the same array. `shift`
    and `scale` have a value for each study, and are repeated along it. Their length is a power of
    2, and at least LANES.
    """
    words, scratch, looked_up = room
    for first in range(0, len(out), _TILE):
        count = min(_TILE, len(out) - first)
        fill_words(state, words, count)
        if lookup is None:
            square_radii(words, count, scratch)
            for start in range(0, count, PAIR):
                low, high = normal_pair(words, scratch, start)
                _add(low, first + start, base, shift, scale, out)
                _add(high, first + start + LANES, base, shift, scale, out)
        else:
            look_up_words(lookup, words[:count], scratch, looked_up)
            for start in range(0, count, LANES):
                _add(load(looked_up, start, LANES), first + start, base, shift, scale, out)


@kernel
def draw(state: np.ndarray, lookup: Any, size: int, mean: float, scale: float) -> np.ndarray:
    """`size` values of mean + scale·draws."""
    out = aligned(in_pairs(size), np.float64)
    room = drawing_room(np.float64)
    add_draws(state, lookup, None, np.full(LANES, mean), np.full(LANES, scale), room, out)
    return out[:size]


@kernel
def add_normals(state: np.ndarray, scores: np.ndarray, shift: np.ndarray, sd: float) -> np.ndarray:
    """scores[case, study] + shift[study] + sd·normals"""
    flat = aligned(in_pairs(scores.size), np.float64)
    flat[scores.size :] = 0
    out = flat[: scores.size].reshape(scores.shape)
    for case in range(len(scores)):
        for study in range(scores.shape[1]):
            out[case, study] = scores[case, study] + shift[study]
    room = drawing_room(np.float64)
    add_draws(state, None, flat, np.zeros(LANES), np.full(LANES, sd), room, flat)
    return out
