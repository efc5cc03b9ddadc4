"""Simulated variances beside the predicted ones."""

from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.curves import curve
from mcsim.figures.finishing import Look, canvas, key, minor, styled
from mcsim.figures.style import GREY, PALE, points
from mcsim.figures.ticks import log_axis
from mcsim.runs.results.agreement import verdict
from mcsim.runs.results.extrapolation import floors as floor_values
from mcsim.runs.results.kinds import EXPERIMENT, require
from mcsim.runs.results.selection import SIZES, each, grid_axes, judged, label
from mcsim.simulation import performance
from mcsim.simulation.predicting.predicted import MERIT_MEAN, VARIANCES
from mcsim.simulation.variables import Variable, judged_name

_MOST_SERIES = 5
_MOST_DRAWN_AS_VECTORS = 2000


def _series(part: xr.Dataset, by: str | None) -> list[tuple[str | None, xr.Dataset]]:
    if by is None:
        return [(None, part)]
    chosen = np.unique(np.linspace(0, part.sizes[by] - 1, _MOST_SERIES).round().astype(int))
    return [(slices.setting(by, part[by].values[i]), part.isel({by: i})) for i in chosen]


def _prediction(
    ax: Any, x: np.ndarray, series: xr.Dataset, along: str, name: str, **manner: Any
) -> None:
    """A curve along numbers, and a dash at each place otherwise."""
    if len(x) > 1 and slices.is_numeric(series[along]):
        ax.plot(*curve(series, along, name), linewidth=0.8, **manner)
    else:
        ax.plot(x, series[name], **manner | {"marker": "_", "markersize": 10, "linestyle": "none"})


@styled
def variance(
    result: xr.Dataset,
    axes: Any = None,
    *,
    along: str | None = None,
    by: str | None = None,
    **look: Unpack[Look],
) -> Figure:
    """Variance along one axis, over a panel of residuals.

    Lines are predictions, and dotted ones the floors that more of `along` cannot lower.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`.
    axes : matplotlib Axes, optional
        Two to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the longest.
    by : str, optional
        An axis for whose values to draw separate series.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.variance(result, along="n0", by="k")
    """
    slices.require_result(result, VARIANCES)
    swept = slices.swept_axes(result)
    along = along or slices.main_axis(result)
    by = by or next(
        (axis for axis in ["modality", *swept] if axis in swept and axis != along), None
    )
    part, note = slices.keeping(result, along, by)
    figure, (top, bottom) = canvas(axes, 2, height=3.3, sharex=True, height_ratios=(3, 1))
    x = slices.positions(top, part[along])
    slices.positions(bottom, part[along])
    top.tick_params(labelbottom=False)
    minor(bottom)
    shown, has_patients = [part["ten_term"].values.ravel()], "clustered_variance" in part
    key(top, "predicted with patients" if has_patients else "predicted")
    if has_patients:
        key(top, "for independent cases", linestyle="--")
    for index, (name, one) in enumerate(_series(part, by)):
        colour, (predicted, predicted_se) = style.line(index)["color"], judged(one)
        _prediction(top, x, one, along, judged_name(one), color=colour)
        if has_patients:
            _prediction(top, x, one, along, "ten_term", color=colour, linestyle="--", alpha=0.6)
            shown.append(predicted.values)
        limits = floor_values(one)
        more = (
            "cases" if along in (slices.BALANCED, "n_cases") else along if along in SIZES else None
        )
        has_floor = more in limits["more"].values and "clustered_variance" not in one
        if has_floor and (floor := limits.sel(more=more).values[-1]) > 0:
            top.axhline(floor, color=colour, linestyle=":", linewidth=0.8)
            key(top, "floor", linestyle=":")
            shown.append(np.array([floor]))
        if "variance" not in one:
            top.plot(x, predicted, linestyle="none", label=name, **style.marks(index))
            continue
        points(top, x, one["variance"], one["variance_se"], index, label=name or "simulated")
        percent = 100 / predicted.where(predicted > 0)
        error = np.hypot(one["variance_se"], predicted_se) * percent
        if name:
            key(top, "simulated", marker="o", linestyle="none")
        points(bottom, x, (one["variance"] - predicted) * percent, error, index, markersize=2.5)
        shown.append(one["variance"].values)
    log_axis(top.yaxis, np.concatenate(shown))
    top.set(xlabel="", ylabel=slices.variance_label(result), title=slices.title(result, note))
    bottom.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    bottom.set_ylabel("excess, %")
    return figure


@styled
def floors(result: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """Three `variance` figures side by side: more cases, more readers and more readings.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`.
    axes : matplotlib Axes, optional
        Two rows of three to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.floors(result)
    """
    by_total = isinstance(result, xr.Dataset) and "n_cases" in result.dims
    slices.require_result(result, VARIANCES, dims=("n_readers", "k") if by_total else SIZES)
    figure, panels = canvas(axes, 2, 3, height=3.1, sharex="col", height_ratios=(3, 1))
    cases = "n_cases" if by_total else "n0"
    if not by_total and (even := slices.balanced(result)).sizes[slices.BALANCED] > 1:
        cases, result = slices.BALANCED, even
    views = [(cases, "n_readers"), ("n_readers", cases), ("k", "n_readers")]
    for column, (along, by) in enumerate(views):
        variance(result, panels[column::3], along=along, by=by)
        panels[column].set_title(
            panels[column].get_title().partition("\n")[2] if column else panels[0].get_title()
        )
        if column:
            panels[column].set_ylabel("")
            panels[column + 3].set_ylabel("")
    return figure


@styled
def agreement(result: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """Every cell's simulated variance against its prediction, over a panel of z.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run`.
    axes : matplotlib Axes, optional
        Two to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.agreement(result)
    """
    require(result, EXPERIMENT, needs=(*performance.VARIABLES, *VARIANCES))
    figure, (top, bottom) = canvas(axes, 2, height=3.5, sharex=True, height_ratios=(3, 1.2))
    outcome, names = verdict(result), (judged_name(result), "variance", "variance_se", "z")
    predicted, measured, se, z = (result[name].values.ravel() for name in names)
    both, fails = np.concatenate([predicted, measured]), outcome.disagrees.values.ravel()
    unjudged = outcome.unjudged.values.ravel()
    ends = [0.9 * np.fmin.reduce(both), 1.1 * np.fmax.reduce(both)]  # which pass over NaN
    top.plot(ends, ends, color=GREY, linewidth=0.6)
    bottom.axhspan(-2, 2, color=PALE, linewidth=0)
    key(top, "equal")
    key(top, "z within ±2", color=PALE, linewidth=6)
    minor(bottom)
    manner = {"markersize": 2.5, "rasterized": len(z) > _MOST_DRAWN_AS_VECTORS}
    series = {"within tolerance": ~fails & ~unjudged, "disagrees": fails, "not judged": unjudged}
    for index, (name, cells) in enumerate(series.items()):
        if cells.any():
            points(top, predicted[cells], measured[cells], se[cells], index, label=name, **manner)
            bottom.plot(
                predicted[cells], z[cells], linestyle="none", **style.marks(index), **manner
            )
    for axis in (top.xaxis, top.yaxis, bottom.xaxis):
        log_axis(axis, both)
    top.tick_params(labelbottom=False)
    top.set_title(slices.title(result, style.text(outcome, 50, lines=5)))
    top.set_ylabel(f"simulated {slices.variance_label(result)}")
    bottom.set(xlabel="predicted variance", ylabel="z")
    return figure


@styled
def mean(
    result: xr.Dataset,
    axes: Any = None,
    *,
    along: str | None = None,
    by: str | None = None,
    **look: Unpack[Look],
) -> Figure:
    """The mean AUC along an axis, with a series for each modality.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the first.
    by : str, optional
        An axis for whose values to draw separate series.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.mean(result, along="n_readers")
    """
    slices.require_result(result, [MERIT_MEAN])
    along = along or grid_axes(result)[0]
    if "modality" in result.dims:
        if not result["is_difference"].all():
            result = result.isel(modality=~result["is_difference"])
        by = by or (None if along == "modality" else "modality")
    part, note = slices.keeping(result, along, by)
    figure, (ax,) = canvas(axes)
    x = slices.positions(ax, part[along])
    for index, (name, one) in enumerate(_series(part, by)):
        value = "auc_mean" if "auc_mean" in one else "mu"
        y, se = (np.broadcast_to(one[key], x.shape) for key in (value, f"{value}_se"))
        points(
            ax,
            x,
            y,
            se,
            index,
            label=name or ("simulated" if "auc_mean" in one else "predicted"),
            linestyle=style.line(index)["linestyle"],
        )
    ax.set(
        ylabel=f"mean {slices.merit_name(result)}",
        title=slices.title(result, note),
    )
    return figure


@styled
def measured(result: xr.Dataset, variable: Variable, **look: Unpack[Look]) -> Figure:
    """Any measurement's variable along the longest axis, with a series for each of its labels."""
    along = slices.main_axis(result)
    part, note = slices.keeping(result, along)
    figure, (ax,) = canvas(None)
    x, own = slices.positions(ax, part[along]), [d for d in variable.dims if d in part.dims]
    for index, one in enumerate(each(part, own)):
        se = one[f"{variable.name}_se"] if variable.has_se else np.zeros(len(x))
        points(ax, x, one[variable.name], se, index, label=style.text(label(one, own)))
    ax.set(ylabel=variable.name.replace("_", " "), title=slices.title(result, note))
    return figure
