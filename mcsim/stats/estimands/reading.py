"""One row of a batch, cut down to the cases that it read."""

from typing import NamedTuple, Self

import numpy as np

from mcsim.kernels.moments.left_out_sums import left_out_sums
from mcsim.stats.batch import ABSENT, PRESENT, Batch


def scores_read(batch: Batch, row: int, truth: int) -> np.ndarray:
    """[case, study]. It is the batch's own array if every case was read."""
    scores = (batch.absent, batch.present)[truth][row]
    read = batch.layout.read[truth][row]
    return scores if read.all() else scores[read]


class CasesRead(NamedTuple):
    """A reading's cases of one truth."""

    scores: np.ndarray  # [case, study]
    weights: np.ndarray  # [case]
    patient_of: np.ndarray  # [case]
    patients: int
    """How many the reading has, of either truth. Some may have no cases."""

    def sums_without(self, values: np.ndarray) -> np.ndarray:
        """[patient, column]: the sum of values[case, column] over the other patients' cases."""
        return left_out_sums(np.ascontiguousarray(values, float), self.patient_of, self.patients)


class Reading(NamedTuple):
    absent: CasesRead
    present: CasesRead
    numbers: np.ndarray
    """For each of the batch's patients, its number here. Those not read all share the last."""

    @classmethod
    def of(cls, batch: Batch, row: int) -> Self:
        read = [mask[row] for mask in batch.layout.read]
        patient_of = [own[mask] for own, mask in zip(batch.patient_of, read, strict=True)]
        is_read = np.zeros(batch.n_patients, bool)
        is_read[np.concatenate(patient_of)] = True
        count = int(is_read.sum())
        numbers = np.where(is_read, is_read.cumsum() - 1, count)

        def cases(truth: int) -> CasesRead:
            weights = batch.read_weights[truth][row, read[truth]].astype(float)
            scores = scores_read(batch, row, truth)
            return CasesRead(scores, weights, numbers[patient_of[truth]], count + 1)

        return cls(cases(ABSENT), cases(PRESENT), numbers)
