"""Figures of a planned study."""

from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.common.wording import counted
from mcsim.errors import InputError, keyword
from mcsim.figures import style
from mcsim.figures.finishing import Look, canvas, styled, title_of_all
from mcsim.figures.style import source_title, text
from mcsim.figures.ticks import log_axis
from mcsim.planning.prose.aim_words import aim, has_fixed_cases, with_threshold
from mcsim.runs.results.kinds import SIZING, require

_DEAREST_SHOWN = 3  # times the least cost
_TITLE_WIDTH = 44
_LONGEST_PURPOSE = 3 * _TITLE_WIDTH  # beyond which `text` would cut out its middle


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
    measure = sizing.attrs["measure"]
    cases = sizing["n_cases"]
    readers = sizing["n_readers"]
    values = sizing[measure].values
    if min(values.shape) > 1 and np.ptp(values) > 1e-6:
        contours = np.linspace(0, 1, 11) if measure == "power" else 8
        shades = "cividis" if measure == "power" else "cividis_r"
        filled = ax.contourf(cases, readers, values, contours, cmap=shades)
        ax.contour(filled, colors="white", linewidths=0.3)
    else:
        shades_of = values.ravel()  # a row of three or four would be taken for one colour
        filled = ax.scatter(*np.meshgrid(cases, readers), 90, shades_of, marker="s", cmap="cividis")
    figure.colorbar(filled, ax=ax, label="interval width" if measure == "width" else measure)
    log_axis(ax.xaxis, cases, ticks=True)
    ax.set_xlim(ax.get_xlim())  # so that a need beyond the table does not widen the axis
    _count_axis(ax.yaxis)
    manner = {"color": "black", "markerfacecolor": "white", "linewidth": 1.2}
    goal = f"cases needed for a {measure} of {sizing.attrs['target']:g}"
    needs = sizing["cases_needed"], readers
    if has_fixed_cases(sizing):
        goal = goal.replace("cases", "readers")
        needs = cases, sizing["readers_needed"]
    ax.plot(*needs, "o-", label=goal, **manner)
    purpose = text(_purpose(sizing), _TITLE_WIDTH)
    ax.set(
        xlabel="cases",
        ylabel="readers",
        title=f"{source_title(sizing.attrs['name'])}\n{purpose}".strip(),
    )
    return figure


def _count_axis(axis: Any) -> None:
    """Put ticks at whole numbers only, even if that leaves a single one."""
    axis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def _purpose(sizing: xr.Dataset) -> str:
    """What the power or the width is of, for a title."""
    if "either_way" not in sizing.attrs:  # earlier versions kept too little to tell
        return ""
    if sizing.attrs["measure"] == "power":
        in_full = f"power {aim(sizing)}"
        in_short = with_threshold(sizing, f"power for {sizing.attrs['endpoint']}")
        return in_full if len(in_full) <= _LONGEST_PURPOSE else in_short
    return with_threshold(sizing, f"width of the interval in {sizing.attrs['endpoint']}")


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
    is_near = sizing["cost"] <= _DEAREST_SHOWN * sizing["cost"].min()
    shown = sizing[["cost", "cost_cases"]].where(is_near).dropna("cost_groups", how="all")
    for index, groups in enumerate(shown["cost_groups"].values.tolist()):
        own = shown.sel(cost_groups=groups)
        manner = style.line(index) | {"marker": "."}
        label = "own cases" if sizing.attrs.get("own_cases") else counted(groups, "group")
        left.plot(own["cost_readers"], own["cost"], label=label, **manner)
        right.plot(own["cost_readers"], own["cost_cases"], **manner)
    star = {"color": "black", "markerfacecolor": "white", "markersize": 9}
    left.plot(sizing["cheapest_readers"], sizing["cheapest_cost"], "*", label="cheapest", **star)
    right.plot(sizing["cheapest_readers"], sizing["cheapest_cases"], "*", **star)
    for ax, name in ((left, "cost"), (right, "cases")):
        ax.set(xlabel="readers", ylabel=name, ylim=(0, None))
        _count_axis(ax.xaxis)
    title_of_all(source_title(sizing.attrs["name"]))
    return figure


def of_sizing(sizing: xr.Dataset) -> dict[str, Figure]:
    """The figures that suit a sizing, by name."""
    figures = {"power": power(sizing)}
    if "cost" in sizing:
        figures["trade_off"] = trade_off(sizing)
    return figures
