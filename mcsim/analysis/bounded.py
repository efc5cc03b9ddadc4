"""Tests for a figure of merit with bounds, whose variance falls as it nears one of them.

They treat it as a share of some effective number of trials.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy

from mcsim.analysis.cautious import CautiousT
from mcsim.analysis.inference import ABOVE, BELOW
from mcsim.analysis.quantiles import clopper_pearson_low
from mcsim.kernels.moments.score_test import Difference, limits, reaches

_LEAST_DISCORD = 1e-9
_TINY = 1e-300


class Arm(NamedTuple):
    """One modality, on a scale from 0 to 1."""

    share: Any
    variance: Any
    readers: Any
    random_readers: Any
    patients: Any
    telling: Any
    """How many of those patients the figure of merit rests on."""
    case_worth: float
    most_trials: Any
    """As Korn and Graubard ask, a share of calls is worth no more than so many independent ones."""

    @property
    def binomial(self) -> np.ndarray:
        return self.share * (1 - self.share)

    @property
    def most_by_readers(self) -> np.ndarray:
        """What readers add to the variance if their log odds have a standard deviation of 2."""
        return 4 * self.binomial**2 / self.random_readers

    @property
    def perfect_trials(self) -> np.ndarray:
        return self.case_worth * self.telling

    def trials(self, unseen: Any, if_perfect: Any, inflation: Any = 1) -> np.ndarray:
        """The effective number, with `unseen` hard cases added so that perfect readers have one."""
        variance = self.variance * inflation * (1 - 1 / self.patients)
        added = unseen / self.telling
        trials = (self.binomial + added) / (variance + added / if_perfect)
        return np.minimum(trials, self.most_trials)

    def trials_beside(self, other: Arm, unseen: Any) -> np.ndarray:
        """An arm with few errors cannot show how they cluster, so it learns that from the other."""
        gain = np.maximum(other.trials(unseen, other.perfect_trials) - self.perfect_trials, 0)
        weight = np.maximum(other.binomial - self.binomial, 0) / (other.binomial + _TINY)
        borrowed = np.where(self.readers >= other.readers, weight * gain, 0)
        return self.trials(unseen, self.perfect_trials + borrowed)


@dataclass(frozen=True)
class _Bounded(CautiousT):
    bounds: tuple[float, float]
    arms: tuple[Arm, ...]

    @property
    def _span(self) -> float:
        return self.bounds[1] - self.bounds[0]

    def critical_value(self, level: Any) -> np.ndarray:
        """Near a bound, readers cannot differ as widely as a t of one or two df allows for."""
        most = sum(arm.most_by_readers for arm in self.arms) * self._span**2
        with np.errstate(divide="ignore", invalid="ignore"):
            ceiling = self.critical_by_cases(level) * np.sqrt(1 + most / self.test_variance)
        critical = super().critical_value(level)
        return np.where(ceiling < critical, ceiling, critical)


@dataclass(frozen=True)
class KornGraubard(_Bounded):
    """For one modality: Clopper and Pearson's limits on the effective number of trials."""

    test: ClassVar[str] = "korn_graubard"

    def _trials(self, level: Any) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # both are infinite at the tiniest levels
            inflation = (self.critical_value(level) / self.critical_by_cases(level)) ** 2
        return self.arms[0].trials(0.5, self.arms[0].perfect_trials, inflation)

    def _end(self, trials: np.ndarray, level: Any, side: int) -> np.ndarray:
        """The limit that shows the true value to lie on that side of it."""
        share = self.arms[0].share if side == ABOVE else 1 - self.arms[0].share
        low = clopper_pearson_low(trials * share, trials * (1 - share), level)
        inwards = np.maximum(low * self._span - np.maximum(side * self.bias, 0), 0)
        return self.bounds[0] + inwards if side == ABOVE else self.bounds[1] - inwards

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        trials = self._trials(level)
        return self._end(trials, level, ABOVE), self._end(trials, level, BELOW)

    def clearance(self, null: Any, level: Any, side: int) -> np.ndarray:
        return side * (self._end(self._trials(level), level, side) - null)


@dataclass(frozen=True)
class ScoreTest(_Bounded):
    """For a difference: each value is tested with the variance that it would give, were it true."""

    test: ClassVar[str] = "score"

    @cached_property
    def _correlation(self) -> np.ndarray:
        first, second = self.arms
        twice = first.variance + second.variance - self.test_variance / self._span**2
        product = first.variance * second.variance
        return np.clip(twice / (2 * np.sqrt(np.where(product > 0, product, np.inf))), -1, 1)

    def _difference(self, level: Any, null: Any = 0) -> tuple[Difference, tuple[int, ...]]:
        """What the kernels take, and the shape of their result."""
        first, second = self.arms
        # A hard case that both modalities fail does nothing to their difference. That they fail
        # together is believed as far as there were mistakes enough to show it.
        mistakes = (first.binomial * first.telling + second.binomial * second.telling) / 2
        together = self._correlation * (1 - np.exp(-mistakes))
        unseen = np.maximum(1 - together, _LEAST_DISCORD) / 4
        first_trials = first.trials_beside(second, unseen)
        second_trials = second.trials_beside(first, unseen)
        floor_trials = np.maximum(
            np.minimum(first_trials, second_trials), np.minimum(first.telling, second.telling)
        )
        fields = np.broadcast_arrays(
            first.share,
            second.share,
            first_trials,
            second_trials,
            self._correlation,
            self.test_variance / self._span**2,
            self.critical_value(level),
            scipy.special.ndtri(level / 2) ** 2 / floor_trials,
            null / self._span,
        )
        return Difference(*(np.array(own, float).ravel() for own in fields)), fields[0].shape

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        difference, shape = self._difference(level)
        low, high = self._span * limits(difference).reshape(2, *shape)
        return low, high

    def clearance(self, null: Any, level: Any, side: int) -> np.ndarray:
        difference, shape = self._difference(level, null)
        return side * (self.estimate - null) - self._span * reaches(difference).reshape(shape)
