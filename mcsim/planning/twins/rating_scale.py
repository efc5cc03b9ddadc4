"""The thresholds, the unequal variances and the units that a source's scores show."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from mcsim.model.mark_model import MarkModel
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.fitted import BinormalFit

_MOST_RATINGS = 11
_BINS = 8  # for scores that have more values
_MANY_TIES = 0.05  # of the pairs of cases
_NEARLY_EQUAL = 0.15  # the log of the ratio of the two standard deviations
_MOST_UNEQUAL = 1.2
_LEAST_SHARE = 1e-8
_FARTHEST = 10  # standard deviations
_GRID = 4001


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


def _binormal_scale(absent: np.ndarray, present: np.ndarray) -> Scale:
    """That of the binormal fit to ratings 0, 1, 2, ..., each of which is used."""
    parameters = BinormalFit().fit(absent, present).parameters
    a = parameters["a"]
    b = parameters["b"]
    if a is None or b is None:  # the ratings are degenerate
        auc = Auc().values(absent[:, None], present[:, None]).item()
        a = 2**0.5 * float(ndtri(np.clip(auc, _LEAST_SHARE, 1 - _LEAST_SHARE)))
        b = 1.0
    log_sd = float(np.clip(-math.log(b), -_MOST_UNEQUAL, _MOST_UNEQUAL))
    present_sd = 1.0 if abs(log_sd) < _NEARLY_EQUAL else math.exp(log_sd)
    separation = a * math.hypot(1, present_sd) / math.hypot(1, b)  # which keeps the AUC

    ratings = np.arange(max(absent.max(), present.max()))
    below = sum(
        np.searchsorted(np.sort(own), ratings, "right") / len(own) for own in (absent, present)
    )
    scores = np.linspace(-_FARTHEST, _FARTHEST, _GRID) * max(present_sd, 1) + separation / 2
    expected = ndtr(scores) + ndtr((scores - separation) / present_sd)
    return Scale(tuple(np.ravel(np.interp(below, expected, scores)).tolist()), present_sd)


def rating_scale(absent: np.ndarray, present: np.ndarray) -> Scale:
    """A binormal fit to all readers' scores together. Its thresholds give each rating its share."""
    both = [scores[~np.isnan(scores)] for scores in (absent, present)]
    values = np.unique(np.concatenate(both))
    ratings = [np.searchsorted(values, own) for own in both]
    shares = np.array([np.bincount(own, minlength=len(values)) / len(own) for own in ratings])
    is_rated = len(values) <= _MOST_RATINGS or shares[0] @ shares[1] > _MANY_TIES
    if len(values) > _MOST_RATINGS:
        middles = shares.mean(axis=0).cumsum() - shares.mean(axis=0) / 2
        _, bins = np.unique((middles * _BINS).astype(int), return_inverse=True)
        ratings = [bins[own] for own in ratings]
    if not any(own.any() for own in ratings):
        return Scale()
    scale = _binormal_scale(*(own.astype(float) for own in ratings))
    return scale if is_rated else scale._replace(thresholds=())
