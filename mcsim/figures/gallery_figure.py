"""Sample images and templates."""

from typing import Any, NamedTuple, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures.finishing import Look, canvas, minor, styled
from mcsim.figures.style import PAGE, text
from mcsim.runs.results.kinds import GALLERY, require

_TALLEST = 9  # inches


class _Column(NamedTuple):
    title: str
    images: xr.DataArray
    black: float
    """The value that is drawn black."""
    white: float


def _columns(gallery: xr.Dataset) -> list[_Column]:
    """The truths share one scale of greys. Each observer has its own, with 0 in the middle."""
    both = np.array([gallery["absent"], gallery["present"]])
    columns = [
        _Column(f"signal {truth}", gallery[truth], both.min(), both.max())
        for truth in ("absent", "present")
    ]
    for templates in gallery["template"]:
        reach = np.abs(templates).max().item()
        columns.append(_Column(templates["observer"].item(), templates, -reach, reach))
    return columns


@styled
def images(gallery: xr.Dataset, axes: Any = None, **look: Unpack[Look]) -> Figure:
    """Images and templates: a row a sample, and a column for each truth and observer.

    Parameters
    ----------
    gallery : xarray.Dataset
        From `mcsim.sample_images`.
    axes : matplotlib Axes, optional
        A grid to draw on. By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = figures.images(mcsim.sample_images("configs/observers/linear.yaml"))
    """
    require(gallery, GALLERY)
    columns = _columns(gallery)
    rows = gallery.sizes["sample"]
    height = min(_TALLEST, PAGE * rows / len(columns) + 0.2)
    figure, panels = canvas(axes, rows, len(columns), height=height)
    for index, column in enumerate(columns):
        panels[index].set_title(text(column.title, 20))
        for ax, image in zip(panels[index :: len(columns)], column.images.values, strict=True):
            ax.imshow(image, "gray", vmin=column.black, vmax=column.white, interpolation="none")
            ax.set_axis_off()
            minor(ax)
    return figure
