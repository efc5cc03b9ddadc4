"""The detectability index d′."""

from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.theory.binormal import Binormal

_ROUNDING = 1e-12


class _MeanAndVariance(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray


class DPrime(BuiltInEstimand):
    """The difference of the two mean scores, over the root of the mean of the sample variances."""

    title: ClassVar[str] = "d′"
    takes_weights: ClassVar[bool] = True
    nanoseconds: ClassVar[float] = 1.0
    least_cases: ClassVar[int] = 2

    kind: Literal["d_prime"] = "d_prime"

    @property
    def chance(self) -> float:
        return 0.0

    @property
    def failure(self) -> str:
        return "d′ is infinite, since the scores are equal within each truth"

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return _d_prime(_mean_and_variance(absent), _mean_and_variance(present))

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        absent = _resampled_mean_and_variance(scores[:, :n0], counts[:n0])
        present = _resampled_mean_and_variance(scores[:, n0:], counts[n0:])
        return _d_prime(absent, present)

    def weighted(
        self, scores: np.ndarray, n0: int, counts: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """A weight is no count here, since a sample variance depends on the number of cases."""
        absent = _resampled_mean_and_variance(scores[:, :n0], counts[:n0], weights[:n0, None])
        present = _resampled_mean_and_variance(scores[:, n0:], counts[n0:], weights[n0:, None])
        return _d_prime(absent, present)

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        mean0, variance0 = scores.mean_and_variance(0)
        mean1, variance1 = scores.mean_and_variance(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return (mean1 - mean0) / np.sqrt((variance0 + variance1) / 2)

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self


def _d_prime(absent: _MeanAndVariance, present: _MeanAndVariance) -> np.ndarray:
    pooled = (absent.variance + present.variance) / 2
    return (present.mean - absent.mean) / np.sqrt(np.where(pooled > 0, pooled, np.nan))


def _mean_and_variance(scores: np.ndarray) -> _MeanAndVariance:
    shifted = np.subtract(scores, scores[0], dtype=float)  # which keeps the squares small
    mean = shifted.mean(axis=0)
    squares = np.einsum("cs,cs->s", shifted, shifted) - len(scores) * mean**2
    return _MeanAndVariance(scores[0] + mean, squares / (len(scores) - 1))


@np.errstate(divide="ignore", invalid="ignore")
def _resampled_mean_and_variance(
    scores: np.ndarray, counts: np.ndarray, weights: np.ndarray | None = None
) -> _MeanAndVariance:
    """Each is [row, resample], from scores[row, case], counts[case, resample], weights[case, 1]."""
    read = ~np.isnan(scores)
    centre = scores.mean(axis=1, where=read, dtype=float, keepdims=True)
    shifted = np.where(read, scores - centre, 0)
    powers = np.array([read, shifted, shifted**2])
    if weights is None:
        size, total, squares = powers @ counts
        divisor = size - 1
    else:
        size, total, squares = powers @ (counts * weights)
        divisor = size - read @ (counts * weights**2) / size  # which leaves the variance unbiased
        divisor[read @ counts < 2] = np.nan
    centred = squares - total**2 / size
    is_real = centred > _ROUNDING * squares
    return _MeanAndVariance(centre + total / size, centred * is_real / divisor)
