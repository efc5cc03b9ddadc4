"""The detectability index d′."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.theory.binormal import Binormal

_ROUNDING = 1e-12


class DPrime(BuiltInEstimand):
    """The difference of the two mean scores, over the root of the mean of the sample variances."""

    title: ClassVar[str] = "d′"
    nanoseconds: ClassVar[float] = 1.0
    least_cases: ClassVar[int] = 2

    kind: Literal["d_prime"] = "d_prime"

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def chance(self) -> float:
        return 0.0

    @property
    def failure(self) -> str:
        return "d′ is infinite, since the scores are equal within each truth"

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        (mean0, variance0), (mean1, variance1) = map(_mean_and_variance, (absent, present))
        pooled = (variance0 + variance1) / 2
        return (mean1 - mean0) / np.sqrt(np.where(pooled > 0, pooled, np.nan))

    @np.errstate(divide="ignore", invalid="ignore")
    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        mean0, variance0 = _weighted_mean_and_variance(scores[:, :n0], counts[:n0])
        mean1, variance1 = _weighted_mean_and_variance(scores[:, n0:], counts[n0:])
        pooled = (variance0 + variance1) / 2
        return np.where(pooled > 0, (mean1 - mean0) / np.sqrt(pooled), np.nan)

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        mean0, variance0 = scores.mean_and_variance(0)
        mean1, variance1 = scores.mean_and_variance(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return (mean1 - mean0) / np.sqrt((variance0 + variance1) / 2)

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self


def _mean_and_variance(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shifted = np.subtract(scores, scores[0], dtype=float)  # which keeps the squares small
    mean = shifted.mean(axis=0)
    squares = np.einsum("cs,cs->s", shifted, shifted) - len(scores) * mean**2
    return scores[0] + mean, squares / (len(scores) - 1)


def _weighted_mean_and_variance(scores: np.ndarray, counts: np.ndarray) -> tuple[Any, Any]:
    """[row, resample], from scores[row, case] and counts[case, resample]."""
    read = ~np.isnan(scores)
    centre = scores.mean(axis=1, where=read, dtype=float, keepdims=True)
    shifted = np.where(read, scores - centre, 0)
    size, total, squares = np.array([read, shifted, shifted**2]) @ counts
    spread = squares - total**2 / size
    return centre + total / size, spread * (spread > _ROUNDING * squares) / (size - 1)
