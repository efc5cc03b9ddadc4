"""The look of every figure: journal widths, and marks that differ in grey and to all eyes."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

COLUMN = 3.5  # inches, or 89 mm
PAGE = 7.2  # inches, or 183 mm
POINTS_AN_INCH = 72
LETTERS_AN_INCH = 13  # of a title

# Okabe and Ito's colours. Markers, dashes and hatches repeat what they say.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00")
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)), (0, (7, 2)))
MEANS_COLOUR = "#5D3A9B"
"""For rows that are told apart by their names, beside a panel that has used the others."""
GREY = "0.4"
PALE = "0.9"

SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.limits": (-5, 10),  # a power of ten above the axis would overprint the legend
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "hatch.linewidth": 0.4,
    "text.usetex": False,
    "text.parse_math": True,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "mcsim",
    "savefig.dpi": 300,
}


def page(
    rows: int, columns: int, height: float, width: float = PAGE, *, title: str = "", **options: Any
) -> Any:
    """Start a figure in mcsim's style, to compose several others on.

    Parameters
    ----------
    rows, columns : int
        The grid of axes.
    height, width : float
        In inches. The default width is a journal's page, 183 mm.
    title : str
        The title of the whole figure. A drawing of a result of this name does not repeat it.
    **options
        Passed to `matplotlib.figure.Figure.subplots`.

    Returns
    -------
    Axes or numpy.ndarray of Axes

    Examples
    --------
    >>> left, right = figures.page(1, 2, height=2.9)
    >>> figure = figures.terms(result, left)
    """
    with mpl.rc_context(SETTINGS):
        figure = Figure((width, height), layout="constrained")
        if title:
            figure.suptitle(text(title, int(LETTERS_AN_INCH * width)))
        return figure.subplots(rows, columns, **options)


def text(value: object, width: int = 56, lines: int = 3) -> str:
    """A user's text, wrapped, and safe from being read as mathematics or as a hidden label."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(printable) > width * lines:  # names often differ only at their ends
        keep = width * lines * 2 // 5
        if lines == 1:
            printable = f"{printable[:keep]}…{printable[-keep:]}"
        else:  # with a space, at which the line can break
            printable = f"{printable[: keep - 1]}… {printable[1 - keep :]}"
    wrapped = textwrap.fill(printable, width).replace("$", r"\$")
    return f" {wrapped}" if wrapped.startswith("_") else wrapped


def distinct_texts(values: Iterable[object], width: int = 56, lines: int = 3) -> list[str]:
    """Each value as `text` gives it, but different values never read alike."""
    names = [str(value) for value in values]
    shown = {name: text(name, width, lines) for name in names}
    for alike in _alike(shown):  # so cut what they share at the start, and not where they differ
        shared = _shared_start(alike)
        start = max(shared.rfind(" ") + 1, len(shared) - width * lines // 5)
        if start > 0:
            shown |= {name: text(f"…{name[start:]}", width, lines) for name in alike}
    for alike in _alike(shown):
        for number, name in enumerate(alike, start=1):
            shown[name] += f" [{number}]"
    return [shown[name] for name in names]


def shortened(names: Iterable[str], width: int) -> list[str]:
    """As `distinct_texts` cuts them for one line, for use within a longer text."""
    return [own.replace(r"\$", "$") for own in distinct_texts(names, width, lines=1)]


def _shared_start(names: list[str]) -> str:
    shared = names[0]
    while not all(name.startswith(shared) for name in names):
        shared = shared[:-1]
    return shared


def _alike(shown: dict[str, str]) -> list[list[str]]:
    """The groups of names that are shown as one text."""
    by_text = defaultdict(list)
    for name, own_text in shown.items():
        by_text[own_text].append(name)
    return [names for names in by_text.values() if len(names) > 1]


def source_title(source: str) -> str:
    """A study's source, without any folders, for the first line of a title."""
    return text(re.sub(r"^.*[/\\](?=.+\.\w+)", "", source), 44)


def without_name(title: str) -> str:
    """A title without its first line, which in every figure names what is drawn."""
    _, _, rest = title.partition("\n")
    return rest


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marks(index: int) -> dict[str, Any]:
    """The look of a series of points."""
    return {"color": colour(index), "marker": MARKERS[index % len(MARKERS)]}


def line(index: int) -> dict[str, Any]:
    """The look of a series that is a line."""
    return {"color": colour(index), "linestyle": DASHES[index % len(DASHES)]}


def points(ax: Any, x: Any, y: Any, se: Any, index: int = 0, **options: Any) -> Any:
    """Estimates with bars of two standard errors."""
    style = marks(index) | {"linestyle": "none", "elinewidth": 0.7, "markeredgewidth": 0.7}
    return ax.errorbar(x, y, 2 * np.asarray(se), **style | options)
