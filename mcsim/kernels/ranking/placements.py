"""Sums of the doubled comparison 2s, from which every moment estimate follows.

A row is one reading of the cases by one reader in one modality. Scores are [rows, cases, studies],
with NaN for a case that the row did not read.
"""

from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, aligned, count_bits, full, load, store, where
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

_MOST_PAIRS_IN_LANES = 1 << 25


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
        _compare_all(absent, present, *sums, products)
        return sums
    by_case = np.zeros((studies, rows, n0 + n1), np.int32)
    concordance = np.zeros((studies, rows, rows), np.int64)
    for study in range(studies):
        scores = np.concatenate([absent[..., study], present[..., study]], axis=1)
        _sweep_sorted(scores, scores.argsort(), n0, by_case[study], concordance[study], products)
    parts = by_case[..., :n0], by_case[..., n0:], concordance
    return Placements(*(np.ascontiguousarray(np.moveaxis(part, 0, -1)) for part in parts))


@kernel
def _compare_all(
    absent: np.ndarray,
    present: np.ndarray,
    by_absent: np.ndarray,
    by_present: np.ndarray,
    concordance: np.ndarray,
    with_products: bool,
) -> None:
    """For each absent case, pack its comparisons into bits; products are then bit counts."""
    rows, n0, studies = absent.shape
    n1 = present.shape[1]
    row_size = (n1 + 31) // 32 * 2 * WIDTH
    bits = aligned(rows * row_size, np.int32)
    # One group's sums are kept together, since a stride of `studies` would thrash the cache.
    scores = aligned(rows * n1 * WIDTH, present.dtype)
    columns = aligned(rows * n1 * WIDTH, np.int32)
    products = aligned(rows * rows * WIDTH, np.int32)
    zero = full(np.int32(0), WIDTH)
    for study in range(0, studies, WIDTH):
        for cell in range(rows * n1):
            store(scores, cell * WIDTH, load(present, cell * studies + study, WIDTH))
        columns[:] = 0
        products[:] = 0
        for i in range(n0):
            for row in range(rows):
                score, total = load(absent, (row * n0 + i) * studies + study, WIDTH), zero
                for first in range(0, n1, 32):
                    above = reached = zero
                    for cell in range(row * n1 + first, row * n1 + min(first + 32, n1)):
                        other = load(scores, cell * WIDTH, WIDTH)
                        is_above = where(other > score, zero + 1, 0)
                        is_reached = where(other >= score, zero + 1, 0)
                        above, reached = (above << 1) + is_above, (reached << 1) + is_reached
                        column = load(columns, cell * WIDTH, WIDTH)
                        store(columns, cell * WIDTH, column + is_above + is_reached)
                    word = row * row_size + first // 16 * WIDTH
                    store(bits, word, above)
                    store(bits, word + WIDTH, reached)
                    total += count_bits(above) + count_bits(reached)
                store(by_absent, (row * n0 + i) * studies + study, total)
            if with_products:
                _add_products(bits, rows, row_size, products)
        for cell in range(rows * n1):
            store(by_present, cell * studies + study, load(columns, cell * WIDTH, WIDTH))
        for cell in range(rows * rows):
            store(concordance, cell * studies + study, load(products, cell * WIDTH, WIDTH))


@helper
def _add_products(bits: np.ndarray, rows: int, row_size: int, products: np.ndarray) -> None:
    for row in range(rows):
        for word in range(0, row_size, 2 * WIDTH):
            above = load(bits, row * row_size + word, WIDTH)
            reached = load(bits, row * row_size + word + WIDTH, WIDTH)
            for other in range(row, rows):
                total = load(products, (row * rows + other) * WIDTH, WIDTH)
                for part in (word, word + WIDTH):
                    theirs = load(bits, other * row_size + part, WIDTH)
                    total += count_bits(above & theirs) + count_bits(reached & theirs)
                store(products, (row * rows + other) * WIDTH, total)


@helper
def _rank(scores: np.ndarray, order: np.ndarray, n0: int, by_case: np.ndarray, ranks: Any) -> int:
    """Fill one row's placements and dense ranks (0 if unread). Returns how many it read."""
    read = present_left = 0
    while read < len(order) and not np.isnan(scores[order[read]]):
        present_left += order[read] >= n0
        read += 1
    start = absent_seen = rank = 0
    while start < read:
        end, tied_present = start, 0
        while end < read and scores[order[end]] == scores[order[start]]:
            tied_present += order[end] >= n0
            end += 1
        tied_absent = end - start - tied_present
        rank += 1
        for case in order[start:end]:
            ranks[case] = rank
            from_present = 2 * present_left - tied_present
            by_case[case] = 2 * absent_seen + tied_absent if case >= n0 else from_present
        start, absent_seen, present_left = (
            end,
            absent_seen + tied_absent,
            present_left - tied_present,
        )
    return read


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


@kernel
def _sweep_sorted(
    scores: np.ndarray,
    orders: np.ndarray,
    n0: int,
    by_case: np.ndarray,
    concordance: np.ndarray,
    with_products: bool,
) -> None:
    """N log N a pair of rows: walk up one row's order, with a Fenwick tree on the other's ranks."""
    rows = len(scores)
    ranks = np.zeros(scores.shape, np.int32)
    read = np.empty(rows, np.int64)
    for row in range(rows):
        read[row] = _rank(scores[row], orders[row], n0, by_case[row], ranks[row])
    for other in range(rows if with_products else 0):
        theirs = ranks[other]
        size = theirs[orders[other, max(read[other] - 1, 0)]] + 1
        for row in range(other + 1):
            order, own = orders[row], ranks[row]
            tree, tied = np.zeros(size, np.int32), np.zeros(size, np.int32)
            start = total = 0
            while start < read[row]:
                end = start + 1
                while end < read[row] and own[order[end]] == own[order[start]]:
                    end += 1
                group = order[start:end]
                before = _doubled_below(group, n0, theirs, tree, tied)
                for case in group:
                    node = theirs[case]
                    if case < n0 and node:
                        tied[node] += 1
                        while node < size:
                            tree[node] += 1
                            node += node & -node
                after = _doubled_below(group, n0, theirs, tree, tied) if len(group) > 1 else before
                total += before + after
                start = end
            concordance[row, other] = total
