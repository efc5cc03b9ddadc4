"""A batch of studies that share one layout. A real study is a batch of one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcsim.stats.layout import Layout

ABSENT = 0
PRESENT = 1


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
        n0 = self.absent.shape[1]
        n1 = self.present.shape[1]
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
