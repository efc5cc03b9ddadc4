"""Scales and ticks whose labels never overprint, however narrow the panel turns out to be."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import (
    AutoLocator,
    FuncFormatter,
    Locator,
    LogLocator,
    NullFormatter,
    NullLocator,
)

from mcsim.figures.style import POINTS_AN_INCH, SETTINGS, distinct_texts

_SIZE = SETTINGS["xtick.labelsize"]
_LETTER = 0.64 * _SIZE  # points
_LINE = 1.35 * _SIZE  # points
_MOST_NUMBERS = 10  # along a log scale
_SHORTEST_LINE = 8  # letters; names that have less room stand upright
_MOST_LINES = 5  # of a name
_UPRIGHT_LETTERS = range(20, 45)  # in a line
_STEPS_IN_A_DECADE = (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)
_LEAST_LOG_RATIO = 4


class _Spaced(Locator):
    """Of some places, those whose labels have room. It is asked anew at each drawing."""

    axis: Any

    def __init__(
        self,
        places: np.ndarray | None,
        names: dict[float, str] | None = None,
        upright: bool = False,
    ) -> None:
        self.places = places
        self.names = names
        self.upright = upright

    def label(self, place: float, position: Any = None) -> str:
        if self.names is not None:
            return self.names.get(place, "")
        if 1e-6 <= place < 1e7:
            return np.format_float_positional(place, 7, fractional=False, trim="-")
        return f"{place:.3g}".replace("e-0", "e−").replace("e+0", "e")

    def _room(self, place: float) -> float:
        """The points that a label takes along the axis."""
        lines = self.label(place).splitlines() or [""]
        if self.upright or self.axis.axis_name == "y":
            return _LINE * len(lines)
        return _LETTER * (max(map(len, lines)) + 1)

    def _fits(self, places: np.ndarray) -> bool:
        if not self.names and len(places) > _MOST_NUMBERS:
            return False
        panel = self.axis.axes.bbox
        pixels = panel.height if self.axis.axis_name == "y" else panel.width
        length = pixels * POINTS_AN_INCH / self.axis.figure.dpi
        scale = self.axis.get_transform()
        ends = scale.transform(self.axis.get_view_interval())
        gaps = np.diff(scale.transform(places) * length / abs(np.ptp(ends)))
        room = np.array([self._room(place) for place in places])
        return bool((gaps >= (room[:-1] + room[1:]) / 2).all())

    def _choices(self) -> list[np.ndarray]:
        """Sets of ticks, from the most wanted to the sparsest."""
        low, high = sorted(self.axis.get_view_interval())
        choices = [] if self.places is None else [self.places]
        if self.names is None:
            for steps in _STEPS_IN_A_DECADE:
                choices.append(np.array(LogLocator(subs=steps, numticks=99).tick_values(low, high)))
        if self.places is not None and (self.places % 1 == 0).all():  # counts, as of readers
            choices = [places[places % 1 == 0] for places in choices]
        choices = [places[(low <= places) & (places <= high)] for places in choices]
        last = choices[-1]
        return choices + [last[::step] for step in range(2, len(last) + 1)]

    def __call__(self) -> Any:
        choices = self._choices()
        return next((places for places in choices if self._fits(places)), choices[-1])


class _Roomy(AutoLocator):
    """matplotlib's round numbers along x, but fewer if they are long. It allows for four digits."""

    axis: Any

    def _fits(self, places: Any) -> bool:
        labels = self.axis.get_major_formatter().format_ticks(places)
        letters = max(len(re.findall(r"[\d.−-]", label)) for label in labels)
        length = self.axis.axes.bbox.width * POINTS_AN_INCH / self.axis.figure.dpi
        gap = (places[1] - places[0]) * length / abs(np.ptp(self.axis.get_view_interval()))
        return bool(gap >= _LETTER * (letters + 1))

    def __call__(self) -> Any:
        most_gaps: Any
        for most_gaps in ("auto", 6, 5, 4, 3, 2):
            self.set_params(nbins=most_gaps)
            places = super().__call__()
            if len(places) < 2 or self._fits(places):
                break
        return places


def room_for_numbers(ax: Any) -> None:
    """Keep the numbers along x apart, unless the axis has ticks of its own."""
    if type(ax.xaxis.get_major_locator()) is AutoLocator:
        ax.xaxis.set_major_locator(_Roomy())


def _use(axis: Any, locator: _Spaced) -> None:
    axis.set_major_locator(locator)
    axis.set_major_formatter(FuncFormatter(locator.label))
    axis.set_minor_formatter(NullFormatter())
    if locator.places is not None:
        axis.set_minor_locator(NullLocator())


def names_along(axis: Any) -> list[str]:
    """All that `named_places` has put along an axis, whether or not they have room."""
    locator = axis.get_major_locator()
    if isinstance(locator, _Spaced) and locator.names:
        return list(locator.names.values())
    return []


def log_axis(axis: Any, values: Any, ticks: bool = False) -> None:
    """A log scale with plain numbers, if these values and any that are drawn already suit one.

    With `ticks`, the values themselves are named where there is room.
    """
    values = np.asarray(values, float).ravel()
    shown = np.append(values, axis.get_data_interval())
    shown = shown[np.isfinite(shown) & (shown > 0)]
    if not shown.size or (values <= 0).any():
        return
    places = None
    if ticks:
        earlier = getattr(axis.get_major_locator(), "places", None)
        places = np.union1d(values, [] if earlier is None else earlier)
    has_few_places = places is not None and len(places) <= _MOST_NUMBERS
    if has_few_places or shown.max() / shown.min() > _LEAST_LOG_RATIO:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        _use(axis, _Spaced(places))


def _whole(names: Sequence[str], letters: int, lines: int) -> int:
    """How many of the names can be wrapped into so many lines."""
    return sum(len(textwrap.wrap(name, letters)) <= lines for name in names)


def _wrapped(names: Sequence[str], room: float) -> tuple[list[str], bool]:
    """The names, for places that are so many points apart, and whether they stand upright."""
    letters = max(int(room / _LETTER) - 1, 1)
    lines = min(max(int(room / _LINE), 1), _MOST_LINES)
    depth = max(_UPRIGHT_LETTERS, key=lambda own: _whole(names, own, lines))  # the least such
    can_lie = letters >= min(_SHORTEST_LINE, max(map(len, names)))
    if can_lie and _whole(names, letters, _MOST_LINES) >= _whole(names, depth, lines):
        return distinct_texts(names, letters, _MOST_LINES), False
    return distinct_texts(names, depth, lines), True


def named_places(ax: Any, values: Sequence[object]) -> np.ndarray:
    """Where each name lies along x. Names that are there already keep their places."""
    width = 0.75 * ax.bbox.width * POINTS_AN_INCH / ax.figure.dpi  # the layout may yet narrow it
    names, upright = _wrapped([str(value) for value in values], width / len(values))
    if len(set(names)) < len(names):  # values that are worded alike still differ
        all_names = names
        places = np.arange(len(names))
    else:
        all_names = list(dict.fromkeys([*names_along(ax.xaxis), *names]))
        places = np.array([all_names.index(name) for name in names])
    all_places = np.arange(len(all_names), dtype=float)
    _use(ax.xaxis, _Spaced(all_places, dict(enumerate(all_names)), upright))
    ax.tick_params("x", labelrotation=90 if upright else 0)
    ax.set_xlim(-0.6, len(all_names) - 0.4)
    return places


def depth_of_names(ax: Any) -> float:
    """The points that names along x take below the panel, beyond one line."""
    names = names_along(ax.xaxis)
    if not names:
        return 0
    if ax.xaxis.get_major_locator().upright:
        return _LETTER * max(len(line) for name in names for line in name.split("\n")) - _LINE
    return _LINE * max(name.count("\n") for name in names)
