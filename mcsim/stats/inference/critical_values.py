"""Quantiles of the t and beta distributions: exact for a few studies, and interpolated for many."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy  # which loads scipy.special on first use, so plain runs do without it
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mcsim.kernels.moments.chebyshev import double_series

_FEW = 16
_INVERSE_DF = np.linspace(0, 1, 4097)
_DEGREE = 15
_LEAST_LOG = -600.0  # below which a quantile is too small for a float


@lru_cache(maxsize=16)
def _log_critical_values(level: float) -> tuple[np.ndarray, np.ndarray]:
    """The log of the critical value at each of _INVERSE_DF, and the step to the next."""
    with np.errstate(divide="ignore"):
        logs = np.log(-scipy.special.stdtrit(1 / _INVERSE_DF, level / 2))
    return logs, np.diff(logs, append=logs[-1])


def critical_value(df: Any, level: Any) -> np.ndarray:
    """The critical value of a two-sided t test. The table is right to seven digits."""
    if np.size(df) < _FEW or np.ndim(level) or np.any(df < 1):
        return -scipy.special.stdtrit(df, level / 2)
    logs, slopes = _log_critical_values(level)
    place = (len(_INVERSE_DF) - 1) / df
    below = np.fmax(place, 0).astype(int)
    return np.exp(logs.take(below) + (place - below) * slopes.take(below))


def _normal_part(a: Any, b: Any, level: float) -> np.ndarray:
    """What the normal approximation makes of a beta quantile's log odds, less their centre."""
    return scipy.special.ndtri(level / 2) * np.sqrt(1 / (a + 1) + 1 / b)


@lru_cache(maxsize=16)
def _beta_series(level: float) -> np.ndarray:
    """Chebyshev coefficients, in 1/√(a + 1) and 1/√b, of what that approximation leaves out."""
    nodes = chebpts1(_DEGREE + 1)
    b = (2 / (nodes + 1)) ** 2
    a = b[:, None] - 1
    log_of_tiny = (np.log(a * level / 2) + scipy.special.betaln(a, b)) / a
    log_odds = scipy.special.logit(scipy.special.betaincinv(a, b, level / 2))
    log_odds = np.where(log_of_tiny < _LEAST_LOG, log_of_tiny, log_odds)
    rest = (log_odds - np.log((a + 1) / b)) * a / (a + 1) - _normal_part(a, b, level)
    inverse = np.linalg.inv(chebvander(nodes, _DEGREE))
    return inverse @ rest @ inverse.T


def clopper_pearson_low(successes: Any, failures: Any, level: Any) -> np.ndarray:
    """The lower end of the two-sided interval. The series is right to five decimals."""
    a, b = np.broadcast_arrays(successes, failures + 1)
    if a.size < _FEW or np.ndim(level):
        return np.where(a == 0, 0, scipy.special.betaincinv(a, b, level / 2))
    of_a = 2 / np.sqrt(a.ravel() + 1) - 1
    of_b = 2 / np.sqrt(b.ravel()) - 1
    rest = double_series(of_a, of_b, _beta_series(level)).reshape(a.shape)
    with np.errstate(divide="ignore"):
        log_odds = (rest + _normal_part(a, b, level)) * (a + 1) / a + np.log((a + 1) / b)
    return scipy.special.expit(log_odds)
