"""What every figure gets once it is drawn: its label and colour, legend, title and letters."""

import functools
import inspect
import itertools
import re
import string
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypedDict
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import is_color_like, same_color, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcsim.errors import InputError, keyword, suggestion
from mcsim.figures.fonts import add_fonts
from mcsim.figures.legends import KEY, Legends, is_key
from mcsim.figures.panels import Panels, panel_axes
from mcsim.figures.style import (
    COLOURS,
    COLUMN,
    GREY,
    LETTERS_AN_INCH,
    MEANS_COLOUR,
    PAGE,
    POINTS_AN_INCH,
    SETTINGS,
    page,
    text,
    without_name,
)
from mcsim.figures.ticks import depth_of_names

_LETTER = "mcsim-letter"  # the gid of a panel's letter
_MINOR = "mcsim-minor"  # the gid of a panel that belongs to another
_TITLE_LINE = 11  # points
_TITLE_PAD = 4  # points
_WIDE_NAMES = 48  # points
_SHORT_TITLE = 12  # letters
_OF_SERIES = (*COLOURS, MEANS_COLOUR)


class Look(TypedDict, total=False):
    label: str
    color: Any
    title: str | bool
    letters: str | bool
    panels: str | Sequence[str] | None


_LOOK_DOCUMENTED = """**look
    ``label`` and ``color`` tell this drawing from others on the same axes. ``title`` is a text, or
    False for none. ``letters`` are those of the panels, such as "cd", or False for none.
    ``panels`` names one or two axes of a run, to draw a panel for each of their values.

Returns
-------"""


@dataclass
class _Drawing:
    """What one call of a figure's function has drawn on."""

    panels: dict[Any, set[Any]] = field(default_factory=dict)
    """Each panel, with the artists that it had before."""
    beside: set[Any] = field(default_factory=set)
    """The panels whose legend goes to the right, and not above."""
    owns_figure: bool = False
    title: str | None = None
    """That of all its panels together, if it has one."""
    has_one_legend: bool = False
    repeated: Panels | None = None
    """If it is drawn for each value of some axes: those panels, and the one that is in hand."""
    in_hand: int = 0


_drawing: ContextVar[_Drawing | None] = ContextVar("drawing", default=None)
full_width: ContextVar[float] = ContextVar("full_width", default=PAGE)
"""The inches that a new figure of several columns takes."""
_legend_heights: WeakKeyDictionary[Any, float] = WeakKeyDictionary()  # points above each panel
_users_titles: WeakKeyDictionary[Figure, str] = WeakKeyDictionary()  # from before any drawing


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Make a function draw in mcsim's style, and finish what it draws as its `**look` asks."""
    parameters = list(inspect.signature(draw).parameters)

    @functools.wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        if _drawing.get() is not None:  # a part of another figure, which finishes it
            return draw(*args, **kwargs)
        look = {name: value for name, value in kwargs.items() if name not in parameters}
        _check(look, parameters)
        drawing = _Drawing()
        with _drawing.set(drawing), mpl.rc_context(SETTINGS):
            if look.get("panels"):
                figure = _in_panels(draw, inspect.signature(draw).bind(*args, **kwargs), drawing)
            else:
                figure = draw(*args, **kwargs)
            _finish(figure, drawing, look)
            add_fonts(figure)
        return figure

    in_style.__doc__ = (inspect.getdoc(draw) or "").replace("\nReturns\n-------", _LOOK_DOCUMENTED)
    return in_style


def _in_panels(
    draw: Callable[..., Figure], call: inspect.BoundArguments, drawing: _Drawing
) -> Figure:
    given = call.arguments
    data = next(iter(given))
    axes = panel_axes(given[data], given["look"]["panels"])
    if given.get("axes") is not None:
        raise InputError(f"{keyword('panels')} makes a figure of its own, and takes no axes")
    for option in ("along", "by"):
        if given.get(option) in axes:
            options = f"{keyword('panels')} and {keyword(option)}"
            raise InputError(f"{options} both name '{given[option]}'; an axis has one place")
    repeated = Panels(given[data], axes)
    drawing.repeated = repeated
    for index in repeated.possible:
        drawing.in_hand = index
        given[data] = repeated.parts[index]
        figure = draw(*call.args, **call.kwargs)
        first = repeated.blocks[index][0, 0]
        if not repeated.has_columns_of_its_own:
            drawing.title = first.get_title() or drawing.title
    drawing.has_one_legend = not repeated.has_columns_of_its_own
    repeated.finish()
    for ax in figure.axes:  # the blank ones too
        drawing.panels.setdefault(ax, set())
    return figure


def _check(look: dict[str, Any], parameters: list[str]) -> None:
    if unknown := sorted(look.keys() - Look.__annotations__.keys()):
        _data, _axes, *options, _look = parameters
        hint = suggestion(unknown[0], [*options, *Look.__annotations__])
        raise InputError(f"this figure takes no '{unknown[0]}'; {hint}")
    if look.get("color") is not None and not is_color_like(look["color"]):
        raise InputError(
            f"{keyword('color')}: {look['color']!r} is no colour that matplotlib knows"
        )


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
    drawing = _drawing.get()
    if is_new and drawing and drawing.repeated:
        axes = drawing.repeated.block(drawing.in_hand, rows, columns, height, **options)
    elif is_new:
        width = full_width.get() if wide or columns > 1 else COLUMN
        axes = page(rows, columns, height, width, **options)
    panels = list(np.ravel(axes))
    if len(panels) != rows * columns:
        raise InputError(f"this figure needs {rows * columns} axes, not {len(panels)}")
    if drawing:
        drawing.owns_figure |= is_new
        for ax in panels:
            drawing.panels.setdefault(ax, set(_artists(ax)))
    return panels[0].figure, panels


def title_of_all(title: str) -> None:
    """Give a drawing of several panels its title."""
    if drawing := _drawing.get():
        drawing.title = title


def one_legend() -> None:
    """Say that a drawing's panels have the same series."""
    if drawing := _drawing.get():
        drawing.has_one_legend = True


def legend_beside(ax: Any) -> None:
    if drawing := _drawing.get():
        drawing.beside.add(ax)


def minor(ax: Any) -> None:
    """Mark a panel as belonging to another one, so that it gets no letter of its own."""
    ax.set_gid(_MINOR)


def key(ax: Any, label: str, **look: Any) -> None:
    """Add an entry to the legend for a kind of line or mark, whatever its colour."""
    ax.plot([], [], label=label, **{"color": GREY, "linewidth": 0.8, "gid": KEY} | look)


def _artists(ax: Any) -> list[Any]:
    return [*ax.get_children(), *ax.containers]


def _row(ax: Any) -> int:
    return ax.get_subplotspec().rowspan.start if ax.get_subplotspec() else 0


def _finish(figure: Figure, drawing: _Drawing, look: dict[str, Any]) -> None:
    main = [ax for ax in drawing.panels if ax.get_gid() != _MINOR]
    legends = Legends(figure.dpi)
    fills_figure = drawing.owns_figure or set(figure.axes) <= set(drawing.panels)
    has_one_legend = drawing.has_one_legend and fills_figure
    wanted = look.get("title", True)
    added = 0.0  # points, above and below all panels
    if fills_figure and (len(main) > 1 or drawing.repeated):
        added += _title_figure(figure, drawing, wanted)
        wanted = bool(wanted or drawing.repeated)
    elif drawing.title:
        main[0].set_title(f"{drawing.title}\n{main[0].get_title()}".strip())
    for ax, before in drawing.panels.items():
        new = [artist for artist in _artists(ax) if artist not in before]
        if look.get("color") is not None:
            _recolour(new, look["color"])
        if look.get("label") is not None and ax in main:
            _relabel(ax, new, text(look["label"], 30), look.get("color") or COLOURS[0])
        _legend_heights[ax] = 0
        if ax in drawing.beside and not has_one_legend:
            legends.beside(ax)
        elif not has_one_legend and not (drawing.repeated and drawing.repeated.is_later(ax)):
            _legend_heights[ax] = legends.above(ax)
        title = _title(ax, before, main, wanted)
        # Long names along y push the panel to the right, where a long title cannot be centred.
        is_long = any(len(line) > _SHORT_TITLE for line in title.splitlines())
        if is_long and legends.width_of_y_names(ax) > _WIDE_NAMES:
            ax.set_title(title, x=1, ha="right")
        else:
            ax.set_title(title)
    _align_titles(figure)
    if has_one_legend:
        added += legends.below(figure)
    if drawing.owns_figure:
        _make_room_for_words(figure, list(drawing.panels), added)
    has_headings = drawing.repeated is not None  # which tell the panels apart
    _add_letters(figure, main, len(drawing.panels), look.get("letters", not has_headings))


def _is_shared(ax: Any, before: set[Any]) -> bool:
    """Whether another result is drawn there too, so that the name of one would mislead."""
    return any(artist in before for artist in (*ax.lines, *ax.containers))


def _title_figure(figure: Figure, drawing: _Drawing, wanted: str | bool) -> float:
    """Put the title above all panels. Returns the points that it takes."""
    letters = int(LETTERS_AN_INCH * figure.get_figwidth())
    users_own = _users_titles.setdefault(figure, figure.get_suptitle())
    if wanted is not True:
        title = text(wanted, letters) if wanted else ""
    else:
        name, _, note = (drawing.title or "").partition("\n")
        if any(itertools.starmap(_is_shared, drawing.panels.items())):
            name = ""
        name = users_own or name
        if len(re.sub(r"[$_]", "", note)) <= letters:
            note = note.replace("\n", " ")
        title = f"{name}\n{note}".strip()
    if title or (figure.get_suptitle() and wanted is True):
        figure.suptitle(title)
    return _TITLE_LINE * len(title.splitlines())


def _title(ax: Any, before: set[Any], main: list[Any], wanted: str | bool) -> str:
    """A panel's title, given the caller's `title`."""
    if wanted is True:
        name, _, _ = ax.get_title().partition("\n")
        is_said = bool(name) and name == ax.figure.get_suptitle()
        if is_said or _is_shared(ax, before):
            return without_name(ax.get_title())
        return ax.get_title()
    if ax not in main:
        return ax.get_title()
    return text(wanted) if wanted and ax is main[0] else ""


def _align_titles(figure: Figure) -> None:
    """Put the titles of a row above its highest legend, whichever drawing they are of."""
    panels = [ax for ax in figure.axes if ax in _legend_heights]
    for ax in panels:
        highest = max(_legend_heights[other] for other in panels if _row(other) == _row(ax))
        x, _ = ax.title.get_position()
        alignment = ax.title.get_horizontalalignment()
        ax.set_title(ax.get_title(), pad=_TITLE_PAD + highest, x=x, ha=alignment)


def _make_room_for_words(figure: Figure, panels: list[Any], added: float) -> None:
    """Make the figure taller, so that legends, titles and names never squeeze the panels."""
    above_rows: dict[int, float] = {}
    for ax in panels:
        above = _legend_heights[ax] + _TITLE_LINE * ax.get_title().count("\n")
        above_rows[_row(ax)] = max(above_rows.get(_row(ax), 0), above)
    below_rows = {_row(ax): depth_of_names(ax) for ax in panels if _names_x(ax)}
    points = added + sum(above_rows.values()) + sum(below_rows.values())
    points -= _TITLE_LINE  # its height allows for one such line
    figure.set_figheight(figure.get_figheight() + points / POINTS_AN_INCH)
    if len(panels) == 1 and panels[0].get_aspect() != "auto":
        figure.set_layout_engine("compressed")  # the usual one cuts off a square panel's title


def _names_x(ax: Any) -> bool:
    return bool(ax.xaxis.get_tick_params()["labelbottom"])


def _recolour(artists: list[Any], colour: Any) -> None:
    """Give the series one colour. They still differ by their marks and dashes, and greys stay."""
    for artist in artists:
        if not isinstance(artist, Line2D | LineCollection):  # error bars are the latter
            continue
        own: Any = artist.get_color()
        if len(own) and any(same_color(to_rgba_array(own)[0], known) for known in _OF_SERIES):
            artist.set_color(colour)


def _relabel(ax: Any, new: list[Any], label: str, colour: Any) -> None:
    """Put a drawing's label on its series in the legend, or on a line of its own if it has none."""
    all_handles, _ = ax.get_legend_handles_labels()
    handles = [handle for handle in all_handles if any(handle is artist for artist in new)]
    series = [handle for handle in handles if not is_key(handle)]
    for handle in series:
        handle.set_label(f"{label}: {handle.get_label()}" if len(series) > 1 else label)
    if handles and not series:
        ax.plot([], [], color=colour, label=label)


def _add_letters(figure: Figure, main: list[Any], drawn_on: int, letters: str | bool) -> None:
    """By default, the letters carry on from earlier drawings, unless there is only one panel."""
    lettered = {ax for ax in figure.axes if any(own.get_gid() == _LETTER for own in ax.texts)}
    if letters is True:
        all_panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
        has_several = len(main) > 1 or len(all_panels) > drawn_on
        letters = string.ascii_lowercase[len(lettered) :] if has_several else ""
    unlettered = [ax for ax in main if ax not in lettered]
    for ax, letter in zip(unlettered, letters or "", strict=False):
        ax.annotate(
            letter,
            xy=(0, 1),
            xycoords="axes fraction",
            xytext=(-34 if ax.axison else 0, 5),
            textcoords="offset points",
            fontsize=9,
            fontweight="bold",
            gid=_LETTER,
        )
