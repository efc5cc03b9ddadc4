"""How the analysis of each simulated study fared."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import slices, style
from mcsim.figures.style import GREY, canvas, points, styled
from mcsim.results.selection import require


@styled
def calibration(result: xr.Dataset, axes: Any = None, *, along: str | None = None) -> Figure:
    """Bias, negative estimates, coverage and rejections, for the last modality or difference."""
    require(result, "coverage", "analysis")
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
        points(ax, x, part[name] * scale, part[f"{name}_se"] * scale, label="simulated")
        ax.axhline(nominal, color=GREY, linewidth=0.6, zorder=0)
        ax.set_ylabel(label)
    formula = 100 * np.ravel(part["formula_power"])
    panels[3].plot(x, formula, "_", markersize=10, color=style.COLOURS[1], label="formula")
    panels[3].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, borderaxespad=0)
    top = max(panels[1].get_ylim()[1], 1)
    panels[1].set_ylim(-top / 20, top)
    panels[0].set(xlabel="", title=slices.title(result, note))
    panels[1].set_xlabel("")
    return figure
