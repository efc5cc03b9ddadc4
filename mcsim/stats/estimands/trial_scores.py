"""Fixed normal scores, on which an estimand shows how it behaves."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.stats.estimands.estimand import Estimand

STUDIES = 32
FEW_CASES = 30, 23


class Scores(NamedTuple):
    absent: np.ndarray  # [case, study]
    present: np.ndarray

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> Scores:
        return Scores(change(self.absent), change(self.present))


def centre(estimand: Estimand) -> float:
    """A score that has cases of both truths on either side of it."""
    return getattr(estimand, "threshold", 0.0)


def normal_scores(estimand: Estimand, cases: tuple[int, int], separation: float = 1.0) -> Scores:
    """Normal scores with an SD of 1, which are the same at every call."""
    rng = np.random.default_rng(0)
    absent = rng.normal(centre(estimand) - separation / 2, size=(cases[ABSENT], STUDIES))
    present = rng.normal(centre(estimand) + separation / 2, size=(cases[PRESENT], STUDIES))
    return Scores(absent, present)


def values_by_skill(estimand: Estimand) -> tuple[float, float]:
    """Its mean for readers who guess, and for skilled ones. NaN where no study has a value."""

    def mean_at(separation: float) -> float:
        values = estimand.values(*normal_scores(estimand, FEW_CASES, separation))
        known = values[~np.isnan(values)]
        return known.mean() if known.size else math.nan

    guessing = mean_at(0)
    skilled = mean_at(2)
    if skilled == guessing:  # it may have a threshold of its own, far from these scores
        skilled = mean_at(2000)
    return guessing, skilled
