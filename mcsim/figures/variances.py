"""Simulated variances beside the predicted ones."""

from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.errors import InputError, keyword
from mcsim.figures import slices, style
from mcsim.figures.axis_words import BALANCED
from mcsim.figures.curves import curve
from mcsim.figures.finishing import Look, canvas, key, minor, styled, title_of_all
from mcsim.figures.impossible import mark_impossible
from mcsim.figures.merit_names import merit_name, variance_label
from mcsim.figures.style import GREY, PALE, points
from mcsim.figures.ticks import log_axis, room_for_numbers
from mcsim.runs.results.agreement import verdict
from mcsim.runs.results.extrapolation import floors as floor_values
from mcsim.runs.results.kinds import EXPERIMENT, require
from mcsim.runs.results.selection import SIZES, each, exists, judged, label, size_axes
from mcsim.simulation import performance
from mcsim.simulation.predicting.predicted import MERIT_MEAN, VARIANCES
from mcsim.simulation.variables import Variable, judged_name

_MOST_SERIES = len(style.COLOURS)
_SERIES_OF_TOO_MANY = 5
_MOST_DRAWN_AS_VECTORS = 2000


def _series(part: xr.Dataset, by: str | None) -> list[tuple[str | None, xr.Dataset]]:
    """The series to draw, with their names. Of too many, a few are taken."""
    if by is None:
        return [(None, part)]
    count = part.sizes[by]
    chosen = np.arange(min(count, _MOST_SERIES))  # the modalities come before their differences
    if count > _MOST_SERIES and by != "modality":
        chosen = np.linspace(0, count - 1, _SERIES_OF_TOO_MANY).round().astype(int)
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
    along = along or slices.main_axis(result)
    by = by or _axis_of_series(result, along)
    part, note = slices.keeping(result, along, by)
    figure, (top, bottom) = canvas(axes, 2, height=3.3, sharex=True, height_ratios=(3, 1))
    x = slices.positions(top, part[along])
    slices.positions(bottom, part[along])
    top.tick_params(labelbottom=False)
    minor(bottom)

    has_patients = "clustered_variance" in part
    if has_patients:
        key(top, "predicted with patients")
        key(top, "for independent cases", linestyle="--")
    else:
        key(top, "predicted")
    drawn: list[Any] = [part["ten_term"]]  # all that the scale must suit
    chosen = _series(part, by)
    for index, (name, series) in enumerate(chosen):
        colour = style.colour(index)
        predicted, _ = judged(series)
        _prediction(top, x, series, along, judged_name(series), color=colour)
        drawn.append(predicted)
        if has_patients:
            _prediction(top, x, series, along, "ten_term", color=colour, linestyle="--", alpha=0.6)
        elif floor := _floor(series, along):
            top.axhline(floor, color=colour, linestyle=":", linewidth=0.8)
            key(top, "floor", linestyle=":")
            drawn.append(floor)
        if "variance" in series:
            _simulated(top, x, series, index, name)
            _excess(bottom, x, series, index)
            drawn.append(series["variance"])
        else:
            top.plot(x, predicted, linestyle="none", label=name, **style.marks(index))
    mark_impossible(top, x, part, along)
    log_axis(top.yaxis, np.concatenate([np.ravel(values) for values in drawn]))
    title = slices.title(result, note, slices.left_out(part, by, len(chosen)))
    top.set(xlabel="", ylabel=variance_label(part), title=title)
    bottom.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    bottom.set_ylabel("excess, %")
    return figure


def _axis_of_series(result: xr.Dataset, along: str) -> str | None:
    """The modality if there are several, or else the longest other axis."""
    others = [axis for axis in slices.swept_axes(result) if axis != along]
    if "modality" in others:
        return "modality"
    return others[0] if others else None


def _floor(series: xr.Dataset, along: str) -> float | None:
    """The variance that more of `along` cannot lower, if that is known and above 0."""
    if along in (BALANCED, "n_cases"):
        more = "cases"
    elif along in SIZES:
        more = along
    else:
        return None
    known = floor_values(series)
    if more not in known["more"].values:
        return None
    floor = known.sel(more=more).values[-1]
    return floor if floor > 0 else None


def _simulated(ax: Any, x: np.ndarray, series: xr.Dataset, index: int, name: str | None) -> None:
    points(ax, x, series["variance"], series["variance_se"], index, label=name or "simulated")
    if name:
        key(ax, "simulated", marker="o", linestyle="none")


def _excess(ax: Any, x: np.ndarray, series: xr.Dataset, index: int) -> None:
    """How far the simulated variance lies above the predicted one, in percent."""
    predicted, predicted_se = judged(series)
    to_percent = 100 / predicted.where(predicted > 0)
    excess = (series["variance"] - predicted) * to_percent
    se = np.hypot(series["variance_se"], predicted_se) * to_percent
    points(ax, x, excess, se, index, markersize=2.5)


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
    if sizes := set(slices.panel_of(result).place) & set(size_axes(result)):
        raise InputError(f"{keyword('panels')}: this figure is drawn along '{min(sizes)}' already")
    figure, panels = canvas(axes, 2, 3, height=3.1, sharex="col", height_ratios=(3, 1))
    cases = "n_cases" if by_total else "n0"
    if not by_total:
        balanced = slices.balanced(result)
        if balanced.sizes[BALANCED] > 1:
            cases = BALANCED
            result = balanced
    views = [(cases, "n_readers"), ("n_readers", cases), ("k", "n_readers")]
    for column, (along, by) in enumerate(views):
        top, bottom = panels[column :: len(views)]
        variance(result, [top, bottom], along=along, by=by)
        top.set_title(style.without_name(top.get_title()))
        if column > 0:  # the first column says these for all
            top.set(ylabel="")
            bottom.set(ylabel="")
    title_of_all(slices.title(result, ""))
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
    whole, place = slices.panel_of(result)
    outcome = verdict(whole)  # whose tolerances depend on the number of cells
    predicted = result[judged_name(result)].values.ravel()
    simulated = result["variance"].values.ravel()
    se = result["variance_se"].values.ravel()
    z = result["z"].values.ravel()
    fails = outcome.disagrees.isel(place).values.ravel()
    unjudged = outcome.unjudged.isel(place).values.ravel()
    both = np.concatenate([predicted, simulated])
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
            points(top, predicted[cells], simulated[cells], se[cells], index, label=name, **manner)
            bottom.plot(
                predicted[cells], z[cells], linestyle="none", **style.marks(index), **manner
            )
    for axis in (top.xaxis, top.yaxis, bottom.xaxis):
        log_axis(axis, both)
    room_for_numbers(bottom)
    top.tick_params(labelbottom=False)
    top.set_title(slices.title(result, style.text(outcome, 50, lines=5)))
    top.set_ylabel(f"simulated {variance_label(result)}")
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
    """The mean figure of merit along an axis, with a series for each modality.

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
    along = along or slices.free_axes(result)[0]
    if "modality" in result.dims:
        if not result["is_difference"].all():
            result = result.isel(modality=~result["is_difference"])
        if along != "modality" and "modality" in slices.free_axes(result):
            by = by or "modality"
    part, note = slices.keeping(result, along, by)
    figure, (ax,) = canvas(axes)
    x = slices.positions(ax, part[along])
    is_simulated = "auc_mean" in part
    variable = "auc_mean" if is_simulated else "mu"
    unnamed = "simulated" if is_simulated else "predicted"
    chosen = _series(part, by)
    for index, (name, series) in enumerate(chosen):
        y = series[variable].where(exists(series))
        se = np.broadcast_to(series[f"{variable}_se"], x.shape)
        points(ax, x, y, se, index, label=name or unnamed, **style.line(index))
    mark_impossible(ax, x, part, along)
    title = slices.title(result, note, slices.left_out(part, by, len(chosen)))
    ax.set(ylabel=f"mean {merit_name(part)}", title=title)
    return figure


@styled
def measured(
    result: xr.Dataset, variable: Variable, *, along: str | None = None, **look: Unpack[Look]
) -> Figure:
    """Any measurement's variable along an axis, with a series for each of its labels."""
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    figure, (ax,) = canvas(None)
    x = slices.positions(ax, part[along])
    own_dims = [dim for dim in variable.dims if dim in part.dims]
    for index, series in enumerate(each(part, own_dims)):
        se = series[f"{variable.name}_se"] if variable.has_se else np.zeros(len(x))
        points(ax, x, series[variable.name], se, index, label=style.text(label(series, own_dims)))
    mark_impossible(ax, x, part, along)
    ax.set(ylabel=variable.name.replace("_", " "), title=slices.title(result, note))
    return figure
