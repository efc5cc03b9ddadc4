"""The places in a figure of cells that cannot exist."""

from typing import Any

import numpy as np
import xarray as xr

from mcsim.figures.finishing import key
from mcsim.figures.style import GREY
from mcsim.runs.results.selection import exists

_MARK: dict[str, Any] = {"marker": "x", "markersize": 5, "linestyle": "none", "color": GREY}


def mark_impossible(ax: Any, x: np.ndarray, part: xr.Dataset, along: str) -> None:
    """A cross on the axis wherever a series has no cell. A dash there would be a prediction."""
    possible = exists(part)
    others = [dim for dim in possible.dims if dim != along]
    places = x[~possible.all(others).values]
    if not places.size:
        return
    on_the_axis = ax.get_xaxis_transform()
    ax.plot(places, np.zeros(places.size), transform=on_the_axis, clip_on=False, **_MARK)
    is_for_all = (possible.any(others) == possible.all(others)).all()
    key(ax, "cannot exist" if is_for_all else "some cannot exist", **_MARK)
