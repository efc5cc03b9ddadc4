"""Results as tables in files."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.files import PathLike, real_path, writing
from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.planning.sizing import sizing_frame
from mcsim.reports.markup import as_latex, as_markdown
from mcsim.runs.results.kinds import PRODUCTS, SIZING, require
from mcsim.runs.results.selection import each, grid_axes, tidy
from mcsim.runs.results.stored_merits import estimands_of, full_labels
from mcsim.runs.results.stored_settings import is_axis_of
from mcsim.studies.analysis import Analysis

_MARKUPS = {".tex": as_latex, ".md": as_markdown}


def _as_text(value: object) -> object:
    """Spreadsheets would run text that starts like a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if risky else value


def write_csv(frame: pd.DataFrame, path: PathLike, kind: str, force: bool = False) -> None:
    text = frame.select_dtypes(exclude="number")
    harmless = frame.copy()
    harmless[text.columns] = text.map(_as_text)
    with writing(path, kind, force) as draft:
        harmless.to_csv(draft, index=False)


def _with_merit(result: xr.Dataset) -> xr.Dataset:
    """A run with each cell's `merit_in_full`, if its merit has parameters."""
    if all(own.full_label == own.label for own in estimands_of(result, only_shown=True)):
        return result
    axes = [axis for axis in grid_axes(result) if is_axis_of("merit", axis)]
    names = [joined(list(full_labels(part)), "or") for part in each(result, axes)]
    shape = [result.sizes[axis] for axis in axes]
    return result.assign(merit_in_full=(axes, np.reshape(names, shape)))


def _frame_and_kind(result: xr.Dataset | Analysis) -> tuple[pd.DataFrame, str]:
    """The table, and the kind of output that its file is."""
    kind = require(result, *PRODUCTS)
    if isinstance(result, Analysis):
        frame = result.to_frame()
    elif kind is SIZING:
        frame = sizing_frame(result)
    else:
        frame = tidy(_with_merit(result), ("estimator", "quantile", "covariance"))
    return frame, f"{kind.name}_export"


def export_csv(result: xr.Dataset | Analysis, path: PathLike, force: bool) -> None:
    """Write CSV, whatever the file's ending."""
    frame, kind = _frame_and_kind(result)
    write_csv(frame, path, kind, force)


def export(result: xr.Dataset | Analysis, path: PathLike, *, force: bool = False) -> None:
    """Write a tidy table, with a row for each cell, estimate or size of a result.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or Sizing
        From `run`, `predict`, `load`, `analyze` or `size`. Variables with one value a cell are
        written, and a column for each method, quantile or covariance of those that have one.
    path : str or path
        Where to write: a name that ends in .csv, in .tex for LaTeX with booktabs, or in .md for
        Markdown. An unedited export there of the same kind of result is replaced.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.export(mcsim.predict("configs/roe_metz.yaml"), "predicted.csv")
    """
    frame, kind = _frame_and_kind(result)
    real_path(path)  # which refuses what is no path
    ending = Path(path).suffix.lower()
    if ending == ".csv":
        write_csv(frame, path, kind, force)
    elif ending in _MARKUPS:
        with writing(path, kind, force) as draft:
            draft.write_text(_MARKUPS[ending](frame), "utf-8", errors="replace")
    else:
        raise InputError(f"{path}: the name of a table must end in .csv, .tex or .md")
