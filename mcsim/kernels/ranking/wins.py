"""The Wilcoxon count of many studies, by the quickest kernel. Scores are [cases, studies].

Counts are doubled, so that they stay whole: 2 for a pair in the right order and 1 for a tie.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from mcsim.kernels.ranking import network
from mcsim.kernels.ranking.bisection import count_searched
from mcsim.kernels.ranking.buckets import count_bucketed
from mcsim.kernels.ranking.keys import fit_keys
from mcsim.kernels.ranking.merge import count_merged
from mcsim.kernels.ranking.pair_counts import count_pairs
from mcsim.kernels.ranking.ranks import count_sorted
from mcsim.kernels.ranking.ratings import count_ratings, rate
from mcsim.kernels.ranking.transpose import as_rows
from mcsim.kernels.simd import LANES

_MOST_CASES_IN_LANES = 1 << 18
_MOST_PAIRS_ROUNDED = 1 << 24  # with more, rounded keys tie in most studies
_MOST_THRESHOLDS_TO_COUNT = 12
_MOST_CASES_TO_SEARCH = 30
_FEWEST_CASES_IN_BUCKETS = 1 << 13


def doubled_wins(
    absent: np.ndarray, present: np.ndarray, thresholds: np.ndarray | None = None
) -> np.ndarray:
    """Each study's count, exactly. Thresholds first cut the scores into ratings.

    Both arrays are C-contiguous, of one type, and free of NaN.
    """
    if thresholds is None:
        return _quickest(absent.shape, len(present), absent.dtype)(absent, present)
    in_lanes = _fits_lanes(absent.shape, len(present), absent.dtype)
    if in_lanes and len(thresholds) <= _MOST_THRESHOLDS_TO_COUNT:
        return count_ratings(absent, present, thresholds)
    return doubled_wins(rate(absent, thresholds), rate(present, thresholds))


def _fits_lanes(shape: tuple[int, ...], n1: int, dtype: np.dtype) -> bool:
    n0, studies = shape
    return studies % LANES == 0 and n0 + n1 <= _MOST_CASES_IN_LANES and dtype.char in "fd"


@lru_cache(maxsize=256)
def _quickest(shape: tuple[int, ...], n1: int, dtype: np.dtype) -> Callable[..., np.ndarray]:
    """The way to count absent scores of this shape against n1 present ones."""
    if not _fits_lanes(shape, n1, dtype):
        return count_by_study
    n0 = shape[0]
    few, many = sorted((n0, n1))
    if 3 <= few <= _MOST_CASES_TO_SEARCH and many >= 100 + few**2:
        return count_searched if n0 < n1 else _search_among_present
    cost_of_sorting = (n0 + n1) * max(7, 2 * (n0 + n1).bit_length() - 5)  # in pairs compared
    if n0 * n1 <= cost_of_sorting:
        return count_pairs
    return _count_by_network


def _search_among_present(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    return 2 * len(absent) * len(present) - count_searched(present, absent)


def _count_by_network(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    n0 = len(absent)
    n1 = len(present)
    if n0 * n1 > _MOST_PAIRS_ROUNDED and not fit_keys(present[0]):
        return count_by_study(absent, present)
    wins, doubtful = count_sorted(absent, present, network.plan(n0 + n1))
    if doubtful:
        again = np.flatnonzero(wins < 0)
        wins[again] = count_by_study(absent[:, again], present[:, again])
    return wins


def count_by_study(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    n0 = len(absent)
    n1 = len(present)
    rows0 = as_rows(absent)
    rows1 = as_rows(present)
    if n0 + n1 >= _FEWEST_CASES_IN_BUCKETS and min(n0, n1) >= LANES and absent.dtype.char in "fd":
        lower = count_bucketed(rows0, rows1) if n0 <= n1 else count_bucketed(rows1, rows0)
        if lower.min(initial=0) >= 0:
            return lower if n0 <= n1 else 2 * n0 * n1 - lower
    return count_merged(rows0, rows1)
