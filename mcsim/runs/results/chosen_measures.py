"""The measures of a run that a table or a figure can show, and their names in plain words."""

from collections.abc import Sequence
from typing import NamedTuple

import xarray as xr

from mcsim.errors import InputError, keyword, suggestion
from mcsim.runs.results.selection import exists
from mcsim.runs.results.stored_merits import merit_label
from mcsim.simulation import diagnostics, performance
from mcsim.simulation.measurements import MEASUREMENTS, Analysed
from mcsim.simulation.predicting import predicted
from mcsim.simulation.variables import Variable


class Words(NamedTuple):
    heading: str
    """For a column."""
    label: str = ""
    """For an axis, if the heading is too short for that."""
    meaning: str = ""
    """For a note, if the heading does not say it all."""


_WORDS = {
    "auc_mean": Words("mean {merit}"),
    "mu": Words("predicted mean"),
    "variance": Words("variance", meaning="that of the readers' mean {merit}, over the studies"),
    "ten_term": Words("predicted variance"),
    "seven_term": Words("predicted for one reading"),
    "clustered_variance": Words("predicted with patients"),
    "clustered_mean": Words("predicted mean with patients"),
    "missing_share": Words("missing", "reads missing", "the share of reads really missing"),
    "z": Words("z", meaning="the simulated less the predicted variance, in standard errors"),
    "replicates": Words("studies"),
    "degenerate_share": Words(
        "degenerate", "degenerate readings", "the share of readings with no single best curve"
    ),
    "true_value": Words("true {merit}"),
    "states_true_value": Words("states its true value"),
    "true_variance": Words("true variance"),
    "estimated_variance": Words("estimated variance", meaning="its mean over the studies"),
    "estimator_bias": Words("bias of the variance"),
    "estimator_mse": Words("MSE of the variance"),
    "relative_bias": Words(
        "bias",
        "bias of the variance",
        "that of the estimated variance, relative to the true variance",
    ),
    "constrained_bias": Words("bias of the constrained variance"),
    "relative_constrained_bias": Words(
        "constrained bias",
        "bias of the\nconstrained variance",
        "that of the variance that the test uses, relative to the true variance",
    ),
    "relative_rmse": Words(
        "RMSE",
        "root mean squared error\nof the variance",
        "the root mean squared error of the estimated variance, relative to the true variance",
    ),
    "negative_share": Words(
        "negative", "negative estimates", "the share of variance estimates below 0"
    ),
    "point_bias": Words("bias of the {merit}"),
    "point_mse": Words("MSE of the {merit}"),
    "coverage": Words("coverage", meaning="the share of intervals that hold the true value"),
    "too_low_share": Words(
        "too low", "intervals too low", "the share of intervals wholly below the true value"
    ),
    "too_high_share": Words(
        "too high", "intervals too high", "the share of intervals wholly above the true value"
    ),
    "interval_width": Words("width", "width of the interval", "the mean width of the intervals"),
    "rejection_rate": Words("rejected", "rejections", "the share of tests that reject"),
    "omnibus_rejection_rate": Words(
        "omnibus", "omnibus rejections", "the share of tests that find the modalities unequal"
    ),
    "failure_share": Words(
        "failed", "failures", "the share of studies without a variance or an interval"
    ),
    "formula_power": Words("formula", meaning="the rejection rate that sizing expects"),
    "auc_quantile": Words("{merit}"),
    "auc_skewness": Words("skewness"),
    "auc_kurtosis": Words("excess kurtosis"),
    "measured_component": Words("measured variance"),
    "predicted_component": Words("predicted part"),
    "or_covariance": Words("mean estimate"),
    "predicted_or_covariance": Words("predicted"),
}
RELATIVE = {
    "estimator_bias": "relative_bias",
    "constrained_bias": "relative_constrained_bias",
    "estimator_mse": "relative_rmse",
}
"""By a variable, the measure that sets it against the true variance."""
_ENDINGS_OF_SHARES = "_share", "_rate", "_power", "coverage"
_MAIN_OF_ANALYSIS = "relative_bias", "coverage", "rejection_rate", "omnibus_rejection_rate"
_NEGLIGIBLE_FAILURES = 0.005


class Measure(NamedTuple):
    name: str
    value: xr.DataArray
    """NaN in a cell that cannot exist."""
    se: xr.DataArray | None
    words: Words
    is_count: bool

    @property
    def in_percent(self) -> bool:
        return self.name.endswith(_ENDINGS_OF_SHARES) or self.name in RELATIVE.values()


def offered(result: xr.Dataset) -> dict[str, Variable]:
    """The result's measures by name, each with the variable that it comes from."""
    declared = [
        *(variable for measurement in MEASUREMENTS for variable in measurement.variables),
        *performance.VARIABLES,
        *predicted.AUC_VARIABLES,
        predicted.CLUSTERED,
        predicted.LINKED_MEAN,
        predicted.MERIT_MOMENTS,
        *diagnostics.VARIABLES,
    ]
    held = {
        variable.name: variable
        for variable in declared
        if set(variable.names) <= set(result) and "measure" not in variable.dims
    }
    for name in map(str, result.data_vars):  # any other number that each cell has
        is_of_cells = result.variables[name].dims == result.variables["ten_term"].dims
        if is_of_cells and result.variables[name].dtype.kind in "iuf" and not name.endswith("_se"):
            held.setdefault(name, Variable(name, "", has_se=f"{name}_se" in result))
    return {RELATIVE[name]: held[name] for name in RELATIVE if name in held} | held


def is_of_analysis(result: xr.Dataset, name: str) -> bool:
    return offered(result)[name] in Analysed.variables


def main_measures(result: xr.Dataset) -> list[str]:
    """What a table shows unless others are chosen."""
    held = offered(result)
    if "coverage" in held:
        names = [name for name in _MAIN_OF_ANALYSIS if name in held]
        if "failure_share" in held and (result["failure_share"] >= _NEGLIGIBLE_FAILURES).any():
            names.append("failure_share")
        return [name for name in names if measure(result, name).value.count()] or names
    mean = "auc_mean" if "auc_mean" in held else "mu"
    prediction = "clustered_variance" if "clustered_variance" in held else "ten_term"
    return [name for name in (mean, "variance", prediction, "z") if name in held]


def require_measures(result: xr.Dataset, names: Sequence[str]) -> None:
    held = offered(result)
    for name in names or [""]:  # no measure at all gets the same advice
        if name not in held and name in result.variables:
            is_error = name.endswith("_se")
            hint = f"{keyword('errors')} adds those" if is_error else "read it from the dataset"
            what = "a standard error" if is_error else "no measure that a table can show"
            raise InputError(f"{keyword('measures')}: '{name}' is {what}; {hint}")
        if name not in held:
            raise InputError(
                f"{keyword('measures')}: this result has no '{name}'; {suggestion(name, held)}"
            )


def measure(result: xr.Dataset, name: str) -> Measure:
    """One of those that are `offered`."""
    variable = offered(result)[name]
    value = result[variable.name]
    se = result[f"{variable.name}_se"] if variable.has_se else None
    is_count = value.dtype.kind in "iub"
    value = value.astype(float)
    if se is not None and name != variable.name:
        value, se = _relative(result, value, se)
    possible = exists(result)
    if variable.by_cell:
        value = value.where(possible)
    plain = Words(name.replace("_", " "))
    merit = merit_label(result)
    words = Words(*(text.replace("{merit}", merit) for text in _WORDS.get(name, plain)))
    return Measure(name, value, se, words, is_count)


def _relative(
    result: xr.Dataset, value: xr.DataArray, se: xr.DataArray
) -> tuple[xr.DataArray, xr.DataArray]:
    """A bias, or the root of a mean squared error, over the true variance."""
    true_variance = result.get("true_variance", result["ten_term"])  # format 1 has only ten_term
    true_variance = true_variance.where(true_variance > 0)
    if str(value.name).endswith("_mse"):
        value = value**0.5
        se = se / (2 * value)
    elif "true_variance_se" in result:
        se = _error_of_relative_bias(result, value / true_variance, se)
    return value / true_variance, se / true_variance


def _error_of_relative_bias(
    result: xr.Dataset, relative: xr.DataArray, se: xr.DataArray
) -> xr.DataArray:
    """The standard error of bias / true_variance by the delta method, times `true_variance`.

    The two are correlated, since the bias is the estimated variance less the true one. The
    constrained variance is taken to covary with the true one as the unconstrained one does.
    """
    of_true = result["true_variance_se"] ** 2
    of_bias = result["estimator_bias_se"] ** 2
    twice_covariance = result["estimated_variance_se"] ** 2 - of_bias - of_true
    return (se**2 - relative * twice_covariance + relative**2 * of_true).clip(0) ** 0.5
