"""Draws from any distribution, by looking a 32-bit word up in a table of its inverse CDF.

The word's top bits choose one of 2,048 equally likely cells, and the others a place within it. A
cell holds a cubic, or for a discrete distribution two values and the place of the step between
them. That table stays in the first-level cache, and every lane does the same work.

A few cells, such as those of the far tails, need more than one piece, and hold NaN. Their words are
looked up afterwards, one by one, in the full list of pieces.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import (
    LANES,
    convert,
    lane_bits,
    load,
    load_rows,
    multiply_add,
    store,
    view,
    where,
)

PLACE_BITS = 21
CELLS = 1 << (32 - PLACE_BITS)


class Lookup(NamedTuple):
    cells: np.ndarray
    """[cell, 4], of the type to be drawn: a cubic in the place, or (low, high, step, 0)."""
    stepped: bool
    guide: np.ndarray
    """The piece at each edge of many equally likely parts, which narrows a search."""
    starts: np.ndarray
    """[piece]: the probability below it."""
    pieces: np.ndarray
    """[piece, 4]: a cubic in the probability above its start."""


@helper
def _from_pieces(lookup: Any, word: int) -> float:
    """A word's value, from the piece that bisection finds for it."""
    probability = (word + 0.5) * 2.0**-32
    part = word * (len(lookup.guide) - 1) >> 32
    low = lookup.guide[part]
    high = lookup.guide[part + 1]
    while low < high:
        middle = (low + high + 1) >> 1
        is_reached = lookup.starts[middle] <= probability
        low = middle if is_reached else low
        high = high if is_reached else middle - 1
    x = probability - lookup.starts[low]
    cubics = lookup.pieces
    return cubics[low, 0] + x * (cubics[low, 1] + x * (cubics[low, 2] + x * cubics[low, 3]))


@helper
def look_up_words(lookup: Any, words: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the value of each word. `scratch` is as long as they are."""
    cells = lookup.cells
    count = len(words)
    pending = 0
    for start in range(0, count, LANES):
        store(scratch, start, load(words, start, LANES) >> PLACE_BITS)
    for start in range(0, count, LANES):
        bits = view(load(words, start, LANES), np.int32) & ((1 << PLACE_BITS) - 1)
        place = convert(bits, cells.dtype) * 2.0**-PLACE_BITS
        a, b, c, d = load_rows(cells, scratch, start)
        if lookup.stepped:
            value = where(place >= c, b, a)
        else:
            value = multiply_add(multiply_add(multiply_add(d, place, c), place, b), place, a)
        store(out, start, value)
        # Lanes that got NaN are noted without a branch, over cell numbers that are done with.
        unknown = lane_bits(a == a) ^ ((1 << LANES) - 1)
        scratch[pending] = start << LANES | unknown
        pending += unknown != 0
    for note in scratch[:pending]:
        start = note >> LANES
        unknown = note & ((1 << LANES) - 1)
        while unknown:
            index = start + trailing_zeros(unknown)
            out[index] = _from_pieces(lookup, np.int64(words[index]))
            unknown &= unknown - 1


@kernel
def look_up(lookup: Any, words: np.ndarray) -> np.ndarray:
    """The values of a multiple of LANES given words, exactly as they would be drawn."""
    out = np.empty(len(words), lookup.cells.dtype)
    scratch = np.empty(LANES, np.uint32)
    for start in range(0, len(words), LANES):
        look_up_words(lookup, words[start : start + LANES], scratch, out[start:])
    return out
