"""How the analysis of each simulated study fared."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.style import GREY, canvas, points, styled
from mcsim.results.selection import each
from mcsim.simulation.measurements import Analysed


@styled
def calibration(result: xr.Dataset, axes: Any = None, *, along: str | None = None) -> Figure:
    """Bias, negative estimates, coverage and rejections, for the last modality or difference.

    Parameters
    ----------
    result : xarray.Dataset
        From `mcsim.run`, with `analysis`.
    axes : matplotlib Axes, optional
        Two rows of two to draw on. By default those of a new figure.
    along : str, optional
        The axis of the sweep to draw along. By default the longest.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> analysed = mcsim.run("configs/two_modalities.yaml", overrides={"replicates": 500})
    >>> figure = figures.calibration(analysed)
    """
    slices.require_result(result, [v for v in Analysed.variables if v.has_se])
    if "modality" in result.dims:
        result = result.isel(modality=[-1])
    along = along or slices.main_axis(result)
    part, note = slices.keeping(result, along)
    figure, panels = canvas(axes, 2, 2, height=4, sharex=True)
    alpha = json.loads(result.attrs["config"])["analysis"]["alpha"]
    views: dict[str, tuple[str, Any, float]] = {
        "estimator_bias": (
            "bias of the variance, %",
            100 / part["ten_term"].where(lambda v: v > 0),
            0,
        ),
        "negative_share": ("negative estimates, %", 100, 0),
        "coverage": ("coverage, %", 100, 100 * (1 - alpha)),
        "rejection_rate": ("rejections, %", 100, 100 * alpha),
    }
    for ax, (name, (label, scale, nominal)) in zip(panels, views.items(), strict=True):
        x = slices.positions(ax, part[along])
        for index, one in enumerate(each(part, set(part.dims) & {"method"})):
            method = one["method"].item() if "method" in one.coords else "simulated"
            points(ax, x, one[name] * scale, one[f"{name}_se"] * scale, index, label=method)
        ax.axhline(nominal, color=GREY, linewidth=0.6, zorder=0)
        ax.set_ylabel(label)
    if "formula_power" in part:
        formula = 100 * np.ravel(part["formula_power"])
        panels[3].plot(x, formula, "_", markersize=10, color=style.COLOURS[1], label="formula")
    panels[3].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, borderaxespad=0)
    top = max(panels[1].get_ylim()[1], 1)
    panels[1].set_ylim(-top / 20, top)
    panels[0].set(xlabel="", title=slices.title(result, note))
    panels[1].set_xlabel("")
    return figure
