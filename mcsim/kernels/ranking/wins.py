"""The Wilcoxon count of many studies, by the quickest kernel. Scores are [cases, studies].

Counts are doubled, so that they stay whole: 2 for a pair in the right order and 1 for a tie.
"""

import numpy as np

from mcsim.kernels.ranking.buckets import count_bucketed
from mcsim.kernels.ranking.in_lanes import Way, count_block, quickest_way
from mcsim.kernels.ranking.keys import fit_keys
from mcsim.kernels.ranking.merge import count_merged
from mcsim.kernels.ranking.ratings import rate
from mcsim.kernels.ranking.transpose import as_rows
from mcsim.kernels.simd import LANES

_MOST_PAIRS_ROUNDED = 1 << 24  # with more, rounded keys tie in most studies
_MOST_TIED_PAIRS = 1 << 15
_FEWEST_CASES_IN_BUCKETS = 1 << 13


def doubled_wins(
    absent: np.ndarray,
    present: np.ndarray,
    thresholds: np.ndarray | None = None,
    is_tied: bool = False,
) -> np.ndarray:
    """Each study's count, exactly. Thresholds first cut the scores into ratings.

    Both arrays are C-contiguous, of one type, and free of NaN. If most studies have ties, say so
    with `is_tied`, since the sorting network would count them in vain.
    """
    n0, studies = absent.shape
    n1 = len(present)
    way = None
    if studies % LANES == 0 and absent.dtype.char in "fd":
        way = quickest_way(n0, n1, thresholds)
    if is_tied and way is not None and way.passes is not None:
        way = Way() if n0 * n1 <= _MOST_TIED_PAIRS else None
    if way is None:
        if thresholds is None:
            return count_by_study(absent, present)
        return doubled_wins(rate(absent, thresholds), rate(present, thresholds))
    if way.passes is not None and n0 * n1 > _MOST_PAIRS_ROUNDED and not fit_keys(present[0]):
        return count_by_study(absent, present)
    wins, is_doubtful = count_block(absent, present, *way)
    if is_doubtful:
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
