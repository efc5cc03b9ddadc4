"""The Wilcoxon statistic of a user's arrays, and each case's part in it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mcsim.errors import InputError
from mcsim.kernels.ranking.placements import placements as doubled_placements
from mcsim.kernels.ranking.transpose import as_rows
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
    return scores


def _needs_ranks(scores: np.ndarray) -> bool:
    """Whether float64 would round some of them, or some are infinite, as unread cases will be."""
    if scores.dtype.kind in "iu":
        return bool(np.abs(scores, dtype=float).max(initial=0) >= 2**53)
    return scores.itemsize > 8 or bool(np.isinf(scores).any())


def _ranks(absent: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their ranks among both, and NaN where they were NaN."""
    is_one_type = absent.dtype == present.dtype
    both = [own.ravel() if is_one_type else own.astype(object).ravel() for own in (absent, present)]
    pooled = np.concatenate(both)
    is_read = ~np.isnan(np.concatenate([absent, present], axis=None))
    ranks = np.full(len(pooled), np.nan)
    _, ranks[is_read] = np.unique(pooled[is_read], return_inverse=True)
    return ranks[: absent.size].reshape(absent.shape), ranks[absent.size :].reshape(present.shape)


def _in_rows(absent: ArrayLike, present: ArrayLike) -> tuple[tuple[int, ...], list[np.ndarray]]:
    """The shape before the last axis, and each truth's [row, case] as finite floats or NaN."""
    both = _scores(absent, "absent"), _scores(present, "present")
    try:
        shape = np.broadcast_shapes(*(own.shape[:-1] for own in both))
    except ValueError as error:
        raise InputError(f"shapes {both[0].shape} and {both[1].shape} do not match") from error
    if any(map(_needs_ranks, both)):
        both = _ranks(*both)
    dtype = np.result_type(*both, np.float32)
    rows = []
    for given, scores in zip((absent, present), both, strict=True):
        scores = scores.astype(dtype, copy=False)
        if np.ma.is_masked(given):
            scores = np.where(np.ma.getmask(given), np.nan, scores)
        cases = scores.shape[-1]
        rows.append(np.broadcast_to(scores, (*shape, cases)).reshape(-1, cases))
    return shape, rows


class _Lanes(NamedTuple):
    """One truth's cases in some rows."""

    scores: np.ndarray
    """[case, row]. An unread case has the infinity that loses all of its comparisons."""
    read: Any
    """How many cases each row read, or NaN if it read none."""

    @classmethod
    def of(cls, rows: np.ndarray, losing: float) -> _Lanes:
        scores = rows.T.copy()
        if not np.isnan(scores.min()):
            return cls(scores, len(scores))
        read = len(scores) - np.isnan(scores).sum(axis=0, dtype=np.int32)
        fill = np.fmin if losing > 0 else np.fmax  # which pass over NaN
        return cls(fill(scores, losing, out=scores), np.where(read > 0, read, np.nan))


def _pieces(absent: np.ndarray, present: np.ndarray) -> Iterator[tuple[slice, _Lanes, _Lanes]]:
    """From scores [row, case]. Pieces fit the cache, and all but the last fill the lanes."""
    rows = len(absent)
    step = odd_vectors(_VALUES_AT_ONCE / (absent.shape[1] + present.shape[1]))
    in_lanes = rows - rows % LANES
    for start, stop in pairwise(sorted({*range(0, in_lanes, step), in_lanes, rows})):
        piece = slice(start, stop)
        yield piece, _Lanes.of(absent[piece], np.inf), _Lanes.of(present[piece], -np.inf)


def wilcoxon(absent: ArrayLike, present: ArrayLike) -> Any:
    """The Wilcoxon AUC along the last axis, with a tie counted as one half.

    Parameters
    ----------
    absent, present : array_like
        The scores of signal-absent and signal-present cases. Axes before the last broadcast.
        A NaN or a masked value is a case that was not read, and is left out.

    Returns
    -------
    float or numpy.ndarray
        The share of pairs in which the present case scores higher. NaN where no pair was read.

    Examples
    --------
    >>> float(mcsim.wilcoxon([1, 2, float("nan")], [2, 4]))
    0.875
    """
    shape, rows = _in_rows(absent, present)
    aucs = np.empty(len(rows[0]))
    for piece, low, high in _pieces(*rows):
        aucs[piece] = doubled_wins(low.scores, high.scores) / (2 * low.read * high.read)
    return aucs.reshape(shape)[()]


def placements(absent: ArrayLike, present: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each case's share of comparisons in the right order, with a tie counted as one half.

    Those of either truth have the Wilcoxon AUC as their mean. DeLong's variance is made of them.

    Parameters
    ----------
    absent, present : array_like
        The scores, as for `wilcoxon`.

    Returns
    -------
    tuple of numpy.ndarray
        For each absent case, the share of present cases that score higher; and for each present
        case, the share of absent cases that score lower. The cases are along the last axis. NaN
        for a case that was not read, or that has none to be compared with.

    Examples
    --------
    >>> mcsim.placements([1, 2, float("nan")], [2, 4])
    (array([1.  , 0.75,  nan]), array([0.75, 1.  ]))
    """
    shape, rows = _in_rows(absent, present)
    shares = [np.empty(own.shape) for own in rows]
    for piece, low, high in _pieces(*rows):
        sums = doubled_placements(low.scores[None], high.scores[None])
        for truth, other in enumerate([high, low]):
            shares[truth][piece] = as_rows(sums[truth][0] / (2 * other.read))
            np.copyto(shares[truth][piece], np.nan, where=np.isnan(rows[truth][piece]))
    of_absent, of_present = (own.reshape(*shape, own.shape[1]) for own in shares)
    return of_absent, of_present
