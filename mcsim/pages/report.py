"""`mcsim.report`"""

from mcsim.common.files import PathLike, writing
from mcsim.pages.study import study_page
from mcsim.results.kinds import ANALYSIS, require
from mcsim.studies.result import Analysis


def report(result: Analysis, path: PathLike, *, force: bool = False) -> None:
    """Write one self-contained HTML page, with tables, figures and a methods paragraph.

    Parameters
    ----------
    result : Analysis
        From `analyze`.
    path : str or path
        Where to write. An earlier report there is replaced, unless it has been edited.
    force : bool
        Replace any other file too.

    Examples
    --------
    >>> mcsim.report(analysis, "pilot.html")
    """
    require(result, ANALYSIS)
    with writing(path, "report", force) as draft:
        draft.write_text(study_page(result).as_html(), "utf-8", errors="replace")
