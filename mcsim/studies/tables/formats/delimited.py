"""CSV and other delimited text."""

import csv
import io
import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.studies.tables.cells import first_row, labels
from mcsim.studies.tables.columns import HEADER_WITHIN, Columns
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.raw_table import Table

_DELIMITERS = ",;\t|"
_LONGEST_HEADER = 50_000  # characters
_SPARE_FIELDS = 3
_ROWS = 5  # of one width, which show that a file with unknown headings is a table at all
TOP = 1 << 20  # characters within which the data begin


class _Line(NamedTuple):
    """A line near the top of a file, as one of the delimiters would split it."""

    number: int
    delimiter: str
    fields: list[str]


def recognises(file: StudyFile) -> bool:
    return True


def read(file: StudyFile) -> Table:
    name = str(file.path)
    columns = file.columns
    if not file.text.strip():
        raise InputError(f"{name}: is empty")
    top = _top_lines(file.text)
    number, delimiter, header = _likely_header(top, columns)
    lines = [line for line in top if line.delimiter == delimiter]
    place = f"{name}, line {number}"
    width = len(header)

    is_regular = width > 1 and sum(len(line.fields) == width for line in lines) >= _ROWS
    if not (columns.likeness(header) or is_regular):  # it is no table, so only its header is shown
        return Table(name, pd.DataFrame(columns=range(width))).by_role(header, place, columns)

    repeating = set()
    for role, positions in columns.candidates(header).items():
        if role != "score":
            repeating.update(positions)
    varied = [position for position in range(width) if position not in repeating]
    table = read_fields(name, file.text, number, delimiter, width, varied)
    blanks = [""] * width
    above = [[*line.fields, *blanks][:width] for line in lines if line.number < number]
    return table.by_role(
        header,
        place,
        columns,
        above=pd.DataFrame(above, range(1, number), dtype=object),
        header_row=number,
    )


def _top_lines(text: str) -> list[_Line]:
    """Each line that could be the header, split by each of the delimiters."""
    lines = []
    for number, line in enumerate(itertools.islice(io.StringIO(text[:TOP]), HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS:
            rows = csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True)
            lines.append(_Line(number, delimiter, next(rows)))
    return lines


def _likely_header(top: list[_Line], columns: Columns) -> _Line:
    """The line that names the most roles, or if none names any, the one with the most fields."""
    best = max(top, key=lambda line: columns.likeness(line.fields))
    if columns.likeness(best.fields):
        return best
    return max(top, key=lambda line: len(line.fields))


def read_fields(
    name: str, text: str, skipped: int, delimiter: str, width: int, varied: list[int]
) -> Table:
    """The text below its first `skipped` lines, as a table of `width` unnamed columns.

    Columns that are not `varied` repeat a few texts, and are quicker read as categories.
    """
    body = "".join(text.split("\n", skipped)[skipped:])
    most_fields = width + _SPARE_FIELDS
    blank_row = delimiter * (most_fields - 1) + "\n"  # pandas takes the width from the first row
    try:
        cells = pd.read_csv(
            io.BytesIO((blank_row + body).encode()),
            sep=delimiter,
            header=None,
            dtype={at: object if at in varied else "category" for at in range(most_fields)},
            low_memory=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        row, cause = _unreadable_row(body, delimiter, most_fields)
        raise InputError(f"{name}, line {skipped + row}: {cause}") from error
    cells.index += skipped
    table = Table(name, cells.iloc[:, :width])
    if '"' in body:
        _refuse_swallowed_rows(table, delimiter)
    beyond = cells.iloc[:, width:]
    for row, column in np.argwhere((beyond != "").to_numpy()):
        if beyond.iat[row, column].strip():
            cause = f"has more than {width} fields; is there an unquoted '{delimiter}' in a value?"
            raise table.fault(cells.index[row], cause)
    return table


def _unreadable_row(body: str, delimiter: str, most_fields: int) -> tuple[int, str]:
    """The number, from 1, of the row at which pandas gave up, and the cause."""
    # The empty row that is added here comes last, unless an open quotation mark takes it in.
    lines = io.StringIO(body + "\n\n")
    usual_limit = csv.field_size_limit(limits.TABLE_BYTES + 2)  # an open quote makes a long field
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    finally:
        csv.field_size_limit(usual_limit)
    for number, width in enumerate(widths[:-1], 1):
        if width > most_fields:
            return number, "has too many fields"
    if widths[-1]:
        return len(widths), "a quotation mark is never closed"
    return 0, "has too many fields"  # no row is at fault, so the header is named


def _refuse_swallowed_rows(table: Table, delimiter: str) -> None:
    """Refuse a cell that holds whole rows, as it does if a stray quotation mark opens it."""
    delimiters_a_row = table.cells.shape[1] - 1
    if not delimiters_a_row:
        return

    def holds_rows(cell: str) -> bool:
        return any(line.count(delimiter) >= delimiters_a_row for line in cell.split("\n")[1:])

    for _, column in table.cells.items():
        if (row := first_row(labels(column).where(holds_rows))) is not None:
            cause = "a quotation mark opens a cell that takes in the rows below it; remove it"
            raise table.fault(table.cells.index[row], cause)
