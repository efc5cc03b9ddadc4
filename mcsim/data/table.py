"""A study's rows as they were written."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from mcsim.data.columns import Columns
from mcsim.errors import InputError


@dataclass
class Table:
    name: str
    cells: pd.DataFrame
    """A column a role. The index is the row's number in its source."""
    unit: str = "line"
    unused: tuple[str, ...] = ()
    truth_in_rows: bool = False
    """Whether truths are rows of their own, as in .imrmc files."""

    def fault(self, row: Any, message: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {row}: {message}")

    def by_role(self, header: list[Any], place: str, columns: Columns) -> Self:
        """Keep the columns that play a role, under its name."""
        positions = columns.locate(header, place)
        names = (str(name).strip() for i, name in enumerate(header) if i not in positions.values())
        self.unused = tuple(filter(None, names))
        self.cells = self.cells.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
        return self
