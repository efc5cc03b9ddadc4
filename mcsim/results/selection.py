"""Picking parts out of a result, and naming them."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np
import xarray as xr

from mcsim.errors import InputError
from mcsim.theory.expansion import TEN, THIRTEEN_NAMES

SIZES = ("n_readers", "n0", "n1", "k")


def grid_axes(result: xr.Dataset) -> list[str]:
    if not result["ten_term"].dims:
        raise InputError("this needs a dimension; select with lists, as in result.sel(n0=[50])")
    return [str(dim) for dim in result["ten_term"].dims]


def require(result: xr.Dataset, variable: str, setting: str) -> None:
    if variable not in result:
        raise InputError(f"this needs a result that was run with `{setting}: true`")


def each(result: xr.Dataset, dims: Iterable[Hashable]) -> Iterator[xr.Dataset]:
    """The result at every combination of some dimensions."""
    dims = list(dims)
    for index in np.ndindex(*(result.sizes[dim] for dim in dims)):
        yield result.isel(dict(zip(dims, index, strict=True)))


def label(part: xr.Dataset, dims: Iterable[Hashable]) -> str:
    return ", ".join(f"{dim}={part[dim].item()}".removeprefix("modality=") for dim in dims)


def thirteen(result: xr.Dataset, suffix: str = "") -> xr.DataArray:
    """α1..α7, β1..β3 and δ1..δ3 along `coefficient`; their errors with the suffix "_se"."""
    if "alpha" not in result:
        raise InputError("only the AUC has coefficients, and this result is of another merit")
    parts = [
        result[name + suffix].drop_vars(f"{name}_term").rename({f"{name}_term": "coefficient"})
        for name in ("alpha", "beta", "delta")
    ]
    return xr.concat(parts, "coefficient").assign_coords(coefficient=list(THIRTEEN_NAMES))


def ten(result: xr.Dataset) -> xr.DataArray:
    return thirteen(result).isel(coefficient=TEN)
