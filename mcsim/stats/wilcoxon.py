"""The Wilcoxon statistic of a user's arrays."""

import math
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


def _comparable(absent: np.ndarray, present: np.ndarray) -> list[np.ndarray]:
    """Both as float32 or float64, or as their ranks where float64 would round them."""
    both = [absent, present]
    if any(
        part.itemsize > 8 or (part.dtype.kind in "iu" and np.abs(part, dtype=float).max() >= 2**53)
        for part in both
    ):
        pooled = np.concatenate([part.astype(object).ravel() for part in both])
        ranks = np.split(np.unique(pooled, return_inverse=True)[1], [absent.size])
        both = [rank.reshape(part.shape) for rank, part in zip(ranks, both, strict=True)]
    return [part.astype(np.result_type(*both, np.float32), copy=False) for part in both]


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
    both = [_scores(absent, "absent"), _scores(present, "present")]
    n0, n1 = (part.shape[-1] for part in both)
    try:
        shape = np.broadcast_shapes(*(part.shape[:-1] for part in both))
    except ValueError as error:
        raise InputError(f"shapes {both[0].shape} and {both[1].shape} do not match") from error
    wins = np.empty(math.prod(shape))
    if wins.size:
        rows = [
            np.broadcast_to(part, (*shape, part.shape[-1])).reshape(wins.size, -1)
            for part in _comparable(*both)
        ]
        step = odd_vectors(_VALUES_AT_ONCE / (n0 + n1))
        in_lanes = wins.size - wins.size % LANES
        starts = sorted({*range(0, in_lanes, step), in_lanes, wins.size})
        for piece in map(slice, starts[:-1], starts[1:], strict=True):
            wins[piece] = doubled_wins(*(part[piece].T.copy() for part in rows))
    return (wins / (2 * n0 * n1)).reshape(shape)[()]
