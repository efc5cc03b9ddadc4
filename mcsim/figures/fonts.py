"""Installed fonts for the letters that a figure's own font lacks, such as Chinese and Japanese."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from mcsim.figures.ticks import names_along

_REGULAR_WEIGHT = 400
_SIZE_SYMBOL = re.compile(r"(?<!\\)\$([NK][NR_=01]*)\$")
_SUBSCRIPTS = str.maketrans("01R", "₀₁ʀ", "_")


class _Font(NamedTuple):
    family: str
    path: str
    codes: frozenset[int]


@cache
def _installed() -> list[_Font]:
    """The system's fonts, plain ones first. matplotlib's own list of them may be out of date."""
    ranked = []
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):  # unreadable, or made of bitmaps
            font = FT2Font(path)
            entry = font_manager.ttfFontProperty(font)
            off_regular = abs(int(entry.weight) - _REGULAR_WEIGHT)
            rank = entry.style != "normal", off_regular, "Sans" not in entry.name, path
            ranked.append((rank, _Font(entry.name, path, frozenset(font.get_charmap()))))
    return [font for _, font in sorted(ranked)]


@cache
def _best_for(codes: frozenset[int]) -> _Font | None:
    """The font with the most of these letters. It is made known to matplotlib."""
    best = max(_installed(), key=lambda font: len(codes & font.codes), default=None)
    if best is None or not codes & best.codes:
        return None
    font_manager.fontManager.addfont(best.path)
    return best


def _lacking(words: str, families: list[str]) -> frozenset[int]:
    """The letters that none of these fonts has."""
    codes = {ord(letter) for letter in words if letter.isprintable() and not letter.isascii()}
    if not codes:
        return frozenset()
    for family in families:
        font = font_manager.get_font(font_manager.findfont(FontProperties(family=[family])))
        codes = {code for code in codes if not font.get_char_index(code)}
    return frozenset(codes)


def _worded(figure: Figure) -> list[tuple[Text, str]]:
    """Each text, with all that it may come to say."""
    worded = []
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            # Only the layout shows which names have room, and so which tick gets which.
            names = "".join(names_along(axis))
            worded += [(label, names) for label in axis.get_ticklabels()]
    return worded + [(text, text.get_text()) for text in figure.findobj(Text)]


def _without_mathematics(line: str, family: str) -> str:
    """The line with its symbols as plain letters, if this font lacks some of its letters.

    matplotlib sets a line with mathematics in one font alone.
    """
    if not _lacking(line, [family]):
        return line
    return _SIZE_SYMBOL.sub(lambda found: found[1].translate(_SUBSCRIPTS), line)


def add_fonts(figure: Figure) -> str:
    """Give its texts the further fonts that they need. Returns the letters that no font has."""
    return add_fonts_to(_worded(figure))


def add_fonts_to(worded: Iterable[tuple[Text, str]]) -> str:
    """As `add_fonts`, for some texts, each with all that it may come to say."""
    needy: set[Text] = set()
    lacking: set[int] = set()
    for text, words in worded:
        families = text.get_fontfamily()
        lines = text.get_text().split("\n")
        text.set_text("\n".join(_without_mathematics(line, families[0]) for line in lines))
        if own := _lacking(words, families):
            needy.add(text)
            lacking |= own
    while lacking:
        font = _best_for(frozenset(lacking))
        if font is None:
            break
        lacking -= font.codes
        for text in needy:
            text.set_fontfamily([*text.get_fontfamily(), font.family])
    return "".join(map(chr, sorted(lacking)))


@contextmanager
def quiet_about_glyphs() -> Iterator[None]:
    """Silence matplotlib's warning of each missing letter. `save` says so once, and plainly."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
