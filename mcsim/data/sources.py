"""A study's table from any source."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from mcsim.common import limits
from mcsim.data.columns import Columns
from mcsim.data.formats import FORMATS
from mcsim.data.formats.file import StudyFile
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
        raise InputError(
            f"this needs a study, as a path or a DataFrame, not {type(source).__name__}"
        )
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{path}: is past the limit of {limits.TABLE_BYTES >> 20} MiB")
        file = StudyFile(path, columns, sheet, encoding)
        return next(kind for kind in FORMATS if kind.recognises(file)).read(file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
