"""A study's file with the user's settings for it, and what a format does with one."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from mcsim.errors import InputError, keyword
from mcsim.studies.tables.columns import Columns
from mcsim.studies.tables.raw_table import Table
lazy from mcsim.studies.tables.formats.sheets import Sheet, read_sheets

WORKBOOKS = ".xlsx", ".xlsm"


@dataclass(frozen=True)
class StudyFile:
    path: Path
    content: bytes
    columns: Columns
    chosen_sheets: tuple[str, ...]
    encoding: str
    is_key: bool = False
    """Whether the file is read for its truths alone."""

    @cached_property
    def sheets(self) -> dict[str, Sheet]:
        return read_sheets(self.path, self.content)

    @property
    def is_workbook(self) -> bool:
        return self.path.suffix.lower() in WORKBOOKS

    @cached_property
    def text(self) -> str:
        try:
            text = io.TextIOWrapper(io.BytesIO(self.content), self.encoding).read()
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.path}: is not {self.encoding.removesuffix('-sig')} text; save it as CSV "
                f"UTF-8 or .xlsx, or name its {keyword('encoding')}"
            ) from error
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            advice = f"if it is UTF-16, give {keyword('encoding', 'utf-16')}"
            raise InputError(f"{self.path}, line {line}: holds NUL bytes; {advice}")
        return text


class Format(Protocol):
    def recognises(self, file: StudyFile) -> bool: ...

    def read(self, file: StudyFile) -> Table | dict[str, Table]:
        """The file's table, or a table for each sheet that holds reads, by its title."""
