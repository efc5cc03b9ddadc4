"""The sampling distribution of the estimate."""

from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.finishing import Look, canvas, styled, title_of_all
from mcsim.figures.merit_names import merit_name
from mcsim.figures.style import GREY, PALE, points
from mcsim.runs.results.selection import exists, judged
from mcsim.simulation.measurements import Quantiles

_NORMAL = style.line(1) | {"label": "normal approximation"}


@styled
def distribution(result: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """The histogram and the quantiles of one cell, beside the normal of the predicted moments.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run`, with `quantiles`. Select the cell to show; otherwise it is a middle one.
    axes : matplotlib Axes, optional
        Two to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.distribution(mcsim.run(result, overrides={"quantiles": True}))
    """
    slices.require_result(result, Quantiles.variables, dims=("quantile", "bin", "edge"))
    cell, note = slices.keeping(result) if result["ten_term"].dims else (result, "")
    figure, (left, right) = canvas(axes, 1, 2, height=2.8)
    variance, _ = judged(cell)
    mean = cell["mu"].item()
    sd = np.sqrt(variance.item())
    name = merit_name(cell)
    if cell.coords.get("is_difference", False):
        name = f"difference in {name}"

    _histogram(left, cell, mean, sd)
    left.set(xlabel=name, ylabel="density")
    title_of_all(slices.title(result, note))
    _quantiles(right, cell, mean, sd)
    shape = f"skewness {cell['auc_skewness']:.2f}, excess kurtosis {cell['auc_kurtosis']:.2f}"
    if slices.panel_of(result).place:  # which is narrow
        shape = shape.replace(", ", ",\n")
    if not exists(cell):
        shape = "no such study can exist"
    right.set(
        xlabel="normal quantile", ylabel=f"quantile of the {name}", title=shape.replace("-", "−")
    )
    return figure


def _histogram(ax: Any, cell: xr.Dataset, mean: float, sd: float) -> None:
    edges = cell["auc_bin_edge"].values
    counts = cell["auc_histogram"].values
    if counts.any():  # none if the figure of merit failed on every study
        manner = {"fill": True, "facecolor": PALE, "edgecolor": GREY, "linewidth": 0.5}
        ax.stairs(counts / counts.sum() / np.diff(edges), edges, label="simulated", **manner)
    if sd > 0:
        normal = NormalDist(mean, sd)
        x = mean + sd * np.linspace(-4, 4, 201)
        ax.plot(x, [normal.pdf(value) for value in x], **_NORMAL)


def _quantiles(ax: Any, cell: xr.Dataset, mean: float, sd: float) -> None:
    z = np.array([NormalDist().inv_cdf(share) for share in cell["quantile"].values])
    points(ax, z, cell["auc_quantile"], cell["auc_quantile_se"], label="simulated")
    ends = np.array([z.min() - 0.3, z.max() + 0.3])
    ax.plot(ends, mean + sd * ends, **_NORMAL)
