"""Scores as integer keys, which one sort orders together with their truths."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper
from mcsim.kernels.ranking.network import place
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import convert, full, load, store, view, where


@helper
def write_keys(scores: np.ndarray, study: int, keys: np.ndarray, first: int, truth: int) -> Any:
    """Keys order as the scores do, with the truth in the last bit.

    A float32's bits order as an integer does once the negative ones are mirrored. Returns 1 in each
    lane where rounding changed a score, so that equal keys may hide unequal scores.
    """
    lost = full(np.int32(0), WIDTH)
    for case in range(len(scores)):
        score = load(scores, case * scores.shape[1] + study, WIDTH)
        bits = view(convert(score, np.float32), np.int32) & -2
        lost = where(convert(view(bits, np.float32), scores.dtype) == score, lost, 1)
        key = where(bits >= 0, bits + truth, (truth - (1 << 31)) - bits)
        store(keys, place(first + case), key)
    return lost
