"""The score test of a difference of two shares, and its limits. docs/inference.md derives it."""

import math
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel

_TOLERANCE = 1e-12
_MOST_STEPS = 100


class Difference(NamedTuple):
    """Two shares, and what their test needs. Each field is an array over studies."""

    first: Any
    second: Any
    first_trials: Any
    second_trials: Any
    correlation: Any
    variance: Any
    critical: Any
    floor: Any
    """The squared normal quantile, over the trials on which the two may disagree."""
    null: Any


@helper
def _restricted(first: float, second: float, ratio: float, null: float) -> float:
    """The likeliest first share if the difference is `null`: Farrington and Manning's root of a
    cubic. `ratio` is the second's trials over the first's."""
    a = 1 + ratio
    b = -(a + first + ratio * second + null * (ratio + 2)) / (3 * a)
    c = (null * null + null * (2 * first + a) + first + ratio * second) / a
    d = -first * null * (1 + null) / a
    v = b**3 - b * c / 2 + d / 2
    u = math.sqrt(max(b * b - c / 3, 1e-100))
    angle = (math.pi + math.acos(min(max(v / u**3, -1.0), 1.0))) / 3
    return min(max(2 * u * math.cos(angle) - b, null, 0.0), 1 + null, 1.0)


@helper
def _reach(of: Difference, study: int, null: float) -> float:
    """How far the estimate must lie from `null` to reject it."""
    first_trials = of.first_trials[study]
    second_trials = of.second_trials[study]
    first = _restricted(of.first[study], of.second[study], second_trials / first_trials, null)
    second = first - null
    first_variance = max(first * (1 - first), 0.0) / first_trials
    second_variance = max(second * (1 - second), 0.0) / second_trials
    covariance = of.correlation[study] * math.sqrt(first_variance * second_variance)
    variance = max(first_variance + second_variance - 2 * covariance, of.variance[study])
    # However alike the two look, a difference needs that many trials on which they disagree.
    estimate = of.first[study] - of.second[study]
    discord = min(max(abs(null), abs(estimate), abs(estimate - null)), 1.0)
    floor = of.floor[study] * discord * (1 - discord)
    return math.sqrt(max(of.critical[study] ** 2 * variance, floor))


@helper
def _is_known(of: Difference, study: int) -> bool:
    return not math.isnan(of.variance[study] + of.critical[study] + of.floor[study])


@kernel
def reaches(of: Difference) -> np.ndarray:
    """[study]: `_reach` at each study's own null."""
    found = np.full(len(of.null), np.nan)
    for study in range(len(found)):
        if _is_known(of, study):
            found[study] = _reach(of, study, of.null[study])
    return found


@helper
def _limit(of: Difference, study: int, end: float) -> float:
    """The last value towards `end`, which is ±1, that is not rejected, by the Illinois rule."""
    estimate = of.first[study] - of.second[study]
    outer = abs(end - estimate)
    at_outer = outer - _reach(of, study, end)
    if at_outer <= 0:
        return end
    # At the estimate itself the reach may be 0, so start just beside it.
    inner = _TOLERANCE
    at_inner = inner - _reach(of, study, estimate + end * inner)
    distance = inner
    last_gap = 0.0
    for _ in range(_MOST_STEPS):
        distance = (inner * at_outer - outer * at_inner) / (at_outer - at_inner)
        gap = distance - _reach(of, study, estimate + end * distance)
        if abs(gap) < _TOLERANCE:
            break
        shrinking = 0.5 if gap * last_gap > 0 else 1.0
        if gap > 0:
            outer = distance
            at_outer = gap
            at_inner *= shrinking
        else:
            inner = distance
            at_inner = gap
            at_outer *= shrinking
        last_gap = gap
    return estimate + end * distance


@kernel
def limits(of: Difference) -> np.ndarray:
    """[2, study]: the lowest and the highest difference that is not rejected."""
    found = np.full((2, len(of.null)), np.nan)
    for study in range(len(of.null)):
        if _is_known(of, study):
            found[0, study] = _limit(of, study, -1.0)
            found[1, study] = _limit(of, study, 1.0)
    return found
