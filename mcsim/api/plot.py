"""`mcsim.plot`"""

import os
from collections.abc import Iterable
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from mcsim.api.result_files import load
from mcsim.common.files import PathLike, claim
from mcsim.figures.saving import figure_paths, save
from mcsim.figures.sets import figures_of
from mcsim.studies.analysis import Analysis


def plot(
    result: xr.Dataset | xr.DataArray | Analysis | PathLike,
    folder: PathLike | None = None,
    formats: Iterable[str] | None = None,
    *,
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
    drawn = figures_of(load(result) if isinstance(result, str | os.PathLike) else result)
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
