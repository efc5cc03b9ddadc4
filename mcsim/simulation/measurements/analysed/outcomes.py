"""What is noted of a method on each study, and the measures that follow from the means."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.simulation.measurements.analysed.truth import Truth
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.inference.plain import Inference

MEASURES = {
    "estimated_variance": "the mean estimate of the variance",
    "estimator_bias": "that mean, less `true_variance`",
    "estimator_mse": "the mean squared error of the estimate of the variance",
    "negative_share": "the share of those estimates that are below 0",
    "point_bias": "the mean of the method's estimate, less `true_value`",
    "point_mse": "the mean squared error of that estimate",
    "coverage": "the share of intervals that hold the true value",
    "too_low_share": "the share that lie wholly below it",
    "too_high_share": "the share that lie wholly above it",
    "interval_width": "their mean width",
    "rejection_rate": "the share of tests that reject: the type I error, or the power",
    "failure_share": "the share of studies for which it gave no variance or no interval",
}
_NOT_TABULATED = "estimated_variance", "point_bias", "point_mse"
VARIABLES = (
    *(
        Variable(name, meaning, ("estimator",), has_se=True, tabulated=name not in _NOT_TABULATED)
        for name, meaning in MEASURES.items()
    ),
    Variable(
        "paired_difference",
        "any of these for one method less another, on the same studies",
        ("measure", "estimator", "versus"),
        has_se=True,
    ),
)


class Outcome(NamedTuple):
    """Each is an array over studies, and 0 where it is unknown."""

    known: Any
    variance: Any
    variance_squared: Any
    negative: Any
    has_own_estimate: Any
    error: Any
    error_squared: Any
    has_interval: Any
    width: Any
    covered: Any
    too_low: Any
    too_high: Any
    rejected: Any


def outcome(
    found: Inference, usual: np.ndarray, level: float, truth: Truth, null: float, one_sided: bool
) -> Outcome:
    """`usual` is mcsim's estimate."""
    low, high = found.margin_interval(level) if one_sided else found.interval(level)
    known = np.isfinite(found.variance) & np.isfinite(found.estimate)
    has_interval = known & np.isfinite(low) & np.isfinite(high) & (low <= high)
    low, high = (np.where(has_interval, end, np.nan) for end in (low, high))
    variance = np.where(known, found.variance, 0)
    true, weights = truth.versions, truth.weights
    error = np.where(known, found.estimate - true, 0)
    exact = known & (variance == 0) & (error == 0)
    rejected = low > null if one_sided else (low > null) | (high < null)
    differs = ~np.isclose(found.estimate, usual, rtol=1e-9, atol=1e-12)
    return Outcome(
        known=known,
        variance=variance,
        variance_squared=variance**2,
        negative=variance < 0,
        has_own_estimate=known & differs,
        error=weights @ error,
        error_squared=weights @ error**2,
        has_interval=has_interval,
        width=np.where(has_interval, high - low, 0),
        covered=weights @ (((low <= true) & (true <= high)) | exact),
        too_low=weights @ (high < true),
        too_high=weights @ (low > true),
        rejected=rejected,
    )


_ONLY = Outcome(*np.eye(len(Outcome._fields)))


class _Measure(NamedTuple):
    value: np.ndarray  # [..., method]
    slopes: np.ndarray  # [..., method, outcome]
    further_error: Any = 0.0
    """How far it moves with one standard error of the prediction or the true value that it is set
    against. All methods share that error, so its sign matters to their differences."""


def _mean(means: np.ndarray, weights: np.ndarray, among: np.ndarray | None = None) -> _Measure:
    """A weighted sum of means[..., method, outcome], or the ratio of two."""
    total = (means * weights).sum(axis=-1)
    if among is None:
        return _Measure(total, np.broadcast_to(weights, means.shape))
    count = np.where(means @ among > 0, means @ among, np.nan)
    return _Measure(
        total / count, (weights - (total / count)[..., None] * among) / count[..., None]
    )


def _true_variance(means: np.ndarray, studies: np.ndarray, predicted: Arrays) -> _Measure:
    """The prediction for the method's estimate. Without one, the variance of its errors."""
    bias = _mean(means, _ONLY.error, _ONLY.known)
    square = _mean(means, _ONLY.error_squared, _ONLY.known)
    known = np.round(studies * (means @ _ONLY.known))
    bessel = known / np.where(known > 1, known - 1, np.nan)
    simulated = bessel * (square.value - bias.value**2)
    slopes = bessel[..., None] * (square.slopes - 2 * bias.value[..., None] * bias.slopes)

    usual = predicted["usual_variance"][..., None]
    is_predicted = np.isfinite(usual) & (means @ _ONLY.has_own_estimate == 0)
    return _Measure(
        np.where(is_predicted, usual, simulated.clip(0)),
        np.where(is_predicted[..., None], 0, slopes),
        np.where(is_predicted, predicted["usual_variance_se"][..., None], 0),
    )


def _of_variances(means: np.ndarray, true: _Measure) -> dict[str, _Measure]:
    """How a method's estimates of the variance compare with the `true` one."""
    mean = _mean(means, _ONLY.variance, _ONLY.known)
    bias = mean.value - true.value
    target = true.value[..., None]
    squared = _ONLY.variance_squared - 2 * target * _ONLY.variance + target**2 * _ONLY.known
    square = _mean(means, squared, _ONLY.known)
    return {
        "estimated_variance": mean,
        "estimator_bias": _Measure(bias, mean.slopes - true.slopes, -true.further_error),
        "estimator_mse": _Measure(
            square.value,
            square.slopes - 2 * bias[..., None] * true.slopes,
            -2 * bias * true.further_error,
        ),
        "negative_share": _mean(means, _ONLY.negative),
    }


def _of_estimates(means: np.ndarray, truth_error: np.ndarray) -> dict[str, _Measure]:
    bias = _mean(means, _ONLY.error, _ONLY.known)
    square = _mean(means, _ONLY.error_squared, _ONLY.known)
    return {
        "point_bias": bias._replace(further_error=-truth_error),
        "point_mse": square._replace(further_error=-2 * bias.value * truth_error),
    }


def _of_intervals(means: np.ndarray, shift: np.ndarray) -> dict[str, _Measure]:
    """`shift` is the true value's standard error, in SDs of the method's estimate."""

    def share(weights: np.ndarray) -> _Measure:
        """A truth's versions have weights of both signs, so a short run could pass the bounds."""
        found = _mean(means, weights)
        return found._replace(value=found.value.clip(0, 1))

    def tail(weights: np.ndarray, sign: int) -> _Measure:
        found = share(weights)
        density = np.exp(-(scipy.special.ndtri(found.value) ** 2) / 2) / np.sqrt(2 * np.pi)
        return found._replace(further_error=sign * density * shift)

    low = tail(_ONLY.too_low, 1)
    high = tail(_ONLY.too_high, -1)
    failures = _mean(means, -_ONLY.has_interval)
    return {
        "coverage": share(_ONLY.covered)._replace(
            further_error=-low.further_error - high.further_error
        ),
        "too_low_share": low,
        "too_high_share": high,
        "interval_width": _mean(means, _ONLY.width, _ONLY.has_interval),
        "failure_share": failures._replace(value=1 + failures.value),
    }


def _measures(
    means: np.ndarray, studies: np.ndarray, predicted: Arrays, truth_error: np.ndarray
) -> dict[str, _Measure]:
    true = _true_variance(means, studies, predicted)
    shift = truth_error / np.sqrt(np.where(true.value > 0, true.value, np.inf))
    tests = np.where(predicted["has_test"], 1, np.nan)[..., None, None]
    return {
        "true_variance": true,
        **_of_variances(means, true),
        **_of_estimates(means, truth_error),
        **_of_intervals(means, shift),
        "rejection_rate": _mean(means, _ONLY.rejected * tests),
    }


def summarised(
    tally: Tally, quantities: slice, predicted: Arrays, truth_error: np.ndarray
) -> Arrays:
    """The VARIABLES and `true_variance`, from a tally whose `quantities` are one method's outcomes
    after another's. `truth_error` is the true value's, where all studies have it in common."""
    front, each = tally.mean.shape[:-1], (-1, len(Outcome._fields))
    means = tally.mean[..., quantities].reshape(*front, *each)
    covariance = tally.mean_covariance[..., quantities, quantities]
    covariance = covariance.reshape(*front, *means.shape[-2:] * 2)
    measures = _measures(means, tally.counts[..., :1], predicted, truth_error[..., None])
    arrays, differences, errors = Arrays(), {}, {}
    for name, (value, slopes, further_error) in measures.items():
        between = np.einsum("...ai,...aibj,...bj->...ab", slopes, covariance, slopes)
        own = np.diagonal(between, axis1=-2, axis2=-1)
        arrays |= {name: value, f"{name}_se": np.sqrt(own.clip(0) + further_error**2)}
        further = np.broadcast_to(further_error, own.shape)
        differences[name] = value[..., None] - value[..., None, :]
        paired = (own[..., None] + own[..., None, :] - 2 * between).clip(0)
        errors[name] = np.sqrt(paired + (further[..., None] - further[..., None, :]) ** 2)
    if means.shape[-2] > 1:
        arrays["paired_difference"] = np.stack([differences[name] for name in MEASURES], axis=-3)
        arrays["paired_difference_se"] = np.stack([errors[name] for name in MEASURES], axis=-3)
    return arrays
