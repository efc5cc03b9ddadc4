"""The Wilcoxon count by sorting both classes together, several studies at once."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, step
from mcsim.kernels.ranking import network
from mcsim.kernels.ranking.keys import write_keys
from mcsim.kernels.ranking.network import GROUP, place
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import (
    convert,
    full,
    lane_bits,
    load,
    store,
    sum_lanes,
    view,
    where,
)

_MOST_PAIRS_UNTIED = 1 << 21  # with more, even float32 draws tie in some lane


@helper
def _scan_untied(keys: np.ndarray, n0: int, n1: int) -> Any:
    """The pairs that the present case wins, by the rank sum, and whether a tie spoils any lane."""
    zero = full(np.uint32(0), WIDTH)
    # The present cases seen so far, at even and at odd places, and the running sums of those
    # counts. The sums may wrap round, since the result fits.
    seen_low = zero
    seen_high = zero
    total_low = zero
    total_high = zero
    closest = zero - 1
    next_closest = zero - 1
    previous = zero + (1 << 31)
    for start in range(0, n0 + n1, GROUP):
        first = place(start)
        for member in range(0, GROUP, 2):  # in twos, so that the running sums wait half as long
            low = view(load(keys, first + member * WIDTH, WIDTH), np.uint32)
            high = view(load(keys, first + (member + 1) * WIDTH, WIDTH), np.uint32)
            gap = low ^ previous ^ 1  # 0 where only the truth differs
            next_gap = high ^ low ^ 1
            closest = where(closest > gap, gap, closest)
            next_closest = where(next_closest > next_gap, next_gap, next_closest)
            previous = high
            seen_low += low & 1
            seen_high += high & 1
            total_low += seen_low
            total_high += seen_high
    total = 2 * (total_low + total_high) - seen_high
    tied = (closest == 0) | (next_closest == 0)
    # The padding, which is odd, counts as present cases above all others.
    padding = -(n0 + n1) % GROUP
    among_present = (n1 + padding) * (n1 + padding + 1) // 2
    return (n0 * n1 + among_present) - total, lane_bits(tied) != 0


@helper
def _scan_sorted(keys: np.ndarray, length: int) -> Any:
    """How many pairs have the present case above the absent one, and how many above or level."""
    above = full(np.int64(0), WIDTH)
    reached = full(np.int64(0), WIDTH)
    seen = full(np.int32(0), WIDTH)  # absent cases so far
    lower = full(np.int32(0), WIDTH)  # those of them with a lower score than this one
    previous = full(np.int32(0), WIDTH)
    for start in range(0, length, 4096):  # short enough for int32 sums
        part_above = full(np.int32(0), WIDTH)
        part_reached = full(np.int32(0), WIDTH)
        for position in range(start, min(start + 4096, length)):
            key = load(keys, place(position), WIDTH)
            lower = where((key | 1) != previous, seen, lower)
            previous = key | 1
            is_present = key == previous
            part_above = where(is_present, part_above + lower, part_above)
            part_reached = where(is_present, part_reached + seen, part_reached)
            seen = where(is_present, seen, seen + 1)
        above += convert(part_above, np.int64)
        reached += convert(part_reached, np.int64)
    return above, reached


@step
def count_sorted(absent: Any, present: Any, passes: Any, keys: Any, wins: np.ndarray) -> None:
    """Fill `wins` with each study's doubled count, or with -1 where rounded keys tie."""
    n0, studies = absent.shape
    n1 = len(present)
    length = n0 + n1
    expect_ties = n0 * n1 > _MOST_PAIRS_UNTIED
    for study in range(0, studies, WIDTH):
        lost = write_keys(absent, present, study, keys)
        network.sort(keys, length, passes)
        if not expect_ties:
            in_order, tied = _scan_untied(keys, n0, n1)
            if not tied:
                store(wins, study, convert(in_order + in_order, np.int64))
                continue
        above, reached = _scan_sorted(keys, length)
        store(wins, study, where((lost != 0) & (above != reached), -1, above + reached))
        # Ties in several lanes come from atoms, which the next studies will have too.
        tied_lanes = sum_lanes(where(above != reached, full(np.int32(1), WIDTH), 0))
        expect_ties = n0 * n1 > _MOST_PAIRS_UNTIED or tied_lanes > 2
