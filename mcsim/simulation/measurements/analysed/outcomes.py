"""What is noted of a method on each study, and the measures that follow from the means."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.simulation.measurements.analysed.true_values import TrueValue
from mcsim.simulation.tally import ESTIMATE, Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.hypothesis_test import Null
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
    """How one method fared. Each field is an array over studies, and 0 where it is unknown."""

    known: Any
    """Whether it gave an estimate and a variance."""
    variance: Any
    variance_squared: Any
    negative: Any
    has_own_estimate: Any
    """Whether its estimate differs from mcsim's."""
    error: Any
    error_squared: Any
    has_interval: Any
    width: Any
    covered: Any
    too_low: Any
    too_high: Any
    rejected: Any


def outcome(
    found: Inference, usual: np.ndarray, true_value: TrueValue, null: Null, level: float
) -> Outcome:
    """What a method `found` on a batch, set against the true value. `usual` is mcsim's estimate."""
    low, high = found.margin_interval(level) if null.is_one_sided else found.interval(level)
    known = np.isfinite(found.variance) & np.isfinite(found.estimate)
    has_interval = known & np.isfinite(low) & np.isfinite(high) & (low <= high)
    low = np.where(has_interval, low, np.nan)
    high = np.where(has_interval, high, np.nan)
    rejected = low > null.value
    if not null.is_one_sided:
        rejected |= high < null.value
    variance = np.where(known, found.variance, 0)
    differs = ~(np.abs(found.estimate - usual) <= 1e-12 + 1e-9 * np.abs(usual))

    # These are [version, study], until the weights sum them.
    true = true_value.versions
    weights = true_value.weights
    error = np.where(known, found.estimate - true, 0)
    is_exact = known & (variance == 0) & (error == 0)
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
        covered=weights @ (((low <= true) & (true <= high)) | is_exact),
        too_low=weights @ (high < true),
        too_high=weights @ (low > true),
        rejected=rejected,
    )


_ONLY = Outcome(*np.eye(len(Outcome._fields)))
"""For each outcome, the weights on all of them that pick it alone."""


class _Measure(NamedTuple):
    """A function of the mean outcomes, with what the delta method needs for its error."""

    value: np.ndarray  # [..., method]
    slopes: np.ndarray
    """[..., method, outcome]: its derivatives by the mean outcomes."""
    further_error: Any = 0.0
    """How far it moves with one standard error of the prediction or the true value that it is set
    against. All methods share that error, so its sign matters to their differences."""


def _mean(means: np.ndarray, weights: np.ndarray, among: np.ndarray | None = None) -> _Measure:
    """A weighted sum of means[..., method, outcome], over all studies or those `among` picks."""
    total = (means * weights).sum(axis=-1)
    if among is None:
        return _Measure(total, np.broadcast_to(weights, means.shape))
    count = np.where(means @ among > 0, means @ among, np.nan)
    ratio = total / count
    return _Measure(ratio, (weights - ratio[..., None] * among) / count[..., None])


def _true_variance(means: np.ndarray, studies: np.ndarray, predicted: Arrays) -> _Measure:
    """The variance of the method's estimate: as predicted, or else that of its errors."""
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


def _of_estimates(means: np.ndarray, shared_error: np.ndarray) -> dict[str, _Measure]:
    bias = _mean(means, _ONLY.error, _ONLY.known)
    square = _mean(means, _ONLY.error_squared, _ONLY.known)
    return {
        "point_bias": bias._replace(further_error=-shared_error),
        "point_mse": square._replace(further_error=-2 * bias.value * shared_error),
    }


def _of_intervals(means: np.ndarray, shift: np.ndarray) -> dict[str, _Measure]:
    """`shift` is the true value's standard error, in SDs of the method's estimate."""

    def share(weights: np.ndarray) -> _Measure:
        """A true value's versions have weights of both signs, so a short run could leave 0..1."""
        found = _mean(means, weights)
        return found._replace(value=found.value.clip(0, 1))

    def tail(weights: np.ndarray, sign: int) -> _Measure:
        """A shift of the true value moves a tail by the normal density at its end."""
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
    means: np.ndarray, studies: np.ndarray, predicted: Arrays, shared_error: np.ndarray
) -> dict[str, _Measure]:
    true = _true_variance(means, studies, predicted)
    shift = shared_error / np.sqrt(np.where(true.value > 0, true.value, np.inf))
    if_tested = np.where(predicted["has_test"], 1, np.nan)[..., None, None]
    return {
        "true_variance": true,
        **_of_variances(means, true),
        **_of_estimates(means, shared_error),
        **_of_intervals(means, shift),
        "rejection_rate": _mean(means, _ONLY.rejected * if_tested),
    }


def summarised(
    tally: Tally, quantities: slice, predicted: Arrays, shared_error: np.ndarray
) -> Arrays:
    """The VARIABLES and `true_variance`.

    The tally's `quantities` are one method's outcomes after another's. `shared_error` is the part
    of the true value's standard error that all studies have in common.
    """
    means = tally.mean[..., quantities]
    *front, count = means.shape
    methods = count // len(Outcome._fields)
    by_method = methods, len(Outcome._fields)
    means = means.reshape(*front, *by_method)
    covariance = tally.mean_covariance[..., quantities, quantities]
    covariance = covariance.reshape(*front, *by_method, *by_method)
    studies = tally.counts[..., ESTIMATE, None]
    measures = _measures(means, studies, predicted, shared_error[..., None])

    arrays: Arrays = {}
    differences: Arrays = {}
    difference_errors: Arrays = {}
    for name, (value, slopes, further_error) in measures.items():
        # The covariance of the measure's Monte Carlo errors, between methods a and b.
        between = np.einsum("...ai,...aibj,...bj->...ab", slopes, covariance, slopes)
        own = np.diagonal(between, axis1=-2, axis2=-1)
        arrays[name] = value
        arrays[f"{name}_se"] = np.sqrt(own.clip(0) + further_error**2)
        paired = (own[..., None] + own[..., None, :] - 2 * between).clip(0)
        further = _differences(np.broadcast_to(further_error, own.shape))
        differences[name] = _differences(value)
        difference_errors[name] = np.sqrt(paired + further**2)
    if methods > 1:
        arrays["paired_difference"] = _by_measure(differences)
        arrays["paired_difference_se"] = _by_measure(difference_errors)
    return arrays


def _differences(values: np.ndarray) -> np.ndarray:
    """[..., method, other method], from values[..., method]."""
    return values[..., None] - values[..., None, :]


def _by_measure(arrays: Arrays) -> np.ndarray:
    """[..., measure, method, other method]"""
    return np.stack([arrays[name] for name in MEASURES], axis=-3)
