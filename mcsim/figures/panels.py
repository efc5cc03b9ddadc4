"""A figure of a run, drawn once for each value of one or two axes."""

import math
from typing import Any

import numpy as np
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.figures import slices
from mcsim.figures.style import COLUMN, GREY, LETTERS_AN_INCH, PAGE, page
from mcsim.figures.ticks import log_axis
from mcsim.runs.results.kinds import RESULTS, require
from mcsim.runs.results.selection import axis_named, exists, grid_axes, names_given

_MOST_PANELS = 48
_MOST_IN_A_ROW = 4  # of one axis; more go on in the next row
_MARGIN = 0.03  # of a shared scale, on which one panel's own margin may be next to nothing
_NARROWEST = 1.4  # inches
_ROW_HEIGHT = 1.45  # inches
_AROUND_A_ROW = 0.6  # inches, for the heading and the numbers along x


def panel_axes(result: xr.Dataset, panels: Any) -> list[str]:
    """The axes that a user names, once checked."""
    require(result, *RESULTS)
    names = names_given("panels", panels)
    axes = list(dict.fromkeys(axis_named("panels", name, grid_axes(result)) for name in names))
    if len(axes) > 2:
        raise InputError(f"{keyword('panels')} takes one axis or two, not {len(axes)}")
    count = math.prod(result.sizes[axis] for axis in axes)
    if count > _MOST_PANELS:
        raise InputError(
            f"{keyword('panels')} would give {count:,} panels, and the limit is {_MOST_PANELS}; "
            "select fewer values"
        )
    return axes


class Panels:
    """Each panel is a block of the axes that the plain figure has, one above the other."""

    def __init__(self, result: xr.Dataset, axes: list[str]) -> None:
        for axis in axes:
            if slices.is_numeric(result[axis]):
                result = result.sortby(axis)
        shape = [result.sizes[axis] for axis in axes]
        places = [dict(zip(axes, index, strict=True)) for index in np.ndindex(*shape)]
        self.parts = [slices.of_panel(result, place) for place in places]
        self.possible = [index for index, part in enumerate(self.parts) if exists(part).any()]
        if not self.possible:
            raise InputError("none of these cells can exist, so there is nothing to draw")
        self.columns = shape[-1]
        if len(axes) == 1:
            self.columns = math.ceil(shape[0] / math.ceil(shape[0] / _MOST_IN_A_ROW))
        self.blocks: list[np.ndarray] = []
        self._axes = axes
        self._shares_x = False

    @property
    def has_columns_of_its_own(self) -> bool:
        return self.blocks[0].shape[1] > 1

    def is_later(self, ax: Any) -> bool:
        """Whether it comes after the first panel that is drawn, whose legends serve for all."""
        return ax not in self.blocks[self.possible[0]].flat

    def block(self, index: int, rows: int, columns: int, height: float, **options: Any) -> Any:
        """A panel's axes, for a figure that would ask `page` for these."""
        if not self.blocks:
            self._start(rows, columns, height, options)
        return self.blocks[index]

    def _start(self, rows: int, columns: int, height: float, options: dict[str, Any]) -> None:
        self._shares_x = bool(options.get("sharex"))
        ratios = options.get("height_ratios")
        if ratios and columns > 1:  # as wide as a page already
            self.columns = 1
        elif ratios:
            height *= 0.75
        else:
            rows *= columns
            columns = 1
            height = _AROUND_A_ROW + _ROW_HEIGHT * rows
        down = math.ceil(len(self.parts) / self.columns)
        across = self.columns * columns
        width = COLUMN if across == 1 else max(PAGE, _NARROWEST * across)
        ratios = np.tile(ratios or np.ones(rows), down)
        grid = page(down * rows, across, down * height, width, height_ratios=ratios, squeeze=False)
        blocks = [own for row in np.vsplit(grid, down) for own in np.hsplit(row, self.columns)]
        self.blocks = blocks[: len(self.parts)]
        for unused in blocks[len(self.parts) :]:
            for ax in unused.flat:
                ax.remove()

    def finish(self) -> None:
        """Give each panel its heading and all the same scales, and drop the words that repeat."""
        for position in np.ndindex(self.blocks[0].shape):
            alike = [self.blocks[index][position] for index in self.possible]
            _share_scale(alike, "x")
            _share_scale(alike, "y")
        for index, block in enumerate(self.blocks):
            if index in self.possible:
                self._drop_repeats(index)
            else:
                _leave_blank(block)
            heading = self._heading(self.parts[index], block[0, 0].figure.get_figwidth())
            own = block[0, 0].get_title() if self.has_columns_of_its_own else ""
            block[0, 0].set_title(f"{heading}\n{own}".strip())

    def _heading(self, part: xr.Dataset, figure_width: float) -> str:
        letters = int(LETTERS_AN_INCH * figure_width / self.columns)
        words = [slices.setting(axis, part[axis].item(), letters) for axis in self._axes]
        fits = len(", ".join(words).replace("$", "")) <= letters
        return (", " if fits else ",\n").join(words)

    def _drop_repeats(self, index: int) -> None:
        block = self.blocks[index]
        to_the_left = range(index - index % self.columns, index)
        if any(other in self.possible for other in to_the_left):
            for ax in block.flat:
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
        if self._shares_x:
            for ax in block[:-1].flat:
                ax.set_xlabel("")
                ax.tick_params(labelbottom=False)
        if index + self.columns in self.possible and (self._shares_x or block.size == 1):
            for ax in block[-1]:
                ax.set_xlabel("")


def _share_scale(alike: list[Any], name: str) -> None:
    """Done once all is drawn: with matplotlib's sharing, one panel's limits would clip the next."""
    axes = [getattr(ax, f"{name}axis") for ax in alike]
    if len({axis.get_scale() for axis in axes}) > 1:
        ends = np.ravel([axis.get_data_interval() for axis in axes])
        for axis in axes:
            log_axis(axis, ends[np.isfinite(ends)])
    if len({axis.get_scale() for axis in axes}) > 1:  # some values are not positive
        for ax in alike:
            ax.set(**{f"{name}scale": "linear"})
    limits = np.array([getattr(ax, f"get_{name}lim")() for ax in alike])
    shared = np.array([limits.min(), limits.max()])
    scale = axes[0].get_transform()
    ends = scale.transform(shared)
    padded = scale.inverted().transform(ends + _MARGIN * np.ptp(ends) * np.array([-1, 1]))
    shared = np.where(shared == 0, 0, padded)  # bars stand on 0
    for ax, axis in zip(alike, axes, strict=True):
        ax.set(**{f"{name}lim": shared[::-1] if axis.get_inverted() else shared})


def _leave_blank(block: np.ndarray) -> None:
    for ax in block.flat:
        ax.set_axis_off()
    first = block[0, 0]
    words = "–\nno such study\ncan exist"
    first.text(0.5, 0.5, words, color=GREY, ha="center", va="center", transform=first.transAxes)
