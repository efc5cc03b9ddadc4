"""The terms, coefficients, moments and bounds of the expansion."""

import math
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.finishing import Look, canvas, key, legend_beside, minor, styled, title_of_all
from mcsim.figures.impossible import mark_impossible
from mcsim.figures.merit_names import variance_label
from mcsim.figures.style import GREY, PALE, points
from mcsim.figures.ticks import log_axis
from mcsim.runs.results.constraints import bounded_quantities
from mcsim.runs.results.extrapolation import best_split, prevalence_form
from mcsim.runs.results.fit import fit_coefficients, fit_moments
from mcsim.runs.results.selection import SIZES, judged, thirteen
from mcsim.simulation.predicting.predicted import AUC_VARIABLES, COEFFICIENTS, MOMENTS, VARIANCES
from mcsim.stats.theory.terms import THIRTEEN, THREE, Part, Term

# A shade for each variance part, from dark to light, and a hatch for each term within it.
_SHADES = {
    Part.CASE: "#0072B2",
    Part.READER: "#333333",
    Part.INTERACTION: "#E69F00",
    Part.NOISE: "#CDE8F7",
}
_HATCHES = {(1,): "////", (0, 1): "...."}
"""By the truths whose numbers of cases divide the term. The other terms are plain."""
_TERMS_BY_NAME = {term.name: term for term in (THIRTEEN + THREE).members}
_BAR_WIDTH = 0.7
_OUTLINE = {"edgecolor": "black", "linewidth": 0.3}
_MOST_BARS = 20
_MOST_PARTED_BARS = 60  # more are slow to draw one by one, and their outlines hide their shades


def _fill(term: Term) -> dict[str, str]:
    if term in THREE.members and term.part == Part.READER:  # which holds the interaction too
        return {"color": _SHADES[Part.INTERACTION], "hatch": ""}
    return {"color": _SHADES[term.part], "hatch": _HATCHES.get(term.truths, "")}


def stack_terms(ax: Any, x: np.ndarray, heights: dict[str, np.ndarray]) -> None:
    """Bars of the terms, by name. Positive ones rise from zero, and negative estimates hang."""
    above = np.zeros(len(x))
    below = np.zeros(len(x))
    for name, height in heights.items():
        base = np.where(height < 0, below, above)
        manner = _fill(_TERMS_BY_NAME[name]) | _OUTLINE | {"label": style.text(name, 12)}
        if len(x) <= _MOST_PARTED_BARS:
            ax.bar(x, height, _BAR_WIDTH, base, **manner)
        else:
            edges = np.append(x, x[-1] + 1) - 0.5
            manner |= {"facecolor": manner.pop("color"), "linewidth": 0}
            ax.stairs(base + height, edges, baseline=base, fill=True, **manner)
        above += height.clip(min=0)
        below += height.clip(max=0)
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
    step = math.ceil(part.sizes[along] / _MOST_BARS)
    left_out = slices.left_out(part, along, math.ceil(part.sizes[along] / step))
    part = part.isel({along: slice(None, None, step)})
    figure, (ax,) = canvas(axes, height=2.9)
    x = slices.positions(ax, part[along], evenly=True)
    stack_terms(ax, x, dict(zip(part["term"].values, part["contribution"].values.T, strict=True)))
    predicted, _ = judged(part)
    for_patients = (predicted - part["ten_term"]).fillna(0).values
    if for_patients.any():
        base = part["ten_term"]
        ax.bar(x, for_patients, _BAR_WIDTH, base, label="patients", color="white", **_OUTLINE)
    if "variance" in part:
        simulated = part["variance"], part["variance_se"]
        points(ax, x, *simulated, index=3, markerfacecolor="white", label="simulated", zorder=3)
    mark_impossible(ax, x, part, along)
    ax.set_ylim(bottom=0)
    ax.set(ylabel=variance_label(part), title=slices.title(result, note, left_out))
    legend_beside(ax)
    return figure


def _can_be_fitted(part: xr.Dataset) -> bool:
    return "variance" in part and bool(part.attrs["fully_crossed"])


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
    predicted = thirteen(part)
    x = np.arange(len(THIRTEEN))
    manner = {"color": "#CDE8F7", "edgecolor": GREY, "linewidth": 0.5, "label": "predicted"}
    top.bar(x, predicted, _BAR_WIDTH, yerr=2 * thirteen(part, "_se").values, **manner)
    if _can_be_fitted(part):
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
    for ax in (top, bottom):
        ax.set_xlim(x[0] - _BAR_WIDTH, x[-1] + _BAR_WIDTH)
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
    x = np.arange(part.sizes["equation"])
    excess = part["moment"].values - part["mu"].item() ** 2
    dashes: dict[str, Any] = {"marker": "_", "markersize": 14, "markeredgewidth": 1.2}
    points(ax, x, excess, part["moment_se"], label="predicted", **dashes)
    if _can_be_fitted(part):
        fitted, se = fit_moments(part)
        points(ax, x, fitted, se, index=1, label="from the simulated sweep")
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
    of_model = style.marks(0)
    of_cell = style.marks(1) | {"marker": "|", "markersize": 6}
    for row, share in enumerate(used.values()):
        values = np.unique(share.round(3))
        manner = of_cell if share.ndim else of_model
        ax.plot(values, np.full(len(values), row), linestyle="none", zorder=3, **manner)
    ax.axvline(1, color=GREY, linewidth=0.8)
    key(ax, "of the model", linestyle="none", **of_model)
    key(ax, "of a cell", linestyle="none", **of_cell)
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
        curve = curves.sel(total=total)
        best = best_split(part, total)
        manner = style.line(index)
        left.plot(curve["prevalence"], curve["case_variance"], label=f"$N$ = {total}", **manner)
        left.plot(best["best_n1"] / total, best["variance"], "k*", markersize=7, zorder=4)
        right.plot(curve["prevalence"], 100 * curve["dropping_error"], **manner)
        if "measured_component" in part and {*SIZES, "component"} <= set(part.dims):
            _measured_splits(left, part, total, index)
    key(left, "best split", color="black", marker="*", markersize=7, linestyle="none")
    log_axis(left.yaxis, curves["case_variance"])
    left.set(xlabel="prevalence, φ", ylabel="Var c")
    title_of_all(slices.title(result, note))
    right.set(xlabel="prevalence, φ", ylabel="lost without the second term, %", ylim=(0, None))
    return figure


def _measured_splits(ax: Any, part: xr.Dataset, total: int, index: int) -> None:
    """The measured Var c of the cells that have this many cases in all."""
    n1 = part["n1"][np.isin(total - part["n1"], part["n0"])].rename(n1="split")
    cells = part.sel(n0=total - n1, n1=n1).sel(component="case").isel(n_readers=0, k=0)
    measured = cells["measured_component"], cells["measured_component_se"]
    points(ax, n1.values / total, *measured, index, markerfacecolor="white")
    if n1.size:
        key(ax, "simulated", marker="o", markerfacecolor="white", linestyle="none")
