"""A table on a page. A screen scrolls one that is too wide, but paper needs it in parts."""

from functools import cache
from typing import NamedTuple

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

from mcsim.common.text_report import TextTable
from mcsim.reports.printed_table import PrintedTable

# These follow the style of page.html, and widths are in units of the size of the type.
_LINE = 60  # 180 mm in type of 8.25 pt, less a little to spare
_LEAST_PADDING = 0.8
_USUAL_PADDING = 1.5
_WRAPPED_WIDTH = 9
_LONGEST_CELL = 28  # letters that are kept on one line, which any estimate with its interval is
_LONGEST_WORD = 18  # letters of a heading
_MOST_FOR_LABELS = 0.65  # of the line


class PageTable(NamedTuple):
    caption: str
    whole: PrintedTable
    printed_parts: list[PrintedTable]
    """Empty if the whole fits on paper."""


def page_table(table: TextTable | PrintedTable) -> PageTable:
    if isinstance(table, PrintedTable):
        whole = table.with_labels_under("setting")
        return PageTable("", whole, _parts(whole))
    whole = PrintedTable.of_text(table)
    return PageTable(table.title.removesuffix(":"), whole, _parts(whole))


def is_long_cell(text: str) -> bool:
    """Whether it may be broken anywhere. Other cells are never broken."""
    return len(text) > _LONGEST_CELL


def is_long_heading(text: str) -> bool:
    """Whether it may be broken anywhere. Other headings are broken only between words."""
    return any(len(word) > _LONGEST_WORD for word in text.split())


def is_dense(table: PrintedTable) -> bool:
    """Whether its columns must stand closer than usual."""
    return sum(_least_widths(table, _USUAL_PADDING)) > _LINE


@cache
def _letter_width(letter: str, weight: str) -> float:
    """In DejaVu Sans, which is wider than the other fonts that a browser is likely to use."""
    font = get_font(findfont(FontProperties(family=["DejaVu Sans"], weight=weight)))
    if not font.get_char_index(ord(letter)):
        return 1
    return font.load_char(ord(letter), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


def _text_width(text: str, weight: str = "normal") -> float:
    return sum(_letter_width(letter, weight) for letter in text)


def _least_width(table: PrintedTable, column: int) -> float:
    cells = {row[column] for row in table.body}
    widths = [_WRAPPED_WIDTH if is_long_cell(text) else _text_width(text) for text in cells]
    for heading in (table.headings[column][-1], table.units[column]):
        if is_long_heading(heading):
            widths.append(_WRAPPED_WIDTH)
        else:
            widths += [_text_width(word, "bold") for word in heading.split()]
    return max(widths, default=0)


def _least_widths(table: PrintedTable, padding: float) -> list[float]:
    return [_least_width(table, column) + padding for column in range(len(table.headings))]


def _parts(table: PrintedTable) -> list[PrintedTable]:
    """Tables that each fit the line. All start with the columns that say which row is which."""
    widths = _least_widths(table, _LEAST_PADDING)
    if sum(widths) <= _LINE:
        return []
    labels = list(range(table.label_columns))
    label_width = sum(widths[: len(labels)])
    if len(labels) > 1 and label_width > _MOST_FOR_LABELS * _LINE:
        return _parts(table.numbered()) or [table]
    room = _LINE - label_width
    runs = []  # of columns that stay together
    for group in _groups(table):
        is_kept_whole = sum(widths[column] for column in group) <= room
        runs += [group] if is_kept_whole else [[column] for column in group]
    parts = _packed(runs, widths, room)
    # The least room that needs no more parts makes them even, and leaves no column alone.
    while room > 0 and len(narrower := _packed(runs, widths, room := room - 1)) == len(parts):
        parts = narrower
    return [table.with_columns(labels + part) for part in parts]


def _packed(runs: list[list[int]], widths: list[float], room: float) -> list[list[int]]:
    parts: list[list[int]] = [[]]
    for columns in filter(None, runs):
        if parts[-1] and sum(widths[column] for column in parts[-1] + columns) > room:
            parts.append([])
        parts[-1] += columns
    return parts


def _groups(table: PrintedTable) -> list[list[int]]:
    """The columns after the labels, by their topmost headings."""
    spans = (range(span.start, span.start + span.width) for span in table.spans()[0])
    return [[column for column in span if column >= table.label_columns] for span in spans]
