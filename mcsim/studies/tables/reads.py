"""A table's rows with their identifiers parsed, and the checks that span rows."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mcsim.common.wording import counted, were
from mcsim.errors import InputError, again_with, keyword, suggestion
from mcsim.studies.tables import values
from mcsim.studies.tables.account import Account
from mcsim.studies.tables.cells import (
    SPREADSHEET_ERROR,
    Labels,
    first_row,
    in_natural_order,
    labels,
)
from mcsim.studies.tables.columns import names_role, role_of
from mcsim.studies.tables.findings import findings_column
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.table_options import TableOptions

_USUAL_REPEATS = 0.1  # a smaller share of repeated reads is a slip
_MOST_WITHOUT_TRUTH = 0.2  # of the cases; with more, a blank may mean something
_DITTO = {'"', "''", "”", "〃", "^", "ditto", "same", "as above"}
_SUMMARIES = {"total", "totals", "sum", "mean", "average", "median"}
_NO_ID = values.MISSING | values.NOTHING | {"?", "unknown"} | _DITTO
_ONLY = "1"  # the name of the modality, or the reading, if there is no such column


def is_truth_reader(name: str) -> bool:
    return name == "-1" or names_role(name, "truth")


def states_truth(reader: Labels) -> np.ndarray:
    """[row]: whether its reader marks it as one that states a truth."""
    return np.array([*map(is_truth_reader, reader.names)], bool)[reader.codes]


class Reads:
    """Those of cases that have a truth."""

    def __init__(self, table: Table, options: TableOptions) -> None:
        self.table = table
        self.cells = table.cells
        self.passed_over = list(table.passed_over)
        roles = [role for role in self.cells if role not in ("truth", "score")]
        self.ids = {role: labels(self.cells[role]) for role in roles}
        self._drop_rows_without_reads()
        self._refuse_lost_ids(roles)
        self._refuse_summaries()
        self._number_cases_over_patients()
        is_truth_row = states_truth(self.ids["reader"])
        self.truth = self._case_truths(is_truth_row, options)
        """[case]: -1 if it has none."""
        self.listed_cases = in_natural_order(self.ids["case"]).names.tolist() + table.unread_cases
        self.account = Account(len(self.listed_cases), int(np.sum(~is_truth_row)))
        if is_truth_row.any() and not table.truth_in_rows:
            self.passed_over.append(
                f"{counted(int(is_truth_row.sum()), 'row')} only repeated the truth."
            )
        self.keep(~is_truth_row)
        self._drop_cases_without_truth(options)

    def _drop_rows_without_reads(self) -> None:
        blank = {role: found.blank for role, found in self.ids.items()}
        empty = np.logical_and.reduce(list(blank.values()))
        for role in self.cells.columns.difference(list(self.ids)):
            empty[empty] = labels(self.cells[role][empty]).blank
        is_read = ~states_truth(self.ids["reader"])  # the others need only a case
        for role, is_blank in blank.items():
            is_lacking = is_blank & ~empty & (is_read | (role == "case"))
            if role != "patient" and (row := first_row(is_lacking)) is not None:
                raise self.fault(
                    row, f"the {role} is blank; each row below the header must be one read"
                )
        if empty.any() and (count := int(np.sum(~self.table.rows(empty).is_empty_row()))):
            self.passed_over.append(f"{were(count, 'row')} filled in unused columns alone.")
        self.keep(~empty)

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
            lost = set(filter(SPREADSHEET_ERROR.fullmatch, words))
            missing = {name for name in words if name.casefold() in _NO_ID}
            if role == "case" and not any(name.isalpha() for name in set(words) - missing):
                lost |= missing
            if lost and (row := first_row(pd.Index(names).isin(lost)[codes])) is not None:
                raise self.fault(row, f"the {role} is '{names[codes[row]]}', so its ID is missing")

    def _refuse_summaries(self) -> None:
        for role in ("case", "reader"):
            codes, names = self.ids[role]
            is_summary = np.array([name.casefold().rstrip(":") in _SUMMARIES for name in names])
            if (row := first_row(is_summary[codes])) is not None:
                cause = f"the {role} is '{names[codes[row]]}', which sums up others; leave it out"
                raise self.fault(row, cause)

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

    def _case_truths(self, is_truth_row: np.ndarray, options: TableOptions) -> np.ndarray:
        """From the column, from the rows that state one, or from both."""
        case = self.ids["case"]
        rows = np.flatnonzero(is_truth_row)
        column = self.cells["score"].iloc[rows]
        if "truth" in self.cells and rows.size:
            column = pd.concat([self.cells["truth"].astype(object), column.astype(object)])
            rows = np.append(np.arange(len(self.cells)), rows)
        elif "truth" in self.cells:
            column = self.cells["truth"]
            rows = np.arange(len(self.cells))
        found = labels(column)
        for label in options.positive or ():
            if label.casefold() not in map(str.casefold, found.names):
                hint = suggestion(label, found.names)
                raise InputError(f"{self.table.name}: no case has the truth '{label}'; {hint}")
        stated = values.truths(self.table, column, options)
        by_word = np.empty(len(found.names), int)
        by_word[found.codes] = stated
        words = zip(found.names, by_word.tolist(), strict=True)
        self.truth_words = {word: truth for word, truth in words if truth >= 0}
        has_row = np.bincount(case.codes[rows], minlength=len(case.names)) > 0
        if (row := first_row(~has_row[case.codes])) is not None:
            raise self.fault(row, f"case '{case.at(row)}' has no truth row")
        rows = rows[stated >= 0]
        stated = stated[stated >= 0]
        truth = np.full(len(case.names), -1)
        truth[case.codes[rows][::-1]] = stated[::-1]  # in reverse, so that the first row wins
        if (conflict := first_row(truth[case.codes[rows]] != stated)) is not None:
            row = rows[conflict]
            first = self.place(rows[np.argmax(case.codes[rows] == case.codes[row])])
            cause = f"case '{case.at(row)}' has the other truth on {first}"
            if name := findings_column(self.table, list(self.table.unused)):
                cause += f". If each {name} has its own truth, use {again_with(by=name)}"
            raise self.fault(row, cause)
        return truth

    def _drop_cases_without_truth(self, options: TableOptions) -> None:
        case = self.ids["case"]
        is_untold = self.truth[case.codes] < 0
        if (row := first_row(is_untold)) is None:
            return
        if is_untold.all():
            raise self.fault(row, "the truth is missing, as it is for every case")
        untold = in_natural_order(Labels(case.codes[is_untold], case.names)).names.tolist()
        cases = len(pd.unique(case.codes))
        has_both = {0, 1} <= set(self.truth.tolist())
        if (len(untold) > _MOST_WITHOUT_TRUTH * cases or not has_both) and not options.missing:
            raise self.fault(
                row,
                f"the truth is missing for {len(untold):,} of the {cases:,} cases. If a blank "
                "stands for a truth, or for the one above, write that in; to leave these cases "
                f"out, give {keyword('missing', '')}",
            )
        self.account.without_truth(untold, int(is_untold.sum()))
        dropped = set(untold)
        self.listed_cases = [name for name in self.listed_cases if name not in dropped]
        self.keep(~is_untold)

    def drop_unscored(self, is_missing: np.ndarray, words: Sequence[str]) -> None:
        """And account for whatever then has no read left."""
        roles = [role for role in ("reader", "modality") if role in self.ids]
        before = {role: self.ordered(role).names for role in roles}
        self.keep(~is_missing)
        codes, names = self.ids["case"]
        scored = set(names[pd.unique(codes)])
        unscored = [name for name in self.listed_cases if name not in scored]
        self.account.without_score(unscored, int(is_missing.sum()), words)
        for role in roles:
            left = set(self.ordered(role).names)
            self.account.unscored(role, [name for name in before[role] if name not in left])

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
        """[case]: a number for its patient. If none is named, each case is one."""
        case = self.ids["case"]
        if (patient := self.ids.get("patient")) is None:
            return np.arange(len(case.names))
        named = np.array([name.casefold() not in _NO_ID for name in patient.names])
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
        if rows.size and (row := first_row(found[case.codes] >= len(named))) is not None:
            raise self.fault(
                row,
                f"case '{case.at(row)}' has no patient, though others have. Write it in, even "
                "where it is the one above, since a patient's cases count for less than so many "
                "patients'; or if every case is a patient of its own, give "
                f"{role_of('', 'patient')}",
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
                    f"{role_of(column, 'reading')} for repeats; or if each {column} numbers its "
                    "own cases, put it in their IDs"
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
