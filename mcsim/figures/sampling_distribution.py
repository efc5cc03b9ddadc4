"""The sampling distribution of the estimate."""

from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.finishing import Look, canvas, styled
from mcsim.figures.style import GREY, PALE, points
from mcsim.runs.results.selection import judged
from mcsim.simulation.measurements import Quantiles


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
    part, note = slices.keeping(result) if result["ten_term"].dims else (result, "")
    figure, (left, right) = canvas(axes, 1, 2, height=2.8)
    edges, counts = part["auc_bin_edge"].values, part["auc_histogram"].values
    mean, sd, name = part["mu"].item(), np.sqrt(judged(part)[0].item()), slices.merit_name(result)
    name = f"difference in {name}" if part.coords.get("is_difference", False) else name
    manner = {"fill": True, "facecolor": PALE, "edgecolor": GREY, "linewidth": 0.5}
    if counts.any():  # none if the figure of merit failed on every study
        left.stairs(counts / counts.sum() / np.diff(edges), edges, label="simulated", **manner)
    normal = style.line(1) | {"label": "normal approximation"}
    if sd > 0:
        x = mean + sd * np.linspace(-4, 4, 201)
        left.plot(x, [*map(NormalDist(mean, sd).pdf, x)], **normal)
    left.set(xlabel=name, ylabel="density", title=slices.title(result, note))

    z = np.array([*map(NormalDist().inv_cdf, part["quantile"].values)])
    points(right, z, part["auc_quantile"], part["auc_quantile_se"], label="simulated")
    ends = np.array([z.min() - 0.3, z.max() + 0.3])
    right.plot(ends, mean + sd * ends, **normal)
    shape = f"skewness {part['auc_skewness']:.2f}, excess kurtosis {part['auc_kurtosis']:.2f}"
    right.set(
        xlabel="normal quantile", ylabel=f"quantile of the {name}", title=shape.replace("-", "−")
    )
    return figure
