"""Predictive values and accuracy. Each is the share of right calls among some of a reader's."""

from typing import ClassVar, Literal

import numpy as np

from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.marks import Sites


class OfCalls(Sensitivity):
    """It is a rate on its `calls`. The cases are then one sample, whose prevalence varies too."""

    call: ClassVar[int | None] = None
    """Which calls count: 1 for the positive, 0 for the negative, and None for all."""

    threshold: float = 1

    def calls(self, is_positive: np.ndarray, read: np.ndarray, truth: np.ndarray) -> Sites:
        """From masks [row, case]: 1 for a right call and 0 for a wrong one, where it counts."""
        counts = read if self.call is None else read & (is_positive == self.call)
        is_right = np.where(counts, is_positive == truth, np.nan)
        return Sites.of_cases(is_right, np.ones_like(truth))


class PositivePredictiveValue(OfCalls):
    title: ClassVar[str] = "PPV"
    call: ClassVar[int] = 1

    kind: Literal["ppv"] = "ppv"  # type: ignore[assignment]


class NegativePredictiveValue(OfCalls):
    title: ClassVar[str] = "NPV"
    call: ClassVar[int] = 0

    kind: Literal["npv"] = "npv"  # type: ignore[assignment]


class Accuracy(OfCalls):
    kind: Literal["accuracy"] = "accuracy"  # type: ignore[assignment]


OF_CALLS: dict[str, OfCalls] = {
    "ppv": PositivePredictiveValue(),
    "npv": NegativePredictiveValue(),
    "accuracy": Accuracy(),
}
