"""The decomposition into r, c, rc and ε."""

import itertools
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.curves import curve
from mcsim.figures.finishing import Look, canvas, key, styled
from mcsim.figures.impossible import mark_impossible
from mcsim.figures.merit_names import variance_label
from mcsim.figures.style import GREY, points
from mcsim.figures.ticks import log_axis
from mcsim.runs.results.kinds import TERMS, require
from mcsim.runs.results.selection import SIZES
from mcsim.simulation.measurements import Decomposition
from mcsim.simulation.predicting.predicted import VARIANCES
from mcsim.stats.theory.terms import TEN, Part

_SYMBOLS = {Part.CASE: "c", Part.READER: "r", Part.INTERACTION: "rc", Part.NOISE: "ε"}
_BINS = 12


def _predicted(series: xr.Dataset, x: np.ndarray, along: str, part: Part) -> tuple[Any, Any]:
    """The line of one variance part: its formula along a size, and otherwise its cells."""
    if along not in SIZES:
        return x, series["predicted_component"]
    own_terms = series["contribution"] * (TEN.parts == part)
    return curve(series.assign(contribution=own_terms), along, "predicted_component")


@styled
def decomposition(
    result: xr.Dataset, axes: Any = None, *, along: str | None = None, **look: Unpack[Look]
) -> Figure:
    """The four variances, measured without the expansion, on the lines that it predicts.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run`, with `decompose`.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the longest.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.decomposition(mcsim.run(result, overrides={"decompose": True}))
    """
    slices.require_result(result, (*Decomposition.variables, *VARIANCES))
    along = along or slices.main_axis(result)
    shown, note = slices.keeping(result, along)
    figure, (ax,) = canvas(axes, height=2.9)
    x = slices.positions(ax, shown[along])
    for part, symbol in _SYMBOLS.items():
        series = shown.isel(component=part)
        measured = series["measured_component"], series["measured_component_se"]
        points(ax, x, *measured, part, label=f"Var {symbol}")
        if "predicted_component" in shown:
            manner: dict[str, Any] = {"color": style.colour(part), "linewidth": 0.8}
            if len(x) == 1 or not slices.is_numeric(shown[along]):  # nothing lies between them
                manner |= {"marker": "_", "markersize": 10, "linestyle": "none"}
            ax.plot(*_predicted(series, x, along, part), **manner)
    if "predicted_component" in shown:
        key(ax, "predicted")
    mark_impossible(ax, x, shown, along)
    log_axis(ax.yaxis, shown["measured_component"])
    ax.set(ylabel=variance_label(shown), title=slices.title(result, note))
    return figure


@styled
def linear_terms(terms: xr.DataArray, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """The terms of Eq. 82: uncorrelated, not independent, and not normal.

    Parameters
    ----------
    terms : xarray.DataArray
        From `mcsim.linear_terms`.
    axes : matplotlib Axes, optional
        Three to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> one_cell = mcsim.load_config("configs/paper/linear_terms.yaml", {"replicates": 1000})
    >>> figure = figures.linear_terms(mcsim.linear_terms(one_cell))
    """
    require(terms, TERMS)
    figure, (left, middle, right) = canvas(axes, 1, 3, height=2.8)
    scaled = terms.values / terms.values.std(axis=1, keepdims=True)  # [part, study]
    _correlations(left, scaled)
    _dependence(middle, terms.values, scaled)
    _quantiles(right, scaled)
    return figure


def _correlations(ax: Any, scaled: np.ndarray) -> None:
    """The correlation of each pair of terms, and of their squares."""
    pairs = list(itertools.combinations(Part, 2))
    x = np.arange(len(pairs))
    for index, (name, values) in enumerate({"terms": scaled, "their squares": scaled**2}.items()):
        standard = values - values.mean(axis=1, keepdims=True)
        standard /= standard.std(axis=1, keepdims=True)
        products = np.array([standard[first] * standard[second] for first, second in pairs])
        se = products.std(axis=1) / np.sqrt(products.shape[1])
        points(ax, x, products.mean(axis=1), se, index, label=name)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_xticks(x, [f"{_SYMBOLS[first]},{_SYMBOLS[second]}" for first, second in pairs])
    ax.set(xlabel="pair of terms", ylabel="correlation", title="uncorrelated")


def _dependence(ax: Any, terms: np.ndarray, scaled: np.ndarray) -> None:
    """How the variances of rc and ε change with c + r."""
    bins = np.array_split(np.argsort(scaled[Part.CASE] + scaled[Part.READER]), _BINS)
    c_plus_r = terms[Part.CASE] + terms[Part.READER]
    centres = [c_plus_r[studies].mean() for studies in bins]
    for part in (Part.INTERACTION, Part.NOISE):
        squares = [scaled[part, studies] ** 2 for studies in bins]
        means = [in_bin.mean() for in_bin in squares]
        se = [in_bin.std() / np.sqrt(len(in_bin)) for in_bin in squares]
        points(ax, centres, means, se, part, label=_SYMBOLS[part], linestyle="-")
    ax.axhline(1, color=GREY, linewidth=0.6, zorder=0)
    ax.set(xlabel="c + r", ylabel="variance there / overall", title="not independent")
    ax.locator_params("x", nbins=4)


def _quantiles(ax: Any, scaled: np.ndarray) -> None:
    """Each term's quantiles against the normal's."""
    z = np.linspace(-3.5, 3.5, 57)
    shares = [NormalDist().cdf(value) for value in z]
    for part, symbol in _SYMBOLS.items():
        ax.plot(z, np.quantile(scaled[part], shares), label=symbol, **style.line(part))
    ax.axline((0, 0), slope=1, color="0.7", linewidth=0.6, zorder=0)
    key(ax, "normal", color="0.7")
    ax.set(xlabel="normal quantile", ylabel="quantile / SD", title="not normal")
