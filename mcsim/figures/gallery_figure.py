"""Sample images and templates."""

from typing import Any, Unpack

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsim.figures.finishing import Look, canvas, minor, styled
from mcsim.figures.style import PAGE, text
from mcsim.runs.results.kinds import GALLERY, require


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
    both = np.array([gallery["absent"], gallery["present"]])
    columns = [
        (f"signal {name}", gallery[name], both.min(), both.max()) for name in ("absent", "present")
    ]
    for templates in gallery["template"]:
        reach = np.abs(templates).max().item()
        columns.append((templates["observer"].item(), templates, -reach, reach))
    rows = gallery.sizes["sample"]
    figure, panels = canvas(
        axes, rows, len(columns), height=min(9, PAGE * rows / len(columns) + 0.2)
    )
    for column, (name, stack, low, high) in enumerate(columns):
        panels[column].set_title(text(name, 20))
        for ax, image in zip(panels[column :: len(columns)], stack.values, strict=True):
            ax.imshow(image, cmap="gray", vmin=low, vmax=high, interpolation="none")
            ax.set_axis_off()
            minor(ax)
    return figure
