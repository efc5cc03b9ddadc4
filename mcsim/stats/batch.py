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

    def effective_reads(self, modality: int, truth: int) -> float:
        """How many reads of equal weight would make as steady a mean, were all independent."""
        rows = self.rows_of(modality)
        weights = self.share[rows] / len(self.units_of(modality))
        return 1 / np.sum(weights**2 / self.workload[truth, rows])

    def units_of(self, modality: int) -> np.ndarray:
        return np.flatnonzero(self.modality[self.first_row] == modality)

    def units_of_both(self, a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
        """In each of two modalities, the units of the readers who read in both."""
        first, second = self.units_of(a), self.units_of(b)
        _, in_a, in_b = np.intersect1d(
            self.unit_reader[first], self.unit_reader[second], return_indices=True
        )
        return first[in_a], second[in_b]

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """values[row, ...] averaged over each unit's readings."""
        if len(self.readings) == len(values):
            return values
        return (np.add.reduceat(values, self.first_row).T / self.readings).T


@dataclass(frozen=True, eq=False)
class Batch:
    """Scores are [row, case, study], and NaN where the layout has no read."""

    layout: Layout
    absent: np.ndarray
    present: np.ndarray
    patients: tuple[np.ndarray, np.ndarray] | None = None
    """For each truth, the patient of each case, numbered from 0 over both truths. None if every
    case is a patient of its own."""

    @property
    def studies(self) -> int:
        return self.absent.shape[2]

    @cached_property
    def patient_of(self) -> tuple[np.ndarray, np.ndarray]:
        n0, n1 = self.absent.shape[1], self.present.shape[1]
        return self.patients or (np.arange(n0), n0 + np.arange(n1))

    @cached_property
    def n_patients(self) -> int:
        return int(np.concatenate(self.patient_of).max()) + 1

    @property
    def has_mixed_patients(self) -> bool:
        """Whether any has cases of both truths."""
        return self.patients is not None and bool(np.isin(*self.patients).any())

    def by_patient(self, values: np.ndarray, truth: int) -> np.ndarray:
        """[row, patient, ...]: values[row, case, ...] of one truth, summed within each patient."""
        order = np.argsort(self.patient_of[truth], kind="stable")
        patients, starts = np.unique(self.patient_of[truth][order], return_index=True)
        sums = np.zeros((len(values), self.n_patients, *values.shape[2:]))
        if self.patients is None:
            sums[:, patients] = values
        elif len(patients):
            sums[:, patients] = np.add.reduceat(values[:, order], starts, axis=1, dtype=float)
        return sums

    @cached_property
    def patient_shares(self) -> np.ndarray:
        """[truth, row, patient]: the patient's share of the cases that the row read."""
        counts = [self.by_patient(read, truth) for truth, read in enumerate(self.layout.read)]
        return counts / self.layout.workload[..., None].clip(1)

    @cached_property
    def overlap(self) -> np.ndarray:
        """[truth, row, row]: the chance that a case from each row is of the same patient."""
        if self.patients is None:
            workload = self.layout.workload.clip(1)
            return self.layout.shared / (workload[:, None] * workload[..., None])
        return self.patient_shares @ self.patient_shares.swapaxes(1, 2)

    @cached_property
    def shared_patients(self) -> np.ndarray:
        """[truth, row, row]: the number of patients that both rows read."""
        if self.patients is None:
            return self.layout.shared
        seen = np.sign(self.patient_shares)
        return seen @ seen.swapaxes(1, 2)

    def counted_patients(self, modality: int, truth: int) -> int:
        """Those who have a case of this truth that was read in a modality."""
        is_read = self.layout.read[truth][self.layout.rows_of(modality)].any(axis=0)
        return len(np.unique(self.patient_of[truth][is_read]))

    def effective_patients(self, modality: int, truth: int) -> float:
        """How many equally weighted patients would be worth as much as those of a modality."""
        rows = self.layout.rows_of(modality)
        weight = self.layout.share[rows] / self.layout.share[rows].sum()
        return 1 / float(weight @ self.overlap[truth][np.ix_(rows, rows)] @ weight)

    def as_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """For users: each truth's [study, modality, reader, reading, case], NaN where unread."""
        layout = self.layout
        reading = np.arange(len(layout.unit)) - layout.first_row[layout.unit]
        shape = self.studies, layout.n_modalities, layout.reader.max() + 1, reading.max() + 1
        absent, present = (
            np.full((*shape, s.shape[1]), np.nan) for s in (self.absent, self.present)
        )
        for array, scores in ((absent, self.absent), (present, self.present)):
            array[:, layout.modality, layout.reader, reading] = scores.transpose(2, 0, 1)
        return absent, present
