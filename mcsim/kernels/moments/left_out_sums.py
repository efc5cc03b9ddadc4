"""Sums over the cases of all patients but one."""

import numpy as np

from mcsim.kernels.jit import kernel


@kernel
def left_out_sums(values: np.ndarray, patient_of: np.ndarray, patients: int) -> np.ndarray:
    """[patient, column]: the sum of values[case, column] without the patient's cases.

    It adds those before and those after, since taking an outlier from a total leaves only rounding.
    """
    columns = values.shape[1]
    own = np.zeros((patients, columns))
    for case in range(len(values)):
        patient = patient_of[case]
        for column in range(columns):
            own[patient, column] += values[case, column]
    sums = np.zeros((patients, columns))
    for patient in range(1, patients):
        for column in range(columns):
            sums[patient, column] = sums[patient - 1, column] + own[patient - 1, column]
    after = np.zeros(columns)
    for patient in range(patients - 1, -1, -1):
        for column in range(columns):
            sums[patient, column] += after[column]
            after[column] += own[patient, column]
    return sums
