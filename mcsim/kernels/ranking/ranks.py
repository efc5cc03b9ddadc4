"""The Wilcoxon count by sorting both classes together, several studies at once."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking import network
from mcsim.kernels.ranking.keys import write_keys
from mcsim.kernels.ranking.network import place
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import aligned, convert, full, load, store, where


@helper
def _scan_sorted(keys: np.ndarray, length: int) -> Any:
    """Pairs in which the present case is above, and not below, the absent one."""
    above = reached = full(np.int64(0), WIDTH)
    seen = lower = previous = full(np.int32(0), WIDTH)
    for start in range(0, length, 4096):  # short enough for int32 sums
        part_above = part_reached = full(np.int32(0), WIDTH)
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


@kernel
def count_sorted(absent: np.ndarray, present: np.ndarray, passes: np.ndarray) -> Any:
    """Counts, with -1 where rounded keys tie; and whether there is any such study."""
    (n0, studies), n1 = absent.shape, len(present)
    length = n0 + n1
    keys = aligned(network.room(length), np.int32)
    wins = np.empty(studies, np.int64)
    for study in range(0, studies, WIDTH):
        lost = write_keys(absent, study, keys, 0, 0) | write_keys(present, study, keys, n0, 1)
        network.sort(keys, length, passes)
        above, reached = _scan_sorted(keys, length)
        store(wins, study, where((lost != 0) & (above != reached), -1, above + reached))
    signs = 0
    for study in range(studies):
        signs |= wins[study]
    return wins, signs < 0
