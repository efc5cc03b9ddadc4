"""The thresholds and the unequal variances that a pilot's scores show."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
lazy from scipy.optimize import minimize

_MOST_RATINGS, _BINS = 11, 8
_MANY_TIES = 0.05  # of the pairs of cases
_NEARLY_EQUAL = 0.15  # the log of the ratio of the two standard deviations


class Scale(NamedTuple):
    """On a scale where absent scores are standard normal."""

    thresholds: tuple[float, ...] = ()
    spread: float = 1.0
    """The standard deviation of present scores."""


def rating_scale(absent: np.ndarray, present: np.ndarray) -> Scale:
    """A binormal fit to the frequencies of all readers' scores together."""
    both = [scores[~np.isnan(scores)] for scores in (absent, present)]
    values = np.unique(np.concatenate(both))
    shares = np.array(
        [
            np.bincount(np.searchsorted(values, own), minlength=len(values)) / len(own)
            for own in both
        ]
    )
    is_rated = len(values) <= _MOST_RATINGS or shares[0] @ shares[1] > _MANY_TIES
    if len(values) > _MOST_RATINGS:
        middles = shares.mean(axis=0).cumsum() - shares.mean(axis=0) / 2
        starts = np.unique((middles * _BINS).astype(int), return_index=True)[1]
        shares = np.add.reduceat(shares, starts, axis=1)
    if shares.shape[1] < 2:
        return Scale()

    def cuts(x: np.ndarray) -> np.ndarray:
        return np.cumsum([x[2], *np.exp(x[3:])])

    def misfit(x: np.ndarray, spread: float | None) -> float:
        below = ndtr([cuts(x), (cuts(x) - x[0]) / (spread or np.exp(x[1]))])
        expected = np.diff(below, prepend=0, append=1).clip(1e-12)
        return float(-(shares * np.log(expected)).sum() + 1e-3 * x[1] ** 2)

    first = 1 + 1.3 * ndtri(shares.mean(axis=0).cumsum()[:-1].clip(1e-4, 1 - 1e-4))
    start = np.array([1.5, 0, first[0], *np.log(np.diff(first).clip(0.01))])
    limits = [(-8, 8), (-1.2, 1.2), (-6, 8), *[(-5, 2)] * (len(start) - 3)]
    best = minimize(misfit, start, (None,), bounds=limits).x
    spread = float(np.exp(best[1]))
    if abs(best[1]) < _NEARLY_EQUAL:
        best, spread = minimize(misfit, best, (1.0,), bounds=limits).x, 1.0
    return Scale(tuple(cuts(best)) if is_rated else (), spread)
