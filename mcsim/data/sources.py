"""A study's table from any source."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from mcsim.common import limits
from mcsim.data.columns import Columns
from mcsim.data.delimited import read_delimited
from mcsim.data.imrmc import is_imrmc, read_imrmc
from mcsim.data.table import Table
from mcsim.errors import InputError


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
    if is_imrmc(text):
        return read_imrmc(str(path), text)
    if path.suffix.lower() == ".imrmc":
        raise InputError(f"{path}: has no line 'BEGIN DATA:'")
    return read_delimited(str(path), text, columns)
