"""The decomposition into r, c, rc and ε."""

from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.curves import curve
from mcsim.figures.finishing import Look, canvas, key, styled
from mcsim.figures.style import GREY, points
from mcsim.figures.ticks import log_axis
from mcsim.runs.results.kinds import TERMS, require
from mcsim.runs.results.selection import SIZES
from mcsim.simulation.measurements import Decomposition
from mcsim.simulation.predicting.predicted import VARIANCES
from mcsim.stats.theory.terms import TEN

_SYMBOLS = ("c", "r", "rc", "ε")


def _predicted(one: xr.Dataset, x: np.ndarray, along: str, part: int) -> tuple[Any, Any]:
    if not slices.is_numeric(one[along]) or along not in SIZES:
        return x, one["predicted_component"]
    own = one.assign(contribution=one["contribution"] * (TEN.parts == part))
    return curve(own, along, "predicted_component")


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
    part, note = slices.keeping(result, along)
    figure, (ax,) = canvas(axes, height=2.9)
    x = slices.positions(ax, part[along])
    for index, symbol in enumerate(_SYMBOLS):
        one = part.isel(component=index)
        measured = one["measured_component"], one["measured_component_se"]
        points(ax, x, *measured, index, label=f"Var {symbol}")
        if "predicted_component" in one:
            manner = {"color": style.COLOURS[index], "linewidth": 0.8}
            ax.plot(*_predicted(one, x, along, index), **manner, marker="_" * (len(x) == 1))
    if "predicted_component" in part:
        key(ax, "predicted")
    log_axis(ax.yaxis, part["measured_component"])
    ax.set(ylabel=slices.variance_label(result), title=slices.title(result, note))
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
    figure, (pairs, spread, quantiles) = canvas(axes, 1, 3, height=2.8)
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

    bins = np.array_split(np.argsort(values[0] + values[1]), 12)
    centres = [(terms.values[0] + terms.values[1])[members].mean() for members in bins]
    for index in (2, 3):
        squares = [values[index, members] ** 2 for members in bins]
        se = [part.std() / np.sqrt(len(part)) for part in squares]
        manner = {"label": _SYMBOLS[index], "linestyle": "-"}
        points(spread, centres, list(map(np.mean, squares)), se, index, **manner)
    spread.axhline(1, color=GREY, linewidth=0.6, zorder=0)
    spread.set(xlabel="c + r", ylabel="variance there / overall", title="not independent")
    spread.locator_params("x", nbins=4)

    levels = np.linspace(-3.5, 3.5, 57)
    observed = np.quantile(values, [NormalDist().cdf(level) for level in levels], axis=1)
    for index, symbol in enumerate(_SYMBOLS):
        quantiles.plot(levels, observed[:, index], label=symbol, **style.line(index))
    quantiles.axline((0, 0), slope=1, color="0.7", linewidth=0.6, zorder=0)
    key(quantiles, "normal", color="0.7")
    quantiles.set(xlabel="normal quantile", ylabel="quantile / SD", title="not normal")
    return figure
