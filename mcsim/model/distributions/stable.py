"""The CDF of a stable law, which SciPy gives too slowly and too roughly to build a table from.

With θ uniform and W exponential, g(θ)·W^(1 − 1/α) is stable (Chambers, Mallows and Stuck 1976).
Given θ its tail is an exponential's, which leaves one integral. Parameters are SciPy's, "S1".
"""

import math
from collections.abc import Callable

import numpy as np

from mcsim.model.distributions.draw_tables import DrawTable
from mcsim.model.distributions.inversion import Cdf

_LEAST_DISTANCE_FROM_ONE = 0.02  # as α nears 1, the integral needs ever more nodes
# These two are on the logit scale of θ, where the trapezoid rule is good to 1e-12.
_REACH = 32
_STEP = 0.25


def _centre(alpha: float, beta: float) -> float:
    return beta * math.tan(math.pi * alpha / 2)


def _upper_tail(alpha: float, beta: float) -> Callable[[float], float]:
    """The function P(X > x), for x ≥ 0."""
    centre = _centre(alpha, beta)
    step = _STEP * abs(alpha - 1) / max(alpha, 1)
    width = math.pi / 2 + math.atan(centre) / alpha  # of the angles at which X is positive
    if width < 1e-12:
        return lambda x: 0.0
    logits = np.arange(-_REACH, _REACH, step)
    from_start = width / (1 + np.exp(-logits))
    to_end = width / (1 + np.exp(logits))
    weights = from_start * to_end * (step / width / math.pi)
    angles = np.array([alpha * from_start, to_end, to_end + alpha * from_start])
    log_g = np.array([alpha, -1, 1 - alpha]) @ np.log(np.abs(np.sin(angles))) / alpha
    log_g += math.log1p(centre**2) / (2 * alpha)

    @np.errstate(over="ignore", divide="ignore")
    def tail(x: float) -> float:
        needed = np.exp((np.log(x) - log_g) * (alpha / (alpha - 1)))  # the W that gives x
        return float(weights @ (np.exp(-needed) if alpha > 1 else -np.expm1(-needed)))

    return tail


def stable_cdf(alpha: float, beta: float) -> Cdf:
    above = _upper_tail(alpha, beta)
    below = _upper_tail(alpha, -beta)  # since −X has the opposite skewness

    def cdf(x: np.ndarray) -> np.ndarray:
        values = [1 - above(value) if value >= 0 else below(-value) for value in np.ravel(x)]
        return np.reshape(values, np.shape(x))

    return cdf


def stable_table(alpha: float, beta: float) -> DrawTable | None:
    if abs(alpha - 1) < _LEAST_DISTANCE_FROM_ONE:
        return None
    landmarks = _centre(alpha, beta) + np.array([-1.0, 0, 1])
    return DrawTable.of_cdf(stable_cdf(alpha, beta), landmarks, (-np.inf, np.inf))


def stable_shift(alpha: float, beta: float, scale: float) -> float:
    """What the law adds to loc + scale·X."""
    return 2 / math.pi * beta * scale * math.log(scale) if alpha == 1 else 0.0
