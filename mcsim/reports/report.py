"""`mcsim.report`"""

import xarray as xr

from mcsim.common.files import PathLike, claim, writing
from mcsim.figures.finishing import full_width
from mcsim.reports.page import FULL_WIDTH
from mcsim.reports.plan_page import plan_page
from mcsim.reports.run_page import run_page
from mcsim.reports.study_page import study_page
from mcsim.runs.results.kinds import PRODUCTS, SIZING, require, require_whole_sizing
from mcsim.studies.analysis import Analysis


def report(result: xr.Dataset | Analysis, path: PathLike, *, force: bool = False) -> None:
    """Write one self-contained HTML page, with tables, figures and a paragraph for a paper.

    Parameters
    ----------
    result : xarray.Dataset, Analysis or Sizing
        From `run`, `predict`, `analyze`, `size` or `load`.
    path : str or path
        Where to write. An unedited report there of the same kind of result is replaced.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.report(analysis, "pilot.html")
    """
    kind = require(result, *PRODUCTS)
    output = f"{kind.name}_report"
    claim(path, output, force)  # now, and not once the figures are drawn
    with full_width.set(FULL_WIDTH):
        if isinstance(result, Analysis):
            page = study_page(result)
        elif kind is SIZING:
            require_whole_sizing(result)
            page = plan_page(result)
        else:
            page = run_page(result)
    with writing(path, output, force) as draft:
        draft.write_text(page.as_html(output), "utf-8", errors="replace")
