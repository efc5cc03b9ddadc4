"""When a job has enough studies.

A job stops after the first round at which its goal is met, so where it stops is reproducible, and
a stricter goal carries on from there.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mcsim.common import limits
from mcsim.simulation.tally import ESTIMATE, Tally


class Goal(Protocol):
    def wanted(self, tally: Tally) -> int:
        """The number of studies that seem to be needed, judging by those so far."""


@dataclass(frozen=True)
class Replicates:
    count: int

    def wanted(self, tally: Tally) -> int:
        return self.count


@dataclass(frozen=True)
class Precision:
    """The variance of every contrast has at most this relative standard error."""

    target: float
    usual: int

    def wanted(self, tally: Tally) -> int:
        least = max(self.usual // 4, 100)  # with fewer, a fourth moment cannot be trusted
        if tally.count < least:
            return least
        variance = tally.variance[:, ESTIMATE]
        se = tally.variance_se[:, ESTIMATE]
        varies = variance > 0
        needed = tally.count * (se[varies] / variance[varies] / self.target) ** 2
        # A variance that is still zero gets a long look for rare events, but not an endless one.
        most = max(needed.max(initial=0), 0 if varies.all() else 10 * self.usual)
        return math.ceil(min(most, limits.REPLICATES))


@dataclass(frozen=True)
class ProbePrecision:
    """Every prediction, weights · mean, has at most this relative standard error.

    Where that would take more than the `usual` studies, the error may be up to three times that.
    """

    weights: np.ndarray  # [predictions, quantities]
    target: float
    usual: int
    most: int
    least: int = 64

    def wanted(self, tally: Tally) -> int:
        if tally.count < self.least:
            return self.least
        (mean,) = tally.mean  # a probe has one group
        (covariance,) = tally.mean_covariance
        predicted = self.weights @ mean
        error_variance = ((self.weights @ covariance) * self.weights).sum(axis=1)
        uncertain = error_variance > 1e-30
        allowed = (self.target * predicted[uncertain].clip(1e-30)) ** 2
        needed = tally.count * (error_variance[uncertain] / allowed).max(initial=0)
        for_three_times_the_error = needed / 3**2
        return math.ceil(min(needed, max(self.usual, for_three_times_the_error), self.most))
