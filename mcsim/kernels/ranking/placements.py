"""Each case's sum of the doubled comparison 2s against the cases of the other truth.

A row is one reading of the cases by one reader in one modality. Scores are [rows, cases, studies],
with NaN for a case that the row did not read.
"""

from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.bits import add_placements, compare_row
from mcsim.kernels.ranking.lane_sort import place_in_lanes
from mcsim.kernels.ranking.pair_blocks import has_many_pairs
from mcsim.kernels.ranking.study_lanes import fills_lanes
from mcsim.kernels.ranking.ties import cases_read, fill_placements
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import aligned, load, store


class Placements(NamedTuple):
    absent: np.ndarray
    """[rows, absent cases, studies]: the sum of 2s over present cases, and 0 if unread."""
    present: np.ndarray
    """[rows, present cases, studies]: the same over absent cases."""


def placements(absent: np.ndarray, present: np.ndarray) -> Placements:
    sums = Placements(np.zeros(absent.shape, np.int32), np.zeros(present.shape, np.int32))
    rows, n0, studies = absent.shape
    if fills_lanes(absent):
        read = ~np.isnan(absent[..., 0]), ~np.isnan(present[..., 0])
        for row in range(rows):
            cases0, cases1 = (own[row].nonzero()[0] for own in read)
            out = sums.absent[row], sums.present[row]
            if has_many_pairs(len(cases0), len(cases1)):
                place_in_lanes(absent[row], present[row], *out)
            elif len(cases0) and len(cases1):
                _place_by_bits(absent[row], present[row], cases0, cases1, *out)
        return sums
    for study in range(studies):
        both = np.concatenate([absent[..., study], present[..., study]], axis=1)
        by_case = np.zeros(both.shape, np.int32)
        sorted_placements(both, both.argsort(), n0, None, by_case)
        sums.absent[..., study] = by_case[:, :n0]
        sums.present[..., study] = by_case[:, n0:]
    return sums


@kernel
def _place_by_bits(
    absent: Any, present: Any, cases0: Any, cases1: Any, out0: Any, out1: Any
) -> None:
    """Fill each truth's out[case, study] for the cases that a row read, by comparing every pair."""
    n0 = len(cases0)
    n1 = len(cases1)
    read0 = aligned(n0 * WIDTH, absent.dtype).reshape(n0, WIDTH)
    read1 = aligned(n1 * WIDTH, present.dtype).reshape(n1, WIDTH)
    bits = aligned(2 * ((n0 + 31) // 32) * n1 * WIDTH, np.int32)
    placed = aligned((n0 + n1) * WIDTH, np.int32)
    for study in range(0, absent.shape[1], WIDTH):
        _copy_from_lanes(absent, cases0, study, read0)
        _copy_from_lanes(present, cases1, study, read1)
        placed[:] = 0
        compare_row(read0, read1, 0, bits)
        add_placements(bits, n0, n1, placed)
        _copy_to_lanes(placed, 0, cases0, study, out0)
        _copy_to_lanes(placed, n0, cases1, study, out1)


@helper
def _copy_from_lanes(scores: np.ndarray, cases: np.ndarray, study: int, out: np.ndarray) -> None:
    for place, case in enumerate(cases):
        store(out, place * WIDTH, load(scores, case * scores.shape[1] + study, WIDTH))


@helper
def _copy_to_lanes(vectors: Any, first: int, cases: Any, study: int, out: np.ndarray) -> None:
    """Copy vectors, from the `first` on, to their lanes of out[case, study]."""
    for place, case in enumerate(cases):
        store(out, case * out.shape[1] + study, load(vectors, (first + place) * WIDTH, WIDTH))


@kernel
def sorted_placements(scores: Any, orders: Any, n0: int, weights: Any, out: np.ndarray) -> None:
    """Fill out[reading, case] with each case's weighted sum of 2s against the other truth.

    `scores` and `orders` are [reading, case], and ties.py describes them and `weights`.
    """
    for reading in range(len(scores)):
        order = cases_read(scores[reading], orders[reading])
        fill_placements(scores[reading], order, n0, weights, out[reading])
