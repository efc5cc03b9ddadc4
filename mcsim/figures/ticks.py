"""Scales and ticks whose labels never overprint, however narrow the panel turns out to be."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, NullFormatter, NullLocator

from mcsim.figures.style import SETTINGS, text

_SIZE = SETTINGS["xtick.labelsize"]
_LETTER, _LINE = 0.64 * _SIZE, 1.35 * _SIZE  # points
_MOST_NAMED_VALUES, _SHORTEST_LINE = 10, 8


class _Spaced(Locator):
    """Of some places, those whose labels have room. It is asked anew at each drawing."""

    def __init__(self, places: np.ndarray | None, names: dict[float, str] | None = None) -> None:
        self.places, self.names, self.upright = places, names, False

    def label(self, place: float, position: Any = None) -> str:
        if self.names is not None:
            return self.names.get(place, "")
        if 1e-6 <= place < 1e7:
            return np.format_float_positional(place, 7, fractional=False, trim="-")
        return f"{place:.3g}".replace("e-0", "e−").replace("e+0", "e")

    def _room(self, place: float) -> float:
        lines = self.label(place).splitlines() or [""]
        if self.upright or self.axis.axis_name == "y":  # type: ignore[union-attr]
            return _LINE * len(lines)
        return _LETTER * (max(map(len, lines)) + 1)

    def _fits(self, places: np.ndarray) -> bool:
        axis: Any = self.axis
        ends = axis.get_transform().transform(axis.get_view_interval())
        length = axis.axes.bbox.size[int(axis.axis_name == "y")] * 72 / axis.figure.dpi
        points = axis.get_transform().transform(places) * length / abs(np.ptp(ends))
        room = np.array([*map(self._room, places)])
        return bool((np.diff(points) >= (room[:-1] + room[1:]) / 2).all())

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        choices = [] if self.places is None else [self.places]
        if self.names is None:
            rounds = (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)
            choices += [
                np.array(LogLocator(subs=own, numticks=99).tick_values(low, high)) for own in rounds
            ]
        choices = [places[(low <= places) & (places <= high)] for places in choices]
        choices += [choices[-1][::step] for step in range(2, len(choices[-1]) + 1)]
        most = np.inf if self.names else _MOST_NAMED_VALUES
        return next((c for c in choices if len(c) <= most and self._fits(c)), choices[-1])


def _use(axis: Any, locator: _Spaced) -> None:
    axis.set_major_locator(locator)
    axis.set_major_formatter(FuncFormatter(locator.label))
    axis.set_minor_formatter(NullFormatter())
    if locator.places is not None:
        axis.set_minor_locator(NullLocator())


def log_axis(axis: Any, values: Any, ticks: bool = False) -> None:
    """A log scale with plain numbers, if these values and any that are drawn already suit one.

    With `ticks`, the values themselves are named where there is room.
    """
    values = np.asarray(values, float).ravel()
    drawn = np.array(axis.get_data_interval())
    every = np.append(values, drawn)[np.isfinite(np.append(values, drawn))]
    if not every.size or np.nanmin(values, initial=np.inf) <= 0:
        return
    every, earlier = every[every > 0], getattr(axis.get_major_locator(), "places", None)
    places = np.union1d(values, [] if earlier is None else earlier) if ticks else None
    if every.max() / every.min() > 4 or (places is not None and len(places) <= _MOST_NAMED_VALUES):
        getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
        _use(axis, _Spaced(places))


def named_places(ax: Any, values: Sequence[object]) -> np.ndarray:
    """Where each name lies along x. Names that are there already keep their places."""
    earlier = getattr(ax.xaxis.get_major_locator(), "names", None) or {}
    letters = int(0.75 * ax.bbox.width * 72 / ax.figure.dpi / _LETTER / len(values)) - 1
    longest = max(len(str(value)) for value in values)
    upright = longest > letters and letters < _SHORTEST_LINE
    names = [text(value, 20, 1) if upright else text(value, max(letters, 1), 3) for value in values]
    # Names that were cut alike are still different values.
    same = list(earlier.values()) == names or len(set(names)) < len(names)
    every = names if same else list(dict.fromkeys([*earlier.values(), *names]))
    locator = _Spaced(np.arange(len(every), dtype=float), dict(enumerate(every)))
    locator.upright = upright
    _use(ax.xaxis, locator)
    ax.tick_params("x", labelrotation=90 * locator.upright)
    ax.set_xlim(-0.6, len(every) - 0.4)
    return np.arange(len(names)) if same else np.array([*map(every.index, names)])


def upright_length(ax: Any) -> float:
    """The points that names along x take below the panel, beyond one line."""
    locator = ax.xaxis.get_major_locator()
    if not (names := getattr(locator, "names", None)):
        return 0
    if locator.upright:
        return _LETTER * max(map(len, names.values())) - _LINE
    return _LINE * max(name.count("\n") for name in names.values())
