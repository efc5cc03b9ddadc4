"""The table of lesions that goes with a list of marks: which cases have which, of what weight."""

import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables import values
from mcsim.studies.tables.cells import Labels, first_in_group, first_row, in_natural_order, labels
from mcsim.studies.tables.raw_table import Table

_WHOLE = re.compile(r"^(\d+)\.0$")
_WEIGHTS_WITHIN = 0.01 + 1e-9  # of 1, as JAFROC allows
_NO_LESION = values.MISSING | values.NOTHING | {"normal", "no lesion", "no lesions"}


class Lesions(NamedTuple):
    table: Table
    """It has a row for each lesion, and one for each case without any."""
    case: Labels
    """Of each row."""
    rows: np.ndarray
    """[lesion]: its row. They are in the order of their cases, and then of their names."""
    names: np.ndarray  # [lesion]
    weights: np.ndarray  # [lesion]

    @classmethod
    def of(cls, table: Table) -> Self:
        table = table.rows(~_is_empty(table))
        case = in_natural_order(labels(table.cells["case"]))
        lesion = in_natural_order(lesion_labels(table.cells["lesion"]))
        if (row := first_row(case.blank)) is not None:
            raise _fault(table, row, "the case is blank; write it in every row")
        # The lesion 0 stands for none, unless none is written in another way.
        zero_is_none = not lesion.where(lambda name: name.casefold() in _NO_LESION).any()
        is_lesion = ~names_no_lesion(lesion, zero_is_none)
        if not is_lesion.any():
            raise InputError(f"{table.name}: lists no lesion")
        _refuse_repeats(table, case, lesion, is_lesion)
        rows = np.flatnonzero(is_lesion)
        rows = rows[np.lexsort([lesion.codes[rows], case.codes[rows]])]
        weights = _weights(table, case, rows)
        return cls(table, case, rows, lesion.texts[rows], weights)

    @property
    def case_of(self) -> np.ndarray:
        """[lesion]"""
        return self.case.codes[self.rows]

    @property
    def truth(self) -> np.ndarray:
        """[case]: 1 if it has a lesion."""
        return np.isin(np.arange(len(self.case.names)), self.case_of).astype(int)

    @property
    def first_rows(self) -> np.ndarray:
        """[case]: the first row that lists it."""
        return np.unique(self.case.codes, return_index=True)[1]

    def fault(self, row: int, message: str) -> InputError:
        return _fault(self.table, row, message)

    def of_each_case(self, column: pd.Series, heading: str) -> np.ndarray:
        """[case]: its text in a column, which its rows must agree on unless they are blank."""
        found = labels(column)
        filled = np.flatnonzero(~found.blank)
        first = filled[first_in_group(self.case.codes[filled])]
        if (conflict := first_row(found.codes[filled] != found.codes[first])) is not None:
            row = filled[conflict]
            earlier = self.table.place(self.table.cells.index[first[conflict]])
            raise self.fault(
                row,
                f"case '{self.case.at(row)}' has the {heading} '{found.at(row)}' here and "
                f"'{found.at(first[conflict])}' on {earlier}, but it must describe the whole case",
            )
        texts = np.full(len(self.case.names), "", object)
        texts[self.case.codes[filled]] = found.texts[filled]
        return texts


def lesion_labels(column: pd.Series) -> Labels:
    """With 1 for 1.0, which is how pandas saves whole numbers that have blanks among them."""
    found = labels(column)
    codes, names = pd.factorize(np.array([_WHOLE.sub(r"\1", n) for n in found.names], object))
    return Labels(codes[found.codes], names)


def names_no_lesion(lesion: Labels, zero_is_none: bool) -> np.ndarray:
    """[row]"""
    words = _NO_LESION | {"0"} if zero_is_none else _NO_LESION
    return lesion.where(lambda name: name.casefold() in words)


def _fault(table: Table, row: int, message: str) -> InputError:
    return table.fault(table.cells.index[row], message)


def _is_empty(table: Table) -> np.ndarray:
    return labels(table.cells["case"]).blank & labels(table.cells["lesion"]).blank


def _refuse_repeats(table: Table, case: Labels, lesion: Labels, is_lesion: np.ndarray) -> None:
    def earlier(groups: np.ndarray, row: int) -> str:
        return table.place(table.cells.index[np.argmax(groups == groups[row])])

    pairs = case.codes * len(lesion.names) + lesion.codes
    if (row := first_row(pd.Index(pairs).duplicated())) is not None:
        what = f"lesion '{lesion.at(row)}' of " if is_lesion[row] else ""
        raise _fault(table, row, f"{what}case '{case.at(row)}' is also on {earlier(pairs, row)}")
    if (row := first_row(is_lesion != is_lesion[first_in_group(case.codes)])) is not None:
        raise _fault(
            table,
            row,
            f"case '{case.at(row)}' is listed both with and without a lesion, here and on "
            f"{earlier(case.codes, row)}; a blank or 0 means that it has none",
        )


def _weights(table: Table, case: Labels, rows: np.ndarray) -> np.ndarray:
    """[lesion]. A case's lesions weigh the same if their weights are all blank, or all 0."""
    given = np.zeros(len(rows))
    if "weight" in table.cells:
        given = _as_numbers(table, table.cells["weight"].iloc[rows])
    of_lesion = case.codes[rows]
    totals = np.bincount(of_lesion, np.nan_to_num(given))[of_lesion]
    is_lacking = np.isnan(given) & (totals > 0)
    is_off = (totals > 0) & ~(np.abs(totals - 1) <= _WEIGHTS_WITHIN)
    if (at := first_row((given < 0) | is_lacking | is_off)) is not None:
        whose = f"case '{case.at(rows[at])}'"
        cause = f"the weights of the lesions of {whose} add up to {totals[at]:g}, and not to 1"
        if given[at] < 0:
            cause = f"a lesion of {whose} has the weight {given[at]:g}, which is below 0"
        elif is_lacking[of_lesion == of_lesion[at]].any():
            cause = f"only some lesions of {whose} have a weight"
        raise _fault(table, rows[at], f"{cause}; for equal weights, leave them all blank")
    given = np.where(totals > 0, given, 1)
    return given / np.bincount(of_lesion, given)[of_lesion]


def _as_numbers(table: Table, column: pd.Series) -> np.ndarray:
    try:
        numbers = values.scores(table, column, values.MISSING)
    except InputError:
        found = labels(column)
        is_number = pd.to_numeric(pd.Series(found.texts), errors="coerce").notna().to_numpy()
        row = first_row(~is_number & ~found.blank) or 0
        cause = f"the weight '{found.at(row)[:40]}' is not clearly a number"
        raise table.fault(column.index[row], cause) from None
    return numbers / 100 if values.are_percentages(column) else numbers
