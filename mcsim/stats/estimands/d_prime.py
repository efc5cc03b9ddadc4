"""The detectability index d′."""

from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.estimands.reading import CasesRead, Reading
from mcsim.stats.theory.binormal import Binormal

_ROUNDING = 1e-12


class _MeanAndVariance(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray


class DPrime(BuiltInEstimand):
    """The difference of the two mean scores, over the root of the mean of the sample variances."""

    title: ClassVar[str] = "d′"
    has_resampling_formulas: ClassVar[bool] = True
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

    def left_out(self, reading: Reading) -> np.ndarray:
        absent = _left_out_mean_and_variance(reading.absent)
        present = _left_out_mean_and_variance(reading.present)
        return _d_prime(absent, present).T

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
    return _from_sums(centre, size, total, squares, divisor)


@np.errstate(divide="ignore", invalid="ignore")
def _left_out_mean_and_variance(cases: CasesRead) -> _MeanAndVariance:
    """Each is [patient, study]."""
    weights = cases.weights[:, None]
    first, middle, last = cases.scores[[0, len(weights) // 2, -1]].astype(float)
    # Their median, unlike the mean, lies among the scores that are left without an outlier.
    centre = middle.clip(np.minimum(first, last), np.maximum(first, last))
    shifted = cases.scores - centre
    weighted = weights * shifted
    count, size, squared_weights = np.hsplit(cases.sums_without(weights ** np.arange(3)), 3)
    divisor = np.where(count < 2, np.nan, size - squared_weights / size)
    total = cases.sums_without(weighted)
    squares = cases.sums_without(weighted * shifted)
    return _from_sums(centre, size, total, squares, divisor)


def _from_sums(
    centre: np.ndarray,
    size: np.ndarray,
    total: np.ndarray,
    squares: np.ndarray,
    divisor: np.ndarray,
) -> _MeanAndVariance:
    """From the weighted sums of the scores less `centre`, and of their squares."""
    centred = squares - total**2 / size
    is_real = centred > _ROUNDING * squares
    return _MeanAndVariance(centre + total / size, centred * is_real / divisor)
