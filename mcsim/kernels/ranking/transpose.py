"""Scores [case, study] as rows [study, case], for the kernels that take one study at a time."""

import numpy as np

from mcsim.kernels.jit import kernel
from mcsim.kernels.simd import LANES, load_rows, store

_COLUMNS = 4  # as many as `load_rows` turns at once


def as_rows(scores: np.ndarray) -> np.ndarray:
    cases, studies = scores.shape
    in_tiles = cases >= LANES and studies % _COLUMNS == 0 and scores.dtype.char in "fd"
    if in_tiles and scores.flags.c_contiguous:
        return _transpose_tiles(scores)
    return np.ascontiguousarray(scores.T)


@kernel
def _transpose_tiles(scores: np.ndarray) -> np.ndarray:
    """It reads the scores once, in order. NumPy goes through them all again for each study."""
    cases, studies = scores.shape
    flat = scores.reshape(-1)
    rows = np.empty((studies, cases), scores.dtype)
    offsets = (np.arange(LANES) * (studies // _COLUMNS)).astype(np.uint32)
    for start in range(0, cases, LANES):
        case = min(start, cases - LANES)
        for study in range(0, studies, _COLUMNS):
            columns = load_rows(flat[case * studies + study :], offsets, 0)
            for column in range(_COLUMNS):
                store(rows, (study + column) * cases + case, columns[column])
    return rows
