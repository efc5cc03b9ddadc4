"""A study's table from an .xlsx workbook."""

import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from mcsim.common import limits
from mcsim.data.columns import HEADER_WITHIN
from mcsim.data.formats.file import StudyFile
from mcsim.data.table import Table
from mcsim.errors import InputError, keyword, suggestion


def recognises(file: StudyFile) -> bool:
    return file.path.suffix.lower() in (".xlsx", ".xlsm")


def read(file: StudyFile) -> Table:
    path, columns, chosen = file.path, file.columns, file.sheet
    sheets = _sheets(path, values=True)
    if chosen is not None and chosen not in sheets:
        raise InputError(f"{path}: has no sheet '{chosen}'; {suggestion(chosen, sheets)}")
    likeness = {
        (title, number): columns.likeness(row)
        for title, rows in sheets.items()
        if chosen in (None, title)
        for number, row in enumerate(rows[:HEADER_WITHIN], 1)
    }
    if not likeness:
        raise InputError(f"{path}: is empty")
    title, number = max(likeness, key=likeness.__getitem__)
    name, header = f"{path}, sheet {title}", sheets[title][number - 1]
    place = f"{name}, row {number}"
    score = columns.locate(header, place)["score"]
    if len(titles := {other for (other, _), roles in likeness.items() if roles == 4}) > 1:
        raise InputError(
            f"{path}: {', '.join(sorted(titles))} each hold a study; choose a {keyword('sheet')}"
        )
    cells = pd.DataFrame(sheets[title], dtype=object).iloc[number:]
    cells.index += 1
    table = Table(name, cells, "row")
    if (blank := cells.index[cells[score] == ""]).size:
        formulas = _sheets(path, values=False)[title]
        for row in blank:
            if formulas[row - 1][score] and '""' not in formulas[row - 1][score]:
                raise table.fault(
                    row, "the score is a formula without a value; recalculate and save"
                )
    return table.by_role(header, place, columns)


def _sheets(path: Path, values: bool) -> dict[str, list[list[Any]]]:
    """Each sheet's rows, of equal length, with "" for an empty cell."""
    import openpyxl  # slow to import

    sheets: dict[str, list[Any]] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= limits.TABLE_BYTES:
            with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
                for sheet in openpyxl.load_workbook(
                    file, read_only=True, data_only=values
                ).worksheets:
                    sheet.reset_dimensions()  # other programs often state them wrongly
                    sheets[sheet.title] = list(sheet.values)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        SyntaxError,
        TypeError,
        NotImplementedError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path}: is not an .xlsx workbook, or is damaged or encrypted") from error
    if size > limits.TABLE_BYTES:
        raise InputError(
            f"{path}: unpacks to more than the limit of {limits.TABLE_BYTES >> 20} MiB"
        )
    for rows in sheets.values():
        width = max(map(len, rows), default=0)
        rows[:] = [
            ["" if c is None else c for c in row] + [""] * (width - len(row)) for row in rows
        ]
    return sheets
