"""CSV and other delimited text."""

import csv
import io
import itertools
import re

import numpy as np
import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.cells import first_row, labels
from mcsim.studies.tables.columns import HEADER_WITHIN
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.raw_table import Table

_SPARE_FIELDS = 3
_ROWS = 5  # of one width, which show that a file with unknown headings is a table at all
TOP = 1 << 20  # characters within which the data begin


def recognises(file: StudyFile) -> bool:
    return True


def read(file: StudyFile) -> Table:
    name, text, columns = str(file.path), file.text, file.columns
    top = itertools.islice(io.StringIO(text[:TOP]), HEADER_WITHIN)
    guesses = [
        (
            number,
            delimiter,
            next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True)),
        )
        for number, line in enumerate(top, 1)
        for delimiter in ",;\t|"
    ]
    if not text.strip():
        raise InputError(f"{name}: is empty")
    number, delimiter, header = max(guesses, key=lambda guess: columns.likeness(guess[2]))
    if not columns.likeness(header):
        number, delimiter, header = max(guesses, key=lambda guess: len(guess[2]))
    place = f"{name}, line {number}"
    widths = [len(row) for _, own, row in guesses if own == delimiter]
    if not columns.likeness(header) and (len(header) == 1 or widths.count(len(header)) < _ROWS):
        return Table(name, pd.DataFrame(columns=range(len(header)))).by_role(header, place, columns)
    others = {
        at for role, found in columns.candidates(header).items() if role != "score" for at in found
    }
    varied = [at for at in range(len(header)) if at not in others]
    blanks = [""] * len(header)
    above = [row for line, own, row in guesses if line < number and own == delimiter]
    above = [[*row, *blanks][: len(header)] for row in above]
    return read_fields(name, text, number, delimiter, len(header), varied).by_role(
        header,
        place,
        columns,
        above=pd.DataFrame(above, range(1, number), dtype=object),
        header_row=number,
    )


def _refuse_swallowed_rows(table: Table, delimiter: str) -> None:
    """A stray quotation mark makes one cell of every line up to the next."""
    fields = table.cells.shape[1]
    for _, column in table.cells.items():
        found = labels(column)
        lines = (text.split("\n")[1:] for text in found.names)
        has_rows = [any(line.count(delimiter) >= fields - 1 for line in own) for own in lines]
        if fields > 1 and (row := first_row(np.array(has_rows, bool)[found.codes])) is not None:
            cause = "a quotation mark opens a cell that takes in the rows below it; remove it"
            raise table.fault(table.cells.index[row], cause)


def read_fields(
    name: str, text: str, skipped: int, delimiter: str, width: int, varied: list[int]
) -> Table:
    """Columns that are not `varied` repeat a few texts, and are quicker read as categories."""
    body = "".join(text.split("\n", skipped)[skipped:])
    spare = delimiter * (width + _SPARE_FIELDS - 1) + "\n"  # this first row sets the width
    try:
        cells = pd.read_csv(
            io.BytesIO((spare + body).encode()),
            sep=delimiter,
            header=None,
            dtype={
                at: object if at in varied else "category" for at in range(width + _SPARE_FIELDS)
            },
            low_memory=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        word, number = (re.findall(r"(line|row) (\d+)", str(error)) or [("line", 1)])[0]
        cause = "a quotation mark is never closed" if word == "row" else "has too many fields"
        raise InputError(
            f"{name}, line {int(number) + skipped - (word == 'line')}: {cause}"
        ) from error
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
