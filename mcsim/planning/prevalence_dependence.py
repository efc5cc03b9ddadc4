"""Figures of merit whose true value changes with the prevalence, such as a predictive value."""

import math
from functools import cache
from itertools import count

import numpy as np

from mcsim.common.problems import picked
from mcsim.stats.estimands.estimand import Estimand
from mcsim.studies.analysis_request import Request

_MANY_CASES = 400  # of each truth, so that a divisor of n − 1 hardly differs from one of n
_MOST_READINGS = 16
_OF_SCATTER = 0.05  # the least change that counts, as a share of the readings' standard deviation
_OF_VALUE = 1e-3  # the same, as a share of their values
_ODDS_TOLERANCE = 0.005  # relative


def depends_on_prevalence(estimand: Estimand, absent: np.ndarray, present: np.ndarray) -> bool:
    """Whether repeating the cases of one truth changes it, on scores [reading, case].

    These should be the source's own, since a function may have a threshold in their units. A case
    that was not read is NaN.
    """
    if estimand.is_mean_of_successes or estimand.measures_curve:
        return False
    step = math.ceil(len(absent) / _MOST_READINGS)
    readings = zip(absent[::step], present[::step], strict=True)
    values = np.array([_with_truths_doubled(estimand, *reading) for reading in readings])
    values = values[np.isfinite(values).all(axis=1)]
    if not values.size:
        return False
    neither, more_present, more_absent, both = values.T
    # What doubling both truths does, as to an interpolated quantile, is no matter of prevalence.
    change = np.mean(np.abs(more_present - more_absent) - np.abs(both - neither))
    return bool(change > max(_OF_SCATTER * neither.std(), _OF_VALUE * np.abs(neither).mean()))


def _with_truths_doubled(
    estimand: Estimand, absent: np.ndarray, present: np.ndarray
) -> list[float]:
    """One reading's value with neither truth doubled, the present one, the absent one, and both."""

    def single_and_double(scores: np.ndarray) -> list[np.ndarray]:
        read = scores[~np.isnan(scores), None]
        copies = math.ceil(_MANY_CASES / len(read))
        return [read.repeat(copies, axis=0), read.repeat(2 * copies, axis=0)]

    return [
        estimand.values(own_absent, own_present).item()
        for own_absent in single_and_double(absent)
        for own_present in single_and_double(present)
    ]


@cache
def _copies(ratio: float) -> tuple[int, int]:
    """The least whole numbers of which the second is about `ratio` times the first."""
    if ratio < 1:
        second, first = _copies(1 / ratio)
        return first, second
    pairs = ((first, round(first * ratio)) for first in count(1))
    return next(p for p in pairs if math.isclose(p[1], p[0] * ratio, rel_tol=_ODDS_TOLERANCE))


def _values_at_odds(
    estimand: Estimand, absent: np.ndarray, present: np.ndarray, odds: float
) -> np.ndarray:
    """As `Estimand.values`, with the cases repeated until a present one has these odds."""
    of_absent, of_present = _copies(odds * len(absent) / len(present))
    return estimand.values(absent.repeat(of_absent, axis=0), present.repeat(of_present, axis=0))


@cache
def held_at(estimand: Estimand, prevalence: float | None) -> Estimand:
    """The estimand as it is at one prevalence, whatever the numbers of cases that it is given.

    A prevalence of None stands for an estimand that does not depend on it.
    """
    if prevalence is None:
        return estimand
    odds = prevalence / (1 - prevalence)

    def at_prevalence(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return _values_at_odds(estimand, absent.T, present.T, odds)

    vars(at_prevalence).update(title=estimand.label, bounds=estimand.bounds)
    return picked(Request, {"merit": at_prevalence}).estimand


def slope_in_log_odds(
    estimand: Estimand, absent: np.ndarray, present: np.ndarray, prevalence: float
) -> float:
    """How its mean over scores [case, reading] changes with the log odds of a present case."""
    odds = prevalence / (1 - prevalence)
    higher = _values_at_odds(estimand, absent, present, 2 * odds)
    lower = _values_at_odds(estimand, absent, present, odds / 2)
    return np.nanmean(higher - lower) / math.log(4)
