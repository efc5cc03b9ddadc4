"""The sum over pairs of cases of 2s·2s′, the product of two rows' doubled comparisons.

Scores are [rows, cases, studies], with NaN for a case that the row did not read.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.bits import compare_row, row_products, row_total
from mcsim.kernels.ranking.pair_blocks import Blocks, pair_blocks, run_edges
from mcsim.kernels.ranking.study_lanes import fills_lanes, with_spare_lanes
from mcsim.kernels.ranking.ties import cases_read, end_of_ties
from mcsim.kernels.simd import (
    LANES,
    add_to,
    aligned,
    convert,
    count_bits,
    full,
    lane_bits,
    load,
    store,
)
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

_MOST_PAIRS_IN_LANES = 1 << 25
_SHORTEST_RUN = 8  # with fewer cases, skipping rows saves less than a further block costs
_TILE = 32  # cases of each truth; the absent ones fill a word


def concordance(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """[row, row, study], upper triangle."""
    rows, n0, studies = absent.shape
    n1 = present.shape[1]
    if fills_lanes(absent) and n0 * n1 <= _MOST_PAIRS_IN_LANES:
        blocks = pair_blocks(*(_outer_edges(_read(own)) for own in (absent, present)), False)
        return _block_sums(absent, present, blocks, with_totals=False)[0]
    sums = np.zeros((studies, rows, rows))
    for study in range(studies):
        both = np.concatenate([absent[..., study], present[..., study]], axis=1)
        _sorted_concordance(both, both.argsort(), n0, sums[study])
    return np.ascontiguousarray(np.moveaxis(sums, 0, -1))


def thinned_concordance(absent: np.ndarray, present: np.ndarray, means: np.ndarray) -> np.ndarray:
    """An estimate of the `concordance` from thinned pairs, as pair_blocks.py describes.

    means[a, b, study] is row a's mean of 2s over the pairs of cases that it shares with row b.
    """
    reads = _read(absent), _read(present)
    blocks = pair_blocks(*map(run_edges, reads), True)
    products, totals = _block_sums(absent, present, blocks, with_totals=True)
    shared0, shared1 = (read.astype(float) @ read.T for read in reads)
    overstated = totals - means * (shared0 * shared1)[..., None]
    shift = overstated * means.swapaxes(0, 1)
    return products - shift - shift.swapaxes(0, 1)


def concordance_within(absent: np.ndarray, present: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The `concordance` over the pairs of cases in blocks with these `Blocks.bounds`."""
    return _block_sums(absent, present, Blocks(bounds, np.ones(len(bounds))), with_totals=False)[0]


def _read(scores: np.ndarray) -> np.ndarray:
    return ~np.isnan(scores[..., 0])


def _block_sums(absent: Any, present: Any, blocks: Blocks, *, with_totals: bool) -> np.ndarray:
    bounds, weights = blocks
    reading = _reads_any(_read(absent), bounds[:, :2]) & _reads_any(_read(present), bounds[:, 2:])
    scores = with_spare_lanes(absent), with_spare_lanes(present)
    sums = _compare_blocks(*scores, bounds, weights, reading, with_totals)
    return np.ascontiguousarray(sums[..., : absent.shape[2]])


def _outer_edges(read: np.ndarray) -> tuple[int, ...]:
    """Where the reads of each row of a mask [row, case] begin and end, but for short runs."""
    edges = np.unique([read.argmax(axis=1), read.shape[1] - read[:, ::-1].argmax(axis=1)])
    first, *inner, last = edges.tolist()
    kept = [first]
    for edge in inner:
        if min(edge - kept[-1], last - edge) >= _SHORTEST_RUN:
            kept.append(edge)
    return *kept, last


def _reads_any(read: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """[range, row]: whether a mask [row, case] has any case in ranges[range, (start, stop)]."""
    padded = np.pad(read, [(0, 0), (0, 1)])  # so that the last stop is an index
    return np.logical_or.reduceat(padded, ranges.ravel(), axis=1)[:, ::2].T.copy()


@helper
def _has_ties(bits: Any, size: int) -> bool:
    """Whether a row's words "above" and "reached" differ in any lane."""
    differing = full(np.int32(0), WIDTH)
    for at in range(0, size, 2 * WIDTH):
        differing |= load(bits, at + WIDTH, WIDTH) - load(bits, at, WIDTH)
    return lane_bits(differing != 0) != 0


@helper
def _untied_products(first: Any, second: Any, size: int) -> Any:
    """`row_products` of rows without ties, which takes one count in place of four."""
    total = full(np.int32(0), WIDTH)
    for at in range(0, size, 2 * WIDTH):
        total += count_bits(load(first, at, WIDTH) & load(second, at, WIDTH))
    return total * 4


@helper
def _add_tile(bits: Any, size: int, active: Any, weight: float, sums: Any) -> None:
    rows = len(bits)
    is_tied = False
    for index, row in enumerate(active):
        is_tied = is_tied or _has_ties(bits[row], size)
        for other in active[: index + 1]:
            if is_tied:
                count = row_products(bits[other], bits[row], size)
            else:
                count = _untied_products(bits[other], bits[row], size)
            product = convert(count, np.float64)
            add_to(sums, (other * rows + row) * WIDTH, product * weight)
        if len(sums) > 1:
            total = row_total(bits[row], size) * weight
            for other in active:
                add_to(sums, ((rows + row) * rows + other) * WIDTH, total)


@kernel
def _compare_blocks(
    absent: Any, present: Any, bounds: Any, weights: Any, reading: Any, with_totals: bool
) -> np.ndarray:
    """[kind, a, b, study]: the weighted sums of 2s·2s′, and then of row a's 2s, over the blocks in
    which both rows are reading[block, row]. It takes a tile of cases at a time."""
    rows, _, studies = absent.shape
    kinds = 2 if with_totals else 1
    padded = studies + -studies % LANES
    out = np.empty((kinds, rows, rows, padded))
    bits = aligned(rows * 2 * _TILE * WIDTH, np.int32).reshape(rows, -1)
    # One group's sums are kept together, since a stride of `studies` would thrash the cache.
    sums = aligned(kinds * rows * rows * WIDTH, np.float64).reshape(kinds, -1)
    active = np.empty(rows, np.int64)
    for study in range(0, studies, WIDTH):
        sums[:] = 0
        for block in range(len(bounds)):
            start0, stop0, start1, stop1 = bounds[block]
            count = 0
            for row in range(rows):
                active[count] = row
                count += reading[block, row]
            for i in range(start0, stop0, _TILE):
                end0 = min(i + _TILE, stop0)
                for j in range(start1, stop1, _TILE):
                    end1 = min(j + _TILE, stop1)
                    for row in active[:count]:
                        compare_row(absent[row, i:end0], present[row, j:end1], study, bits[row])
                    _add_tile(bits, 2 * (end1 - j) * WIDTH, active[:count], weights[block], sums)
        for item in range(kinds * rows * rows):
            store(out, item * padded + study, load(sums, item * WIDTH, WIDTH))
    return out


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
