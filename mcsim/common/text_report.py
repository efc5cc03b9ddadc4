"""Reports made of sentences and tables, as text or as HTML."""

import html
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

_WIDTH = 100
DASH = "–"
"""What stands in a run's table where there is no number."""


class TextTable(NamedTuple):
    title: str
    cells: pd.DataFrame
    """The cells, already formatted. The index is not shown."""
    label_columns: int = 1
    """The first so many columns say which row is which."""

    def with_corner(self) -> pd.DataFrame:
        """The cells for HTML, where the corner needs a word.

        A browser drops an empty one from a copy, and a user starts to select after it. Either
        would put each heading over the wrong column.
        """
        return self.cells.rename(columns={"": "row"})


Report = Sequence[str | TextTable]


def formatted(value: Any, number_format: str) -> str:
    """A cell's text. A list of two numbers is an interval, and None is a dash."""
    if isinstance(value, list):
        return " to ".join(format(end, number_format) for end in value)
    if isinstance(value, str):
        return value
    return "-" if value is None else format(value, number_format)


def with_error(value: float, se: float) -> str:
    if math.isnan(value):
        return DASH
    return f"{value:.4g} ± {se:.2g}" if se > 0 else f"{value:.6g}"


def labelled(
    title: str, labels: Iterable[str], columns: Mapping[str, Sequence[str]], heading: str = ""
) -> TextTable:
    """A table whose first column names its rows, flush left, under `heading`."""
    labels = list(labels)
    width = max(map(len, labels), default=0) + 1
    cells = pd.DataFrame(dict(columns))
    cells.insert(0, heading, [label.ljust(width) for label in labels], allow_duplicates=True)
    return TextTable(title, cells)


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def as_text(report: Report) -> str:
    def text(part: str | TextTable) -> str:
        if isinstance(part, str):
            return "\n".join(map(_wrapped, part.splitlines()))
        return f"{part.title}\n{part.cells.to_string(index=False)}".lstrip("\n")

    return "\n\n".join(text(part) for part in report if part)


def as_html(report: Report) -> str:
    def paragraph(text: str) -> str:
        return "<p>{}</p>".format(html.escape(text).replace("\n", "<br>"))

    def markup(part: str | TextTable) -> str:
        if isinstance(part, str):
            return paragraph(part)
        table = part.with_corner().to_html(index=False, border=0, escape=True)
        return paragraph(part.title) + table

    # The two classes stop notebooks from reading a user's dollar signs as mathematics.
    body = "\n".join(markup(part) for part in report if part)
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'
