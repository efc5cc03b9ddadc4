"""Scores as integer keys, which one sort orders together with their truths."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper
from mcsim.kernels.ranking.network import GROUP, place
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import convert, full, is_double, load, store, view, where


def fit_keys(scores: np.ndarray) -> bool:
    """Whether keys would hold these scores exactly."""
    with np.errstate(over="ignore"):
        bits = scores.astype(np.float32).view(np.int32)
    return bool(((bits & -2).view(np.float32) == scores).all())


@helper
def _key(score: Any, dtype: Any, truth: int, lost: Any) -> Any:
    """A score's key, and `lost` with its last bit set if the key rounds the score.

    A float32's bits order as an integer does once the negative ones are mirrored.
    """
    rounded = convert(score, np.float32)
    bits = view(rounded, np.int32)
    lost |= bits
    if is_double(score):
        lost = where(convert(rounded, dtype) != score, 1, lost)
    sign = bits >> 31
    return ((bits & 0x7FFFFFFE) ^ sign) - sign + truth, lost


@helper
def _write_truth(
    scores: np.ndarray, study: int, truth: int, keys: np.ndarray, groups_at: int, rest_at: int
) -> Any:
    cases, studies = scores.shape
    lost = full(np.int32(0), WIDTH)
    grouped = cases - cases % GROUP
    for start in range(0, grouped, GROUP):
        first = place(groups_at + start)
        for member in range(GROUP):
            score = load(scores, (start + member) * studies + study, WIDTH)
            key, lost = _key(score, scores.dtype, truth, lost)
            store(keys, first + member * WIDTH, key)
    for case in range(grouped, cases):
        key, lost = _key(load(scores, case * studies + study, WIDTH), scores.dtype, truth, lost)
        store(keys, place(rest_at + case - grouped), key)
    return lost & 1


@helper
def write_keys(absent: np.ndarray, present: np.ndarray, study: int, keys: np.ndarray) -> Any:
    """Keys order as the scores do, with the truth in the last bit.

    Returns 1 in each lane where rounding changed a score, so that equal keys may hide unequal
    scores. Whole groups come first, since their loops unroll.
    """
    groups0, rest0 = divmod(len(absent), GROUP)
    groups1 = len(present) // GROUP
    rest_at = (groups0 + groups1) * GROUP
    lost = _write_truth(absent, study, 0, keys, 0, rest_at)
    return lost | _write_truth(present, study, 1, keys, groups0 * GROUP, rest_at + rest0)
