"""The decomposition into r, c, rc and ε."""

from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.style import GREY, canvas, points, styled
from mcsim.results.kinds import TERMS, require
from mcsim.simulation.measurements import Decomposition

_SYMBOLS = ("c", "r", "rc", "ε")


@styled
def decomposition(result: xr.Dataset, axes: Any = None, *, along: str | None = None) -> Figure:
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
    slices.require_result(result, Decomposition.variables)
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    figure, (ax,) = canvas(axes, height=2.9)
    x = slices.positions(ax, part[along])
    for index, symbol in enumerate(_SYMBOLS):
        one = part.isel(component=index)
        measured = one["measured_component"], one["measured_component_se"]
        points(ax, x, *measured, index, label=f"Var {symbol}")
        if "predicted_component" in one:
            ax.plot(x, one["predicted_component"], "-_", color=style.COLOURS[index], linewidth=0.8)
    style.log_axis(ax.yaxis, part["measured_component"])
    ax.set(ylabel=slices.variance_label(result), title=slices.title(result, note))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0.1, borderaxespad=0)
    return figure


@styled
def linear_terms(terms: xr.DataArray, axes: Any = None) -> Figure:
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
    figure, (pairs, spread, quantiles) = canvas(axes, 1, 3, height=2.6)
    values = terms.values / terms.values.std(axis=1, keepdims=True)
    first, second = np.triu_indices(4, 1)
    for index, (name, power) in enumerate({"terms": 1, "their squares": 2}.items()):
        scores = values**power - (values**power).mean(axis=1, keepdims=True)
        scores /= scores.std(axis=1, keepdims=True)
        products = scores[first] * scores[second]
        se = products.std(axis=1) / np.sqrt(products.shape[1])
        points(pairs, np.arange(6), products.mean(axis=1), se, index, label=name)
    pairs.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    pairs.set_xticks(
        range(6), [f"{_SYMBOLS[a]},{_SYMBOLS[b]}" for a, b in zip(first, second, strict=True)]
    )
    pairs.set(xlabel="pair of terms", ylabel="correlation", title="uncorrelated")
    pairs.set_ylim(top=1.35 * pairs.get_ylim()[1])
    pairs.legend(loc="upper left")

    bins = np.array_split(np.argsort(values[0] + values[1]), 12)
    centres = [(terms.values[0] + terms.values[1])[members].mean() for members in bins]
    for index in (2, 3):
        squares = [values[index, members] ** 2 for members in bins]
        se = [part.std() / np.sqrt(len(part)) for part in squares]
        look = {"label": _SYMBOLS[index], "linestyle": "-"}
        points(spread, centres, list(map(np.mean, squares)), se, index, **look)
    spread.axhline(1, color=GREY, linewidth=0.6, zorder=0)
    spread.set(xlabel="c + r", ylabel="variance there / overall", title="not independent")
    spread.locator_params("x", nbins=4)
    spread.legend()

    levels = np.linspace(-3.5, 3.5, 57)
    observed = np.quantile(values, [NormalDist().cdf(level) for level in levels], axis=1)
    for index, symbol in enumerate(_SYMBOLS):
        quantiles.plot(levels, observed[:, index], label=symbol, **style.line(index))
    quantiles.axline((0, 0), slope=1, color="0.7", linewidth=0.6, zorder=0)
    quantiles.set(xlabel="normal quantile", ylabel="quantile / SD", title="not normal")
    quantiles.legend()
    return figure
