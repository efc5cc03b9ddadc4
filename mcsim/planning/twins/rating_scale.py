"""The thresholds, the unequal variances and the units that a source's scores show."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
lazy from scipy.optimize import minimize

from mcsim.model.mark_model import MarkModel

_MOST_RATINGS = 11
_BINS = 8  # for scores that have more values
_MANY_TIES = 0.05  # of the pairs of cases
_NEARLY_EQUAL = 0.15  # the log of the ratio of the two standard deviations


class Scale(NamedTuple):
    """The thresholds and `present_sd` are in units that make absent scores standard normal."""

    thresholds: tuple[float, ...] = ()
    present_sd: float = 1.0
    score_sd: float = 1.0
    """The standard deviation of absent scores in their own units, where those may matter."""
    marks: MarkModel | None = None


def usual_sd(absent: np.ndarray) -> float:
    """That of one reading's scores, from absent[reading, case] with NaN where unread; never 0."""
    return float(np.sqrt(np.nanvar(absent, axis=1).mean())) or 1.0


def _thresholds(first: float, log_gaps: np.ndarray) -> np.ndarray:
    return np.cumsum([first, *np.exp(log_gaps)])


def _binormal_fit(shares: np.ndarray) -> Scale:
    """The likeliest scale, from each truth's shares[truth, rating]."""

    def misfit(parameters: np.ndarray, is_equal: bool) -> float:
        separation, log_sd, first, *log_gaps = parameters
        thresholds = _thresholds(first, np.array(log_gaps))
        present_sd = 1.0 if is_equal else np.exp(log_sd)
        below = ndtr([thresholds, (thresholds - separation) / present_sd])
        expected = np.diff(below, prepend=0, append=1).clip(1e-12)
        return float(-(shares * np.log(expected)).sum() + 1e-3 * log_sd**2)

    rough = 1 + 1.3 * ndtri(shares.mean(axis=0).cumsum()[:-1].clip(1e-4, 1 - 1e-4))
    rough_log_gaps = np.log(np.diff(rough).clip(0.01))
    start = np.array([1.5, 0, rough[0], *rough_log_gaps])
    limits = [(-8, 8), (-1.2, 1.2), (-6, 8), *[(-5, 2) for _ in rough_log_gaps]]
    best = minimize(misfit, start, args=(False,), bounds=limits).x
    _, log_sd, first, *log_gaps = best
    if abs(log_sd) < _NEARLY_EQUAL:
        _, _, first, *log_gaps = minimize(misfit, best, args=(True,), bounds=limits).x
        log_sd = 0
    return Scale(tuple(_thresholds(first, np.array(log_gaps))), float(np.exp(log_sd)))


def rating_scale(absent: np.ndarray, present: np.ndarray) -> Scale:
    """A binormal fit to the frequencies of all readers' scores together."""
    both = [scores[~np.isnan(scores)] for scores in (absent, present)]
    values = np.unique(np.concatenate(both))
    counts = [np.bincount(np.searchsorted(values, own), minlength=len(values)) for own in both]
    shares = np.array([own / own.sum() for own in counts])
    is_rated = len(values) <= _MOST_RATINGS or shares[0] @ shares[1] > _MANY_TIES
    if len(values) > _MOST_RATINGS:
        middles = shares.mean(axis=0).cumsum() - shares.mean(axis=0) / 2
        _, bin_starts = np.unique((middles * _BINS).astype(int), return_index=True)
        shares = np.add.reduceat(shares, bin_starts, axis=1)
    if shares.shape[1] < 2:
        return Scale()
    scale = _binormal_fit(shares)
    return scale if is_rated else scale._replace(thresholds=())
