"""Sums of the doubled comparison 2s between the cases of two patients.

One walk up a row's scores keeps a count of the absent cases passed for each patient, so no pair
of cases is visited.
"""

import numpy as np

from mcsim.kernels.jit import kernel


@kernel
def patient_wins(
    scores: np.ndarray, orders: np.ndarray, n0: int, patient: np.ndarray, out: np.ndarray
) -> None:
    """`scores` are [reading, case] with the absent cases first, and NaN if unread. `orders` sorts
    them. Adds to out[reading, patient of the present case, patient of the absent case].

    If that last axis has length 1, it gets only the comparisons within each patient.
    """
    within = out.shape[2] == 1
    passed = np.empty(patient.max() + 1, out.dtype)
    for reading in range(len(scores)):
        row = scores[reading]
        order = orders[reading]
        passed[:] = 0
        start = 0
        while start < len(row) and not np.isnan(row[order[start]]):
            stop = start + 1
            while stop < len(row) and row[order[stop]] == row[order[start]]:
                stop += 1
            for case in order[start:stop]:  # a tie counts once, and a lower score twice
                passed[patient[case]] += case < n0
            for case in order[start:stop]:
                if case >= n0 and within:
                    out[reading, patient[case], 0] += passed[patient[case]]
                elif case >= n0:
                    sums = out[reading, patient[case]]
                    for other in range(len(sums)):
                        sums[other] += passed[other]
            for case in order[start:stop]:
                passed[patient[case]] += case < n0
            start = stop
