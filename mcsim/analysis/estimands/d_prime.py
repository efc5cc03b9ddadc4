"""The detectability index d′."""

import math
from collections.abc import Callable
from typing import ClassVar, Literal, Self

import numpy as np

from mcsim.analysis.estimands.base import BuiltInEstimand
from mcsim.errors import InputError


class DPrime(BuiltInEstimand):
    """The difference of the two mean scores, over the root of the mean of the sample variances."""

    nanoseconds: ClassVar[float] = 1.0
    least_cases: ClassVar[int] = 2

    kind: Literal["d_prime"] = "d_prime"

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def chance(self) -> float:
        return 0.0

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        (mean0, variance0), (mean1, variance1) = map(_mean_and_variance, (absent, present))
        if not (variance0 + variance1).all():
            raise InputError(
                "d′ is infinite for a reading whose scores are equal within each truth"
            )
        return (mean1 - mean0) / np.sqrt((variance0 + variance1) / 2)

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self


def _mean_and_variance(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shifted = np.subtract(scores, scores[0], dtype=float)  # which keeps the squares small
    mean = shifted.mean(axis=0)
    squares = np.einsum("cs,cs->s", shifted, shifted) - len(scores) * mean**2
    return scores[0] + mean, squares / (len(scores) - 1)
