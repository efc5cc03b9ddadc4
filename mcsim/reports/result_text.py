"""`mcsim.table`"""

import numpy as np
import xarray as xr

from mcsim.common.text_report import as_text
from mcsim.errors import InputError, keyword
from mcsim.reports.run_table import MOST_CELLS, run_summary
from mcsim.runs.results.kinds import PRODUCTS, SIZING, require, require_whole_sizing
lazy from mcsim.planning.prose import plan_summary
lazy from mcsim.studies.analysis import Analysis


def table(result: xr.Dataset | Analysis, rows: int | None = MOST_CELLS) -> str:
    """A result as text: its tables, and what they show.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or Sizing
        From `run`, `predict`, `analyze`, `size` or `load`.
    rows : int or None
        The most cells of a run to list. Of more, those that agree worst are shown. None lists all.
        An analysis and a sizing are always whole.

    Returns
    -------
    str

    Examples
    --------
    >>> print(mcsim.table(mcsim.predict("configs/roe_metz.yaml"), rows=1))
    roe-metz (seed 1)
    ...
    No constraint or bound is broken.
    """
    kind = require(result, *PRODUCTS)
    if rows is not None and not (isinstance(rows, int | np.integer) and rows >= 0):
        raise InputError(f"{keyword('rows')} must be a whole number or None, not {rows!r}")
    if not isinstance(result, xr.Dataset):
        return str(result)
    if kind is SIZING:
        require_whole_sizing(result)
        return as_text(plan_summary.summary(result))
    return as_text(run_summary(result, rows).as_report())
