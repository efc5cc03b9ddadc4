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
        for row in range(rows):
            span0 = _span_read(absent[row])
            span1 = _span_read(present[row])
            scores = absent[row, span0], present[row, span1]
            place = place_in_lanes if has_many_pairs(*map(len, scores)) else _place_by_bits
            place(*scores, sums.absent[row, span0], sums.present[row, span1])
        return sums
    for study in range(studies):
        both = np.concatenate([absent[..., study], present[..., study]], axis=1)
        by_case = np.zeros(both.shape, np.int32)
        sorted_placements(both, both.argsort(), n0, None, by_case)
        sums.absent[..., study] = by_case[:, :n0]
        sums.present[..., study] = by_case[:, n0:]
    return sums


def _span_read(scores: np.ndarray) -> slice:
    """From the first case that a row read to the last."""
    unread = np.isnan(scores[:, 0])
    return slice(unread.argmin(), len(unread) - unread[::-1].argmin())


@kernel
def _place_by_bits(absent: np.ndarray, present: np.ndarray, out0: Any, out1: Any) -> None:
    """Fill each truth's out[case, study] from one row's scores, by comparing every pair."""
    n0, studies = absent.shape
    n1 = len(present)
    bits = aligned(2 * ((n0 + 31) // 32) * n1 * WIDTH, np.int32)
    placed = aligned((n0 + n1) * WIDTH, np.int32)
    for study in range(0, studies, WIDTH):
        placed[:] = 0
        compare_row(absent, present, study, bits)
        add_placements(bits, n0, n1, placed)
        _copy_to_lanes(placed, 0, out0, study)
        _copy_to_lanes(placed, n0, out1, study)


@helper
def _copy_to_lanes(vectors: np.ndarray, first: int, out: np.ndarray, study: int) -> None:
    """Copy vectors, from the `first` on, to their lanes of out[item, study]."""
    for item in range(len(out)):
        store(out, item * out.shape[1] + study, load(vectors, (first + item) * WIDTH, WIDTH))


@kernel
def sorted_placements(scores: Any, orders: Any, n0: int, weights: Any, out: np.ndarray) -> None:
    """Fill out[reading, case] with each case's weighted sum of 2s against the other truth.

    `scores` and `orders` are [reading, case], and ties.py describes them and `weights`.
    """
    for reading in range(len(scores)):
        order = cases_read(scores[reading], orders[reading])
        fill_placements(scores[reading], order, n0, weights, out[reading])
