"""The tests for fixed cases, in which only the readers are a sample."""

from collections.abc import Container
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.cautious import ByIntervals
from mcsim.stats.inference.critical_values import critical_value
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.spread import spread_of


@dataclass(frozen=True)
class ReadersT(Inference):
    """Student's t test of the readers' values, which is paired for those who read both."""

    test: ClassVar[str] = "readers_t"


@dataclass(frozen=True)
class ReadersLogit(ByIntervals):
    """For one bounded value: that t interval, made on the log odds of the readers' mean.

    Near a bound, a panel that happens to be good also seems to agree, so the plain one is too high.
    """

    test: ClassVar[str] = "readers_logit"

    bounds: tuple[float, float]

    def as_published(self) -> Inference:
        return ReadersT(self.estimate, self.spread, self.cases, self.spread_df)

    @np.errstate(all="ignore")
    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        bottom, top = self.bounds
        share = (self.estimate - bottom) / (top - bottom)
        half = self.se * critical_value(self.df, level) / ((top - bottom) * share * (1 - share))
        low, high = (scipy.special.expit(scipy.special.logit(share) + own) for own in (-half, half))
        return bottom + (top - bottom) * low, bottom + (top - bottom) * high


def over_readers(plain: Inference, bounds: tuple[float, float], is_single: bool) -> Inference:
    """The test that suits a contrast, on the estimate and the variance of `plain`."""
    parts = plain.estimate, plain.spread, plain.cases, plain.spread_df
    if is_single and np.isfinite(bounds).all():
        return ReadersLogit(*parts, bounds)
    return ReadersT(*parts)


def readers_t(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    estimand = estimates.estimand
    estimate = estimates.of(contrast)
    found = spread_of(estimates.batch, estimand.truths, estimates.values, contrast, fixed)
    nothing = np.zeros_like(estimate)
    by_cases = nothing + np.nan if found.has_lone_reader else nothing
    plain = Inference(estimate, found.variance + nothing, by_cases, found.df)
    return over_readers(plain, estimand.bounds, is_single=np.count_nonzero(contrast) == 1)
