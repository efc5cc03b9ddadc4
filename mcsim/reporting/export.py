"""A result as a table with one row a cell."""

import os

import pandas as pd
import xarray as xr

from mcsim.common.files import replacing
from mcsim.results.selection import grid_axes


def tidy(result: xr.Dataset) -> pd.DataFrame:
    """Every variable that has one value a cell, with the cell's coordinates in front."""
    dims = grid_axes(result)
    names = [name for name, values in result.items() if set(values.dims) <= set(dims)]
    frame = result[names].reset_coords(drop=True).to_dataframe(dim_order=dims)
    return frame.reset_index()


def _as_text(value: object) -> object:
    """Spreadsheets would run text that starts like a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if risky else value


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    text = frame.select_dtypes(exclude="number")
    with replacing(path) as draft:
        frame.assign(**dict(text.map(_as_text).items())).to_csv(draft, index=False)


def export(result: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write a tidy CSV: one row a cell."""
    write_csv(tidy(result), path)
