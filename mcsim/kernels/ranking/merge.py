"""The Wilcoxon count by sorting each truth's cases: for any size, and exact for any type."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, convert, full, load, sum_lanes, where


def count_merged(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Each study's doubled count, from scores [study, case]."""
    return _merge_sorted(np.sort(absent), np.sort(present))


@helper
def _beats(present: Any, absent: Any, ties: bool) -> Any:
    return present >= absent if ties else present > absent


@helper
def _merge(absent: np.ndarray, present: np.ndarray, ties: bool) -> int:
    """The pairs that the present case wins, with or without the ties, in two sorted rows.

    Each absent case meets one vector of present ones, and loses to all that come after it.
    """
    n0 = len(absent)
    n1 = len(present)
    count = 0
    i = 0
    within = full(np.int32(0), LANES)
    for start in range(0, n1 - LANES + 1, LANES):
        vector = load(present, start, LANES)
        top = present[start + LANES - 1]
        first = i
        while i < n0 and _beats(top, absent[i], ties):
            within = where(_beats(vector, absent[i], ties), within + 1, within)
            i += 1
        count += (i - first) * (n1 - start - LANES)
    for j in range(n1 - n1 % LANES, n1):
        while i < n0 and _beats(present[j], absent[i], ties):
            count += n1 - j
            i += 1
    return count + sum_lanes(convert(within, np.int64))


@kernel
def _merge_sorted(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    wins = np.empty(len(absent), np.int64)
    for study in range(len(absent)):
        above = _merge(absent[study], present[study], False)
        reached = _merge(absent[study], present[study], True)
        wins[study] = above + reached
    return wins
