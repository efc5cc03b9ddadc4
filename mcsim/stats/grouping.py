"""Which simulated cases are of one patient."""

import math
from typing import NamedTuple

import numpy as np

type Patients = tuple[np.ndarray, np.ndarray]
"""For each truth, the patient of each case, numbered from 0 over both truths."""


def at_even_steps(in_order: np.ndarray, wanted: int) -> np.ndarray:
    """So many of the items, which are taken more than once if they are too few."""
    return in_order[(2 * np.arange(wanted) + 1) * len(in_order) // (2 * wanted)]


def renumbered(absent: np.ndarray, present: np.ndarray) -> Patients:
    """The same patients, with no number left unused."""
    _, numbers = np.unique(np.concatenate([absent, present]), return_inverse=True)
    return numbers[: len(absent)], numbers[len(absent) :]


def cases_of_each(patient_of_case: np.ndarray) -> np.ndarray:
    """[patient]: how many of these cases it has, for those that have any."""
    counts = np.bincount(patient_of_case)
    return counts[counts > 0]


class Effects(NamedTuple):
    """A patient has an effect for each truth of which it has cases. Each truth numbers its own."""

    of_case: tuple[np.ndarray, np.ndarray]
    links: np.ndarray
    """[patient with both truths, truth]: its two effects."""

    @classmethod
    def of(cls, patients: Patients) -> Effects:
        with_absent, of_absent = np.unique(patients[0], return_inverse=True)
        with_present, of_present = np.unique(patients[1], return_inverse=True)
        _, *linked = np.intersect1d(with_absent, with_present, return_indices=True)
        return cls((of_absent, of_present), np.column_stack(linked))

    def unlinked(self) -> Effects:
        return self._replace(links=self.links[:0])


class Grouping(NamedTuple):
    """A rule that gives the patients for any numbers of cases."""

    sizes: tuple[int, ...] = (1,)
    """How many cases of one truth each patient has, in turn."""
    both_truths: float = 0
    """The share of all patients who have cases of both."""

    @property
    def is_even(self) -> bool:
        """Whether every patient has the same number of cases, all of one truth."""
        return len(self.sizes) == 1 and not self.both_truths

    def runs(self, cases: int) -> np.ndarray:
        """[case]: its patient among those of one truth. The last has what is left."""
        ends = np.cumsum(self.sizes)
        cycle, place = np.divmod(np.arange(cases), ends[-1])
        return cycle * len(ends) + np.searchsorted(ends, place, side="right")

    def patients(self, n0: int, n1: int) -> Patients:
        absent = self.runs(n0)
        present = self.runs(n1)
        sizes = np.bincount(absent), np.bincount(present)
        runs = [len(own) for own in sizes]
        # Each patient with both truths takes two of the runs.
        wanted = math.floor(sum(runs) * self.both_truths / (1 + self.both_truths) + 0.5 + 1e-9)
        if not wanted:
            return absent, runs[0] + present
        of_absent, of_present = (
            np.sort(at_even_steps(np.argsort(own, kind="stable"), min(wanted, *runs)))
            for own in sizes
        )
        patient_of_run = runs[0] + np.arange(runs[1])
        patient_of_run[of_present] = of_absent
        return renumbered(absent, patient_of_run[present])
