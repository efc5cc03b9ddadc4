"""What each patient does to a row's estimate."""

from typing import NamedTuple

import numpy as np

from mcsim.data.batch import Batch


class Influence(NamedTuple):
    """Of an estimand that is a mean of successes, as an AUC or a rate is."""

    values: np.ndarray  # [row, study]
    by_truth: dict[int, np.ndarray]
    """[row, patient, study]: how far the successes of the patient's cases exceed the row's value,
    times their share of the row's cases."""

    @classmethod
    def of(cls, batch: Batch, successes: dict[int, np.ndarray]) -> "Influence":
        """From each case's mean success [row, case, study], which is 0 if it was not read."""
        by_truth = {}
        for truth, by_case in successes.items():
            sums = batch.by_patient(by_case, truth) / batch.layout.workload[truth, :, None, None]
            values = sums.sum(axis=1)
            by_truth[truth] = sums - batch.patient_shares[truth, ..., None] * values[:, None]
        return cls(values, by_truth)
