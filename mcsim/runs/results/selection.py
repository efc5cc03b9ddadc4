"""Picking parts out of a result, and naming them."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.errors import InputError
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.simulation.predicting.predicted import COEFFICIENTS
from mcsim.simulation.variables import judged_name
from mcsim.stats.design import Cell
from mcsim.stats.theory.terms import REPORTED, TEN, THIRTEEN, THREE, Terms

SIZES = Cell._fields
_SIZE_AXES = "cell", "n_readers", "n0", "n1", "n_cases", "prevalence", "k"


def size_axes(result: xr.Dataset) -> list[str]:
    """The dimensions that the cells lie along."""
    return [axis for axis in _SIZE_AXES if axis in result["ten_term"].dims]


def judged(result: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """The prediction that the simulated variance is held to, and its standard error."""
    return result[judged_name(result)], result[f"{judged_name(result)}_se"]


def terms_of(result: xr.Dataset) -> Terms:
    """The terms that its `contribution` lies along."""
    return TEN if tuple(result["term"].values) == TEN.names else THREE


def grid_axes(result: xr.Dataset) -> list[str]:
    """The dimensions of the grid: the swept parameters, the modality and the sizes."""
    if not result["ten_term"].dims:
        raise InputError("this needs a dimension; select with lists, as in result.sel(n0=[50])")
    return [str(dim) for dim in result["ten_term"].dims]


def cell_names(result: xr.Dataset) -> list[str]:
    """What tells the cells apart: the axes, and the sizes that follow from them."""
    axes = grid_axes(result)
    return [*axes, *(size for size in SIZES if size not in axes and result[size].dims)]


def tidy(result: xr.Dataset, widened: Iterable[str] = ()) -> pd.DataFrame:
    """Every variable that has one value a cell, with the cell's coordinates in front.

    One that also lies along a dimension in `widened` gets a column `name[label]` for each label.
    """
    grid = {dim: result.sizes[dim] for dim in grid_axes(result)}

    def column(variable: xr.Variable) -> np.ndarray:
        return variable.set_dims(grid).values.ravel()

    columns = {}
    for name in (*cell_names(result), *result.data_vars):
        variable = result.variables[name]
        match [str(dim) for dim in variable.dims if dim not in grid]:
            case []:
                columns[name] = column(variable)
            case [dim] if dim in widened:
                for index, label in enumerate(result[dim].values):
                    columns[f"{name}[{label}]"] = column(variable[{dim: index}])
    return pd.DataFrame(columns)


def each(result: xr.Dataset, dims: Iterable[Hashable]) -> Iterator[xr.Dataset]:
    """The result at every combination of some dimensions."""
    dims = list(dims)
    for index in np.ndindex(*(result.sizes[dim] for dim in dims)):
        yield result.isel(dict(zip(dims, index, strict=True)))


def label(part: xr.Dataset, dims: Iterable[Hashable]) -> str:
    """Where a part lies along these dimensions, such as "A, n0=50"."""
    words = []
    for dim in dims:
        value = part[dim].item()
        words.append(str(value) if dim == "modality" else f"{dim}={value}")
    return ", ".join(words)


def thirteen(result: xr.Dataset, suffix: str = "") -> xr.DataArray:
    """α1..α7, β1..β3 and δ1..δ3 along `coefficient`; their errors with the suffix "_se"."""
    require(result, *RESULTS, needs=COEFFICIENTS)
    parts = [
        result[name + suffix].drop_vars(f"{name}_term").rename({f"{name}_term": "coefficient"})
        for name in REPORTED
    ]
    return xr.concat(parts, "coefficient").assign_coords(coefficient=list(THIRTEEN.names))


def ten(result: xr.Dataset) -> xr.DataArray:
    """α1..α4, β1..β3 and δ1..δ3 along `coefficient`."""
    return thirteen(result).sel(coefficient=list(TEN.names))
