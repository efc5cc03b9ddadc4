"""Results as tables in files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common.files import PathLike, real_path, writing
from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.planning.sizing import sizing_frame
from mcsim.reports.chosen_table import Choice, chosen_frame, chosen_table
from mcsim.reports.markup import as_latex, as_markdown
from mcsim.reports.printed_table import PrintedTable
from mcsim.runs.results.kinds import ANALYSIS, PRODUCTS, RESULTS, SIZING, kind_of, require
from mcsim.runs.results.selection import each, grid_axes, selected, tidy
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


def _whole_frame(result: xr.Dataset | Analysis) -> pd.DataFrame:
    if isinstance(result, Analysis):
        return result.to_frame()
    if kind_of(result) is SIZING:
        return sizing_frame(result)
    return tidy(_with_merit(result), ("estimator", "quantile", "covariance"))


def _output_kind(result: xr.Dataset | Analysis) -> str:
    return f"{require(result, *PRODUCTS).name}_export"


def export_csv(result: xr.Dataset | Analysis, path: PathLike, force: bool) -> None:
    """Write CSV, whatever the file's ending."""
    output = _output_kind(result)
    write_csv(_whole_frame(result), path, output, force)


def export_roc(analysis: Any, path: PathLike, force: bool) -> None:
    require(analysis, ANALYSIS)
    write_csv(analysis.to_roc_frame(), path, "roc_export", force)


def export(
    result: xr.Dataset | Analysis,
    path: PathLike,
    *,
    measures: str | Sequence[str] | None = None,
    rows: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    errors: bool = False,
    roc: bool = False,
    force: bool = False,
) -> None:
    """Write a result as a table: CSV for a program, or LaTeX or Markdown for a paper.

    A run's CSV has every variable with one value a cell, and a column for each method, quantile
    or covariance, unless measures, rows or columns are chosen. Its LaTeX and Markdown have the
    main measures, rounded to their Monte Carlo errors. An analysis and a sizing are always whole.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or Sizing
        From `run`, `predict`, `load`, `analyze` or `size`.
    path : str or path
        Where to write: a name that ends in .csv, in .tex for LaTeX with booktabs, or in .md for
        Markdown. An unedited export there of the same kind of result is replaced.
    measures, rows, columns, where, errors : optional
        What to show of a run, and how to lay it out, as for `table`.
    roc : bool
        Write an analysis's ROC points and curves in place of its estimates. They go to CSV alone.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.export(mcsim.predict("configs/roe_metz.yaml"), "predicted.csv")
    >>> mcsim.export(result, "variances.tex", measures="variance", columns="k")
    """
    output = _output_kind(result)
    choice = Choice.checked(result, measures, rows, columns, where, errors)
    real_path(path)  # which refuses what is no path
    ending = Path(path).suffix.lower()
    if ending != ".csv" and ending not in _MARKUPS:
        raise InputError(f"{path}: the name of a table must end in .csv, .tex or .md")
    if roc and ending != ".csv":
        raise InputError(f"{path}: the name of a file of ROC points and curves must end in .csv")
    if roc:
        export_roc(result, path, force)
        return
    if ending == ".csv":
        write_csv(_frame(result, choice), path, output, force)
        return
    if isinstance(result, xr.Dataset) and kind_of(result) in RESULTS:
        table = chosen_table(result, choice)
    else:
        table = PrintedTable.of_frame(_whole_frame(result))
    with writing(path, output, force) as draft:
        draft.write_text(_MARKUPS[ending](table), "utf-8", errors="replace")


def _frame(result: xr.Dataset | Analysis, choice: Choice) -> pd.DataFrame:
    if isinstance(result, Analysis):
        return _whole_frame(result)
    if choice.measures or choice.rows or choice.columns:
        return chosen_frame(result, choice)
    return _whole_frame(selected(result, choice.where))
