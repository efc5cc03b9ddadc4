"""Picking parts out of a result, and naming them."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.data.design import Cell
from mcsim.errors import InputError
from mcsim.results.kinds import RESULTS, require
from mcsim.simulation.predicted import COEFFICIENTS
from mcsim.theory.expansion import TEN, THIRTEEN_NAMES

SIZES = Cell._fields


def grid_axes(result: xr.Dataset) -> list[str]:
    if not result["ten_term"].dims:
        raise InputError("this needs a dimension; select with lists, as in result.sel(n0=[50])")
    return [str(dim) for dim in result["ten_term"].dims]


def tidy(result: xr.Dataset) -> pd.DataFrame:
    """Every variable that has one value a cell, with the cell's coordinates in front."""
    dims = grid_axes(result)
    names = [name for name, values in result.items() if set(values.dims) <= set(dims)]
    frame = result[names].reset_coords(drop=True).to_dataframe(dim_order=dims)
    return frame.reset_index()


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
        for name in ("alpha", "beta", "delta")
    ]
    return xr.concat(parts, "coefficient").assign_coords(coefficient=list(THIRTEEN_NAMES))


def ten(result: xr.Dataset) -> xr.DataArray:
    return thirteen(result).isel(coefficient=TEN)
