"""The terms, coefficients, moments and bounds of the expansion."""

from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.finishing import Look, canvas, key, legend_beside, minor, styled
from mcsim.figures.style import GREY, PALE, points
from mcsim.figures.ticks import log_axis
from mcsim.runs.results.constraints import bounded_quantities
from mcsim.runs.results.extrapolation import best_split, prevalence_form
from mcsim.runs.results.fit import fit_coefficients, fit_moments
from mcsim.runs.results.selection import SIZES, judged, thirteen
from mcsim.simulation.predicting.predicted import AUC_VARIABLES, COEFFICIENTS, MOMENTS, VARIANCES

# A shade for each variance component, from dark to light, and a hatch for each term within it.
_SHADES = 3 * ["#0072B2"] + ["#333333"] + 3 * ["#E69F00"] + 3 * ["#CDE8F7"]
_HATCHES = ["", "////", "....", "", *2 * ["", "////", "...."]]
_TERM_LOOKS = list(zip(_SHADES, _HATCHES, strict=True))
_MOST_BARS = 20


def stack_terms(ax: Any, x: np.ndarray, heights: dict[str, np.ndarray]) -> None:
    """Positive terms rise from zero, and negative estimates hang below it."""
    looks = _TERM_LOOKS[1::3] if len(heights) == 3 else _TERM_LOOKS
    above = below = np.zeros(len(x))
    for (name, height), (shade, hatch) in zip(heights.items(), looks, strict=False):
        manner = {"color": shade, "hatch": hatch, "edgecolor": "black", "linewidth": 0.3}
        ax.bar(
            x, height, 0.7, np.where(height < 0, below, above), label=style.text(name, 12), **manner
        )
        above, below = above + height.clip(0), below + height.clip(max=0)
    ax.use_sticky_edges = False
    ax.set_xlim(-0.6, len(x) - 0.4)


@styled
def terms(
    result: xr.Dataset, axes: Any = None, *, along: str | None = None, **look: Unpack[Look]
) -> Figure:
    """Each term's contribution, stacked, with the simulated variance on top.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the longest.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.terms(result, along="k")
    """
    slices.require_result(result, VARIANCES)
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    part = part.isel({along: slice(None, None, -(-part.sizes[along] // _MOST_BARS))})
    figure, (ax,) = canvas(axes, height=2.9)
    x = slices.positions(ax, part[along], evenly=True)
    stack_terms(ax, x, dict(zip(part["term"].values, part["contribution"].values.T, strict=True)))
    if (rest := (judged(part)[0] - part["ten_term"]).values).any():
        manner: dict[str, Any] = {"color": "white", "edgecolor": "black", "linewidth": 0.3}
        ax.bar(x, rest, 0.7, part["ten_term"], label="patients", **manner)
    if "variance" in part:
        manner = {"markerfacecolor": "white", "label": "simulated", "zorder": 3}
        points(ax, x, part["variance"], part["variance_se"], 3, **manner)
    ax.set_ylim(bottom=0)
    ax.set(ylabel=slices.variance_label(result), title=slices.title(result, note))
    legend_beside(ax)
    return figure


@styled
def coefficients(result: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """Predicted coefficients, with those that least squares recovers from the sweep.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`, of the AUC.
    axes : matplotlib Axes, optional
        Two to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.coefficients(result)
    """
    slices.require_result(result, COEFFICIENTS)
    part, note = slices.one_model(result)
    figure, (top, bottom) = canvas(axes, 2, height=3.4, sharex=True, height_ratios=(3, 1))
    predicted, x = thirteen(part), np.arange(13)
    manner = {"color": "#CDE8F7", "edgecolor": GREY, "linewidth": 0.5, "label": "predicted"}
    top.bar(x, predicted, 0.7, yerr=2 * thirteen(part, "_se").values, **manner)
    if "variance" in part and part.attrs["fully_crossed"]:
        fit = fit_coefficients(part)
        points(top, x, fit["estimate"], fit["se"], label="fitted to the sweep")
        z = (fit["estimate"] - predicted) / np.hypot(fit["se"], fit["predicted_se"])
        bottom.plot(x, z, linestyle="none", **style.marks(0))
        if not fit["identified"].all():
            bottom.set_xlabel("no mark: the grid cannot identify it", color=GREY)
    bottom.axhspan(-2, 2, color=PALE, linewidth=0, zorder=0)
    key(top, "z within ±2", color=PALE, linewidth=6)
    minor(bottom)
    bottom.set_xticks(x, predicted["coefficient"].values)
    bottom.set_ylabel("z")
    bottom.margins(y=0.15)
    top.set_xlim(-0.7, 12.7)
    bottom.set_xlim(-0.7, 12.7)
    top.set_xticks(x)
    top.tick_params(labelbottom=False)
    top.set(ylabel="coefficient", title=slices.title(result, note))
    return figure


@styled
def moments(result: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """The moments of Eqs. 75–81 less μ², beside those that least squares recovers from the sweep.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`, of the AUC.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.moments(result)
    """
    slices.require_result(result, (*MOMENTS, *COEFFICIENTS))
    part, note = slices.one_model(result)
    figure, (ax,) = canvas(axes, height=2.7)
    x, mu = np.arange(part.sizes["equation"]), part["mu"].item()
    excess = part["moment"].values - mu**2
    manner: dict[str, Any] = {
        "marker": "_",
        "markersize": 14,
        "markeredgewidth": 1.2,
        "label": "predicted",
    }
    points(ax, x, excess, part["moment_se"], **manner)
    if "variance" in part and part.attrs["fully_crossed"]:
        fitted, se = fit_moments(part)
        points(ax, x, fitted, se, 1, label="from the simulated sweep")
        excess = np.append(excess, fitted[fitted > 0])
    log_axis(ax.yaxis, excess)
    ax.set_xticks(x, part["equation"].values)
    ax.set(xlabel="equation", ylabel="moment − μ²", title=slices.title(result, note))
    return figure


@styled
def bounds(result: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """How much of each upper limit is used: by the coefficients, and by each cell's variance.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`, of the AUC.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.bounds(result)
    """
    slices.require_result(result, AUC_VARIABLES)
    part, note = slices.one_model(result)
    figure, (ax,) = canvas(axes, height=2.9)
    used = {
        name: value / limit.where(limit > 0)
        for name, (value, _, limit) in bounded_quantities(part).items()
        if not np.isinf(limit).any()
    }
    for row, share in enumerate(used.values()):
        values = np.unique(share.round(3))
        manner = style.marks(1) | {"marker": "|", "markersize": 6} if share.ndim else style.marks(0)
        ax.plot(values, np.full(len(values), row), linestyle="none", zorder=3, **manner)
    ax.axvline(1, color=GREY, linewidth=0.8)
    key(ax, "of the model", linestyle="none", **style.marks(0))
    key(ax, "of a cell", linestyle="none", **style.marks(1) | {"marker": "|", "markersize": 6})
    key(ax, "limit")
    ax.set_yticks(range(len(used)), list(used))
    ax.grid(axis="y", color=PALE)
    ax.set(xlim=(-0.03, max(1.05, ax.get_xlim()[1])), ylim=(len(used) - 0.5, -0.5))
    ax.set(xlabel="share of the upper limit", title=slices.title(result, note))
    return figure


@styled
def prevalence(
    result: xr.Dataset,
    axes: Any = None,
    *,
    totals: tuple[int, ...] = (10, 40, 160),
    **look: Unpack[Look],
) -> Figure:
    """Var c by prevalence with the best splits, and the share lost with Eq. 103's second term.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run` or `mcsim.predict`, of the AUC.
    axes : matplotlib Axes, optional
        Two to draw on. By default those of a new figure.
    totals : tuple of int
        The numbers of cases to draw a curve for.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.prevalence(result, totals=(20, 100))
    """
    slices.require_result(result, COEFFICIENTS)
    part, note = slices.one_model(result)
    figure, (left, right) = canvas(axes, 1, 2)
    curves = prevalence_form(part, totals, np.linspace(0.04, 0.96, 93))
    for index, total in enumerate(totals):
        one, best, manner = curves.sel(total=total), best_split(part, total), style.line(index)
        left.plot(one["prevalence"], one["case_variance"], label=f"$N$ = {total}", **manner)
        left.plot(best["best_n1"] / total, best["variance"], "k*", markersize=7, zorder=4)
        right.plot(one["prevalence"], 100 * one["dropping_error"], **manner)
        if "measured_component" in part and {*SIZES, "component"} <= set(part.dims):
            n1 = part["n1"][np.isin(total - part["n1"], part["n0"])].rename(n1="split")
            cells = part.sel(n0=total - n1, n1=n1).sel(component="case").isel(n_readers=0, k=0)
            measured = cells["measured_component"], cells["measured_component_se"]
            points(left, n1.values / total, *measured, index, markerfacecolor="white")
            if n1.size:
                key(left, "simulated", marker="o", markerfacecolor="white", linestyle="none")
    key(left, "best split", color="black", marker="*", markersize=7, linestyle="none")
    log_axis(left.yaxis, curves["case_variance"])
    left.set(xlabel="prevalence, φ", ylabel="Var c", title=slices.title(result, note))
    right.set(xlabel="prevalence, φ", ylabel="lost without the second term, %", ylim=(0, None))
    return figure
