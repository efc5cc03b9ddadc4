"""A batch of studies that share one layout. A real study is a batch of one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ABSENT, PRESENT = 0, 1


@dataclass(frozen=True, eq=False)
class Layout:
    """Who read what.

    A row is one reading of the cases by one reader in one modality. A unit is one reader in one
    modality, with all of that reader's readings. Rows are sorted by modality, then by reader.
    """

    modality: np.ndarray  # [row]
    reader: np.ndarray  # [row]
    read: tuple[np.ndarray, np.ndarray]  # for each truth, a mask [row, case]

    @cached_property
    def unit(self) -> np.ndarray:
        """[row]: the unit that it belongs to."""
        changes = (np.diff(self.modality) != 0) | (np.diff(self.reader) != 0)
        return np.append(0, np.cumsum(changes))

    @cached_property
    def readings(self) -> np.ndarray:
        """[unit]: how many rows it has."""
        return np.bincount(self.unit)

    @cached_property
    def first_row(self) -> np.ndarray:
        """[unit]"""
        return np.cumsum(self.readings) - self.readings

    @cached_property
    def unit_reader(self) -> np.ndarray:
        return self.reader[self.first_row]

    @cached_property
    def share(self) -> np.ndarray:
        """[row]: its weight within its unit."""
        return 1 / self.readings[self.unit]

    @cached_property
    def shared(self) -> np.ndarray:
        """[truth, row, row]: the number of cases that both rows read."""
        masks = (read.astype(np.float32) for read in self.read)
        return np.array([mask @ mask.T for mask in masks], np.float64)

    @cached_property
    def workload(self) -> np.ndarray:
        """[truth, row]: the number of cases read."""
        return np.array([read.sum(axis=1) for read in self.read], np.float64)

    @property
    def n_modalities(self) -> int:
        return int(self.modality[-1]) + 1

    @cached_property
    def crossed_readings(self) -> int:
        """If every reader reads every case in every modality equally often, how often; else 0."""
        complete = all(read.all() for read in self.read) and np.ptp(self.readings) == 0
        panels = np.bincount(self.unit_reader)
        return int(self.readings[0]) if complete and (panels == self.n_modalities).all() else 0

    def rows_of(self, modality: int) -> np.ndarray:
        return np.flatnonzero(self.modality == modality)

    def units_of(self, modality: int) -> np.ndarray:
        return np.flatnonzero(self.modality[self.first_row] == modality)

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """values[row, ...] averaged over each unit's readings."""
        if len(self.readings) == len(values):
            return values
        return (np.add.reduceat(values, self.first_row).T / self.readings).T

    def effective_cases(self, modality: int, truth: int) -> float:
        """How many equally weighted cases would be worth as much as those of a modality."""
        rows = self.rows_of(modality)
        weight = self.share[rows] / self.share[rows].sum() / self.workload[truth, rows]
        return 1 / float(np.sum((weight @ self.read[truth][rows]) ** 2))


@dataclass(frozen=True, eq=False)
class Batch:
    """Scores are [row, case, study], and NaN where the layout has no read."""

    layout: Layout
    absent: np.ndarray
    present: np.ndarray
    patients: tuple[np.ndarray, np.ndarray] | None = None
    """For each truth, the patient of each case. None if every case is a patient of its own."""

    @property
    def studies(self) -> int:
        return self.absent.shape[2]
