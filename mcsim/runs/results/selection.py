"""Picking parts out of a result, and naming them."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.errors import InputError, keyword, suggestion
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.simulation.predicting.predicted import COEFFICIENTS
from mcsim.simulation.variables import judged_name
from mcsim.stats.design import Cell
from mcsim.stats.theory.terms import REPORTED, TEN, THIRTEEN, THREE, Terms

SIZES = Cell._fields
_SIZE_AXES = "cell", "n_readers", "n0", "n1", "n_cases", "prevalence", "k"
_AS_IN_A_CONFIG = {"method": "estimator", "methods": "estimator", "cells": "cell"}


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


def exists(result: xr.Dataset) -> xr.DataArray:
    """For each cell, whether there can be such a study."""
    if "impossible" in result:
        return result["impossible"] == ""
    return xr.ones_like(result["ten_term"], bool)


def has_named_cells(result: xr.Dataset | xr.DataArray) -> bool:
    return "cell" in result.coords and result["cell"].dtype.kind not in "iu"


def names_given(option: str, given: Any) -> list[str]:
    """An option that takes a name or several, as a list."""
    if given is None:
        return []
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    names = list(given) if is_several else [given]
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"{keyword(option)} must be a name or a list of names, not {given!r}")
        if names.count(name) > 1:
            raise InputError(f"{keyword(option)} has '{name}' twice")
    return names


def axis_named(option: str, name: str, axes: list[str]) -> str:
    """The one of these axes that a user means."""
    axis = name if name in axes else _AS_IN_A_CONFIG.get(name, str(name).removeprefix("model."))
    if axis not in axes:
        raise InputError(f"{keyword(option)}: there is no axis '{name}'; {suggestion(name, axes)}")
    return axis


def selected(result: xr.Dataset, where: Mapping[str, Any] | None) -> xr.Dataset:
    """The result at some values of its axes, in the order given. No dimension is dropped."""
    if where is None:
        return result
    if not isinstance(where, Mapping):
        raise InputError(f"{keyword('where')} must be a dict of axes and values, not {where!r}")
    for name, wanted in where.items():
        axes = [str(axis) for axis, values in result.coords.items() if values.ndim == 1]
        values = result[axis_named("where", name, axes)]
        is_several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        items = list(wanted) if is_several else [wanted]
        places = [place for item in items or [""] for place in _places(values, item)]
        result = result.isel({values.dims[0]: list(dict.fromkeys(places))})
    return result


def _places(values: xr.DataArray, wanted: Any) -> list[int]:
    """Where an axis has this value, which may be a number written as text."""
    texts = [str(value) for value in values.values.tolist()]
    matches = np.array(texts) == str(wanted)
    if values.dtype.kind in "iuf" and not matches.any():
        with suppress(TypeError, ValueError):
            matches = np.isclose(values, float(wanted), rtol=1e-9, atol=0)
    if not matches.any():
        known = ", ".join(list(dict.fromkeys(texts))[:20])
        raise InputError(f"{keyword('where')}: {values.name} is never '{wanted}'; it has {known}")
    return np.flatnonzero(matches).tolist()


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
