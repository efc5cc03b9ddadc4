"""Sums of the doubled comparison 2s, from which every moment estimate follows.

A row is one reading of the cases by one reader in one modality. Scores are [rows, cases, studies],
with NaN for a case that the row did not read.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.bits import add_placements, compare_row, row_products
from mcsim.kernels.ranking.ties import cases_read, end_of_ties, fill_placements
from mcsim.kernels.simd import LANES, add_to, aligned, load, store
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

_MOST_PAIRS_IN_LANES = 1 << 25
_TILE = 32  # cases of each truth; the absent ones fill a word


class Placements(NamedTuple):
    absent: np.ndarray
    """[rows, absent cases, studies]: the sum of 2s over present cases."""
    present: np.ndarray
    """[rows, present cases, studies]: the sum of 2s over absent cases."""
    concordance: np.ndarray
    """[rows, rows, studies], upper triangle: the sum of 2s·2s′ over all pairs of cases."""


def fits_lanes(absent: np.ndarray, present: np.ndarray) -> bool:
    """Whether to compare every pair of cases, with a study in each lane, and not to sort."""
    _, n0, studies = absent.shape
    return studies % LANES == 0 and n0 * present.shape[1] <= _MOST_PAIRS_IN_LANES


def placements(absent: np.ndarray, present: np.ndarray, products: bool = True) -> Placements:
    """Without `products`, the concordance is left at 0, which is much quicker."""
    rows, n0, studies = absent.shape
    n1 = present.shape[1]
    if fits_lanes(absent, present):
        sums = Placements(
            np.empty(absent.shape, np.int32),
            np.zeros(present.shape, np.int32),
            np.zeros((rows, rows, studies), np.int32),
        )
        tiles0 = _tiles(~np.isnan(absent[..., 0]))
        tiles1 = _tiles(~np.isnan(present[..., 0]))
        _compare_all(absent, present, tiles0, tiles1, tuple(sums), products)
        return sums
    by_case = np.zeros((studies, rows, n0 + n1), np.int32)
    concordance = np.zeros((studies, rows, rows), np.int64)
    for study in range(studies):
        scores = np.concatenate([absent[..., study], present[..., study]], axis=1)
        orders = scores.argsort()
        sorted_placements(scores, orders, n0, None, by_case[study])
        if products:
            _sorted_concordance(scores, orders, n0, concordance[study])
    parts = by_case[..., :n0], by_case[..., n0:], concordance
    return Placements(*(np.ascontiguousarray(np.moveaxis(part, 0, -1)) for part in parts))


def _tiles(read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut the cases of a mask [row, case] into tiles, also wherever a row's reads begin or end.

    Returns the edges, and the mask [tile, row] of the rows that read in each.
    """
    size = read.shape[1]
    cuts = np.unique([read.argmax(axis=1), size - read[:, ::-1].argmax(axis=1)])
    starts = np.concatenate([np.arange(start, stop, _TILE) for start, stop in pairwise(cuts)])
    edges = np.append(starts, cuts[-1])
    return edges, np.logical_or.reduceat(read[:, : cuts[-1]], starts, axis=1).T.copy()


@kernel
def _compare_all(
    absent: np.ndarray, present: np.ndarray, tiles0: Any, tiles1: Any, sums: Any, multiplied: bool
) -> None:
    """Fill the `Placements`, a tile of cases at a time, among only the rows that read in it."""
    by_absent, by_present, concordance = sums
    rows, n0, studies = absent.shape
    n1 = present.shape[1]
    edges0, reading0 = tiles0
    edges1, reading1 = tiles1
    bits = aligned(rows * 2 * _TILE * WIDTH, np.int32).reshape(rows, -1)
    # One group's sums are kept together, since a stride of `studies` would thrash the cache.
    placed = aligned(rows * (n0 + n1) * WIDTH, np.int32)
    products = aligned(rows * rows * WIDTH, np.int32)
    active = np.empty(rows, np.int64)
    for study in range(0, studies, WIDTH):
        placed[:] = 0
        products[:] = 0
        for tile0, tile1 in np.ndindex(len(reading0), len(reading1)):
            i, end0 = edges0[tile0 : tile0 + 2]
            j, end1 = edges1[tile1 : tile1 + 2]
            count = 0
            for row in range(rows):
                if not (reading0[tile0, row] and reading1[tile1, row]):
                    continue
                active[count] = row
                count += 1
                own = row * (n0 + n1)
                compare_row(absent[row, i:end0], present[row, j:end1], study, bits[row])
                add_placements(bits[row], end0 - i, end1 - j, placed, own + i, own + n0 + j)
                if multiplied:
                    for other in active[:count]:
                        total = row_products(bits[other], bits[row], 2 * (end1 - j) * WIDTH)
                        add_to(products, (other * rows + row) * WIDTH, total)
        for row in range(rows):
            _copy_to_lanes(placed, row * (n0 + n1), by_absent[row], study)
            _copy_to_lanes(placed, row * (n0 + n1) + n0, by_present[row], study)
            _copy_to_lanes(products, row * rows, concordance[row], study)


@helper
def _copy_to_lanes(vectors: np.ndarray, first: int, out: np.ndarray, study: int) -> None:
    """Copy vectors, from the `first` on, to their lanes of out[item, study]."""
    for item in range(len(out)):
        store(out, item * out.shape[1] + study, load(vectors, (first + item) * WIDTH, WIDTH))


@helper
def _fill_ranks(scores: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> int:
    """Number the distinct scores from 1 up, and give each case its own. Returns the highest."""
    rank = 0
    for place in range(len(order)):
        rank += place == 0 or scores[order[place]] != scores[order[place - 1]]
        ranks[order[place]] = rank
    return rank


@helper
def _doubled_below(cases: Any, n0: int, ranks: Any, tree: np.ndarray, tied: np.ndarray) -> int:
    """Over the present cases given, the sum of 2s′ against the absent cases in the tree."""
    total = 0
    for case in cases:
        node = ranks[case]
        if case >= n0 and node:
            total -= tied[node]
            while node:
                total += 2 * tree[node]
                node &= node - 1
    return total


@helper
def _add_to_tree(cases: Any, n0: int, ranks: Any, tree: np.ndarray, tied: np.ndarray) -> None:
    """Count those of the cases that are absent and have a rank."""
    for case in cases:
        node = ranks[case]
        if case < n0 and node:
            tied[node] += 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node


@kernel
def _sorted_concordance(scores: np.ndarray, orders: np.ndarray, n0: int, out: np.ndarray) -> None:
    """Fill the upper triangle of out[row, row], in time N log N for each pair of rows.

    It walks up one row's order, and keeps the absent cases passed in a Fenwick tree on the other
    row's ranks. A case that the other row did not read has rank 0.
    """
    for other in range(len(scores)):
        ranks = np.zeros(scores.shape[1], np.int32)
        highest = _fill_ranks(scores[other], cases_read(scores[other], orders[other]), ranks)
        for row in range(other + 1):
            own = scores[row]
            order = cases_read(own, orders[row])
            tree = np.zeros(highest + 1, np.int32)
            tied = np.zeros(highest + 1, np.int32)
            start = 0
            total = 0
            while start < len(order):
                stop = end_of_ties(own, order, start)
                run = order[start:stop]
                before = _doubled_below(run, n0, ranks, tree, tied)
                _add_to_tree(run, n0, ranks, tree, tied)
                after = _doubled_below(run, n0, ranks, tree, tied) if len(run) > 1 else before
                total += before + after
                start = stop
            out[row, other] = total


@kernel
def sorted_placements(scores: Any, orders: Any, n0: int, weights: Any, out: np.ndarray) -> None:
    """Fill out[reading, case] with each case's weighted sum of 2s against the other truth.

    `scores` and `orders` are [reading, case], and ties.py describes them and `weights`.
    """
    for reading in range(len(scores)):
        order = cases_read(scores[reading], orders[reading])
        fill_placements(scores[reading], order, n0, weights, out[reading])
