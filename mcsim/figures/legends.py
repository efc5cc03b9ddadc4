"""A panel's legend, outside the panel so that it hides nothing.

matplotlib's own outside legends belong to a whole figure, and none chooses its number of columns.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from mcsim.figures.fonts import add_fonts_to, quiet_about_glyphs
from mcsim.figures.style import POINTS_AN_INCH, SETTINGS

KEY = "mcsim-key"
"""The gid of an artist that is explained in the legend, but is no series."""

_SPACING = {"columnspacing": 0.9, "handletextpad": 0.4, "handlelength": 1.6, "borderpad": 0.1}
_ABOVE = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2, "labelspacing": 0.35}
_BESIDE = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "reverse": True}
_BELOW = "outside lower center"  # above, it would overprint the title

# In points.
_FONT_SIZE = SETTINGS["legend.fontsize"]
_AROUND_A_NAME = _FONT_SIZE * (
    _SPACING["handlelength"] + _SPACING["handletextpad"] + _SPACING["columnspacing"]
)
_AXIS_LABEL = 25
_TICK_NUMBERS = 23
_CLEARANCE = 5  # between a legend and the title above it


def is_key(handle: Any) -> bool:
    return isinstance(handle, Artist) and handle.get_gid() == KEY


class Legends:
    """Makes the legends of one drawing. Each key is explained only in the first that has it."""

    def __init__(self, dpi: float) -> None:
        self._explained: set[str] = set()
        self._renderer = RendererAgg(1, 1, dpi)  # which only measures
        self._points_a_pixel = POINTS_AN_INCH / dpi

    def beside(self, ax: Any) -> None:
        if entries := self._entries(ax):
            ax.legend(entries.values(), entries.keys(), **_BESIDE, **_SPACING)

    def below(self, figure: Any) -> float:
        """One legend for all of a figure's panels. Returns the points that it adds."""
        entries: dict[str, Any] = {}
        for ax in figure.axes:
            entries |= self._entries(ax)
        in_order = sorted(entries.items(), key=lambda entry: is_key(entry[1]))
        earlier = sum(self._height(legend) for legend in figure.legends)
        figure.legends.clear()
        if not entries:
            return 0
        names, handles = zip(*in_order, strict=True)
        columns = self._columns(figure, names, figure.bbox.width * self._points_a_pixel)
        legend = figure.legend(handles, names, ncols=columns, loc=_BELOW, **_SPACING)
        return self._height(legend) - earlier

    def above(self, ax: Any) -> float:
        """In as many columns as have room. Returns the points that it takes above the panel."""
        entries = self._entries(ax)
        if not entries:
            return 0
        # The layout has yet to place the panel, which gets what its labels leave of its column.
        grid_columns = getattr(ax.get_gridspec(), "ncols", 1)
        room = ax.figure.bbox.width * self._points_a_pixel / grid_columns
        room -= _AXIS_LABEL + max(self.width_of_y_names(ax), _TICK_NUMBERS)

        columns = self._columns(ax.figure, entries, room)
        legend = ax.legend(entries.values(), entries.keys(), ncols=columns, **_ABOVE, **_SPACING)
        return self._height(legend)

    def _columns(self, figure: Any, names: Iterable[str], room: float) -> int:
        texts = [Text(text=name, size=_FONT_SIZE, figure=figure) for name in names]
        return _most_columns([self._width(text) + _AROUND_A_NAME for text in texts], room)

    def _height(self, legend: Any) -> float:
        add_fonts_to((name, name.get_text()) for name in legend.get_texts())
        with quiet_about_glyphs():
            height = legend.get_window_extent(self._renderer).height
        return height * self._points_a_pixel + _CLEARANCE

    def width_of_y_names(self, ax: Any) -> float:
        """The points that the longest name takes, if the places along y are named."""
        if not isinstance(ax.yaxis.get_major_locator(), FixedLocator):
            return 0
        return max((self._width(name) for name in ax.get_yticklabels()), default=0)

    def _width(self, text: Text) -> float:
        add_fonts_to([(text, text.get_text())])
        with quiet_about_glyphs():
            return text.get_window_extent(self._renderer).width * self._points_a_pixel

    def _entries(self, ax: Any) -> dict[str, Any]:
        """The handles by name: the series, and then the keys that are not yet explained."""
        handles, names = ax.get_legend_handles_labels()
        by_name = dict(zip(names, handles, strict=True))
        fresh = {name: handle for name, handle in by_name.items() if name not in self._explained}
        series = {name: handle for name, handle in fresh.items() if not is_key(handle)}
        keys = {name: handle for name, handle in fresh.items() if is_key(handle)}
        self._explained.update(keys)
        return series | keys


def _most_columns(widths: list[float], room: float) -> int:
    """matplotlib fills the columns in turn, and each is as wide as its widest entry."""
    for count in range(len(widths), 1, -1):
        if sum(column.max() for column in np.array_split(widths, count)) <= room:
            return count
    return 1
