"""The pair term's sums from thinned pairs, where the rows' reads are scattered.

All cases are cut into the blocks of pair_blocks.py, whoever read them. Within a block, two rows'
shared cases make a two-way table of 2s for each row. Its centred sums of products are pooled over
the blocks, and scaled by their degrees of freedom to those of the whole table. That is unbiased if
the cases are drawn alike, whatever the mask, so long as it does not depend on the scores.
"""

import numpy as np

from mcsim.kernels.ranking.concordance import concordance_within
from mcsim.kernels.ranking.pair_blocks import pair_blocks
from mcsim.kernels.ranking.scattered_overlaps import fits, scattered_sums

_LEAST_FREEDOM_A_CASE = 2  # with less, the blocks would say too little of a pair of rows


def _freedom(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """[4, ...]: for tables of so many cases, the degrees of freedom about each present case's
    mean, about each absent one's, about both, and about none."""
    less0 = (absent - 1).clip(0)
    less1 = (present - 1).clip(0)
    return np.array([less0 * present, absent * less1, less0 * less1, absent * present])


def thinned_overlaps(
    absent: np.ndarray, present: np.ndarray, pairs: np.ndarray, aucs: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Estimates of the `concordance`, and of the `table_products` of these pairs of rows.

    The pairs are all that share cases of both truths, and aucs[row, study] are the rows' own. It
    is None if the blocks hold too few of some pair's cases.
    """
    bounds = pair_blocks((0, absent.shape[1]), (0, present.shape[1]), True).bounds
    first, second = pairs.T
    counts = []  # [truth, block, pair, 1]
    for scores, starts in (absent, bounds[:, 0]), (present, bounds[:, 2]):
        read = ~np.isnan(scores[..., 0])
        counts.append(np.add.reduceat(read[first] & read[second], starts, 1, int).T[..., None])
    m0, m1 = np.sum(counts, axis=1)
    kept = _freedom(*counts).sum(axis=1)
    n0, n1 = np.diff(bounds)[:, ::2].max(axis=0).tolist()
    is_told = (kept[2] >= _LEAST_FREEDOM_A_CASE * np.minimum(m0, m1)).all()
    if not (is_told and fits(n0, n1, len(pairs))):
        return None
    scale = _freedom(m0, m1) / kept
    per0, per1 = 1 / np.maximum(counts, 1)
    by_absent, by_present, *totals = np.moveaxis(
        scattered_sums(absent, present, pairs, bounds), 2, 0
    )
    by_pair = concordance_within(absent, present, bounds)
    products = by_pair[first, second]
    same_present = products - (by_present * per0).sum(axis=0)
    same_absent = products - (by_absent * per1).sum(axis=0)
    of_totals = (totals[0] * totals[1] * (per0 * per1)).sum(axis=0)
    centred = scale[2] * (same_present + same_absent - products + of_totals)
    same_present *= scale[0]
    same_absent *= scale[1]
    # Only the products of lost comparisons are scaled up, since each row's own share is known.
    both = scale[3] * (products - 2 * np.sum(totals, axis=(0, 1)))
    both += 4 * m0 * m1 * (aucs[first] + aucs[second])
    by_pair[first, second] = both
    tables = [
        m1 * (both - same_absent),
        m0 * (both - same_present),
        m0 * m1 * (both + centred - same_present - same_absent),
    ]
    return by_pair, np.stack(tables, axis=1)
