"""A t test whose critical value allows for few readers and for few cases.

Hillis's degrees of freedom take the cases' part of the variance as known, and grow without limit
when two or three readers happen to agree.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy

from mcsim.stats.inference.critical_values import critical_value
from mcsim.stats.inference.plain import Inference

FEW_READERS = 3
_FARTHEST = 37.0  # standard normal deviations, beyond which a tail is too small for a float
_CUTS = np.arange(1, 65)
_PASSES = 6


@dataclass(frozen=True)
class ByIntervals(Inference):
    """A test that is defined by its intervals, which take arrays of levels."""

    def p_value(self, null: Any) -> np.ndarray:
        """The least level at which `null` is rejected, so that it agrees with every interval."""

        def clearance(deviations: np.ndarray) -> np.ndarray:
            level = 2 * scipy.special.ndtr(-deviations)
            return np.maximum(*self.clearances(null, level))

        # The level is searched for in normal deviations. Each pass tries many cuts of one step.
        rejecting = 0 * clearance(np.ones(1))  # which is NaN where there is no test
        step = _FARTHEST
        for _ in range(_PASSES):
            step /= len(_CUTS)
            tried = np.add.outer(step * _CUTS, np.nan_to_num(rejecting))
            cuts_passed = (clearance(tried) > 0).cumprod(axis=0).sum(axis=0)
            rejecting = rejecting + step * cuts_passed
        return 2 * scipy.special.ndtr(-rejecting)


@dataclass(frozen=True)
class CautiousT(ByIntervals):
    test: ClassVar[str] = "t"

    random_readers: Any
    """The fewest readers in a modality whose readers are random; infinite if all are fixed."""
    patients: Any
    """The effective number of patients, in the truth and the modality that have fewest."""
    bias: Any
    """An estimate of the estimate's bias. The interval reaches that much further against it."""

    def as_published(self) -> Inference:
        parts = self.estimate, self.spread, self.cases, self.spread_df
        return Inference(*parts, covariances=self.covariances)

    @np.errstate(divide="ignore", invalid="ignore")
    def critical_value(self, level: Any) -> np.ndarray:
        """Cochran and Cox's with few readers, and otherwise Satterthwaite's."""
        share = self.spread_share
        is_few = self.random_readers <= FEW_READERS
        critical = np.zeros(())
        if np.any(is_few):
            by_readers = critical_value(np.minimum(self.spread_df, self.random_readers - 1), level)
            critical = share * by_readers + (1 - share) * self.critical_by_cases(level)
        if not np.all(is_few):
            df = 1 / (share**2 / self.spread_df + (1 - share) ** 2 / (self.patients - 1))
            critical = np.where(is_few, critical, critical_value(df, level))
        return critical

    def critical_by_cases(self, level: Any) -> np.ndarray:
        return critical_value(self.patients - 1, level)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        half = self.se * self.critical_value(level)
        low = self.estimate - half - np.maximum(self.bias, 0)
        high = self.estimate + half - np.minimum(self.bias, 0)
        return low, high


@dataclass(frozen=True)
class HillisDifference(Inference):
    """Hillis's test, or a cautious one if his variance is 0. A margin must pass both.

    Hillis's variance is that at the estimate, which is small just when the worse arm was lucky.
    An arm that his test shows to be better is non-inferior at any margin.
    """

    make_cautious: Any
    """Makes the cautious test. That may need each arm's own variance, so it is put off."""

    @cached_property
    def _cautious(self) -> CautiousT:
        return self.make_cautious()

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        ends = self.hillis_interval(level)
        if np.all(self.test_variance != 0):
            return ends
        low, high = np.where(self.test_variance == 0, self._cautious.interval(level), ends)
        return low, high

    def p_value(self, null: Any) -> np.ndarray:
        p_value = self.hillis_p_value(null)
        if np.all(self.test_variance != 0):
            return p_value
        return np.where(self.test_variance == 0, self._cautious.p_value(null), p_value)

    def margin_interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.interval(level)
        other_low, other_high = self._cautious.interval(level)
        low = np.where(low > 0, low, np.fmin(low, other_low))
        high = np.where(high < 0, high, np.fmax(high, other_high))
        return low, high

    def margin_p_value(self, margin: float) -> np.ndarray:
        by_both = np.fmax(self._cautious.margin_p_value(margin), self.p_above(-margin))
        return np.fmin(by_both, self.p_above(0))

    def margin_clearance(self, margin: float, level: float) -> np.ndarray:
        superiority = self.clearances(0, level)[0]
        by_both = np.fmin(self._cautious.margin_clearance(margin, level), superiority + margin)
        return np.fmax(by_both, superiority)
