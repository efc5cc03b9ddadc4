"""Tables as CSV."""

import pandas as pd
import xarray as xr

from mcsim.common.files import PathLike, writing
from mcsim.planning.result import Sizing
from mcsim.results.kinds import ANALYSIS, RESULTS, SIZING, require
from mcsim.results.selection import tidy
from mcsim.studies.result import Analysis


def _as_text(value: object) -> object:
    """Spreadsheets would run text that starts like a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if risky else value


def write_csv(frame: pd.DataFrame, path: PathLike, kind: str, force: bool = False) -> None:
    text = frame.select_dtypes(exclude="number")
    with writing(path, kind, force) as draft:
        frame.assign(**dict(text.map(_as_text).items())).to_csv(draft, index=False)


def export(result: xr.Dataset | Analysis, path: PathLike, *, force: bool = False) -> None:
    """Write a tidy CSV: of a result with one row a cell, or an analysis with one an estimate.

    Parameters
    ----------
    result : xarray.Dataset or Analysis
        From `run`, `predict`, `load`, `analyze` or `size`. Variables with one value a cell are
        written, and a
        column for each method, quantile or covariance of those that have one.
    path : str or path
        Where to write. An earlier export there is replaced, unless it has been edited.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.export(mcsim.predict("configs/roe_metz.yaml"), "predicted.csv")
    """
    require(result, *RESULTS, ANALYSIS, SIZING)
    if isinstance(result, Analysis | Sizing):
        write_csv(result.to_frame(), path, "export", force)
        return
    write_csv(tidy(result, ("estimator", "quantile", "covariance")), path, "export", force)
