"""The Wilcoxon count with a study in each lane, by whichever way is quickest at its size."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking import network
from mcsim.kernels.ranking.bisection import count_searched, new_pivots
from mcsim.kernels.ranking.pair_counts import count_pairs
from mcsim.kernels.ranking.ranks import count_sorted
from mcsim.kernels.ranking.ratings import count_ratings

MOST_CASES_IN_LANES = 1 << 18
_MOST_THRESHOLDS_TO_COUNT = 12
_MOST_CASES_TO_SEARCH = 30


class Way(NamedTuple):
    """What a way of counting needs. With none of the three, every pair is compared.

    Kernels take them as separate arguments, since numba then compiles only the way that is used.
    """

    thresholds: np.ndarray | None = None
    passes: np.ndarray | None = None
    """Those of the sorting network."""
    searches: bool | None = None


def quickest_way(n0: int, n1: int, thresholds: np.ndarray | None) -> Way | None:
    """None if the cases or the thresholds are too many."""
    if n0 + n1 > MOST_CASES_IN_LANES:
        return None
    if thresholds is None:
        return _quickest_unrated(n0, n1)
    return Way(thresholds) if len(thresholds) <= _MOST_THRESHOLDS_TO_COUNT else None


@lru_cache(maxsize=256)
def _quickest_unrated(n0: int, n1: int) -> Way:
    few, many = sorted((n0, n1))
    if 3 <= few <= _MOST_CASES_TO_SEARCH and many >= 100 + few**2:
        return Way(searches=True)
    cost_of_sorting = (n0 + n1) * max(7, 2 * (n0 + n1).bit_length() - 5)  # in pairs compared
    if n0 * n1 <= cost_of_sorting:
        return Way()
    return Way(passes=network.plan(n0 + n1))


@helper
def counting_room(cases: int, passes: Any, dtype: Any) -> Any:
    """The arrays that `count` works in."""
    return network.new_keys(0 if passes is None else cases), new_pivots(dtype)


@helper
def count(
    absent: Any, present: Any, thresholds: Any, passes: Any, searches: Any, room: Any, wins: Any
) -> None:
    """Fill `wins` with each study's doubled count, or with -1 where the network's keys round two
    scores to one. They never do for float32 scores whose last bit is clear."""
    keys, pivots = room
    if thresholds is not None:
        count_ratings(absent, present, thresholds, wins)
    elif passes is not None:
        count_sorted(absent, present, passes, keys, wins)
    else:
        n0 = len(absent)
        n1 = len(present)
        few, many = (absent, present) if n0 <= n1 else (present, absent)
        if searches is None:
            count_pairs(few, many, wins)
        else:
            count_searched(few, many, pivots, wins)
        if n0 > n1:
            for study in range(len(wins)):
                wins[study] = 2 * n0 * n1 - wins[study]


@kernel
def count_block(absent: Any, present: Any, thresholds: Any, passes: Any, searches: Any) -> Any:
    """What `count` finds in scores [case, study], and whether any study has -1."""
    wins = np.empty(absent.shape[1], np.int64)
    room = counting_room(len(absent) + len(present), passes, absent.dtype)
    count(absent, present, thresholds, passes, searches, room, wins)
    signs = 0
    for study in range(len(wins)):
        signs |= wins[study]
    return wins, signs < 0
