"""The measures of a method, which follow from its mean outcomes, and their errors."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.simulation.measurements.analysed.one_method import AT
from mcsim.simulation.measurements.analysed.outcomes import Outcome
from mcsim.simulation.tally import ESTIMATE, Tally
from mcsim.simulation.variables import Arrays, Variable

_OMNIBUS = "omnibus_rejection_rate"
MEASURES = {
    "estimated_variance": "the mean estimate of the variance",
    "estimator_bias": "that mean, less `true_variance`",
    "constrained_bias": "the same for the variance that the test uses, whose part from the cases "
    "is held at 0 or above",
    "estimator_mse": "the mean squared error of the estimate of the variance",
    "negative_share": "the share of those estimates that are below 0",
    "point_bias": "the mean of the method's estimate, less `true_value`",
    "point_mse": "the mean squared error of that estimate",
    "coverage": "the share of intervals that hold the true value",
    "too_low_share": "the share that lie wholly below it",
    "too_high_share": "the share that lie wholly above it",
    "interval_width": "their mean width",
    "rejection_rate": "the share of tests that reject: the type I error, or the power",
    _OMNIBUS: "with three or more modalities: that of the test that all are equal, which is the "
    "same along `modality`",
    "failure_share": "the share of studies for which it gave no variance or no interval",
}
_NOT_TABULATED = "estimated_variance", "point_bias", "point_mse"
_OPTIONAL = "constrained_bias", _OMNIBUS
VARIABLES = (
    *(
        Variable(
            name,
            meaning,
            ("estimator",),
            has_se=True,
            tabulated=name not in _NOT_TABULATED,
            optional=name in _OPTIONAL,
        )
        for name, meaning in MEASURES.items()
    ),
    Variable(
        "paired_difference",
        "any of these for one method less another, on the same studies",
        ("measure", "estimator", "versus"),
        has_se=True,
    ),
)

_ONLY = Outcome(*np.eye(len(Outcome._fields)))
"""For each outcome, the weights on all of them that pick it alone."""


class _Measure(NamedTuple):
    """A function of the mean outcomes, with what the delta method needs for its error."""

    value: np.ndarray
    slopes: np.ndarray
    """[..., outcome]: its derivatives by the mean outcomes."""
    further_error: Any = 0.0
    """How far it moves with one standard error of the prediction or the true value that it is set
    against. All methods share that error, so its sign matters to their differences."""


def _mean(means: np.ndarray, weights: np.ndarray, among: np.ndarray | None = None) -> _Measure:
    """A weighted sum of means[..., outcome], over all studies or those `among` picks."""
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

    usual = predicted["usual_variance"]
    is_predicted = np.isfinite(usual) & (means @ _ONLY.has_own_estimate == 0)
    return _Measure(
        np.where(is_predicted, usual, simulated.clip(0)),
        np.where(is_predicted[..., None], 0, slopes),
        np.where(is_predicted, predicted["usual_variance_se"], 0),
    )


def _bias(mean: _Measure, true: _Measure) -> _Measure:
    return _Measure(mean.value - true.value, mean.slopes - true.slopes, -true.further_error)


def _of_variances(means: np.ndarray, true: _Measure) -> dict[str, _Measure]:
    """How a method's estimates of the variance compare with the `true` one."""
    mean = _mean(means, _ONLY.variance, _ONLY.known)
    bias = mean.value - true.value
    target = true.value[..., None]
    squared = _ONLY.variance_squared - 2 * target * _ONLY.variance + target**2 * _ONLY.known
    square = _mean(means, squared, _ONLY.known)
    return {
        "estimated_variance": mean,
        "estimator_bias": _bias(mean, true),
        "constrained_bias": _bias(_mean(means, _ONLY.constrained_variance, _ONLY.known), true),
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
    """`shared_error` is the part of the true value's error that all studies have in common."""
    true = _true_variance(means, studies, predicted)
    shift = shared_error / np.sqrt(np.where(true.value > 0, true.value, np.inf))
    if_tested = np.where(predicted["has_test"], 1, np.nan)[..., None]
    return {
        "true_variance": true,
        **_of_variances(means, true),
        **_of_estimates(means, shared_error),
        **_of_intervals(means, shift),
        "rejection_rate": _mean(means, _ONLY.rejected * if_tested),
        _OMNIBUS: _mean(means, _ONLY.omnibus_rejected),
    }


class _Found(NamedTuple):
    """One measure of one method."""

    value: np.ndarray
    se: np.ndarray
    fold_errors: np.ndarray
    """[..., fold]: each fold's part of its Monte Carlo error. Methods share their folds."""
    further_error: Any


def _of_method(
    tally: Tally, predicted: Arrays, is_called: np.ndarray, has_omnibus: bool
) -> dict[str, _Found]:
    shared_error = np.nan_to_num(tally.mean[..., AT["shared_error"]])
    tally = tally.with_failures_as_zeros()  # each method fails where the estimand does
    at = AT["outcomes"]
    covariance = tally.mean_covariance[..., at, at]
    by_fold = tally.fold_errors[..., at, :]
    measures = _measures(tally.mean[..., at], tally.counts[..., ESTIMATE], predicted, shared_error)
    makes_omnibus = has_omnibus & is_called.any(axis=-1, keepdims=True)
    found = {}
    for name, (value, slopes, further_error) in measures.items():
        exists = np.where(makes_omnibus if name == _OMNIBUS else is_called, 1, np.nan)
        slopes = slopes * exists[..., None]
        variance = np.einsum("...i,...ij,...j->...", slopes, covariance, slopes)
        se = np.sqrt(variance.clip(0) + further_error**2)
        fold_errors = np.einsum("...i,...if->...f", slopes, by_fold)
        found[name] = _Found(value * exists, se, fold_errors, further_error)
    return found


def _paired(methods: list[_Found]) -> np.ndarray:
    """[(value, se), ..., method, other method]: one measure of a method less another's."""
    paired = np.empty((2, *methods[0].value.shape, len(methods), len(methods)))
    for (a, first), (b, second) in itertools.product(enumerate(methods), repeat=2):
        variance = ((first.fold_errors - second.fold_errors) ** 2).sum(axis=-1)
        se = np.sqrt(variance + (first.further_error - second.further_error) ** 2)
        paired[..., a, b] = first.value - second.value, se
    return paired


def summarised(tallies: list[Tally], predicted: Arrays) -> Arrays:
    """The VARIABLES and `true_variance`, from each method's tally."""
    *_, contrasts, _ = predicted["is_called"].shape
    has_omnibus = contrasts > 3  # which two modalities and their difference make
    methods = [
        _of_method(tally, predicted, predicted["is_called"][..., place], has_omnibus)
        for place, tally in enumerate(tallies)
    ]
    arrays: Arrays = {}
    for name in methods[0]:
        if name != _OMNIBUS or has_omnibus:
            arrays[name] = np.stack([own[name].value for own in methods], axis=-1)
            arrays[f"{name}_se"] = np.stack([own[name].se for own in methods], axis=-1)
    if len(methods) > 1:
        by_measure = [_paired([own[name] for own in methods]) for name in MEASURES]
        arrays["paired_difference"], arrays["paired_difference_se"] = np.stack(by_measure, axis=-3)
    return arrays
