"""The lists of cases that readers get, and how far two lists overlap.

Many readings take the same list, so a layout is far smaller in this form than as masks.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

_START, _STOP = range(2)

type Cases = slice | np.ndarray
"""An index of some cases of one truth. Consecutive ones are a slice, which takes no copy."""

type Owners = int | np.ndarray
"""How many consecutive cases of one truth make a patient, or else the patient of each case."""

type Readings = tuple[int, ...]
"""For each of a reader's readings, the number of the list that it takes."""


class CaseList(NamedTuple):
    """The cases that one reading takes."""

    absent: Cases
    present: Cases


class ListPairs(NamedTuple):
    """Each is an array [list of one modality, list of another]."""

    same_reader: np.ndarray
    """How many readers read both lists."""
    same_reading: np.ndarray
    """The part of that which pairs a first reading with a first, a second with a second, etc."""


@dataclass(frozen=True, eq=False)
class CaseLists:
    """Who reads which list of cases in one modality.

    Sums over readers count each reader once, so each of K readings counts as 1/K.
    """

    distinct: list[CaseList]
    of_reader: dict[int, Readings]
    """In the order of the readers. One who does not read in this modality is left out."""

    @classmethod
    def repeated(cls, of_reader: dict[int, CaseList], k: int) -> Self:
        """Each reader reads one list of consecutive cases, k times."""
        distinct = sorted(set(of_reader.values()))
        readings = {cases: (number,) * k for number, cases in enumerate(distinct)}
        return cls(distinct, {reader: readings[cases] for reader, cases in of_reader.items()})

    @classmethod
    def of_masks(cls, readers: np.ndarray, absent: np.ndarray, present: np.ndarray) -> Self:
        """From the reader of each row, and each truth's mask [row, case]."""
        distinct: list[CaseList] = []
        numbers: dict[bytes, int] = {}
        of_reader: dict[int, Readings] = defaultdict(tuple)
        for row, reader in enumerate(readers.tolist()):
            key = absent[row].tobytes() + present[row].tobytes()
            if key not in numbers:
                numbers[key] = len(distinct)
                distinct.append(CaseList(_as_index(absent[row]), _as_index(present[row])))
            of_reader[reader] += (numbers[key],)
        return cls(distinct, dict(of_reader))

    def read_over(self, times: int) -> CaseLists:
        """The same, with each reader going through all of its readings so many times."""
        of_reader = {reader: readings * times for reader, readings in self.of_reader.items()}
        return CaseLists(self.distinct, of_reader)

    def of_truth(self, truth: int) -> list[Cases]:
        """Each list's cases of one truth."""
        return [cases[truth] for cases in self.distinct]

    @cached_property
    def readers_of_list(self) -> np.ndarray:
        """[list]: how many readers read it."""
        totals = np.zeros(len(self.distinct))
        for readings, readers in Counter(self.of_reader.values()).items():
            for number in set(readings):
                totals[number] += readers * readings.count(number) / len(readings)
        return totals

    def pairs_with(self, other: CaseLists) -> ListPairs:
        """How often one reader has a list of this modality and a list of another, or of itself."""
        readers_in_both = Counter(
            (readings, other.of_reader[reader])
            for reader, readings in self.of_reader.items()
            if reader in other.of_reader
        )
        same_reader, same_reading = np.zeros((2, len(self.distinct), len(other.distinct)))
        for (here, there), readers in readers_in_both.items():
            pairs = len(here) * len(there)
            for i, j in itertools.product(set(here), set(there)):
                same_reader[i, j] += readers * here.count(i) * there.count(j) / pairs
            in_step = list(zip(here, there, strict=False))
            for both in set(in_step):
                same_reading[both] += readers * in_step.count(both) / pairs
        return ListPairs(same_reader, same_reading)


def _as_index(mask: np.ndarray) -> Cases:
    cases = np.flatnonzero(mask)
    if not len(cases):
        return slice(0, 0)
    if cases[-1] - cases[0] + 1 == len(cases):
        return slice(int(cases[0]), int(cases[-1]) + 1)
    return cases


def case_counts(lists: Sequence[Cases]) -> np.ndarray:
    """[list]: how many cases it has."""
    return np.array(
        [cases.stop - cases.start if isinstance(cases, slice) else len(cases) for cases in lists]
    )


def pairs_of_one_patient(
    first: Sequence[Cases], second: Sequence[Cases], per_patient: Owners
) -> np.ndarray:
    """[first list, second list]: in how many pairs of a case from each both are of one patient.

    With one case a patient, it counts the shared cases.
    """
    ranges = [cases for cases in (*first, *second) if isinstance(cases, slice)]
    if isinstance(per_patient, np.ndarray) or len(ranges) < len(first) + len(second):
        counts = _cases_by_patient([*first, *second], per_patient)
        return counts[: len(first)] @ counts[len(first) :].T
    ends = np.array([[cases.start for cases in ranges], [cases.stop for cases in ranges]], int)
    # pairs[i, j] is for the cases that come before end i of one list, and end j of the other.
    pairs = leading_pairs(
        ends[:, None, : len(first), None], ends[None, :, None, len(first) :], per_patient
    )
    # A range is the cases before its stop, less those before its start.
    return pairs[_STOP, _STOP] - pairs[_START, _STOP] - pairs[_STOP, _START] + pairs[_START, _START]


def leading_pairs(these: np.ndarray, those: np.ndarray, per_patient: int) -> np.ndarray:
    """`pairs_of_one_patient` for two lists that hold the first so many cases."""
    if per_patient == 1:
        return np.minimum(these, those)
    whole_patients, rest = np.divmod(np.minimum(these, those), per_patient)
    rest_of_longer = np.maximum(these, those) - whole_patients * per_patient
    return whole_patients * per_patient**2 + rest * np.minimum(rest_of_longer, per_patient)


def _cases_by_patient(lists: Sequence[Cases], per_patient: Owners) -> np.ndarray:
    """[list, patient]: how many of the patient's cases the list has."""
    indices = (np.arange(own.start, own.stop) if isinstance(own, slice) else own for own in lists)
    if isinstance(per_patient, np.ndarray):
        patients = [per_patient[own] for own in indices]
    else:
        patients = [own // per_patient for own in indices]
    length = 1 + max(own.max(initial=0) for own in patients)
    return np.array([np.bincount(own, minlength=length) for own in patients], float)
