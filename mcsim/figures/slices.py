"""Which part of a many-dimensional result a figure shows, and how to say so."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from mcsim.errors import InputError, suggestion
from mcsim.figures import axis_words
from mcsim.figures.style import text
from mcsim.figures.ticks import log_axis, named_places
from mcsim.runs.results.kinds import EXPERIMENT, RESULTS, kind_of, require
from mcsim.runs.results.selection import SIZES, grid_axes, size_axes
from mcsim.simulation import performance
from mcsim.simulation.variables import Variable
from mcsim.stats.estimands import ESTIMANDS

BALANCED = "n0 = n1"
"""The axis of cells with equal numbers of cases. No config can sweep a key of this name."""

_NAMES = axis_words.SIZES | {BALANCED: ("cases of each truth", "$N_0=N_1$")}


def require_result(result: xr.Dataset, needs: Iterable[Variable], dims: Iterable[str] = ()) -> None:
    """A result or a prediction that has these variables, and these dimensions."""
    simulated = performance.VARIABLES if kind_of(result) is EXPERIMENT else ()
    require(result, *RESULTS, needs=[*needs, *simulated], dims=dims)


def swept_axes(result: xr.Dataset) -> list[str]:
    """The axes that have several values, longest first, and `modality` last."""
    several = [axis for axis in grid_axes(result) if result.sizes[axis] > 1]
    return sorted(several, key=lambda axis: (axis == "modality", -result.sizes[axis]))


def main_axis(result: xr.Dataset) -> str:
    return (swept_axes(result) or grid_axes(result))[0]


def balanced(result: xr.Dataset) -> xr.Dataset:
    """The cells with n0 = n1, along BALANCED."""
    common = xr.DataArray(np.intersect1d(result["n0"], result["n1"]), dims=BALANCED)
    return result.sel(n0=common, n1=common).assign_coords({BALANCED: common})


def keeping(result: xr.Dataset, *kept: str | None) -> tuple[xr.Dataset, str]:
    """One slice over the kept axes, in rising order, and a note of where the others stand."""
    axes = grid_axes(result)
    for axis in filter(None, kept):
        if axis not in axes:
            raise InputError(f"the result has no axis '{axis}'; {suggestion(axis, axes)}")
        if is_numeric(result[axis]):
            result = result.sortby(axis)
    others = [axis for axis in axes if axis not in kept]
    middles = {axis: result.sizes[axis] // 2 for axis in others}
    part = result.isel(middles | {axis: 0 for axis in ("k", "modality") if axis in others})
    named = [axis for axis in others if axis != "cell"]
    sizes = [size for size in SIZES if size not in named and not part[size].dims]
    sizes = [size for size in sizes if BALANCED not in named or size not in ("n0", "n1")]
    return part, standing(part, [*named, *sizes])


def one_model(result: xr.Dataset) -> tuple[xr.Dataset, str]:
    return keeping(result, *size_axes(result))


def standing(part: xr.Dataset, axes: Iterable[str]) -> str:
    """The sizes on one line, below any parameters."""
    lines: dict[bool, list[str]] = {False: [], True: []}
    for axis in axes:
        lines[axis in _NAMES or axis == "modality"].append(setting(axis, part[axis].item()))
    return "\n".join([*lines[False], ", ".join(lines[True])]).strip()


def setting(axis: str, value: Any) -> str:
    if axis in _NAMES:
        return f"{_NAMES[axis][1]} = {value}"
    shown = axis_words.value_words(value)
    is_named = axis in ("modality", "model") or (isinstance(value, str) and shown != value)
    return text(shown if is_named else f"{axis_words.axis_words(axis)} {shown}", 34, lines=2)


def title(result: xr.Dataset, note: str) -> str:
    return f"{text(result.attrs['name'], 42, lines=1)}\n{note}".strip()


def is_numeric(values: xr.DataArray) -> bool:
    return values.dtype.kind in "iuf" and values.name != "cell"


def _cell_positions(ax: Any, cells: xr.DataArray) -> np.ndarray:
    sizes = [size for size in SIZES if len(np.unique(cells[size])) > 1] or ["n_readers"]
    columns = (np.broadcast_to(cells[size], cells.shape) for size in sizes)
    names = [", ".join(map(str, values)) for values in zip(*columns, strict=True)]
    ax.set_xlabel(", ".join(_NAMES[size][1] for size in sizes))
    return named_places(ax, names)


def positions(ax: Any, values: xr.DataArray, evenly: bool = False) -> np.ndarray:
    """Label the x axis for these values, and say where each lies."""
    axis = str(values.name)
    if axis == "cell":
        return _cell_positions(ax, values)
    ax.set_xlabel(
        ", ".join(_NAMES[axis]) if axis in _NAMES else text(axis_words.axis_words(axis), 44)
    )
    if is_numeric(values) and not evenly:
        if values.dtype.kind != "f" and ax.get_xscale() == "linear":
            ax.locator_params("x", integer=True, min_n_ticks=1)
        if axis in _NAMES or values.max() >= 30 * values.min():
            log_axis(ax.xaxis, values, ticks=True)
        return values.values
    shown = values.values.tolist()
    if values.dtype.kind == "f" and len(rounded := {float(f"{v:.3g}"): v for v in shown}) == len(
        shown
    ):
        shown = list(rounded)
    return named_places(ax, [*map(axis_words.value_words, shown)])


def merit_name(result: xr.Dataset) -> str:
    kinds = result.attrs["figure_of_merit"].split(" or ")
    titles = [getattr(ESTIMANDS.get(kind), "title", None) or kind for kind in kinds]
    return text(" or ".join(titles), 24)


def variance_label(result: xr.Dataset) -> str:
    return f"variance of {merit_name(result)}"
