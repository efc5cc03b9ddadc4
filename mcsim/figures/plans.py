"""Figures of a planned study."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures import style
from mcsim.figures.style import canvas, source_title, styled, text
from mcsim.planning.result import aim
from mcsim.results.kinds import SIZING, require


@styled
def power(sizing: xr.Dataset, axes: Any = None) -> Figure:
    """Contours of power or width over readers and cases, with the cases needed.

    Parameters
    ----------
    sizing : Sizing
        From `mcsim.size`.
    axes : matplotlib Axes, optional
        One to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.power(mcsim.size(analysis, effect=0.05))
    """
    require(sizing, SIZING)
    figure, (ax,) = canvas(axes, height=3)
    measure, cases, readers = sizing.attrs["measure"], sizing["n_cases"], sizing["n_readers"]
    values = sizing[measure].values
    if min(values.shape) > 1 and np.ptp(values) > 1e-6:
        levels = np.linspace(0, 1, 11) if measure == "power" else 8
        shades = "cividis" if measure == "power" else "cividis_r"
        filled = ax.contourf(cases, readers, values, levels, cmap=shades)
        ax.contour(filled, colors="white", linewidths=0.3)
    else:
        filled = ax.scatter(*np.meshgrid(cases, readers), 90, values, marker="s", cmap="cividis")
    figure.colorbar(filled, ax=ax, label="interval width" if measure == "width" else measure)
    style.log_axis(ax.xaxis, cases, ticks=True)
    ax.set_xlim(ax.get_xlim())
    ax.yaxis.get_major_locator().set_params(integer=True)
    look = {"color": "black", "markerfacecolor": "white", "linewidth": 1.2}
    ax.plot(sizing["cases_needed"], readers, "o-", **look)
    goal = f"line: {measure} {sizing.attrs['target']:g}"
    goal = text(f"{goal} {aim(sizing)}" if measure == "power" else goal, 44)
    ax.set(xlabel="cases", ylabel="readers", title=f"{source_title(sizing.attrs['name'])}\n{goal}")
    return figure
