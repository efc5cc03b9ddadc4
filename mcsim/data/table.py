"""A study's rows as they were written."""

import bisect
import itertools
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from mcsim.data.cells import cell_text
from mcsim.data.columns import Columns
from mcsim.errors import InputError


@dataclass
class Table:
    name: str
    cells: pd.DataFrame
    """A column a role. The index is the row's number in its source."""
    unit: str = "line"
    header: tuple[str, list[str]] = ("", [])
    """Where it stands, and the names in it."""
    wide: dict[str, pd.Series] = field(default_factory=dict)
    """The columns of scores, if there are several."""
    unused: dict[str, pd.Series] = field(default_factory=dict)
    """The other columns, by name."""
    unused_sheets: list[str] = field(default_factory=list)
    unread_cases: int = 0
    """Those of a table of truths that this one lacks."""
    guessed: dict[str, str] = field(default_factory=dict)
    """The column of each role that the user did not map."""
    one_modality: bool = False
    """Whether the user has said so."""
    declared: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Sizes that the file's header states, each with its line."""
    truth_in_rows: bool = False
    """Whether truths are rows of their own, as in .imrmc files."""
    parts: list[tuple[int, Table]] = field(default_factory=list)
    """If it was joined from several tables: where each begins."""

    def place(self, row: Any, whole: bool = False) -> str:
        """Where a row was written. The file is named if `whole`, or if there are several."""
        if not self.parts:
            return f"{self.name}, {self.unit} {row}" if whole else f"{self.unit} {row}"
        start, part = self.parts[bisect.bisect(self.parts, row, key=lambda part: part[0]) - 1]
        return part.place(part.cells.index[row - start], whole=True)

    def fault(self, row: Any, message: str) -> InputError:
        return InputError(f"{self.place(row, whole=True)}: {message}")

    def by_role(self, header: list[Any], place: str, columns: Columns) -> Self:
        """Keep the columns that play a role, under its name."""
        positions, wide = columns.locate(header, place), columns.wide_positions(header)
        names, taken = [*map(cell_text, header)], {*positions.values(), *wide.values()}
        self.header = place, list(filter(None, names))
        self.wide = {name: self.cells.iloc[:, i] for name, i in wide.items()}
        self.unused = {
            n: self.cells.iloc[:, i] for i, n in enumerate(names) if n and i not in taken
        }
        self.guessed = {r: names[i] for r, i in positions.items() if r not in columns.mapping}
        self.one_modality = "modality" in columns.absent
        self.cells = self.cells.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
        return self

    def with_columns(self, **columns: Any) -> Self:
        return replace(self, cells=self.cells.assign(**columns))

    def rows(self, chosen: Any) -> Self:
        unused = {name: column[chosen] for name, column in self.unused.items()}
        return replace(self, cells=self.cells[chosen], unused=unused)

    @classmethod
    def joined(cls, name: str, tables: list[Self]) -> Self:
        """One below another. A column that one lacks is blank there."""
        if len(tables) == 1:
            return tables[0]
        cells = pd.concat([table.cells for table in tables], ignore_index=True)
        others = [pd.DataFrame(table.unused, table.cells.index) for table in tables]
        starts = [0, *itertools.accumulate(len(table.cells) for table in tables)]
        return cls(
            name,
            cells,
            header=tables[0].header,
            unused=dict(pd.concat(others, ignore_index=True).items()),
            unused_sheets=list(dict.fromkeys(s for table in tables for s in table.unused_sheets)),
            guessed=tables[0].guessed,
            one_modality=tables[0].one_modality,
            truth_in_rows=any(table.truth_in_rows for table in tables),
            parts=list(zip(starts, tables, strict=False)),
        )
