"""Limits of a difference or a ratio, from the limits of its two estimates and their correlation.

This is the method of variance estimates recovery (MOVER). Each estimate keeps its own lopsided
interval, which matters near a bound and where errors are few.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcsim.stats.inference.cautious import ByIntervals, CautiousT


class Limits(NamedTuple):
    estimate: Any
    low: Any
    high: Any

    def scaled(self, factor: float, offset: float = 0) -> Limits:
        estimate, low, high = (factor * own + offset for own in self)
        return Limits(estimate, low, high) if factor > 0 else Limits(estimate, high, low)


@dataclass(frozen=True)
class Recovered(ByIntervals):
    test: ClassVar[str] = "mover"
    has_hillis_values: ClassVar[bool] = False

    limits: Callable[[Any], Limits]
    """At a level."""

    @classmethod
    def of(cls, estimate: Any, by_t: CautiousT, limits: Callable[[Any], Limits]) -> Recovered:
        return cls(estimate, by_t.spread, by_t.cases, by_t.spread_df, limits)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        _, low, high = self.limits(level)
        return low, high


def correlation(first: CautiousT, second: CautiousT, difference: CautiousT) -> np.ndarray:
    """That of two estimates. It is 0 if either does not vary."""
    product = first.test_variance * second.test_variance
    twice = first.test_variance + second.test_variance - difference.test_variance
    return np.clip(twice / (2 * np.sqrt(np.where(product > 0, product, np.inf))), -1, 1)


@np.errstate(invalid="ignore", over="ignore")  # at the tiniest levels, limits are infinite
def of_difference(first: Limits, second: Limits, correlated: Any) -> Limits:
    """Zou and Donner (2008)."""

    def reach(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(one**2 + other**2 - 2 * correlated * one * other, 0))

    estimate = first.estimate - second.estimate
    down = reach(first.estimate - first.low, second.high - second.estimate)
    up = reach(first.high - first.estimate, second.estimate - second.low)
    return Limits(estimate, estimate - down, estimate + up)


@np.errstate(invalid="ignore")
def no_narrower_than(found: Limits, by_t: CautiousT, level: Any) -> Limits:
    """A difference may rest on fewer degrees of freedom than either of its estimates does."""
    half = np.nan_to_num(by_t.se * by_t.critical_value(level))
    low = np.minimum(found.low, found.estimate - half)
    high = np.maximum(found.high, found.estimate + half)
    return Limits(found.estimate, low, high)


@np.errstate(invalid="ignore")
def _least_share(part: Limits, rest: Limits, correlated: Any) -> np.ndarray:
    """The ratio's lower limit is the r at which that of part − r·rest is 0: a quadratic's root."""
    down = part.estimate - part.low
    up = rest.high - rest.estimate
    square = rest.estimate**2 - up**2
    linear = part.estimate * rest.estimate - correlated * down * up
    constant = part.estimate**2 - down**2
    divisor = linear + np.sqrt(np.maximum(linear**2 - square * constant, 0))
    return np.where(constant == 0, 0, constant / (constant + divisor))


@np.errstate(invalid="ignore")
def of_share(part: Limits, rest: Limits, correlated: Any) -> Limits:
    """Those of part / (part + rest), from the limits of their ratio in Donner and Zou (2012)."""
    estimate = part.estimate / (part.estimate + rest.estimate)
    low = _least_share(part, rest, correlated)
    high = 1 - _least_share(rest, part, correlated)
    return Limits(estimate, low + 0 * estimate, high + 0 * estimate)  # NaN with the estimate
