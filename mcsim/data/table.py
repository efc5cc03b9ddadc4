"""A study's rows as they were written."""

from dataclasses import dataclass, field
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
    unused: dict[str, pd.Series] = field(default_factory=dict)
    """The other columns, by name."""
    guessed: dict[str, str] = field(default_factory=dict)
    """The column of each role that the user did not map."""
    one_modality: bool = False
    """Whether the user has said so."""
    declared: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Sizes that the file's header states, each with its line."""
    truth_in_rows: bool = False
    """Whether truths are rows of their own, as in .imrmc files."""

    def fault(self, row: Any, message: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {row}: {message}")

    def by_role(self, header: list[Any], place: str, columns: Columns) -> Self:
        """Keep the columns that play a role, under its name."""
        positions = columns.locate(header, place)
        names = [str(name).strip() for name in header]
        others = [i for i, name in enumerate(names) if name and i not in positions.values()]
        self.unused = {names[i]: self.cells.iloc[:, i] for i in others}
        self.guessed = {r: names[i] for r, i in positions.items() if r not in columns.mapping}
        self.one_modality = "modality" in columns.absent
        self.cells = self.cells.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
        return self
