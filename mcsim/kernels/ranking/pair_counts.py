"""The Wilcoxon count by comparing every pair, for small studies."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, step
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import convert, full, lane_bits, load, store, sum_lanes, view, where


@helper
def gap_bits(score: Any, other: Any) -> Any:
    """The bits of score − other: the first is set if `score` is lower, and none if they may tie."""
    return view(convert(score - other, np.float32), np.uint32)


@helper
def signs_decide(scores: np.ndarray, study: int) -> bool:
    """Whether `gap_bits` serves for these scores: all are finite, and none is −0."""
    spoilt = full(np.uint32(0), WIDTH)
    for case in range(len(scores)):
        score = load(scores, case * scores.shape[1] + study, WIDTH)
        spoilt |= gap_bits(score, score + 0)
    return lane_bits(spoilt != 0) == 0


@helper
def _count_signs(few: np.ndarray, many: np.ndarray, study: int) -> Any:
    """Pairs in which the score of `few` is lower, and whether any pair may be tied.

    The sign bit of a difference is twice as quick as a comparison. Two running sums swap
    places at each step, so that neither waits for the other, and so do two running minima.
    """
    studies = few.shape[1]
    zero = full(np.uint32(0), WIDTH)
    even = zero
    odd = zero
    closest = zero - 1
    for i in range(len(few)):
        score = load(few, i * studies + study, WIDTH) + 0  # so that a tie gives +0, never −0
        closest = where(score - score == 0, closest, 0)  # ∞ − ∞ is NaN, and would hide a tie
        other_closest = zero - 1
        for j in range(len(many)):
            gap = gap_bits(score, load(many, j * studies + study, WIDTH))
            even = even + (gap >> 31)
            closest = where(closest > gap, gap, closest)
            even, odd = odd, even
            closest, other_closest = other_closest, closest
        closest = where(closest > other_closest, other_closest, closest)
    return even + odd, sum_lanes(where(closest == 0, zero + 1, 0)) > 0


@helper
def count_with_ties(few: np.ndarray, many: np.ndarray, study: int) -> Any:
    """The doubled count of pairs in which the score of `few` is lower."""
    studies = few.shape[1]
    below = full(np.uint32(0), WIDTH)
    reached = full(np.uint32(0), WIDTH)
    for i in range(len(few)):
        score = load(few, i * studies + study, WIDTH)
        for j in range(len(many)):
            other = load(many, j * studies + study, WIDTH)
            below = where(other > score, below + 1, below)
            reached = where(other >= score, reached + 1, reached)
    return below + reached


@step
def count_pairs(few: np.ndarray, many: np.ndarray, wins: np.ndarray) -> None:
    """Fill `wins` with the doubled count of pairs in which the score of `few` is lower."""
    for study in range(0, few.shape[1], WIDTH):
        lower, tied = _count_signs(few, many, study)
        total = count_with_ties(few, many, study) if tied else lower + lower
        store(wins, study, convert(total, np.int64))
