"""Figures of a planned study."""

from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.errors import InputError, keyword
from mcsim.figures import style
from mcsim.figures.finishing import Look, canvas, styled
from mcsim.figures.style import source_title, text
from mcsim.figures.ticks import log_axis
from mcsim.planning.prose.plan_summary import aim
from mcsim.runs.results.kinds import SIZING, require


@styled
def power(sizing: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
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
    figure, (ax,) = canvas(axes, height=3.2)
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
    log_axis(ax.xaxis, cases, ticks=True)
    ax.set_xlim(ax.get_xlim())
    ax.yaxis.get_major_locator().set_params(integer=True)
    manner = {"color": "black", "markerfacecolor": "white", "linewidth": 1.2}
    goal = f"cases needed for a {measure} of {sizing.attrs['target']:g}"
    ax.plot(sizing["cases_needed"], readers, "o-", label=goal, **manner)
    has_aim = measure == "power" and "either_way" in sizing.attrs  # earlier versions kept less
    purpose = text(f"power {aim(sizing)}", 44) if has_aim else ""
    ax.set(
        xlabel="cases",
        ylabel="readers",
        title=f"{source_title(sizing.attrs['name'])}\n{purpose}".strip(),
    )
    return figure


@styled
def trade_off(sizing: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """The least cost of reaching the target along readers, with a line for each number of groups.

    Parameters
    ----------
    sizing : Sizing
        From `mcsim.size`, with `cost`.
    axes : matplotlib Axes, optional
        Two to draw on: for the cost, and for the cases. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> sizing = mcsim.size(analysis, effect=0.05, cost={"reader": 50, "read": 1})
    >>> figure = figures.trade_off(sizing)
    """
    require(sizing, SIZING)
    if "cost" not in sizing:
        raise InputError(f"this needs a sizing that was made with {keyword('cost')}")
    figure, (left, right) = canvas(axes, 1, 2, height=2.8, sharex=True)
    shown = sizing[["cost", "cost_cases"]].where(sizing["cost"] <= 3 * sizing["cost"].min())
    for index, groups in enumerate(
        shown.dropna("cost_groups", how="all")["cost_groups"].values.tolist()
    ):
        one, manner = shown.sel(cost_groups=groups), style.line(index) | {"marker": "."}
        left.plot(
            one["cost_readers"], one["cost"], label=f"{groups} group{'s' * (groups > 1)}", **manner
        )
        right.plot(one["cost_readers"], one["cost_cases"], **manner)
    for ax, name in ((left, "cost"), (right, "cases")):
        best = sizing["cheapest_readers"], sizing[f"cheapest_{name}"]
        ax.plot(
            *best,
            "*",
            color="black",
            markerfacecolor="white",
            markersize=9,
            label="cheapest" if ax is left else None,
        )
        ax.set(xlabel="readers", ylabel=name, ylim=(0, None))
        ax.xaxis.get_major_locator().set_params(integer=True)
    left.set_title(source_title(sizing.attrs["name"]))
    return figure


def of_sizing(sizing: xr.Dataset) -> dict[str, Figure]:
    """The figures that suit it."""
    return {"power": power(sizing)} | ({"trade_off": trade_off(sizing)} if "cost" in sizing else {})
