"""What every figure gets once it is drawn: its label and colour, legend, title and letters."""

import functools
import inspect
import string
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypedDict
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.colors import is_color_like, same_color
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from mcsim.errors import InputError, keyword, suggestion
from mcsim.figures.fonts import add_fonts
from mcsim.figures.style import COLOURS, COLUMN, GREY, PAGE, SETTINGS, page, text
from mcsim.figures.ticks import depth_of_names

KEY = "mcsim-key"
"""The gid of an artist that is explained in the legend, but is no series."""
_LETTER, _MINOR = "mcsim-letter", "mcsim-minor"
_LEGEND_ROW, _KEY_WIDTH, _LETTER_WIDTH, _MARGIN = 11, 20, 3.9, 25  # points
_SHORT_NAME = 12  # letters


class Look(TypedDict, total=False):
    label: str
    color: Any
    title: str | bool
    letters: str | bool


_LOOK_DOCUMENTED = """**look
    ``label`` and ``color`` tell this drawing from others on the same axes. ``title`` is a text, or
    False for none. ``letters`` are those of the panels, such as "cd", or False for none.

Returns
-------"""


@dataclass
class _Drawing:
    panels: dict[Any, set[Any]] = field(default_factory=dict)
    """Each with the artists that it had before."""
    beside: set[Any] = field(default_factory=set)
    """Those whose legend goes to the right, and not above."""
    owns_figure: bool = False


_drawing: ContextVar[_Drawing | None] = ContextVar("drawing", default=None)
_legend_heights: WeakKeyDictionary[Any, float] = WeakKeyDictionary()  # points above each panel


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """The function takes `**look`, and leaves it to this."""

    @functools.wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        if _drawing.get() is not None:  # a part of another figure, which finishes it
            return draw(*args, **kwargs)
        look = _checked({k: v for k, v in kwargs.items() if k not in parameters}, parameters)
        token = _drawing.set(drawing := _Drawing())
        try:
            with mpl.rc_context(SETTINGS):
                figure = draw(*args, **kwargs)
                _finish(figure, drawing, look)
                add_fonts(figure)
                return figure
        finally:
            _drawing.reset(token)

    parameters = list(inspect.signature(draw).parameters)
    in_style.__doc__ = (inspect.getdoc(draw) or "").replace("\nReturns\n-------", _LOOK_DOCUMENTED)
    return in_style


def _checked(look: dict[str, Any], parameters: list[str]) -> dict[str, Any]:
    if unknown := sorted(look.keys() - Look.__annotations__.keys()):
        hint = suggestion(unknown[0], [*parameters[2:-1], *Look.__annotations__])
        raise InputError(f"this figure takes no '{unknown[0]}'; {hint}")
    if look.get("color") is not None and not is_color_like(look["color"]):
        raise InputError(
            f"{keyword('color')}: {look['color']!r} is no colour that matplotlib knows"
        )
    return look


def canvas(
    axes: Any,
    rows: int = 1,
    columns: int = 1,
    *,
    height: float = 2.6,
    wide: bool = False,
    **options: Any,
) -> tuple[Figure, list[Any]]:
    """The caller's axes as a flat list, or else those of a new figure of journal width."""
    is_new = axes is None
    if is_new:
        axes = page(rows, columns, height, PAGE if wide or columns > 1 else COLUMN, **options)
    panels = list(np.ravel(axes))
    if len(panels) != rows * columns:
        raise InputError(f"this figure needs {rows * columns} axes, not {len(panels)}")
    if drawing := _drawing.get():
        drawing.owns_figure |= is_new
        for ax in panels:
            drawing.panels.setdefault(ax, {*ax.get_children(), *ax.containers})
    return panels[0].figure, panels


def legend_beside(ax: Any) -> None:
    if drawing := _drawing.get():
        drawing.beside.add(ax)


def minor(ax: Any) -> None:
    """A panel that belongs to another one, and so has no letter of its own."""
    ax.set_gid(_MINOR)


def key(ax: Any, label: str, **look: Any) -> None:
    """An entry in the legend for a kind of line or mark, whatever its colour."""
    ax.plot([], [], label=label, **{"color": GREY, "linewidth": 0.8, "gid": KEY} | look)


def _finish(figure: Figure, drawing: _Drawing, look: dict[str, Any]) -> None:
    title = look.get("title", True)
    main = [ax for ax in drawing.panels if ax.get_gid() != _MINOR]
    needed: dict[int, float] = {}  # points above each row
    explained: set[str] = set()
    for ax, before in drawing.panels.items():
        new = [artist for artist in (*ax.get_children(), *ax.containers) if artist not in before]
        if look.get("color") is not None:
            _recolour(new, look["color"])
        if look.get("label") is not None and ax.get_gid() != _MINOR:
            _relabel(ax, new, text(look["label"], 30), look.get("color") or COLOURS[0])
        heading = ax.get_title()
        if ax.get_gid() != _MINOR and title is not True:
            heading = text(title) if title and ax is main[0] else ""
        elif title is True and any(artist in before for artist in (*ax.lines, *ax.containers)):
            heading = heading.partition("\n")[2]  # the name of one result would mislead
        above = _legend_heights[ax] = _legend(ax, ax in drawing.beside, explained)
        # Long names along y push the panel to the right, where a long title cannot be centred.
        longest = max(map(len, heading.split("\n")))
        place = {"x": 1, "ha": "right"} if min(_y_names(ax), longest) > _SHORT_NAME else {}
        ax.set_title(heading, **place)
        needed[_row(ax)] = max(needed.get(_row(ax), 0), above + _LEGEND_ROW * heading.count("\n"))
    _level_titles(figure)
    if drawing.owns_figure:  # so that words never squeeze the panels
        below = max(depth_of_names(ax) for ax in drawing.panels)
        figure.set_figheight(
            figure.get_figheight() + (sum(needed.values()) + below - _LEGEND_ROW) / 72
        )
    _letter(figure, main, len(drawing.panels), look.get("letters", True))


def _row(ax: Any) -> int:
    return ax.get_subplotspec().rowspan.start if ax.get_subplotspec() else 0


def _level_titles(figure: Figure) -> None:
    """Those of a row stand above its highest legend, whichever drawing they are of."""
    panels = [ax for ax in figure.axes if ax in _legend_heights]
    for ax in panels:
        highest = max(_legend_heights[other] for other in panels if _row(other) == _row(ax))
        x, ha = ax.title.get_position()[0], ax.title.get_horizontalalignment()
        ax.set_title(ax.get_title(), pad=4 + highest, x=x, ha=ha)


def _recolour(artists: list[Any], colour: Any) -> None:
    """Series take the colour, and still differ by their marks and dashes. Greys stay."""
    for artist in artists:
        if hasattr(artist, "get_color") and hasattr(artist, "get_linewidth"):
            own = artist.get_color()
            own = own[0] if isinstance(own, np.ndarray) and own.ndim > 1 and len(own) else own
            if is_color_like(own) and any(same_color(own, known) for known in COLOURS):
                artist.set_color(colour)


def _relabel(ax: Any, new: list[Any], label: str, colour: Any) -> None:
    handles = [
        handle for handle in ax.get_legend_handles_labels()[0] if any(handle is n for n in new)
    ]
    series = [handle for handle in handles if getattr(handle, "get_gid", str)() != KEY]
    for handle in series:
        handle.set_label(f"{label}: {handle.get_label()}" if series[1:] else label)
    if handles and not series:
        ax.plot([], [], color=colour, label=label)


def _y_names(ax: Any) -> int:
    """The letters in the longest, if the places along y are named."""
    if not isinstance(ax.yaxis.get_major_locator(), FixedLocator):
        return 0
    return max((len(label.get_text()) for label in ax.get_yticklabels()), default=0)


def _legend(ax: Any, beside: bool, explained: set[str]) -> float:
    """Outside the panel, so that it hides nothing. Returns the points that it takes above it.

    Keys that an earlier panel has `explained` are left out.
    """
    handles, labels = ax.get_legend_handles_labels()
    entries = {
        name: one for name, one in zip(labels, handles, strict=True) if name not in explained
    }
    keys = {name for name, handle in entries.items() if getattr(handle, "get_gid", str)() == KEY}
    explained |= keys
    if not entries:
        return 0
    ordered = sorted(entries, key=keys.__contains__)
    shown = [entries[name] for name in ordered], ordered
    spacing = {"columnspacing": 0.9, "handletextpad": 0.4, "handlelength": 1.6, "borderpad": 0.1}
    if beside:
        ax.legend(*shown, loc="center left", bbox_to_anchor=(1, 0.5), reverse=True, **spacing)
        return 0
    sizes = [_KEY_WIDTH + _LETTER_WIDTH * max(map(len, name.splitlines())) for name in ordered]
    widths = [sum(map(max, np.array_split(sizes, count))) for count in range(1, len(sizes) + 1)]
    # A panel loses about this much of its column to the labels of its axes.
    room = 72 * ax.figure.get_figwidth() / getattr(ax.get_gridspec(), "ncols", 1) - _MARGIN
    room -= _LETTER_WIDTH * max(_y_names(ax), 6)
    columns = max((count for count, width in enumerate(widths, 1) if width <= room), default=1)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2}
    ax.legend(*shown, ncols=columns, labelspacing=0.35, **place, **spacing)
    lines = max(map(sum, np.array_split([name.count("\n") + 1 for name in ordered], columns)))
    return _LEGEND_ROW * lines + 2


def _letter(figure: Figure, main: list[Any], panels: int, letters: str | bool) -> None:
    lettered = {ax for ax in figure.axes if any(own.get_gid() == _LETTER for own in ax.texts)}
    others = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"][panels:]
    if letters is True:
        letters = string.ascii_lowercase[len(lettered) :] if main[1:] or others else ""
    for ax, letter in zip((ax for ax in main if ax not in lettered), letters or "", strict=False):
        place = {
            "xy": (0, 1),
            "xycoords": "axes fraction",
            "xytext": (-34 if ax.axison else 0, 5),
            "textcoords": "offset points",
        }
        ax.annotate(letter, fontsize=9, fontweight="bold", gid=_LETTER, **place)
