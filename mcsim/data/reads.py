"""A table's rows with their identifiers parsed, and the checks that span rows."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mcsim.data import values
from mcsim.data.cells import Labels, first_row, in_natural_order, labels
from mcsim.data.columns import role_of
from mcsim.data.table import Table
from mcsim.errors import InputError

TRUTH_READERS = ("truth", "-1")
_USUAL_REPEATS = 0.1  # a smaller share of repeated reads is a slip
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|DIV/0!|REF!|VALUE!|NUM!|NULL!|SPILL!)")
_ONLY = "1"  # the name of the modality, or the reading, if there is no such column


def states_truth(reader: Labels) -> np.ndarray:
    """[row]: whether its reader marks it as one that states a truth."""
    return np.array([name.casefold() in TRUTH_READERS for name in reader.names], bool)[reader.codes]


class Reads:
    def __init__(self, table: Table, positive: Sequence[str] | None = None) -> None:
        self.table, self.cells = table, table.cells
        roles = [role for role in self.cells if role not in ("truth", "score")]
        self.ids = {role: labels(self.cells[role]) for role in roles}
        blank = {role: found.blank for role, found in self.ids.items()}
        empty = np.logical_and.reduce(list(blank.values()))
        for role in self.cells.columns.difference(roles):
            empty[empty] = labels(self.cells[role][empty]).blank
        blank.pop("patient", None)
        if table.truth_in_rows:  # which need no modality
            is_read = ~states_truth(self.ids["reader"])
            blank |= {role: blank[role] & is_read for role in blank.keys() - {"case"}}
        for role, is_blank in blank.items():
            if (row := first_row(is_blank & ~empty)) is not None:
                raise self.fault(
                    row, f"the {role} is blank; each row below the header must be one read"
                )
        self.keep(~empty)
        self._refuse_lost_ids(blank)
        self._number_cases_over_patients()
        self.truth = self._case_truths(positive)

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
        return self.table.place(self.cells.index[row])

    def describe(self, row: int, *roles: str) -> str:
        return ", ".join(f"{role} {self.ids[role].at(row)!r}" for role in roles if role in self.ids)

    def _refuse_lost_ids(self, roles: Iterable[str]) -> None:
        """A spreadsheet's error is no ID. Nor is "NA" among numbered cases, though it may be a
        reader's initials."""
        for role in roles:
            codes, names = self.ids[role]
            words = [name for name in names if not name.isdigit()]
            lost = set(filter(_SPREADSHEET_ERROR.fullmatch, words))
            missing = {name for name in words if name.casefold() in values.MISSING}
            if role == "case" and not any(name.isalpha() for name in set(words) - missing):
                lost |= missing
            if lost and (row := first_row(pd.Index(names).isin(lost)[codes])) is not None:
                raise self.fault(row, f"the {role} is '{names[codes[row]]}', so its ID is missing")

    def _number_cases_over_patients(self) -> None:
        """If one reader scores a case of several patients, such as "left", cases are numbered
        within each patient."""
        if (patient := self.ids.get("patient")) is None:
            return
        case, count = self.ids["case"], len(patient.names)
        codes, pairs = pd.factorize(case.codes * count + patient.codes)
        if len(pairs) == len(case.names):
            return
        read = pd.DataFrame({role: found.codes for role, found in self.ids.items()})
        repeats = read.drop(columns="patient").duplicated().mean()
        if repeats > max(_USUAL_REPEATS, read.duplicated().mean()):
            names = case.names[pairs // count] + " of patient " + patient.names[pairs % count]
            self.ids["case"] = Labels(codes, names)

    def _case_truths(self, positive: Sequence[str] | None) -> np.ndarray:
        """The truth of each case, or -1. Rows that only state a truth are then dropped."""
        reader, case = self.ids["reader"], self.ids["case"]
        stating, column = np.ones(len(self.cells), bool), "truth"
        if self.table.truth_in_rows:
            stating, column = states_truth(reader), "score"
        rows, stated = (
            np.flatnonzero(stating),
            values.truths(self.table, self.cells[column][stating], positive),
        )
        self.truth_words = labels(self.cells[column][stating]).names if positive else ()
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

    def patients(self) -> np.ndarray:
        """[case]: a number for its patient. A case without one is a patient of its own."""
        case = self.ids["case"]
        if (patient := self.ids.get("patient")) is None:
            return np.arange(len(case.names))
        named = np.array([name.casefold() not in values.MISSING for name in patient.names])
        rows, found = np.flatnonzero(named[patient.codes]), len(named) + np.arange(len(case.names))
        found[case.codes[rows][::-1]] = patient.codes[rows][::-1]  # so that the first row wins
        if (conflict := first_row(found[case.codes[rows]] != patient.codes[rows])) is not None:
            row = rows[conflict]
            first = rows[np.argmax(case.codes[rows] == case.codes[row])]
            raise self.fault(
                row,
                f"case '{case.at(row)}' is of patient '{patient.at(row)}' here, and of "
                f"'{patient.at(first)}' on {self.place(first)}",
            )
        return found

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
            codes, names = labels(cells.loc[self.cells.index])
            if len(names) < len(keys) / 4 and pd.Index(keys * len(names) + codes).is_unique:
                return column
        return None

    def ordered(self, role: str) -> Labels:
        if role not in self.ids:
            return Labels(np.zeros(len(self.cells), np.int64), np.array([_ONLY], object))
        return in_natural_order(self.ids[role])
