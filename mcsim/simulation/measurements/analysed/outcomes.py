"""What is noted of a method on each study, and the measures that follow from the means."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.analysis.inference import Inference
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable

MEASURES = {
    "estimated_variance": "the mean estimate of the variance",
    "estimator_bias": "that mean, less `true_variance`",
    "estimator_mse": "the mean squared error of the estimate of the variance",
    "negative_share": "the share of those estimates that are below 0",
    "point_bias": "the bias of the method's estimate of the AUC, or of the difference",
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
    error: Any
    error_squared: Any
    has_interval: Any
    width: Any
    covered: Any
    too_low: Any
    too_high: Any
    rejected: Any


def outcome(found: Inference, level: float, truth: Any, null: float, one_sided: bool) -> Outcome:
    low, high = found.interval(level)
    known = np.isfinite(found.variance) & np.isfinite(found.estimate)
    has_interval = known & np.isfinite(low) & np.isfinite(high) & (low <= high)
    low, high = (np.where(has_interval, end, np.nan) for end in (low, high))
    variance, error = np.where(known, found.variance, 0), np.where(known, found.estimate - truth, 0)
    exact = known & (variance == 0) & (error == 0)
    if one_sided:
        rejected = known & (found.margin_clearance(-null, level) > 0)
    else:
        rejected = (low > null) | (high < null)
    return Outcome(
        *(known, variance, variance**2, variance < 0, error, error**2),
        has_interval=has_interval,
        width=np.where(has_interval, high - low, 0),
        covered=((low <= truth) & (truth <= high)) | exact,
        too_low=high < truth,
        too_high=low > truth,
        rejected=rejected,
    )


class _Measure(NamedTuple):
    value: np.ndarray  # [..., method]
    slopes: np.ndarray  # [..., method, outcome]
    further_error: Any = 0.0
    """From the prediction or the true value that it is set against."""


def _measures(means: np.ndarray, predicted: Arrays) -> dict[str, _Measure]:
    """From means[..., method, outcome]. Each is a weighted sum of them, or a ratio of two."""
    true, true_se, truth_studies, variance = (
        predicted[name][..., None]
        for name in ("true_variance", "true_variance_se", "truth_studies", "variance")
    )
    only = Outcome(*np.eye(len(Outcome._fields)))

    def mean(weights: np.ndarray, among: np.ndarray | None = None) -> _Measure:
        total = (means * weights).sum(axis=-1)
        if among is None:
            return _Measure(total, np.broadcast_to(weights, means.shape))
        count = np.where(means @ among > 0, means @ among, np.nan)
        return _Measure(
            total / count, (weights - (total / count)[..., None] * among) / count[..., None]
        )

    def tail(weights: np.ndarray) -> _Measure:
        share = mean(weights)
        density = np.exp(-(scipy.special.ndtri(share.value) ** 2) / 2) / np.sqrt(2 * np.pi)
        return share._replace(further_error=density / np.sqrt(truth_studies))

    target = true[..., None]
    bias = mean(only.variance - target * only.known, only.known)
    squared = only.variance_squared - 2 * target * only.variance + target**2 * only.known
    low, high, failures = tail(only.too_low), tail(only.too_high), mean(-only.has_interval)
    tests = np.where(predicted["has_test"], 1, np.nan)[..., None, None]
    return {
        "estimated_variance": mean(only.variance, only.known),
        "estimator_bias": bias._replace(further_error=true_se),
        "estimator_mse": mean(squared, only.known)._replace(further_error=2 * bias.value * true_se),
        "negative_share": mean(only.negative),
        "point_bias": mean(only.error, only.known)._replace(
            further_error=np.sqrt(variance / truth_studies)
        ),
        "point_mse": mean(only.error_squared, only.known),
        "coverage": mean(only.covered)._replace(
            further_error=low.further_error - high.further_error
        ),
        "too_low_share": low,
        "too_high_share": high,
        "interval_width": mean(only.width, only.has_interval),
        "rejection_rate": mean(only.rejected * tests),
        "failure_share": failures._replace(value=1 + failures.value),
    }


def summarised(tally: Tally, quantities: slice, predicted: Arrays) -> Arrays:
    """The VARIABLES, from a tally whose `quantities` are one method's outcomes after another's."""
    front, each = tally.mean.shape[:-1], (-1, len(Outcome._fields))
    means = tally.mean[..., quantities].reshape(*front, *each)
    covariance = tally.mean_covariance[..., quantities, quantities]
    covariance = covariance.reshape(*front, *means.shape[-2:] * 2)
    arrays, differences, errors = Arrays(), [], []
    for name, (value, slopes, further_error) in _measures(means, predicted).items():
        between = np.einsum("...ai,...aibj,...bj->...ab", slopes, covariance, slopes)
        own = np.diagonal(between, axis1=-2, axis2=-1)
        arrays |= {name: value, f"{name}_se": np.sqrt(own.clip(0) + further_error**2)}
        further = np.broadcast_to(further_error, own.shape)
        differences.append(value[..., None] - value[..., None, :])
        paired = (own[..., None] + own[..., None, :] - 2 * between).clip(0)
        errors.append(np.sqrt(paired + (further[..., None] - further[..., None, :]) ** 2))
    if means.shape[-2] > 1:
        arrays["paired_difference"] = np.stack(differences, axis=-3)
        arrays["paired_difference_se"] = np.stack(errors, axis=-3)
    return arrays
