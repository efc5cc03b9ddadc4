"""Any estimand for readers whose scores are normal, found without drawing a random number."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri
lazy from scipy.optimize import brentq

from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.binormal import Binormal

_MANY_CASES = 500  # of each truth; a user's function may compare all of their pairs
_SEPARATIONS = np.array([10, 6, 4, 2.5, 1, 0, -2, -6])  # in standard deviations of a score
_SEPARATION_TOLERANCE = 1e-6


def even_scores(scores: Binormal, cases: int) -> list[np.ndarray]:
    """By truth, [case, reader]: scores at evenly spaced quantiles, rated if they are ratings."""
    quantiles = ndtri((np.arange(cases) + 0.5) / cases)[:, None]
    both = [mean + sd * quantiles for mean, sd in zip(scores.means, scores.sds, strict=True)]
    if scores.thresholds is None:
        return both
    return [np.searchsorted(scores.thresholds, own, side="right").astype(float) for own in both]


def true_values(estimand: Estimand, scores: Binormal) -> np.ndarray:
    """[reader]: the estimand by its formula, or if it has none, on many evenly spread scores."""
    values = estimand.of_binormal(scores)
    if np.isnan(values).all():
        return estimand.values(*even_scores(scores, _MANY_CASES))
    return values


def equal_variance_readers(separations: np.ndarray, sd: float) -> Binormal:
    """A reader for each separation, whose scores of either truth have this standard deviation."""
    return Binormal(np.array([np.zeros_like(separations), separations]), np.full(2, sd), None)


def depends_on_units(estimand: Estimand) -> bool:
    """Whether shifting and stretching all scores alike changes it."""
    absent, present = even_scores(equal_variance_readers(np.ones(1), sd=1), _MANY_CASES)
    changed = estimand.values(4 * absent + 1, 4 * present + 1)
    return not np.allclose(changed, estimand.values(absent, present), rtol=1e-3)


def separation_for(value_at: Callable[[float], float], wanted: float, sd: float) -> float:
    """The separation of the truths at which an estimand has the wanted value. NaN if none has.

    `value_at` gives its value at any separation, and `sd` is that of the scores.
    """
    tried = ((separation, value_at(separation) - wanted) for separation in sd * _SEPARATIONS)
    for (high, gap_above), (low, gap_below) in itertools.pairwise(tried):
        if gap_above * gap_below <= 0:
            tolerance = _SEPARATION_TOLERANCE * sd
            return brentq(lambda middle: value_at(middle) - wanted, low, high, xtol=tolerance)
    return np.nan
