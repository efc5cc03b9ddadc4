"""A study's table from any source. Delimited and .imrmc text are parsed here."""

import csv
import io
import itertools
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.data.columns import HEADER_WITHIN, Columns
from mcsim.data.table import Table
from mcsim.errors import InputError

_SPARE_FIELDS = 3
_TOP = 1 << 20  # characters within which the data begin
_BEGIN_DATA = re.compile(r'^[ \t"]*BEGIN DATA.*$', re.IGNORECASE | re.MULTILINE)


def read_table(
    source: Any, columns: Columns, sheet: str | None = None, encoding: str = "utf-8-sig"
) -> Table:
    if isinstance(source, pd.DataFrame):
        named_index = any(source.index.names) and not set(source.index.names) & set(source)
        frame = source.reset_index() if named_index else source
        frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
        return Table("DataFrame", frame, "row").by_role(list(frame), "DataFrame", columns)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a study is a path or a DataFrame, not {type(source).__name__}")
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{path}: is past the limit of {limits.TABLE_BYTES >> 20} MiB")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            from mcsim.data.workbook import read_workbook  # openpyxl is slow to import

            return read_workbook(path, columns, sheet)
        text = path.read_text(encoding)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (UnicodeError, LookupError) as error:
        advice = "save it as CSV UTF-8 or .xlsx, or name its encoding with --encoding"
        raise InputError(
            f"{path}: is not {encoding.removesuffix('-sig')} text; {advice}"
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: holds NUL bytes; if it is UTF-16, use --encoding")
    if marker := _BEGIN_DATA.search(text, 0, _TOP):
        return _read_imrmc(str(path), text, marker.end())
    if path.suffix.lower() == ".imrmc":
        raise InputError(f"{path}: has no line 'BEGIN DATA:'")
    return _read_delimited(str(path), text, columns)


def _read_delimited(name: str, text: str, columns: Columns) -> Table:
    top = itertools.islice(io.StringIO(text[:_TOP]), HEADER_WITHIN)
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
    place = f"{name}, line {number}"
    columns.locate(header, place)
    return _read_fields(name, text, number, delimiter, len(header)).by_role(header, place, columns)


def _read_imrmc(name: str, text: str, start: int) -> Table:
    first_row = text[start:].lstrip().partition("\n")[0]
    table = _read_fields(
        name, text, text.count("\n", 0, start) + 1, max(",\t;", key=first_row.count), 4
    )
    table.cells.columns, table.truth_in_rows = ["reader", "case", "modality", "score"], True
    return table


def _read_fields(name: str, text: str, skipped: int, delimiter: str, width: int) -> Table:
    body = "".join(text.split("\n", skipped)[skipped:])
    spare = delimiter * (width + _SPARE_FIELDS - 1) + "\n"  # this first row sets the width
    try:
        cells = pd.read_csv(
            io.BytesIO((spare + body).encode()),
            sep=delimiter,
            header=None,
            dtype=object,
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
    beyond = cells.iloc[:, width:].to_numpy()
    for row, column in np.argwhere(beyond != ""):
        if beyond[row, column].strip():
            cause = f"has more than {width} fields; is there an unquoted '{delimiter}' in a value?"
            raise table.fault(cells.index[row], cause)
    return table
