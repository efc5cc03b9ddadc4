"""The Wilcoxon count by sorting each class: for any size, and exact for any type."""

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, convert, full, load, sum_lanes, where


def count_merged(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For rows [study, case]."""
    return _merge_sorted(np.sort(absent), np.sort(present))


@helper
def _merge(absent: np.ndarray, present: np.ndarray, ties: bool) -> int:
    """Pairs in order, in two sorted rows. Each absent case meets one vector of present ones."""
    n0 = len(absent)
    n1 = len(present)
    count = 0
    i = 0
    within = full(np.int32(0), LANES)
    for start in range(0, n1 - LANES + 1, LANES):
        vector = load(present, start, LANES)
        top = present[start + LANES - 1]
        first = i
        while i < n0 and (absent[i] <= top if ties else absent[i] < top):
            within = where(vector >= absent[i] if ties else vector > absent[i], within + 1, within)
            i += 1
        count += (i - first) * (n1 - start - LANES)
    for j in range(n1 - n1 % LANES, n1):
        while i < n0 and (absent[i] <= present[j] if ties else absent[i] < present[j]):
            count = count + n1 - j
            i = i + 1
    return count + sum_lanes(convert(within, np.int64))


@kernel
def _merge_sorted(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    wins = np.empty(len(absent), np.int64)
    for study in range(len(absent)):
        rows = absent[study], present[study]
        wins[study] = _merge(rows[0], rows[1], False) + _merge(rows[0], rows[1], True)
    return wins
