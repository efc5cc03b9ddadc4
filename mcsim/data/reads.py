"""A table's rows with their identifiers parsed, and the checks that span rows."""

import numpy as np
import pandas as pd

from mcsim.data import values
from mcsim.data.columns import role_of
from mcsim.data.table import Table
from mcsim.data.values import Labels, first_row
from mcsim.errors import InputError

_TRUTH_READERS = ("truth", "-1")
_ONLY = "1"  # the name of the modality, or the reading, if there is no such column


class Reads:
    def __init__(self, table: Table) -> None:
        self.table, self.cells = table, table.cells
        roles = [role for role in self.cells if role not in ("truth", "score")]
        self.ids = {role: values.labels(self.cells[role]) for role in roles}
        blank = {role: (found.names == "")[found.codes] for role, found in self.ids.items()}
        empty = np.logical_and.reduce(list(blank.values()))
        for role in self.cells.columns.difference(roles):
            rest = values.labels(self.cells[role][empty])
            empty[empty] = (rest.names == "")[rest.codes]
        blank.pop("patient", None)
        for role, is_blank in blank.items():
            if (row := first_row(is_blank & ~empty)) is not None:
                raise self.fault(
                    row, f"the {role} is blank; each row below the header must be one read"
                )
        self.keep(~empty)
        self.truth = self._case_truths()

    def keep(self, rows: np.ndarray) -> None:
        if not rows.any():
            raise InputError(f"{self.table.name}: holds no scores")
        if not rows.all():
            self.cells = self.cells[rows]
            self.ids = {
                role: Labels(codes[rows], names) for role, (codes, names) in self.ids.items()
            }

    def fault(self, row: int, message: str) -> InputError:
        return self.table.fault(self.cells.index[row], message)

    def place(self, row: int) -> str:
        return f"{self.table.unit} {self.cells.index[row]}"

    def describe(self, row: int, *roles: str) -> str:
        return ", ".join(f"{role} {self.ids[role].at(row)!r}" for role in roles if role in self.ids)

    def _case_truths(self) -> np.ndarray:
        """The truth of each case, or -1. Rows that only state a truth are then dropped."""
        reader, case = self.ids["reader"], self.ids["case"]
        stating, column = np.ones(len(self.cells), bool), "truth"
        if self.table.truth_in_rows:
            marks = np.array([name.casefold() in _TRUTH_READERS for name in reader.names])
            stating, column = marks[reader.codes], "score"
        rows, stated = (
            np.flatnonzero(stating),
            values.truths(self.table, self.cells[column][stating]),
        )
        truth = np.full(len(case.names), -1)
        truth[case.codes[rows][::-1]] = stated[::-1]  # in reverse, so that the first row wins
        if (conflict := first_row(truth[case.codes[rows]] != stated)) is not None:
            row = rows[conflict]
            first = self.place(rows[np.argmax(case.codes[rows] == case.codes[row])])
            raise self.fault(row, f"case '{case.at(row)}' has the other truth on {first}")
        if (row := first_row(truth[case.codes] < 0)) is not None:
            raise self.fault(row, f"case '{case.at(row)}' has no truth row")
        if self.table.truth_in_rows:
            self.keep(~stating)
        return truth

    def refuse_shortfall(self) -> None:
        """Fewer of something than the header states: rows have been lost."""
        if not self.table.declared:
            return
        truths = self.truth[pd.unique(self.ids["case"].codes)]
        found = {
            "NR": (len(self.ordered("reader").names), "readers"),
            "NM": (len(self.ordered("modality").names), "modalities"),
            "N0": (np.sum(truths == 0), "signal-absent cases"),
            "N1": (np.sum(truths == 1), "signal-present cases"),
        }
        for key, (stated, line) in self.table.declared.items():
            count, what = found[key]
            if count < stated:
                raise self.table.fault(
                    line,
                    f"{key} says {stated} {what}, but only {count} have reads. Is the file cut "
                    f"short? If it is whole, correct {key}.",
                )

    def refuse_clusters(self) -> None:
        if (patient := self.ids.get("patient")) is None:
            return
        case = self.ids["case"]
        first_rows = np.zeros(len(patient.names), np.int64)
        first_rows[patient.codes[::-1]] = np.arange(len(patient.codes))[::-1]
        first, named = first_rows[patient.codes], (patient.names != "")[patient.codes]
        if (row := first_row((case.codes != case.codes[first]) & named)) is not None:
            raise self.fault(
                row,
                f"patient '{patient.at(row)}' has the cases '{case.at(first[row])}' and "
                f"'{case.at(row)}'. The variances assume independent cases, and would be too "
                "small for cases of one patient. Keep one case a patient, or combine their scores.",
            )

    def refuse_repeats(self, keys: np.ndarray) -> None:
        if (row := first_row(pd.Index(keys).duplicated())) is not None:
            read = self.describe(row, "reader", "modality", "case")
            apart = " or ".join(f"`{r}`" for r in ("modality", "reading") if r not in self.ids)
            hint = f"; a {apart} column would tell them apart" if apart else ""
            if column := self._telling_apart(keys):
                hint = (
                    f"; the column '{column}' tells them apart, so give "
                    f"{role_of(column, 'modality')} for arms, or "
                    f"{role_of(column, 'reading')} for repeats"
                )
            raise self.fault(
                row, f"{read} is also on {self.place(int(np.argmax(keys == keys[row])))}{hint}"
            )

    def _telling_apart(self, keys: np.ndarray) -> str | None:
        """An unused column of few values, with which no read would be repeated."""
        for column, cells in self.table.unused.items():
            codes, names = values.labels(cells.loc[self.cells.index])
            if len(names) < len(keys) / 4 and pd.Index(keys * len(names) + codes).is_unique:
                return column
        return None

    def ordered(self, role: str) -> Labels:
        if role not in self.ids:
            return Labels(np.zeros(len(self.cells), np.int64), np.array([_ONLY], object))
        return values.in_natural_order(self.ids[role])
