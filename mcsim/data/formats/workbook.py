"""A study's tables from an .xlsx workbook."""

import difflib
from typing import Any

import pandas as pd

from mcsim.data.columns import HEADER_WITHIN, Columns, plain_name
from mcsim.data.formats.file import StudyFile
from mcsim.data.table import Table
from mcsim.errors import InputError, suggestion


def recognises(file: StudyFile) -> bool:
    return file.is_workbook


def read(file: StudyFile) -> dict[str, Table]:
    """The sheets whose headers name all that is needed; or else those that come nearest."""
    sheets, columns = file.sheets, file.columns
    if file.sheet is not None and file.sheet not in sheets:
        raise InputError(
            f"{file.path}: has no sheet '{file.sheet}'; {suggestion(file.sheet, sheets)}"
        )
    headers = {
        title: max(rows[:HEADER_WITHIN], key=columns.likeness)
        for title, rows in sheets.items()
        if rows and file.sheet in (None, title)
    }
    if not headers:
        raise InputError(f"{file.path}: is empty")
    best = max(map(columns.likeness, headers.values()))
    titles = [title for title, header in headers.items() if columns.is_header(header)]
    titles = titles or [
        title for title, header in headers.items() if columns.likeness(header) == best
    ]
    # A misspelt heading must be refused, and not cost the study a reader or a modality.
    titles += [t for t in headers if t not in titles and _misspells(headers[t], headers[titles[0]])]
    tables = {title: sheet_table(file, title, columns) for title in titles}
    for table in tables.values():
        table.unused_sheets = [title for title in headers if title not in titles]
    return tables


def _misspells(header: list[Any], model: list[Any]) -> bool:
    """Whether it has the model's headings but for their spelling, or for one among several."""
    names, wanted = ([plain_name(name) for name in row if name != ""] for row in (header, model))
    unlike = sum(not difflib.get_close_matches(name, names) for name in wanted)
    return len(names) == len(wanted) and unlike <= (len(wanted) > 3)


def sheet_table(file: StudyFile, title: str, columns: Columns) -> Table:
    rows, name = file.sheets[title], f"{file.path}, sheet {title}"
    header = max(rows[:HEADER_WITHIN], key=columns.likeness)
    number = rows.index(header) + 1
    place = f"{name}, row {number}"
    cells = pd.DataFrame(rows, dtype=object).iloc[number:]
    cells.index += 1
    table = Table(name, cells, "row")
    scores = [
        *columns.wide_positions(header).values(),
        *columns.candidates(header).get("score", ()),
    ]
    if blank := [(row, score) for score in scores for row in cells.index[cells[score] == ""]]:
        formulas = file.formulas[title]
        for row, score in blank:
            if formulas[row - 1][score] and '""' not in formulas[row - 1][score]:
                raise table.fault(
                    row, "the score is a formula without a value; recalculate and save"
                )
    return table.by_role(header, place, columns)
