"""A study's rows as they were written."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mcsim.common.wording import listed
from mcsim.errors import InputError
from mcsim.studies.tables.cells import cell_text, is_number, labels
from mcsim.studies.tables.columns import Columns


class Header(NamedTuple):
    place: str
    """Where it stands, as a message says it."""
    names: list[str]


class DeclaredSize(NamedTuple):
    """A number of readers, modalities or cases that a file states, and the line that states it."""

    size: int
    line: int


@dataclass
class Table:
    """The cells of a file, a sheet or a DataFrame, with what a message needs to point at one."""

    name: str
    cells: pd.DataFrame
    """There is a column for each role. The index is the row's number in its source."""
    row_word: str = "line"
    """What the source calls a row."""
    header: Header = field(default_factory=lambda: Header("", []))
    workbook: str | None = None
    """The name of the file, if the table is one of its sheets."""
    wide: dict[str, pd.Series] = field(default_factory=dict)
    """The columns of scores, if there are several."""
    unused: dict[str, pd.Series] = field(default_factory=dict)
    """The other columns, by name."""
    passed_over: list[str] = field(default_factory=list)
    """Sentences on the rows and sheets that were not read."""
    unread_cases: list[str] = field(default_factory=list)
    """The cases that a separate table of truths lists, and that nobody read."""
    header_row: int | None = None
    """The number of the header's row, if the table comes from a file."""
    findings: str | None = None
    """The column that names a case's several findings, each of which has become a case."""
    guessed: dict[str, str] = field(default_factory=dict)
    """The heading of each role's column that was found without the user's help."""
    absent_roles: frozenset[str] = frozenset()
    """The roles that, the user says, no column plays."""
    declared: dict[str, DeclaredSize] = field(default_factory=dict)
    """The sizes that the file's header states, under iMRMC's keys NR, NM, N0 and N1."""
    truth_in_rows: bool = False
    """Whether truths are rows of their own, as in .imrmc files."""
    key: Table | None = None
    """The table of lesions, if this is a list of marks and its file has both."""
    has_forced_marks: bool = False
    """Whether it is a list of marks that must have one for each read."""
    parts: list[tuple[int, Table]] = field(default_factory=list)
    """The tables that this one was joined from, if any, each after the row at which it begins."""

    @property
    def one_modality(self) -> bool:
        """Whether the user has said that there is only one modality."""
        return "modality" in self.absent_roles

    def place(self, row: Any, whole: bool = False) -> str:
        """Where a row was written. The file is named if `whole`, or if there are several."""
        if not self.parts:
            return f"{self.name}, {self.row_word} {row}" if whole else f"{self.row_word} {row}"
        starts = [start for start, _ in self.parts]
        start, part = self.parts[bisect.bisect(starts, row) - 1]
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
        """Name each column of `cells` after its role, and set the other columns aside.

        `above` are the rows over the header. `positions` name the columns that have no heading.
        """
        roles = columns.locate(header, place)
        wide = columns.wide_positions(header)
        names = [*map(cell_text, header)]
        self.header = Header(place, [name for name in names if name])
        self.header_row = header_row
        self.wide = {name: self.cells.iloc[:, i] for name, i in wide.items()}
        for i in sorted(set(range(len(names))) - {*roles.values(), *wide.values()}):
            column = self.cells.iloc[:, i]
            position = f"column {positions[i] if positions else i + 1}"
            if names[i] in self.unused:  # a heading that is used twice
                self.unused[f"{names[i]} ({position})"] = column
            elif names[i] or not labels(column).blank.all():
                self.unused[names[i] or position] = column
        self.guessed = {role: names[i] for role, i in roles.items() if role not in columns.mapping}
        self.absent_roles = frozenset(columns.absent)
        self.cells = self.cells.iloc[:, list(roles.values())].set_axis(list(roles), axis=1)
        if above is not None:
            self._pass_over(above, roles, wide)
        return self

    def _pass_over(self, above: pd.DataFrame, roles: dict[str, int], wide: dict[str, int]) -> None:
        """Note the rows over the header as titles, and refuse a read that a sort put there."""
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
            rows = f"{self.row_word.capitalize()}s above the header"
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
        """[row]: its number, counting from 1 just below the header."""
        if self.header_row is None:
            return np.arange(1, len(self.cells) + 1)
        return self.cells.index.to_numpy() - self.header_row

    @classmethod
    def joined(cls, name: str, tables: list[Self]) -> Self:
        """The tables, one below another. A column that one of them lacks is blank in its rows."""
        if len(tables) == 1:
            return tables[0]
        cells = pd.concat([table.cells for table in tables], ignore_index=True)
        others = [pd.DataFrame(table.unused, table.cells.index) for table in tables]
        starts = [0, *itertools.accumulate(len(table.cells) for table in tables)]
        passed_over = [sentence for table in tables for sentence in table.passed_over]
        return cls(
            name,
            cells,
            header=tables[0].header,
            unused=dict(pd.concat(others, ignore_index=True).items()),
            passed_over=list(dict.fromkeys(passed_over)),
            guessed=tables[0].guessed,
            absent_roles=tables[0].absent_roles,
            truth_in_rows=any(table.truth_in_rows for table in tables),
            parts=list(zip(starts, tables, strict=False)),
        )
