"""The sums of overlaps.py where nearly every pair of rows shares a block of its own.

A row's comparisons are made once. Its placements within a block are then its own placements, less
the comparisons with the few cases that the other row lacks. A study lies in each lane.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel, step
from mcsim.kernels.ranking.study_lanes import with_spare_lanes
from mcsim.kernels.simd import LANES, add_to, aligned, convert, full, load, store, where

_MOST_CASES = 1 << 13  # of one truth, so that a placement fits in 16 bits
_MOST_PRODUCTS = 1 << 29  # the bound on a sum of products of placements, well within 32 bits
_MOST_PLACED = 1 << 20  # pairs × cases
_SPARE_VECTORS = 3  # `aligned` allows for larger elements than bytes
_AT_ONCE = 4  # cases whose sums stay in registers
_CASES_IN_A_BYTE = 127  # each adds up to 2


def fits(n0: int, n1: int, pairs: int) -> bool:
    most = max(n0, n1)
    fits_types = most <= _MOST_CASES and 4 * n0 * n1 * most <= _MOST_PRODUCTS
    return fits_types and pairs * (n0 + n1) <= _MOST_PLACED


def scattered_sums(
    absent: np.ndarray, present: np.ndarray, pairs: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """[part, pair, 4, study]: as `overlap_sums`, within each part of the cases that `fits`.

    `bounds` is [part, 4]: where its absent cases start and stop, and then its present ones.
    """
    read = ~np.isnan(absent[..., 0]), ~np.isnan(present[..., 0])
    row_of = pairs.ravel()  # a side is one row of a pair, of which the lower comes first
    sides = np.argsort(row_of, kind="stable")
    scores = with_spare_lanes(absent), with_spare_lanes(present)
    return _sums(*scores, read, bounds, row_of, sides)[..., : absent.shape[2]]


@helper
def _list_cases(own: Any, other: Any, out: Any) -> int:
    """List the cases that both masks have from the front of `out`, and count them. Those that only
    `own` has come next."""
    count = 0
    for case in range(len(own)):
        out[count] = case
        count += own[case] & other[case]
    place = count
    for case in range(len(own)):
        out[place] = case
        place += own[case] & ~other[case]
    return count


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
            store(doubled, (i * n1 + j) * LANES, convert(value, np.uint8))
            add_to(placed, half + j * LANES, value)
            total += value
        store(placed, i * LANES, total)


@helper
def _sum_lacked(doubled: Any, starts: Any, lacked: Any, stride: int) -> Any:
    """Four cases' sums of 2s over some `lacked` ones. Numbered variables stay in registers."""
    sum0 = full(np.uint8(0), LANES)
    sum1 = sum0
    sum2 = sum0
    sum3 = sum0
    for other in lacked:
        sum0 += load(doubled, starts[0] + other * stride, LANES)
        sum1 += load(doubled, starts[1] + other * stride, LANES)
        sum2 += load(doubled, starts[2] + other * stride, LANES)
        sum3 += load(doubled, starts[3] + other * stride, LANES)
    return sum0, sum1, sum2, sum3


@helper
def _place_within(doubled: Any, steps: Any, placed: Any, cases: Any, lacked: Any, out: Any) -> None:
    """The placements of one truth's shared cases, without the other truth's `lacked` ones.

    `steps` lead in `doubled` to the next case of this truth, and to the next of the other.
    """
    own_step, other_step = steps
    last = len(cases) - 1
    for place in range(len(cases)):
        store(out, place * LANES, load(placed, cases[place] * LANES, LANES))
    for first in range(0, len(lacked), _CASES_IN_A_BYTE):
        some = lacked[first : first + _CASES_IN_A_BYTE]
        for place in range(0, len(cases), _AT_ONCE):
            starts = (
                cases[place] * own_step,
                cases[min(place + 1, last)] * own_step,
                cases[min(place + 2, last)] * own_step,
                cases[min(place + 3, last)] * own_step,
            )
            sums = _sum_lacked(doubled, starts, some, other_step)
            for member in range(_AT_ONCE):
                at = (place + member) * LANES
                store(out, at, load(out, at, LANES) - convert(sums[member], np.int16))


@helper
def _inner_product(first: Any, second: Any, cases: int) -> Any:
    products = full(np.int32(0), LANES)
    for at in range(0, cases * LANES, LANES):
        x = convert(load(first, at, LANES), np.int32)
        products += x * convert(load(second, at, LANES), np.int32)
    return convert(products, np.float64)


@helper
def _total(placed: Any, cases: int) -> Any:
    total = full(np.int32(0), LANES)
    for at in range(0, cases * LANES, LANES):
        total += convert(load(placed, at, LANES), np.int32)
    return convert(total, np.float64)


@step
def _fill_part(
    absent: Any, present: Any, part: Any, sides: Any, listed: Any, scratch: Any, sums: Any
) -> None:
    """Fill sums[pair, 4, study]. A pair's first side waits in `earlier` for its second."""
    start0, stop0, start1, stop1 = part
    order, row_of = sides
    cases, shared, workload = listed
    doubled, placed, earlier, later = scratch
    across = (stop1 - start1) * LANES
    steps = (across, LANES), (LANES, across)
    for study in range(0, absent.shape[2], LANES):
        row = -1
        for side in order:
            if row_of[side] != row:
                row = row_of[side]
                own0 = cases[side, 0, : workload[row, 0]]
                own1 = cases[side, 1, : workload[row, 1]]
                scores = absent[row, start0:stop0], present[row, start1:stop1]
                _compare(scores[0], scores[1], study, own0, own1, (doubled, placed))
            pair, is_second = divmod(side, 2)
            for truth in range(2):
                count = shared[pair, truth]
                within = later if is_second else earlier[pair, truth]
                _place_within(
                    doubled,
                    steps[truth],
                    placed[truth * len(placed) // 2 :],
                    cases[side, truth, :count],
                    cases[side, 1 - truth, shared[pair, 1 - truth] : workload[row, 1 - truth]],
                    within,
                )
                if is_second:
                    products = _inner_product(earlier[pair, truth], later, count)
                    store(sums[pair, truth], study, products)
                if truth == 0:
                    store(sums[pair, 2 + is_second], study, _total(within, count))


@kernel
def _sums(absent: Any, present: Any, read: Any, bounds: Any, row_of: Any, order: Any) -> np.ndarray:
    """`order` has the sides in the order of their rows."""
    rows, _, studies = absent.shape
    pairs = len(order) // 2
    n0 = (bounds[:, 1] - bounds[:, 0]).max()
    n1 = (bounds[:, 3] - bounds[:, 2]).max()
    most = max(n0, n1) + _AT_ONCE
    sums = np.empty((len(bounds), pairs, 4, studies + -studies % LANES))
    scratch = (
        aligned((n0 * n1 + _SPARE_VECTORS) * LANES, np.uint8),
        aligned(2 * most * LANES, np.int16),
        aligned(pairs * 2 * most * LANES, np.int16).reshape(pairs, 2, -1),
        aligned(most * LANES, np.int16),
    )
    cases = np.empty((len(order), 2, most), np.uint32)
    shared = np.empty((pairs, 2), np.int64)
    workload = np.empty((rows, 2), np.int64)
    for part in range(len(bounds)):
        for truth in range(2):
            start = bounds[part, 2 * truth]
            stop = bounds[part, 2 * truth + 1]
            mask = read[truth]
            for row in range(rows):
                workload[row, truth] = mask[row, start:stop].sum()
            for side in range(len(order)):
                own = mask[row_of[side], start:stop]
                other = mask[row_of[side ^ 1], start:stop]
                shared[side // 2, truth] = _list_cases(own, other, cases[side, truth])
        listed = cases, shared, workload
        _fill_part(absent, present, bounds[part], (order, row_of), listed, scratch, sums[part])
    return sums
