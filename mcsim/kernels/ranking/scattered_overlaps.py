"""The sums of overlaps.py where nearly every pair of rows shares a block of its own.

A row's comparisons are made once. Its placements within a block are then its own placements, less
the comparisons with the few cases that the other row lacks. A study lies in each lane.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, add_to, aligned, convert, full, load, store, where

_MOST_CASES = 512  # of one truth, so that a sum of products of placements fits in 32 bits
_MOST_PLACED = 1 << 20  # pairs × cases


def fits(n0: int, n1: int, pairs: int) -> bool:
    return max(n0, n1) <= _MOST_CASES and pairs * (n0 + n1) <= _MOST_PLACED


def scattered_sums(absent: np.ndarray, present: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """As `overlap_sums`, for studies that fill the lanes and a size that `fits`."""
    read = np.zeros((len(absent), 2, max(absent.shape[1], present.shape[1])), bool)
    for truth, scores in enumerate((absent, present)):
        read[:, truth, : scores.shape[1]] = ~np.isnan(scores[..., 0])
    # A side is one row of a pair. Each of these is [side, truth, case].
    own = read[pairs.ravel()]
    other = read[pairs[:, ::-1].ravel()]
    sides = np.argsort(pairs.ravel(), kind="stable")
    lists = _listed(read), _listed(own & other), _listed(own & ~other)
    return _sums(absent, present, pairs.ravel(), sides, *lists)


def _listed(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cases that masks[..., case] mark, before all others, and how many they are."""
    return np.argsort(~masks, kind="stable").astype(np.uint32), masks.sum(axis=-1)


@helper
def _compare(absent: Any, present: Any, study: int, cases0: Any, cases1: Any, out: Any) -> None:
    """Fill in one row's 2s [absent case, present case], and its placements [truth, case]."""
    doubled, placed = out
    n1, studies = present.shape
    half = len(placed) // 2
    zero = full(np.int16(0), LANES)
    one = full(np.int16(1), LANES)
    placed[:] = 0
    for i in cases0:
        score = load(absent, i * studies + study, LANES)
        total = zero
        for j in cases1:
            other = load(present, j * studies + study, LANES)
            value = where(other > score, one, zero) + where(other >= score, one, zero)
            store(doubled, (i * n1 + j) * LANES, value)
            add_to(placed, half + j * LANES, value)
            total += value
        store(placed, i * LANES, total)


@helper
def _place_within(
    doubled: Any, steps: Any, placed: Any, shared: Any, lacked: Any, out: Any
) -> None:
    """The placements of one truth's `shared` cases, without the other truth's `lacked` ones.

    `steps` lead in `doubled` to the next case of this truth, and to the next of the other.
    """
    own_step, other_step = steps
    for place in range(len(shared)):
        case = shared[place]
        total = load(placed, case * LANES, LANES)
        for other in lacked:
            total -= load(doubled, case * own_step + other * other_step, LANES)
        store(out, place * LANES, total)


@helper
def _multiply(first: Any, second: Any, cases: int) -> Any:
    """The inner product of two rows' placements, and the total of each."""
    products = full(np.int32(0), LANES)
    first_total = products
    second_total = products
    for place in range(cases):
        x = convert(load(first, place * LANES, LANES), np.int32)
        y = convert(load(second, place * LANES, LANES), np.int32)
        products += x * y
        first_total += x
        second_total += y
    return products, first_total, second_total


@kernel
def _sums(
    absent: Any, present: Any, row_of: Any, sides: Any, read: Any, shared: Any, lacked: Any
) -> np.ndarray:
    """[pair, 4, study]. `sides` are in the order of their rows, and the rest is `_listed`."""
    _, n0, studies = absent.shape
    n1 = present.shape[1]
    width = max(n0, n1) * LANES
    sums = np.empty((len(sides) // 2, 4, studies))
    doubled = aligned(n0 * n1 * LANES, np.int16)
    placed = aligned(2 * width, np.int16)
    within = aligned(len(sides) * 2 * width, np.int16).reshape(len(sides), 2, width)
    steps = (n1 * LANES, LANES), (LANES, n1 * LANES)
    for study in range(0, studies, LANES):
        row = -1
        for side in sides:
            if row_of[side] != row:
                row = row_of[side]
                cases0 = read[0][row, 0, : read[1][row, 0]]
                cases1 = read[0][row, 1, : read[1][row, 1]]
                _compare(absent[row], present[row], study, cases0, cases1, (doubled, placed))
            for truth in range(2):
                _place_within(
                    doubled,
                    steps[truth],
                    placed[truth * width :],
                    shared[0][side, truth, : shared[1][side, truth]],
                    lacked[0][side, 1 - truth, : lacked[1][side, 1 - truth]],
                    within[side, truth],
                )
        for pair in range(len(sums)):
            for truth in range(2):
                cases = shared[1][2 * pair, truth]
                found = _multiply(within[2 * pair, truth], within[2 * pair + 1, truth], cases)
                store(sums[pair, truth], study, convert(found[0], np.float64))
                store(sums[pair, 2], study, convert(found[1], np.float64))
                store(sums[pair, 3], study, convert(found[2], np.float64))
    return sums
