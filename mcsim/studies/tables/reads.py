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
    first_in_group,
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
_OF_VALUES = "truth", "score", "localised", "weight"  # the roles that are no IDs
ONLY = "1"  # the name of the modality, or the reading, if there is no such column


def is_truth_reader(name: str) -> bool:
    return name == "-1" or names_role(name, "truth")


def states_truth(reader: Labels) -> np.ndarray:
    """[row]: whether its reader marks it as one that states a truth."""
    return reader.where(is_truth_reader)


class Reads:
    """The rows of a table that are reads of cases with a truth.

    `cells` holds those rows, and `ids` their labels for each role but the truth and the score. Both
    shrink as reads are left out, which `account` records. A `row` is a position among those left.
    """

    def __init__(self, table: Table, options: TableOptions) -> None:
        self.table = table
        self.cells = table.cells
        self.passed_over = list(table.passed_over)
        roles = [role for role in self.cells if role not in _OF_VALUES]
        self.ids = {role: labels(self.cells[role]) for role in roles}
        self._drop_rows_without_reads()
        self._refuse_lost_ids(roles)
        self._refuse_summaries()
        self._number_cases_over_patients()
        is_truth_row = states_truth(self.ids["reader"])
        self.truth = self._case_truths(is_truth_row, options)
        """[case]: its truth, or -1 if it has none."""
        self.listed_cases = in_natural_order(self.ids["case"]).names.tolist() + table.unread_cases
        self.account = Account(len(self.listed_cases), int(np.sum(~is_truth_row)))
        if is_truth_row.any() and not table.truth_in_rows:
            self.passed_over.append(
                f"{counted(int(is_truth_row.sum()), 'row')} only repeated the truth."
            )
        self.keep(~is_truth_row)
        self._drop_cases_without_truth(options)

    @property
    def truth_by_read(self) -> np.ndarray:
        return self.truth[self.ids["case"].codes]

    def unused_labels(self, heading: str) -> Labels:
        """What each read has in a column that plays no role."""
        return labels(self.table.unused[heading].loc[self.cells.index])

    def _drop_rows_without_reads(self) -> None:
        """Drop the rows that are blank in every role, and refuse those that lack only some IDs."""
        blank = {role: found.blank for role, found in self.ids.items()}
        is_empty = np.logical_and.reduce(list(blank.values()))
        for role in self.cells.columns.difference(list(self.ids)):
            is_empty[is_empty] = labels(self.cells[role][is_empty]).blank
        is_read = ~states_truth(self.ids["reader"])
        for role, is_blank in blank.items():
            if role == "patient":
                continue
            is_lacking = is_blank & ~is_empty
            if role != "case":  # a row that states a truth needs only its case
                is_lacking &= is_read
            if (row := first_row(is_lacking)) is not None:
                raise self.fault(
                    row, f"the {role} is blank; each row below the header must be one read"
                )
        if is_empty.any():
            count = int(np.sum(~self.table.rows(is_empty).is_empty_row()))
            if count:
                self.passed_over.append(f"{were(count, 'row')} filled in unused columns alone.")
        self.keep(~is_empty)

    def keep(self, rows: np.ndarray) -> None:
        """Drop the reads that the mask `rows` does not hold."""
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
        """A read's IDs for a message, such as "reader 'Ana', case '7'"."""
        return ", ".join(f"{role} {self.ids[role].at(row)!r}" for role in roles if role in self.ids)

    def _refuse_lost_ids(self, roles: Iterable[str]) -> None:
        """Refuse a spreadsheet's error as an ID, and a word such as "NA" among numbered cases.

        In other roles "NA" is let through, since it may be a reader's initials.
        """
        for role in roles:
            found = self.ids[role]
            words = {name for name in found.names if not name.isdigit()}
            lost = set(filter(SPREADSHEET_ERROR.fullmatch, words))
            missing = {name for name in words if name.casefold() in _NO_ID}
            if role == "case" and not any(name.isalpha() for name in words - missing):
                lost |= missing
            if not lost:
                continue
            is_lost = pd.Index(found.names).isin(lost)[found.codes]
            if (row := first_row(is_lost)) is not None:
                raise self.fault(row, f"the {role} is '{found.at(row)}', so its ID is missing")

    def _refuse_summaries(self) -> None:
        for role in ("case", "reader"):
            found = self.ids[role]
            is_summary = found.where(lambda name: name.casefold().rstrip(":") in _SUMMARIES)
            if (row := first_row(is_summary)) is not None:
                cause = f"the {role} is '{found.at(row)}', which sums up others; leave it out"
                raise self.fault(row, cause)

    def _number_cases_over_patients(self) -> None:
        """Add the patient to each case's ID, if the IDs tell cases apart only within a patient.

        That shows when one reader scores a case of the same name, such as "left", in many patients.
        """
        if "patient" not in self.ids:
            return
        case = self.ids["case"]
        patient = self.ids["patient"]
        n_patients = len(patient.names)
        codes, pairs = pd.factorize(case.codes * n_patients + patient.codes)
        if len(pairs) == len(case.names):
            return
        ids = pd.DataFrame({role: found.codes for role, found in self.ids.items()})
        repeated_without_patients = ids.drop(columns="patient").duplicated().mean()
        if repeated_without_patients > max(_USUAL_REPEATS, ids.duplicated().mean()):
            case_of_pair, patient_of_pair = np.divmod(pairs, n_patients)
            names = case.names[case_of_pair] + " of patient " + patient.names[patient_of_pair]
            self.ids["case"] = Labels(codes, names)

    def _truth_cells(self, is_truth_row: np.ndarray) -> tuple[pd.Series, np.ndarray]:
        """The cells that state a truth, and the row of each.

        They are the truth's column, the scores of the rows that state a truth, or both.
        """
        truth_rows = np.flatnonzero(is_truth_row)
        in_rows = self.cells["score"].iloc[truth_rows]
        if "truth" not in self.cells:
            return in_rows, truth_rows
        every_row = np.arange(len(self.cells))
        if not truth_rows.size:
            return self.cells["truth"], every_row
        both = pd.concat([self.cells["truth"].astype(object), in_rows.astype(object)])
        return both, np.append(every_row, truth_rows)

    def _case_truths(self, is_truth_row: np.ndarray, options: TableOptions) -> np.ndarray:
        """[case]: its truth, or -1. `truth_words` is set to the meaning of each word for one."""
        cells, rows = self._truth_cells(is_truth_row)
        words = labels(cells)
        for label in options.positive or ():
            if label.casefold() not in map(str.casefold, words.names):
                hint = suggestion(label, words.names)
                raise InputError(f"{self.table.name}: no case has the truth '{label}'; {hint}")
        stated = values.truths(self.table, cells, options)
        by_word = np.empty(len(words.names), int)
        by_word[words.codes] = stated
        meanings = zip(words.names, by_word.tolist(), strict=True)
        self.truth_words = {word: truth for word, truth in meanings if truth >= 0}

        case = self.ids["case"]
        has_row = np.bincount(case.codes[rows], minlength=len(case.names)) > 0
        if (row := first_row(~has_row[case.codes])) is not None:
            raise self.fault(row, f"case '{case.at(row)}' has no truth row")
        is_known = stated >= 0
        return self._agreed_truths(rows[is_known], stated[is_known])

    def _agreed_truths(self, rows: np.ndarray, stated: np.ndarray) -> np.ndarray:
        """[case]: the truth that is `stated` for it in these rows, which must agree; or -1."""
        case = self.ids["case"]
        first = first_in_group(case.codes[rows])
        if (conflict := first_row(stated != stated[first])) is not None:
            row = rows[conflict]
            earlier = self.place(rows[first[conflict]])
            cause = f"case '{case.at(row)}' has the other truth on {earlier}"
            if name := findings_column(self.table, list(self.table.unused)):
                cause += f". If each {name} has its own truth, use {again_with(by=name)}"
            raise self.fault(row, cause)
        truth = np.full(len(case.names), -1)
        truth[case.codes[rows]] = stated
        return truth

    def _drop_cases_without_truth(self, options: TableOptions) -> None:
        case = self.ids["case"]
        is_untold = self.truth_by_read < 0
        if (row := first_row(is_untold)) is None:
            return
        if is_untold.all():
            raise self.fault(row, "the truth is missing, as it is for every case")
        untold = in_natural_order(Labels(case.codes[is_untold], case.names)).names.tolist()
        cases = len(pd.unique(case.codes))
        has_both = {0, 1} <= set(self.truth.tolist())
        may_be_a_truth = len(untold) > _MOST_WITHOUT_TRUTH * cases or not has_both
        if may_be_a_truth and not options.missing:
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
        """Drop the missing reads, and record the cases, readers and modalities that have none left.

        `words` are the user's own words for a missing score.
        """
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
        """Refuse fewer readers, modalities or cases than the file's header states."""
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
        """[case]: a number for its patient. If no patient is named, each case has its own."""
        case = self.ids["case"]
        if "patient" not in self.ids:
            return np.arange(len(case.names))
        patient = self.ids["patient"]
        rows = np.flatnonzero(patient.where(lambda name: name.casefold() not in _NO_ID))
        first_rows = rows[first_in_group(case.codes[rows])]
        if (conflict := first_row(patient.codes[rows] != patient.codes[first_rows])) is not None:
            row = rows[conflict]
            first = first_rows[conflict]
            raise self.fault(
                row,
                f"case '{case.at(row)}' is of patient '{patient.at(row)}' here, and of "
                f"'{patient.at(first)}' on {self.place(first)}",
            )
        n_named = len(patient.names)
        numbers = n_named + np.arange(len(case.names))  # for the cases that name no patient
        numbers[case.codes[rows]] = patient.codes[rows]
        unnamed = first_row(numbers[case.codes] >= n_named)
        if rows.size and unnamed is not None:
            raise self.fault(
                unnamed,
                f"case '{case.at(unnamed)}' has no patient, though others have. Write it in, even "
                "where it is the one above, since a patient's cases count for less than so many "
                "patients'; or if every case is a patient of its own, give "
                f"{role_of('', 'patient')}",
            )
        return numbers

    def refuse_repeats(self, keys: np.ndarray) -> None:
        """Refuse two reads with the same key, which numbers a read's reading and case together."""
        row = first_row(pd.Index(keys).duplicated())
        if row is None:
            return
        earlier = self.place(int(np.argmax(keys == keys[row])))
        cause = f"{self.describe(row, 'reader', 'modality', 'case')} is also on {earlier}"
        lacking = [f"`{role}`" for role in ("modality", "reading") if role not in self.ids]
        if column := self._telling_apart(keys):
            cause += (
                f"; the column '{column}' tells them apart, so give "
                f"{role_of(column, 'modality')} for arms, or "
                f"{role_of(column, 'reading')} for repeats; or if each {column} numbers its "
                "own cases, put it in their IDs"
            )
        elif lacking:
            cause += f"; a {' or '.join(lacking)} column would tell them apart"
        raise self.fault(row, cause)

    def _telling_apart(self, keys: np.ndarray) -> str | None:
        """The heading of an unused column of few values, with which no read would be repeated."""
        for column in self.table.unused:
            codes, names = self.unused_labels(column)
            if len(names) < len(keys) / 4 and pd.Index(keys * len(names) + codes).is_unique:
                return column
        return None

    def ordered(self, role: str) -> Labels:
        """A role's labels in natural order. If it has no column, every read has the same label."""
        if role not in self.ids:
            return Labels(np.zeros(len(self.cells), np.int64), np.array([ONLY], object))
        return in_natural_order(self.ids[role])
