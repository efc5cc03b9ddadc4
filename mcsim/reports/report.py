"""`mcsim.report`"""

from mcsim.common.files import PathLike, writing
from mcsim.errors import InputError
from mcsim.planning.sizing import Sizing
from mcsim.reports.plan_page import plan_page
from mcsim.reports.study_page import study_page
from mcsim.runs.results.kinds import ANALYSIS, SIZING, require
from mcsim.studies.analysis import Analysis


def report(result: Analysis | Sizing, path: PathLike, *, force: bool = False) -> None:
    """Write one self-contained HTML page, with tables, figures and a paragraph for a paper.

    Parameters
    ----------
    result : Analysis or Sizing
        From `analyze` or `size`.
    path : str or path
        Where to write. An unedited report there of the same kind of result is replaced.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.report(analysis, "pilot.html")
    """
    kind = f"{require(result, ANALYSIS, SIZING).name}_report"
    if not isinstance(result, Analysis) and "test" not in result:
        raise InputError("this sizing lacks 'test', as those of earlier versions do; size it again")
    page = study_page(result) if isinstance(result, Analysis) else plan_page(result)
    with writing(path, kind, force) as draft:
        draft.write_text(page.as_html(kind), "utf-8", errors="replace")
