"""Which part of a many-dimensional result a figure shows, and how to say so."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcsim.errors import InputError, suggestion
from mcsim.figures.axis_words import BALANCED, SIZE_NAMES, axis_words, value_words
from mcsim.figures.style import text
from mcsim.figures.ticks import log_axis, named_places, room_for_numbers
from mcsim.runs.results.kinds import EXPERIMENT, RESULTS, kind_of, require
from mcsim.runs.results.selection import SIZES, exists, grid_axes, has_named_cells, size_axes
from mcsim.simulation import performance
from mcsim.simulation.variables import Variable

_WIDE_RATIO = 30
_PANEL = "panel"  # the attribute of a result's part that is drawn as one of several panels


class Panel(NamedTuple):
    whole: xr.Dataset
    place: dict[str, list[int]]


def of_panel(result: xr.Dataset, place: dict[str, int]) -> xr.Dataset:
    """The part of a result at a place along some axes, which knows that it is a panel."""
    panel = Panel(result, {axis: [index] for axis, index in place.items()})
    return result.isel(panel.place).assign_attrs({_PANEL: lambda: panel})  # which is never copied


def panel_of(result: xr.Dataset) -> Panel:
    """Where a result lies in the whole that is drawn, which may be the result itself."""
    return result.attrs[_PANEL]() if callable(result.attrs.get(_PANEL)) else Panel(result, {})


def require_result(result: xr.Dataset, needs: Iterable[Variable], dims: Iterable[str] = ()) -> None:
    """Refuse all but a result or a prediction that has these variables and dimensions."""
    simulated = performance.VARIABLES if kind_of(result) is EXPERIMENT else ()
    require(result, *RESULTS, needs=[*needs, *simulated], dims=dims)


def swept_axes(result: xr.Dataset) -> list[str]:
    """The axes that have several values, longest first, and `modality` last."""
    several = [axis for axis in grid_axes(result) if result.sizes[axis] > 1]
    return sorted(several, key=lambda axis: (axis == "modality", -result.sizes[axis]))


def main_axis(result: xr.Dataset) -> str:
    """The axis that a figure is drawn along, unless another is asked for."""
    return (swept_axes(result) or free_axes(result))[0]


def free_axes(result: xr.Dataset) -> list[str]:
    """The axes of the grid, but for those that the panels go by."""
    axes = grid_axes(result)
    return [axis for axis in axes if axis not in panel_of(result).place] or axes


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
    part = result.isel(_usual_place(result, others))
    named = [axis for axis in others if axis != "cell" or has_named_cells(part)]
    covered = [*named, "n0", "n1"] if BALANCED in named else named
    fixed_sizes = [size for size in SIZES if size not in covered and not part[size].dims]
    whole, place = panel_of(result)
    common = [
        axis
        for axis in (*named, *fixed_sizes)
        if axis not in place and not any(_varies(whole.coords.get(axis), dim) for dim in place)
    ]
    return part, _note(part, common)


def _varies(values: xr.DataArray | None, dim: str) -> bool:
    return values is not None and dim in values.dims and bool(values.diff(dim).any())


def _usual_place(result: xr.Dataset, axes: list[str]) -> dict[str, int]:
    """The place along these axes that is nearest the usual one, of those with the most cells."""
    usual = {axis: _usual_index(result, axis) for axis in axes}
    whole, _ = panel_of(result)
    possible = exists(whole if set(axes) <= set(whole.dims) else result)
    free = [axis for axis in axes if result.sizes[axis] > 1]
    if not free or possible.all():
        return usual
    cells = possible.sum([dim for dim in possible.dims if dim not in free]).transpose(*free).values
    places = np.argwhere(cells == cells.max())
    nearest = places[abs(places - [usual[axis] for axis in free]).sum(axis=1).argmin()]
    return usual | dict(zip(free, nearest.tolist(), strict=True))


def _usual_index(result: xr.Dataset, axis: str) -> int:
    """Where an axis stands in a figure that does not show it."""
    return 0 if axis in ("k", "modality") else result.sizes[axis] // 2


def one_model(result: xr.Dataset) -> tuple[xr.Dataset, str]:
    """All cells of one model and modality, and a note of which those are."""
    return keeping(result, *size_axes(result))


def _note(part: xr.Dataset, axes: Iterable[str]) -> str:
    """Where these axes stand: a line for each parameter, and a last one for the sizes."""
    parameters = []
    sizes = []
    for axis in axes:
        words = setting(axis, part[axis].item())
        if axis in SIZE_NAMES or axis == "modality":
            sizes.append(words)
        else:
            parameters.append(words)
    return ",\n".join(filter(None, [*parameters, ", ".join(sizes)]))


def setting(axis: str, value: Any, width: int = 34) -> str:
    """An axis at one of its values, such as "noise variance 0.5"."""
    if axis in SIZE_NAMES:
        return f"{SIZE_NAMES[axis].symbol} = {value}"
    words = value_words(value)
    is_component = isinstance(value, str) and words != value
    is_name = axis in ("modality", "model") or (axis == "cell" and isinstance(value, str))
    if not (is_component or is_name):
        words = f"{axis_words(axis)} {words}"
    return text(words, width, lines=4 if axis == "cell" else 2)


def title(result: xr.Dataset, *notes: str) -> str:
    return "\n".join(filter(None, [text(result.attrs["name"], 42, lines=1), *notes])).strip()


def left_out(part: xr.Dataset, axis: str | None, drawn: int) -> str:
    """A line for the title, if only so many of an axis's values are drawn."""
    if axis is None or drawn >= part.sizes[axis]:
        return ""
    if axis == "modality":
        things = "modalities and differences" if part["is_difference"].any() else "modalities"
    elif axis == "cell":
        things = "cells"
    elif axis in SIZE_NAMES:
        things = f"numbers of {SIZE_NAMES[axis].words}"
    else:
        things = f"values of {axis_words(axis)}"
    return text(f"(only {drawn} of {part.sizes[axis]:,} {things})", 44)


def is_numeric(values: xr.DataArray) -> bool:
    return values.dtype.kind in "iuf" and values.name != "cell"


def suits_log_scale(values: Any) -> bool:
    """Whether a parameter's values are positive, and differ by a large factor."""
    return bool(values.min() > 0 and values.max() >= _WIDE_RATIO * values.min())


def positions(ax: Any, values: xr.DataArray, evenly: bool = False) -> np.ndarray:
    """Label the x axis for these values, and say where each lies."""
    axis = str(values.name)
    if axis == "cell":
        return _cell_positions(ax, values)
    if axis in SIZE_NAMES:
        ax.set_xlabel(f"{SIZE_NAMES[axis].words}, {SIZE_NAMES[axis].symbol}")
    else:
        ax.set_xlabel(text(axis_words(axis), 44))
    if evenly or not is_numeric(values):
        return named_places(ax, [value_words(value) for value in _shortened(values.values)])
    if values.dtype.kind != "f" and ax.get_xscale() == "linear":
        ax.locator_params("x", integer=True, min_n_ticks=1)
    if axis in SIZE_NAMES or suits_log_scale(values):
        log_axis(ax.xaxis, values, ticks=True)
    if values.dtype.kind == "f":
        room_for_numbers(ax)
    return values.values


def _shortened(values: np.ndarray) -> list[Any]:
    """Floats at three significant digits, if that still tells them apart."""
    if values.dtype.kind == "f":
        rounded = [float(f"{value:.3g}") for value in values]
        if len(set(rounded)) == len(rounded):
            return rounded
    return values.tolist()


def _cell_positions(ax: Any, cells: xr.DataArray) -> np.ndarray:
    """Listed cells are named by their labels, or else by the sizes in which they differ."""
    if has_named_cells(cells):
        return named_places(ax, cells.values.tolist())
    if not all(size in cells.coords for size in SIZES):  # some differ between the series too
        ax.set_xlabel("cell")
        return named_places(ax, cells.values.tolist())
    sizes = [size for size in SIZES if len(np.unique(cells[size])) > 1] or ["n_readers"]
    columns = (np.broadcast_to(cells[size], cells.shape) for size in sizes)
    names = [", ".join(map(str, values)) for values in zip(*columns, strict=True)]
    ax.set_xlabel(", ".join(SIZE_NAMES[size].symbol for size in sizes))
    return named_places(ax, names)
