"""`mcsim.table`"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from mcsim.common.text_report import TextTable, as_text
from mcsim.errors import InputError, keyword
from mcsim.reports.chosen_table import Choice, chosen_table
from mcsim.reports.run_table import MOST_CELLS, run_summary
from mcsim.runs.results.kinds import PRODUCTS, SIZING, require, require_whole_sizing
from mcsim.runs.results.selection import selected
lazy from mcsim.planning.prose import plan_summary
lazy from mcsim.studies.analysis import Analysis

_MOST_DISAGREEING = 10
_THE_REST = "These are the main measures. `measures=` chooses others, and `rows=None` lists all."


def table(
    result: xr.Dataset | Analysis,
    rows: int | str | Sequence[str] | None = (),
    *,
    measures: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    errors: bool = False,
) -> str:
    """A result as text: its tables, and what they show.

    A run with `analysis` gives one short table of the main measures, and any other run a list of
    up to 100 cells. An analysis and a sizing are always whole.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or Sizing
        From `run`, `predict`, `analyze`, `size` or `load`.
    rows : str, sequence of str, int or None
        The axes along the rows, outermost first. Swept axes that are named nowhere stand before
        them. A number lists all measures of so many cells, those that agree worst, and None lists
        all measures of all cells.
    measures : str or sequence of str, optional
        Variables of a run, or "relative_bias" and "relative_rmse", which are relative to the true
        variance.
    columns : str or sequence of str, optional
        The axes along the columns, outermost first. The methods ("estimator") and the measures
        ("measure") are axes too, and lie there unless `rows` names them.
    where : dict, optional
        For some axes, the value or values to keep. Measures of `analysis` are those of the
        differences between modalities, unless "modality" is named here or as rows or columns.
    errors : bool
        Give each value's standard error, and not only the largest of each measure.

    Returns
    -------
    str

    Examples
    --------
    >>> print(mcsim.table(mcsim.predict("configs/roe_metz.yaml"), rows=1))
    roe-metz (seed 1)
    ...
    No constraint or bound is broken.
    >>> text = mcsim.table(result, measures="variance", columns="n_readers", where={"k": 1})
    """
    kind = require(result, *PRODUCTS)
    is_count = isinstance(rows, int | np.integer) and rows >= 0
    lists_cells = rows is None or is_count
    if not (lists_cells or isinstance(rows, str | Sequence)):
        raise InputError(f"{keyword('rows')} must be a whole number, None or axes, not {rows!r}")
    choice = Choice.checked(result, measures, None if lists_cells else rows, columns, where, errors)
    if not isinstance(result, xr.Dataset):
        return str(result)
    if kind is SIZING:
        require_whole_sizing(result)
        return as_text(plan_summary.summary(result))
    if not lists_cells:
        return run_text(result, choice, _THE_REST)
    if choice.measures or choice.columns or choice.errors:
        raise InputError(
            f"with a choice of measures, columns or errors, {keyword('rows')} are axes"
        )
    most_cells = int(rows) if isinstance(rows, int | np.integer) else None
    return as_text(run_summary(selected(result, where), most_cells).as_report())


def is_list_of_cells(result: xr.Dataset, choice: Choice) -> bool:
    """Whether `run_text` lists the cells, since there is neither an analysis nor a choice."""
    return "coverage" not in result and not any(choice._replace(where=None))


def run_text(result: xr.Dataset, choice: Choice, the_rest: str) -> str:
    """A run's table. `the_rest` says how to see what the main measures leave out."""
    if is_list_of_cells(result, choice):
        return as_text(run_summary(selected(result, choice.where), MOST_CELLS).as_report())
    chosen = chosen_table(result, choice)
    summary = run_summary(result, _MOST_DISAGREEING)
    closing: list[str | TextTable] = []
    if not any(choice):
        chosen = chosen.first(MOST_CELLS)
        closing += summary.notes
    cells = summary.cells.cells
    if "agrees" in cells and (cells["agrees"] == "NO").any():
        closing.append(TextTable("The cells that disagree most:", cells[cells["agrees"] == "NO"]))
    hint = "" if choice.measures else the_rest
    notes = [note for note in closing if not (isinstance(note, str) and note in chosen.note)]
    after = as_text([chosen.note, hint, *notes, summary.verdict or ""])
    return "\n\n".join([as_text([summary.heading]), chosen.as_plain_text(), after])
