"""A study's rows as they were written."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mcsim.common.wording import listed
from mcsim.errors import InputError
from mcsim.studies.tables.cells import cell_text, is_number, labels
from mcsim.studies.tables.columns import Columns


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
    passed_over: list[str] = field(default_factory=list)
    """Sentences on the rows and sheets that were not read."""
    unread_cases: list[str] = field(default_factory=list)
    """Those of a table of truths that this one lacks."""
    header_row: int | None = None
    """Its number, in a file."""
    findings: str | None = None
    """The column that names a case's several findings, each of which has become a case."""
    guessed: dict[str, str] = field(default_factory=dict)
    """The column of each role that the user did not map."""
    absent_roles: frozenset[str] = frozenset()
    """Those that the user has said no column plays."""
    declared: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Sizes that the file's header states, each with its line."""
    truth_in_rows: bool = False
    """Whether truths are rows of their own, as in .imrmc files."""
    parts: list[tuple[int, Table]] = field(default_factory=list)
    """If it was joined from several tables: where each begins."""

    @property
    def one_modality(self) -> bool:
        """Whether the user has said so."""
        return "modality" in self.absent_roles

    def place(self, row: Any, whole: bool = False) -> str:
        """Where a row was written. The file is named if `whole`, or if there are several."""
        if not self.parts:
            return f"{self.name}, {self.unit} {row}" if whole else f"{self.unit} {row}"
        start, part = self.parts[bisect.bisect(self.parts, row, key=lambda part: part[0]) - 1]
        return part.place(part.cells.index[row - start], whole=True)

    def fault(self, row: Any, message: str) -> InputError:
        return InputError(f"{self.place(row, whole=True)}: {message}")

    def by_role(
        self,
        header: list[Any],
        place: str,
        columns: Columns,
        above: pd.DataFrame | None = None,
        header_row: int | None = None,
        positions: Sequence[str] = (),
    ) -> Self:
        """Keep the columns that play a role, under its name.

        `above` are the rows over the header. `positions` name the columns that have no heading.
        """
        roles = columns.locate(header, place)
        wide = columns.wide_positions(header)
        names = [*map(cell_text, header)]
        self.header = place, list(filter(None, names))
        self.header_row = header_row
        self.wide = {name: self.cells.iloc[:, i] for name, i in wide.items()}
        for i in sorted(set(range(len(names))) - {*roles.values(), *wide.values()}):
            column = self.cells.iloc[:, i]
            position = f"column {positions[i] if positions else i + 1}"
            if names[i] in self.unused:
                self.unused[f"{names[i]} ({position})"] = column
            elif names[i] or not labels(column).blank.all():
                self.unused[names[i] or position] = column
        self.guessed = {r: names[i] for r, i in roles.items() if r not in columns.mapping}
        self.absent_roles = frozenset(columns.absent)
        self.cells = self.cells.iloc[:, list(roles.values())].set_axis(list(roles), axis=1)
        if above is not None:
            self._pass_over(above, roles, wide)
        return self

    def _pass_over(self, above: pd.DataFrame, roles: dict[str, int], wide: dict[str, int]) -> None:
        """Rows over the header are titles, unless a sort has put reads there."""
        scores = [i for i in (roles.get("score"), *wide.values()) if i is not None]
        titles = []
        for number, row in above.iterrows():
            cells = [cell_text(cell) for cell in row]
            filled = {i for i, cell in enumerate(cells) if cell}
            has_ids = bool(roles) and filled >= set(roles.values())
            if has_ids and any(i in filled and is_number(cells[i]) for i in scores):
                cause = "looks like a read, but lies above the header; move the header to the top"
                raise self.fault(number, cause)
            if filled:
                titles.append(str(number))
        if titles:
            rows = f"{self.unit.capitalize()}s above the header"
            self.passed_over.append(f"{rows}, which were not read: {listed(titles)}.")

    def with_columns(self, **columns: Any) -> Self:
        return replace(self, cells=self.cells.assign(**columns))

    def rows(self, chosen: Any) -> Self:
        unused = {name: column[chosen] for name, column in self.unused.items()}
        wide = {name: column[chosen] for name, column in self.wide.items()}
        return replace(self, cells=self.cells[chosen], unused=unused, wide=wide)

    def is_empty_row(self) -> np.ndarray:
        """[row]: whether all of its cells are blank."""
        is_empty = np.ones(len(self.cells), bool)
        for columns in (self.cells, self.wide, self.unused):
            for _, column in columns.items():
                is_empty[is_empty] = labels(column[is_empty]).blank
        return is_empty

    def row_numbers(self) -> np.ndarray:
        """From 1, just below the header."""
        if self.header_row is None:
            return np.arange(1, len(self.cells) + 1)
        return self.cells.index.to_numpy() - self.header_row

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
            passed_over=list(dict.fromkeys(s for table in tables for s in table.passed_over)),
            guessed=tables[0].guessed,
            absent_roles=tables[0].absent_roles,
            truth_in_rows=any(table.truth_in_rows for table in tables),
            parts=list(zip(starts, tables, strict=False)),
        )
