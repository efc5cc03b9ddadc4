"""How the analysis of each simulated study fared."""

import json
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
    for name in measures or [""]:
        if name not in _LABELS:
            raise InputError(
                f"{keyword('measures')}: '{name}' is none; {suggestion(name, _LABELS)}"
            )
    slices.require_result(result, [v for v in Analysed.variables if v.name in measures])
    if "modality" in result.dims:
        result = result.isel(modality=[-1])
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    columns = 3 if len(measures) % 3 == 0 else 2 - len(measures) % 2
    rows = len(measures) // columns
    figure, panels = canvas(axes, rows, columns, height=0.6 + 1.7 * rows, sharex=True)
    for index, (ax, name) in enumerate(zip(panels, measures, strict=True)):
        _panel(ax, part, along, name, names_methods=index == 0)
        if index < len(panels) - columns:
            ax.set_xlabel("")
    panels[0].set_title(slices.title(result, note))
    return figure


def _shown(part: xr.Dataset, name: str) -> tuple[xr.DataArray, xr.DataArray]:
    """A measure and its error, in the unit of its label."""
    value, se = part[name], part[f"{name}_se"]
    if name == "estimator_mse":
        value, se = value**0.5, se / (2 * value**0.5)
    if name == "interval_width":
        return value, se
    unit: Any = 1
    if name.startswith("estimator"):  # a result of format 1 has only ten_term
        unit = part.get("true_variance", part["ten_term"]).where(lambda true: true > 0)
    if name == "estimator_bias" and "true_variance_se" in part:
        se = _error_of_relative_bias(part, value / unit)
    return 100 * value / unit, 100 * se / unit


def _error_of_relative_bias(part: xr.Dataset, relative: xr.DataArray) -> xr.DataArray:
    """Times `true_variance`, which is in the bias too, and may come from the same studies."""
    of_bias = part["estimator_bias_se"] ** 2
    of_true = part["true_variance_se"] ** 2
    twice_covariance = part["estimated_variance_se"] ** 2 - of_bias - of_true
    return (of_bias - relative * twice_covariance + relative**2 * of_true).clip(0) ** 0.5


def _panel(ax: Any, part: xr.Dataset, along: str, name: str, names_methods: bool) -> None:
    x = slices.positions(ax, part[along])
    methods = list(each(part, {"estimator"} & set(part.dims)))
    for index, one in enumerate(methods):
        label = "simulated"
        if "estimator" in one.coords:
            label = style.text(one["estimator"].item(), 24)
        drawn = points(
            ax, x, *_shown(one, name), index, label=label if names_methods else None, markersize=3
        )
        inches = (
            (index - (len(methods) - 1) / 2) / 40 * min(1, 8 / len(x))
        )  # side by side, so that none is hidden
        for artist in drawn.get_children():
            artist.set_transform(
                ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
            )
    alpha = json.loads(part.attrs["config"])["analysis"]["alpha"]
    alpha = 100 * np.broadcast_to(part.coords.get("analysis.alpha", alpha), x.shape)
    nominal = {"estimator_bias": 0 * alpha, "coverage": 100 - alpha, "rejection_rate": alpha}
    nominal |= {"too_low_share": alpha / 2, "too_high_share": alpha / 2}
    if name in nominal and np.ptp(nominal[name]):
        ax.plot(x, nominal[name], color=GREY, linewidth=0.6, zorder=0)
    elif name in nominal:
        ax.axhline(nominal[name][0], color=GREY, linewidth=0.6, zorder=0)
    if name in nominal and name != "estimator_bias":
        key(ax, "nominal", linewidth=0.6)
    if name == "rejection_rate" and "formula_power" in part and part["formula_power"].count():
        ax.plot(
            x, 100 * part["formula_power"], "_", markersize=10, color=GREY, label="formula", gid=KEY
        )
    if name in ("negative_share", "failure_share"):
        top = max(ax.get_ylim()[1], 1)
        ax.set_ylim(-top / 20, top)
    ax.set_ylabel(_LABELS[name])
