"""Tests for a figure of merit with bounds, whose variance falls as it nears one of them.

They treat it as a share of some effective number of trials.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy

from mcsim.kernels.moments.score_test import Difference, limits, reaches
from mcsim.stats.inference.cautious import FEW_READERS, CautiousT
from mcsim.stats.inference.critical_values import clopper_pearson_low, critical_value

_USUAL_READER_SD = 0.5  # of log odds
_WIDEST_READER_SD = 2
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
    reads: Any
    """The effective number of reads of those patients."""
    most_trials: Any
    """As Korn and Graubard ask, a share of calls is worth no more than so many independent ones."""

    @property
    def binomial(self) -> np.ndarray:
        return self.share * (1 - self.share)

    def by_readers(self, sd: float) -> np.ndarray:
        """What readers add to the variance if their log odds have this standard deviation."""
        return (sd * self.binomial) ** 2 / self.random_readers

    @property
    def perfect_trials(self) -> np.ndarray:
        """The trials that a study with no errors is taken to be worth."""
        return self.case_worth * self.telling

    def trials(self, unseen: Any, if_perfect: Any) -> np.ndarray:
        """The effective number of trials.

        `unseen` hard cases are added, so that perfect readers get the number `if_perfect`.
        """
        variance = self.variance * (1 - 1 / self.patients)
        added = unseen / self.telling
        trials = (self.binomial + added) / (variance + added / if_perfect)
        return np.minimum(trials, self.most_trials)

    def trials_beside(self, other: Arm, unseen: Any) -> np.ndarray:
        """The effective number of trials in a difference with another arm.

        An arm with few errors cannot show how they cluster, so it learns that from the other.
        """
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


@dataclass(frozen=True)
class KornGraubard(_Bounded):
    """For one modality: Clopper and Pearson's limits on the effective number of trials."""

    test: ClassVar[str] = "korn_graubard"

    def _moderated_variance(self, level: Any) -> np.ndarray:
        """The variance, with the panel made up to four by readers who differ as is usual.

        The spread of two or three is so unsteady that one read would move the limits far.
        """
        (arm,) = self.arms
        spread = self.spread / self._span**2
        cases = arm.variance - spread
        by_chance = arm.binomial / (arm.case_worth * arm.reads) - cases / arm.readers
        usual = arm.by_readers(_USUAL_READER_SD) + np.maximum(by_chance, 0)
        df = np.minimum(self.spread_df, arm.readers - 1)
        added = np.maximum(FEW_READERS + 1 - arm.readers, 0)
        inflation = (critical_value(df + added, level) / self.critical_by_cases(level)) ** 2
        return cases + np.maximum(inflation, 1) * (added * usual + df * spread) / (df + added)

    @np.errstate(all="ignore")  # at the tiniest levels, a critical value is 0 or infinite
    def _trials(self, level: Any) -> np.ndarray:
        (arm,) = self.arms
        variance = arm.variance * (self.critical_value(level) / self.critical_by_cases(level)) ** 2
        is_few = self.random_readers <= FEW_READERS
        if np.any(is_few):
            variance = np.where(is_few, self._moderated_variance(level), variance)
        return arm._replace(variance=variance).trials(0.5, arm.perfect_trials)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        trials = self._trials(level)
        successes = trials * self.arms[0].share
        failures = trials - successes
        above_bottom = clopper_pearson_low(successes, failures, level) * self._span
        below_top = clopper_pearson_low(failures, successes, level) * self._span
        low = self.bounds[0] + np.maximum(above_bottom - np.maximum(self.bias, 0), 0)
        high = self.bounds[1] - np.maximum(below_top + np.minimum(self.bias, 0), 0)
        return low, high


@dataclass(frozen=True)
class ScoreTest(_Bounded):
    """For a difference: each value is tested with the variance that it would give, were it true."""

    test: ClassVar[str] = "score"

    def critical_value(self, level: Any) -> np.ndarray:
        """Near a bound, readers cannot differ as widely as a t of one or two df allows for."""
        most = sum(arm.by_readers(_WIDEST_READER_SD) for arm in self.arms) * self._span**2
        with np.errstate(divide="ignore", invalid="ignore"):
            ceiling = self.critical_by_cases(level) * np.sqrt(1 + most / self.test_variance)
        critical = super().critical_value(level)
        return np.where(ceiling < critical, ceiling, critical)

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

    def clearances(self, null: Any, level: Any) -> tuple[np.ndarray, np.ndarray]:
        difference, shape = self._difference(level, null)
        reach = self._span * reaches(difference).reshape(shape)
        return self.estimate - null - reach, null - self.estimate - reach
