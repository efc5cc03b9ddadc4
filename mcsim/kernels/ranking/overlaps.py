"""Placements within the cases that two rows both read, for rows that read different cases.

Take the block of shared absent cases by shared present cases, filled with 2s for each row. Both
ways give [pair, 4, study]: the inner product of the two rows' sums by absent case, that of
their sums by present case, and the total of each.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.moments.pair_terms import listed_products
from mcsim.kernels.ranking.placements import placements
from mcsim.kernels.ranking.scattered_overlaps import fits, scattered_sums
from mcsim.kernels.ranking.study_lanes import fills_lanes
from mcsim.kernels.ranking.ties import fill_placements


def overlap_sums(absent: np.ndarray, present: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Scores are [row, case, study], with NaN for no read. `pairs` is [pair, (a, b)], a ≤ b."""
    sums = np.zeros((len(pairs), 4, absent.shape[2]))
    if not len(pairs):
        return sums
    if fills_lanes(absent):
        _place_shared(absent, present, pairs, sums)
    else:
        for study in range(absent.shape[2]):
            scores = np.concatenate([absent[..., study], present[..., study]], axis=1)
            sums[..., study] = _walk_shared(scores, scores.argsort(), absent.shape[1], pairs)
    return sums


def table_products(sums: np.ndarray) -> np.ndarray:
    """[pair, 3, study]: `overlap_sums` with the product of the two totals in their place."""
    return np.stack([sums[:, 0], sums[:, 1], sums[:, 2] * sums[:, 3]], axis=1)


def _place_shared(absent: Any, present: Any, pairs: np.ndarray, sums: np.ndarray) -> None:
    """Each row is placed once within each block that it shares with some other row."""
    read = ~np.isnan(np.concatenate([absent[..., 0], present[..., 0]], axis=1))
    pairs_of_block = defaultdict(list)
    for pair, shared in enumerate(read[pairs[:, 0]] & read[pairs[:, 1]]):
        pairs_of_block[shared.tobytes()].append(pair)
    n0 = absent.shape[1]
    n1 = present.shape[1]
    if len(pairs_of_block) > len(absent) and fits(n0, n1, len(pairs)):
        (sums[:],) = scattered_sums(absent, present, pairs, np.array([[0, n0, 0, n1]]))
        return
    for block, members in pairs_of_block.items():
        shared0, shared1 = np.split(np.frombuffer(block, bool), [n0])
        rows, places = np.unique(pairs[members], return_inverse=True)
        by_truth = placements(absent[np.ix_(rows, shared0)], present[np.ix_(rows, shared1)])
        for truth, values in enumerate(by_truth):
            sums[members, truth] = listed_products(values, places)
        sums[members, 2:] = by_truth.absent.sum(axis=1)[places]


@helper
def _place(
    scores: np.ndarray, order: np.ndarray, other: np.ndarray, n0: int, out: np.ndarray
) -> None:
    """One row's placements among the cases that the other row read too; 0 for the rest."""
    out[:] = 0
    shared = order[~(np.isnan(scores[order]) | np.isnan(other[order]))]
    fill_placements(scores, shared, n0, None, out)


@kernel
def _walk_shared(scores: np.ndarray, orders: np.ndarray, n0: int, pairs: np.ndarray) -> np.ndarray:
    """[pair, 4] for one study. Each row is walked in its sorted order, in linear time."""
    sums = np.zeros((len(pairs), 4))
    first = np.empty(scores.shape[1])
    second = np.empty(scores.shape[1])
    for pair in range(len(pairs)):
        a = pairs[pair, 0]
        b = pairs[pair, 1]
        _place(scores[a], orders[a], scores[b], n0, first)
        _place(scores[b], orders[b], scores[a], n0, second)
        for case in range(len(first)):
            truth = int(case >= n0)
            sums[pair, truth] += first[case] * second[case]
        sums[pair, 2] = first[:n0].sum()
        sums[pair, 3] = second[:n0].sum()
    return sums
