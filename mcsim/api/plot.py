"""`mcsim.plot`"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from mcsim.api.result_files import load
from mcsim.common.files import PathLike, claim
from mcsim.errors import InputError, keyword
from mcsim.figures.saving import figure_paths, save
from mcsim.figures.sets import Wishes, figures_of
from mcsim.runs.results.kinds import RESULTS, kind_of
from mcsim.runs.results.selection import names_given, selected
from mcsim.studies.analysis import Analysis


def plot(
    result: xr.Dataset | xr.DataArray | Analysis | PathLike,
    folder: PathLike | None = None,
    formats: Iterable[str] | None = None,
    *,
    only: str | Sequence[str] | None = None,
    panels: str | Sequence[str] | None = None,
    along: str | None = None,
    measures: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    title: str | None = None,
    force: bool = False,
) -> dict[str, Figure]:
    """Draw the figures that suit a result.

    Parameters
    ----------
    result : xarray.Dataset, Analysis, Sizing or path
        A run, a prediction, an analysis or a sizing, or its file; a gallery; or linear terms.
    folder : str or path, optional
        Where to save them. Figures that mcsim wrote there are replaced.
    formats : sequence of str, optional
        Some of "pdf", "svg" and "png". By default all three.
    only : str or sequence of str, optional
        The names of the figures to draw, or their starts, such as "variance".
    panels : str or sequence of str, optional
        One or two axes of a run, with a panel for each value. Of two, the first goes down the
        rows, and each measure of `calibration` gets a figure of its own.
    along : str, optional
        The axis of a run to draw along. By default the longest.
    measures : str or sequence of str, optional
        The variables that `calibration` draws.
    where : dict, optional
        For some axes of a run, the value or values to keep.
    title : str, optional
        The title of a run's figures, or "" for none.
    force : bool
        Replace any other files of the same names too.

    Returns
    -------
    dict of matplotlib.figure.Figure
        By name.

    Examples
    --------
    >>> list(mcsim.plot(analysis, "figures", ["png"]))
    ['roc', 'variance', 'forest', 'reads']
    """
    loaded: Any = load(result) if isinstance(result, str | os.PathLike) else result
    if where and kind_of(loaded) not in RESULTS:
        raise InputError(f"{keyword('where')} is only for a run or a prediction")
    wishes = Wishes(
        names_given("panels", panels) or None,
        along,
        names_given("measures", measures) or None,
        title,
    )
    drawn = figures_of(selected(loaded, where or None), wishes, names_given("only", only))
    if folder is None:
        return drawn
    if formats is not None and not isinstance(formats, str):
        formats = list(formats)  # which is gone through once for each figure
    # All places are claimed first, so that a refusal leaves the folder as it was.
    for name in drawn:
        for path in figure_paths(Path(folder) / name, formats):
            claim(path, "figure", force)
    for name, figure in drawn.items():
        save(figure, Path(folder) / name, formats, force=force)
    return drawn
