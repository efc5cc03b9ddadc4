"""The cells of an .xlsx workbook, as it shows them. Only cells that hold something take memory."""

import bisect
import io
import re
import warnings
import zipfile
import zlib
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange

from mcsim.common import limits
from mcsim.errors import InputError
from mcsim.studies.tables.cells import UNSAVED

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    SyntaxError,
    TypeError,
    NotImplementedError,
    RuntimeError,
)
_LITERALS = re.compile(r'"[^"]*"|[\\_*].')  # the parts of a number format that are shown as typed
Rows = dict[int, dict[int, Any]]
"""Values by the number of their row, and then of their column."""


@dataclass
class Sheet:
    is_hidden: bool
    rows: Rows = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    """The rows that are hidden, and those in which a number is struck through."""
    merged: list[CellRange] = field(default_factory=list)

    def fill_down(self) -> None:
        """Copy each merged cell's value to those of its rows that hold anything."""
        numbers = sorted(self.rows)
        for span in self.merged:
            value = self.rows.get(span.min_row, {}).get(span.min_col)
            if value is not None:
                start = bisect.bisect(numbers, span.min_row)
                stop = bisect.bisect(numbers, span.max_row)
                for number in numbers[start:stop]:
                    self.rows[number][span.min_col] = value


class _Parser(WorkSheetParser):
    """Parses only the cells that exist, and marks formulas that were saved without a value.

    openpyxl's public readers fill in every empty cell, or else lose merged and hidden ones.
    """

    is_uncalculated = False
    """Whether the file was saved before its formulas were worked out. They may then hold zeros."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        if element.find(FORMULA_TAG) is not None:
            has_none = cell["value"] is None and element.get("t") != "str"
            if has_none or (self.is_uncalculated and cell["value"] == 0):
                cell["value"] = UNSAVED
        return cell


def read_sheets(path: Path, content: bytes) -> dict[str, Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size <= limits.TABLE_BYTES:
                is_uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
                return _sheets(content, is_uncalculated)
    except _DAMAGE as error:
        raise InputError(f"{path}: is not an .xlsx workbook, or is damaged or encrypted") from error
    raise InputError(f"{path}: unpacks to more than the limit of {limits.TABLE_BYTES >> 20} MiB")


def _sheets(content: bytes, is_uncalculated: bool) -> dict[str, Sheet]:
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
        return {source.title: _sheet(source, is_uncalculated) for source in book.worksheets}


def _sheet(source: Any, is_uncalculated: bool) -> Sheet:
    @cache
    def look(style: int) -> tuple[str, bool]:
        """The number format, and whether the text is struck through."""
        cell = ReadOnlyCell(source, 1, 1, None, style_id=style)
        return _LITERALS.sub("", cell.number_format), bool(cell.font.strike)

    def shown(cell: dict[str, Any]) -> Any:
        """The value as its format shows it. A row whose number is struck through is hidden."""
        value = cell["value"]
        if type(value) not in (int, float):
            return value
        number_format, is_struck = look(cell["style_id"] or 0)
        if is_struck:
            sheet.hidden_rows.add(cell["row"])
        if "%" in number_format:
            percent = Decimal(f"{value:.15g}").scaleb(2)  # in decimal, so that 0.07 gives just 7
            return f"{percent:f}%"
        if type(value) is int and re.fullmatch("00+", number_format):  # padded with zeros
            return f"{value:0{len(number_format)}}"
        return value

    book = source.parent
    sheet = Sheet(is_hidden=source.sheet_state != "visible")
    with source._get_source() as xml:
        parser = _Parser(
            xml,
            source._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        parser.is_uncalculated = is_uncalculated
        for number, cells in parser.parse():
            filled = (cell for cell in cells if cell["value"] not in (None, ""))
            if values := {cell["column"]: shown(cell) for cell in filled}:
                sheet.rows[number] = values
    for number, attributes in parser.row_dimensions.items():
        if attributes.get("hidden") in ("1", "true") or float(attributes.get("ht", 1)) == 0:
            sheet.hidden_rows.add(int(number))
    if parser.merged_cells:
        sheet.merged = list(parser.merged_cells.mergeCell)
    sheet.fill_down()
    return sheet
