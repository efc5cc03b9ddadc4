"""The cells of an .xlsx workbook."""

import io
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

lazy import openpyxl

from mcsim.common import limits
from mcsim.errors import InputError

Sheets = dict[str, list[list[Any]]]


def read_sheets(path: Path, content: bytes, values: bool) -> Sheets:
    """Each sheet's rows, of equal length, with "" for an empty cell."""
    sheets: dict[str, list[Any]] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= limits.TABLE_BYTES:
            with warnings.catch_warnings(action="ignore"):
                for sheet in openpyxl.load_workbook(
                    io.BytesIO(content), read_only=True, data_only=values
                ).worksheets:
                    sheet.reset_dimensions()  # other programs often state them wrongly
                    sheets[sheet.title] = list(sheet.values)
    except (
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
