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
from mcsim.stats.theory.terms import REPORTED, TEN, THIRTEEN

SIZES = Cell._fields
_SIZE_AXES = "cell", *SIZES[:3], "n_cases", "prevalence", "k"


def size_axes(result: xr.Dataset) -> list[str]:
    """The dimensions that the cells lie along."""
    return [axis for axis in _SIZE_AXES if axis in result["ten_term"].dims]


def judged(result: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """The prediction that the simulated variance is held to, and its standard error."""
    return result[judged_name(result)], result[f"{judged_name(result)}_se"]


def grid_axes(result: xr.Dataset) -> list[str]:
    if not result["ten_term"].dims:
        raise InputError("this needs a dimension; select with lists, as in result.sel(n0=[50])")
    return [str(dim) for dim in result["ten_term"].dims]


def cell_names(result: xr.Dataset) -> list[str]:
    """What tells the cells apart: the axes, and the sizes that follow from them."""
    axes = grid_axes(result)
    return [*axes, *(size for size in SIZES if size not in axes and result[size].dims)]


def tidy(result: xr.Dataset, spread: Iterable[str] = ()) -> pd.DataFrame:
    """Every variable that has one value a cell, with the cell's coordinates in front.

    One that also lies along a dimension in `spread` gets a column `name[label]` for each label.
    """
    dims, columns = grid_axes(result), {}
    shape = {dim: result.sizes[dim] for dim in dims}
    for name in (*cell_names(result), *result.data_vars):
        variable = result.variables[name]
        own = [str(dim) for dim in variable.dims if dim not in dims]
        if not own:
            columns[name] = variable.set_dims(shape).values.ravel()
        elif len(own) == 1 and own[0] in spread:
            for index, label in enumerate(result[own[0]].values):
                columns[f"{name}[{label}]"] = (
                    variable[{own[0]: index}].set_dims(shape).values.ravel()
                )
    return pd.DataFrame(columns)


def each(result: xr.Dataset, dims: Iterable[Hashable]) -> Iterator[xr.Dataset]:
    """The result at every combination of some dimensions."""
    dims = list(dims)
    for index in np.ndindex(*(result.sizes[dim] for dim in dims)):
        yield result.isel(dict(zip(dims, index, strict=True)))


def label(part: xr.Dataset, dims: Iterable[Hashable]) -> str:
    return ", ".join(f"{dim}={part[dim].item()}".removeprefix("modality=") for dim in dims)


def thirteen(result: xr.Dataset, suffix: str = "") -> xr.DataArray:
    """α1..α7, β1..β3 and δ1..δ3 along `coefficient`; their errors with the suffix "_se"."""
    require(result, *RESULTS, needs=COEFFICIENTS)
    parts = [
        result[name + suffix].drop_vars(f"{name}_term").rename({f"{name}_term": "coefficient"})
        for name in REPORTED
    ]
    return xr.concat(parts, "coefficient").assign_coords(coefficient=list(THIRTEEN.names))


def ten(result: xr.Dataset) -> xr.DataArray:
    return thirteen(result).sel(coefficient=list(TEN.names))
