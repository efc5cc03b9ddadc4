"""A table of finished text, with headings that may span several columns."""

import itertools
from typing import NamedTuple, Self

import pandas as pd

from mcsim.common.text_report import TextTable

_GAP = 2  # letters between columns


class Span(NamedTuple):
    text: str
    start: int
    width: int
    is_group: bool
    """Whether it stands over other headings."""


class PrintedTable(NamedTuple):
    headings: list[tuple[str, ...]]
    """For each column, its headings from the top down. All have as many, and some may be empty."""
    units: list[str]
    body: list[list[str]]
    is_numeric: list[bool]
    note: str = ""
    outer_columns: int = 0
    """The first so many columns name groups of rows, and need not repeat themselves."""
    label_columns: int = 1
    """The first so many columns say which row is which."""

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> Self:
        """Every row and column, with six significant digits."""
        return cls(
            headings=[(str(name),) for name in frame.columns],
            units=[""] * len(frame.columns),
            body=frame.astype(object).map(_six_digits).to_numpy().tolist(),
            is_numeric=[pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes],
        )

    @classmethod
    def of_text(cls, table: TextTable) -> Self:
        """Its cells as they are written, without the spaces that align them."""
        texts = table.with_corner().astype(object).map(lambda cell: str(cell).strip())
        return cls.of_frame(texts)._replace(label_columns=table.label_columns)

    def with_labels_under(self, heading: str) -> Self:
        """Its labels as a group, if other columns have groups, so that the corner has a word."""
        labels = self.headings[: self.label_columns]
        grouped = [(own[0] or heading, *own[1:]) for own in labels]
        return self._replace(headings=grouped + self.headings[len(labels) :])

    def with_columns(self, columns: list[int]) -> Self:
        return self._replace(
            headings=[self.headings[column] for column in columns],
            units=[self.units[column] for column in columns],
            body=[[row[column] for column in columns] for row in self.body],
            is_numeric=[self.is_numeric[column] for column in columns],
        )

    def numbered(self) -> Self:
        """With a number before each row, which is then its only label."""
        above = [""] * (len(self.headings[0]) - 1)
        return self._replace(
            headings=[(*above, "row"), *self.headings],
            units=["", *self.units],
            body=[[str(number), *row] for number, row in enumerate(self.body, start=1)],
            is_numeric=[True, *self.is_numeric],
            outer_columns=0,
            label_columns=1,
        )

    def first(self, count: int) -> Self:
        if len(self.body) <= count:
            return self
        note = f"These are the first {count} of {len(self.body):,} rows. {self.note}"
        return self._replace(body=self.body[:count], note=note)

    def spans(self) -> list[list[Span]]:
        """The rows of the heading, and last the units if there are any."""
        depth = len(self.headings[0])
        rows = []
        for level in range(1, depth):
            row: list[Span] = []
            for above, members in itertools.groupby(own[:level] for own in self.headings):
                start = sum(span.width for span in row)
                row.append(Span(above[-1], start, len(list(members)), is_group=True))
            rows.append(row)
        for texts in ([own[-1] for own in self.headings], self.units):
            if any(texts):
                rows.append([Span(text, index, 1, False) for index, text in enumerate(texts)])
        return rows

    def sparse_body(self) -> list[list[str]]:
        """The body, with the name of each group of rows only in its first."""
        rows = self.body[:1]
        for before, row in itertools.pairwise(self.body):
            alike = max(n for n in range(self.outer_columns + 1) if row[:n] == before[:n])
            rows.append([""] * alike + row[alike:])
        return rows

    def widths(self, gap: int = _GAP) -> list[int]:
        """The letters that each column needs, if they stand `gap` letters apart."""
        widths = [max(map(len, column)) for column in zip(*self.body, self.units, strict=True)]
        for span in itertools.chain.from_iterable(reversed(self.spans())):
            widths[span.start] += max(len(span.text) - _room(span, widths, gap), 0)
        return widths

    def as_plain_text(self) -> str:
        """Without the note."""
        widths = self.widths()

        def aligned(text: str, index: int) -> str:
            pad = text.rjust if self.is_numeric[index] else text.ljust
            return pad(widths[index])

        def heading(span: Span) -> str:
            if not span.is_group:
                return aligned(span.text, span.start)
            room = _room(span, widths, _GAP)
            if len(span.text) + 4 > room or not span.text:
                return span.text.center(room)
            return f" {span.text} ".center(room, "-")

        lines = [list(map(heading, row)) for row in self.spans()]
        lines += [list(map(aligned, row, itertools.count())) for row in self.body]
        return "\n".join((" " * _GAP).join(line).rstrip() for line in lines)


def _room(span: Span, widths: list[int], gap: int) -> int:
    return sum(widths[span.start : span.start + span.width]) + gap * (span.width - 1)


def _six_digits(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)
