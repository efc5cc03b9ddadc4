"""How the analysis of each simulated study fared."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from mcsim.errors import InputError, keyword, suggestion
from mcsim.figures import slices, style
from mcsim.figures.finishing import KEY, Look, canvas, key, styled
from mcsim.figures.style import GREY, points
from mcsim.runs.results.selection import each
from mcsim.runs.results.stored_settings import analyses_of, is_axis_of
from mcsim.simulation.measurements import Analysed

_LABELS = {
    "estimator_bias": "bias of the variance, %",
    "estimator_mse": "root mean squared error\nof the variance, %",
    "negative_share": "negative estimates, %",
    "coverage": "coverage, %",
    "too_low_share": "intervals too low, %",
    "too_high_share": "intervals too high, %",
    "interval_width": "width of the interval",
    "rejection_rate": "rejections, %",
    "failure_share": "failures, %",
}
_USUAL = "estimator_bias", "negative_share", "coverage", "rejection_rate"


@styled
def calibration(
    result: xr.Dataset,
    axes: Any = None,
    *,
    along: str | None = None,
    measures: Sequence[str] = _USUAL,
    **look: Unpack[Look],
) -> Figure:
    """How each method's variances, intervals and tests fared, for the last modality or difference.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run`, with `analysis`.
    axes : matplotlib Axes, optional
        One for each measure, to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the longest.
    measures : sequence of str
        The variables to draw, a panel each: some of estimator_bias, estimator_mse, negative_share,
        coverage, too_low_share, too_high_share, interval_width, rejection_rate and failure_share.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> analysed = mcsim.run("configs/two_modalities.yaml", overrides={"replicates": 500})
    >>> figure = figures.calibration(analysed)
    """
    for name in measures or [""]:  # no measure at all gets the same advice
        if name not in _LABELS:
            raise InputError(
                f"{keyword('measures')}: '{name}' is none; {suggestion(name, _LABELS)}"
            )
    needed = [variable for variable in Analysed.variables if variable.name in measures]
    slices.require_result(result, needed)
    if "modality" in result.dims:
        result = result.isel(modality=[-1])
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    columns = next(count for count in (3, 2, 1) if len(measures) % count == 0)
    rows = len(measures) // columns
    figure, panels = canvas(axes, rows, columns, height=0.6 + 1.7 * rows, sharex=True)
    for index, (ax, name) in enumerate(zip(panels, measures, strict=True)):
        _panel(ax, part, along, name, names_methods=index == 0)
        if index < len(panels) - columns:
            ax.set_xlabel("")
    panels[0].set_title(slices.title(result, note))
    return figure


def _shown(part: xr.Dataset, name: str) -> tuple[xr.DataArray, xr.DataArray]:
    """A measure and its error, on the scale that its label names."""
    value = part[name]
    se = part[f"{name}_se"]
    if name == "interval_width":
        return value, se
    if name not in ("estimator_bias", "estimator_mse"):
        return 100 * value, 100 * se
    true_variance = part.get("true_variance", part["ten_term"])  # format 1 has only ten_term
    true_variance = true_variance.where(true_variance > 0)
    if name == "estimator_mse":
        value = value**0.5
        se = se / (2 * value)
    elif "true_variance_se" in part:
        se = _error_of_relative_bias(part, value / true_variance)
    return 100 * value / true_variance, 100 * se / true_variance


def _error_of_relative_bias(part: xr.Dataset, relative: xr.DataArray) -> xr.DataArray:
    """The standard error of bias / true_variance by the delta method, times `true_variance`.

    The two are correlated, since the bias is the estimated variance less the true one.
    """
    of_bias = part["estimator_bias_se"] ** 2
    of_true = part["true_variance_se"] ** 2
    twice_covariance = part["estimated_variance_se"] ** 2 - of_bias - of_true
    return (of_bias - relative * twice_covariance + relative**2 * of_true).clip(0) ** 0.5


def _panel(ax: Any, part: xr.Dataset, along: str, name: str, names_methods: bool) -> None:
    x = slices.positions(ax, part[along])
    methods = list(each(part, {"estimator"} & set(part.dims)))
    names = _method_names(part)
    step = min(1, 8 / len(x)) / 40  # inches between the methods, so that none hides another
    for index, method in enumerate(methods):
        label = names[index] if names_methods else None
        drawn = points(ax, x, *_shown(method, name), index, label=label, markersize=3)
        inches = (index - (len(methods) - 1) / 2) * step
        shift = ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        for artist in drawn.get_children():
            artist.set_transform(ax.transData + shift)
    _draw_nominal(ax, x, part, along, name)
    if name == "rejection_rate" and "formula_power" in part and part["formula_power"].count():
        power = 100 * part["formula_power"]
        ax.plot(x, power, "_", markersize=10, color=GREY, label="formula", gid=KEY)
    if name in ("negative_share", "failure_share"):  # which are often 0 throughout
        top = max(ax.get_ylim()[1], 1)
        ax.set_ylim(-top / 20, top)
    ax.set_ylabel(_LABELS[name])


def _method_names(part: xr.Dataset) -> list[str]:
    if "estimator" not in part.coords:
        return ["simulated"]
    return style.distinct_texts(np.ravel(part["estimator"]), 24)


def _levels(part: xr.Dataset, along: str) -> tuple[np.ndarray, np.ndarray]:
    """At each place along x, in percent: the level of its intervals, and that of its test.

    Both are NaN where the result no longer says which of its swept values they had.
    """
    is_difference = bool(np.any(part.coords.get("is_difference", False)))
    places = each(part, [along]) if is_axis_of("analysis", along) else [part]
    levels = []
    for place in places:
        possible = set()
        for test in analyses_of(place):
            is_one_sided = is_difference and test.margin is not None
            possible.add((test.alpha, test.one_sided_level if is_one_sided else test.alpha))
        levels.append(possible.pop() if len(possible) == 1 else (np.nan, np.nan))
    of_intervals, of_tests = 100 * np.broadcast_to(levels, (part.sizes[along], 2)).T
    return of_intervals, of_tests


def _draw_nominal(ax: Any, x: np.ndarray, part: xr.Dataset, along: str, name: str) -> None:
    """A line at what a perfect method would give, for the measures that have such a value."""
    of_intervals, of_tests = _levels(part, along)
    by_measure = {
        "estimator_bias": np.zeros(x.shape),
        "coverage": 100 - of_intervals,
        "rejection_rate": of_tests,
        "too_low_share": of_intervals / 2,
        "too_high_share": of_intervals / 2,
    }
    if name not in by_measure or np.isnan(by_measure[name]).any():
        return
    nominal = by_measure[name]
    if np.ptp(nominal) > 0:
        ax.plot(x, nominal, color=GREY, linewidth=0.6, zorder=0)
    else:
        ax.axhline(nominal[0], color=GREY, linewidth=0.6, zorder=0)
    if name != "estimator_bias":
        key(ax, "nominal", linewidth=0.6)
