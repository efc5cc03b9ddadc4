"""Placements within the cases that two rows both read, for rows that read different cases.

Take the block of shared absent cases by shared present cases, filled with 2s for each row. Both
kernels return [pair, 3, study]: the inner product of the two rows' sums by absent case, that of
their sums by present case, and the product of their totals.
"""

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.placements import fits_lanes
from mcsim.kernels.ranking.ties import fill_placements
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import add_to, aligned, convert, full, load, store, where


def overlap_sums(absent: np.ndarray, present: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Scores are [row, case, study], with NaN for no read. `pairs` is [pair, (row, row)]."""
    sums = np.zeros((len(pairs), 3, absent.shape[2]))
    if not len(pairs):
        return sums
    if fits_lanes(absent, present):
        _compare_shared(absent, present, pairs, sums)
    else:
        for study in range(absent.shape[2]):
            scores = np.concatenate([absent[..., study], present[..., study]], axis=1)
            sums[..., study] = _walk_shared(scores, scores.argsort(), absent.shape[1], pairs)
    return sums


@kernel
def _compare_shared(
    absent: np.ndarray, present: np.ndarray, pairs: np.ndarray, sums: np.ndarray
) -> None:
    """Compare every shared pair of cases, with a study in each lane."""
    _, n0, studies = absent.shape
    n1 = present.shape[1]
    gathered = aligned(n1 * WIDTH, present.dtype)
    placed = aligned(2 * (n0 + n1) * WIDTH, np.int32).reshape(2, -1)
    zero = full(np.int32(0), WIDTH)
    for pair in range(len(pairs)):
        a = pairs[pair, 0]
        b = pairs[pair, 1]
        shared0 = np.flatnonzero(~(np.isnan(absent[a, :, 0]) | np.isnan(absent[b, :, 0])))
        shared1 = np.flatnonzero(~(np.isnan(present[a, :, 0]) | np.isnan(present[b, :, 0])))
        m0 = len(shared0)
        m1 = len(shared1)
        for study in range(0, studies, WIDTH):
            for side in range(2):
                row = pairs[pair, side]
                out = placed[side]
                for j in range(m1):
                    at = (row * n1 + shared1[j]) * studies + study
                    store(gathered, j * WIDTH, load(present, at, WIDTH))
                    store(out, (m0 + j) * WIDTH, zero)
                for i in range(m0):
                    score = load(absent, (row * n0 + shared0[i]) * studies + study, WIDTH)
                    total = zero
                    for j in range(m1):
                        other = load(gathered, j * WIDTH, WIDTH)
                        doubled = where(other > score, 2, where(other == score, zero + 1, 0))
                        total += doubled
                        add_to(out, (m0 + j) * WIDTH, doubled)
                    store(out, i * WIDTH, total)
            by_absent = full(0.0, WIDTH)
            by_present = full(0.0, WIDTH)
            total_a = full(0.0, WIDTH)
            total_b = full(0.0, WIDTH)
            for case in range(m0 + m1):
                first = convert(load(placed[0], case * WIDTH, WIDTH), np.float64)
                second = convert(load(placed[1], case * WIDTH, WIDTH), np.float64)
                if case < m0:
                    by_absent += first * second
                    total_a += first
                    total_b += second
                else:
                    by_present += first * second
            store(sums, 3 * pair * studies + study, by_absent)
            store(sums, (3 * pair + 1) * studies + study, by_present)
            store(sums, (3 * pair + 2) * studies + study, total_a * total_b)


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
    """[pair, 3] for one study. Each row is walked in its sorted order, in linear time."""
    sums = np.zeros((len(pairs), 3))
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
        sums[pair, 2] = first[:n0].sum() * second[:n0].sum()
    return sums
