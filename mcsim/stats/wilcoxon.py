"""The Wilcoxon statistic of a user's arrays."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcsim.errors import InputError
from mcsim.kernels.ranking.wins import doubled_wins
from mcsim.kernels.simd import LANES, odd_vectors

_VALUES_AT_ONCE = 1 << 16


def _scores(values: ArrayLike, name: str) -> np.ndarray:
    try:
        scores = np.asarray(values)
    except ValueError as error:
        raise InputError(f"the {name} scores are not a rectangular array") from error
    if scores.dtype.kind not in "biuf" or scores.ndim == 0 or scores.shape[-1] == 0:
        raise InputError(f"the {name} scores must be real numbers, one or more along the last axis")
    if np.ma.is_masked(values) or (scores.size and np.isnan(scores.min())):
        raise InputError(f"the {name} scores have missing values (NaN); leave those cases out")
    return scores


def _would_be_rounded(scores: np.ndarray) -> bool:
    """Whether float64 cannot hold all of them exactly."""
    if scores.dtype.kind in "iu":
        return bool(np.abs(scores, dtype=float).max() >= 2**53)
    return scores.itemsize > 8


def _comparable(absent: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as float32 or float64, or as their ranks where float64 would round them."""
    if _would_be_rounded(absent) or _would_be_rounded(present):
        pooled = np.concatenate([absent.astype(object).ravel(), present.astype(object).ravel()])
        _, ranks = np.unique(pooled, return_inverse=True)
        present = ranks[absent.size :].reshape(present.shape)
        absent = ranks[: absent.size].reshape(absent.shape)
    dtype = np.result_type(absent, present, np.float32)
    return absent.astype(dtype, copy=False), present.astype(dtype, copy=False)


def _doubled_wins_of_rows(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """[row], from scores [row, case]. Pieces fit the cache, and all but the last fill the lanes."""
    rows = len(absent)
    step = odd_vectors(_VALUES_AT_ONCE / (absent.shape[1] + present.shape[1]))
    in_lanes = rows - rows % LANES
    wins = np.empty(rows)
    for start, stop in pairwise(sorted({*range(0, in_lanes, step), in_lanes, rows})):
        wins[start:stop] = doubled_wins(absent[start:stop].T.copy(), present[start:stop].T.copy())
    return wins


def wilcoxon(absent: ArrayLike, present: ArrayLike) -> Any:
    """The Wilcoxon AUC along the last axis, with a tie counted as one half.

    Parameters
    ----------
    absent, present : array_like
        The scores of signal-absent and signal-present cases. Axes before the last broadcast.

    Returns
    -------
    float or numpy.ndarray
        The share of pairs in which the present case scores higher.

    Examples
    --------
    >>> float(mcsim.wilcoxon([1, 2], [2, 4]))
    0.875
    """
    absent = _scores(absent, "absent")
    present = _scores(present, "present")
    n0 = absent.shape[-1]
    n1 = present.shape[-1]
    try:
        shape = np.broadcast_shapes(absent.shape[:-1], present.shape[:-1])
    except ValueError as error:
        raise InputError(f"shapes {absent.shape} and {present.shape} do not match") from error
    if 0 in shape:
        return np.empty(shape)
    absent, present = _comparable(absent, present)
    wins = _doubled_wins_of_rows(
        np.broadcast_to(absent, (*shape, n0)).reshape(-1, n0),
        np.broadcast_to(present, (*shape, n1)).reshape(-1, n1),
    )
    return (wins / (2 * n0 * n1)).reshape(shape)[()]
