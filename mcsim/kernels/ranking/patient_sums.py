"""Sums of the doubled comparison 2s between the cases of two patients.

One walk up a row's scores keeps the weight of the absent cases passed for each patient, so no pair
of cases is visited.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.ties import cases_read, end_of_ties, weight_of


@helper
def _pass_absent(cases: Any, n0: int, patient: Any, weights: Any, passed: np.ndarray) -> None:
    for case in cases:
        passed[patient[case]] += (case < n0) * weight_of(weights, case)


@kernel
def patient_wins(
    scores: np.ndarray, orders: np.ndarray, n0: int, patient: np.ndarray, weights: Any, out: Any
) -> None:
    """Add to out[reading, patient of the present case, patient of the absent case].

    If that last axis has length 1, it gets only the comparisons within each patient. `scores` and
    `orders` are [reading, case], and ties.py describes them and `weights`.
    """
    within = out.shape[2] == 1
    passed = np.empty(patient.max() + 1, out.dtype)
    for reading in range(len(scores)):
        row = scores[reading]
        order = cases_read(row, orders[reading])
        passed[:] = 0
        start = 0
        while start < len(order):
            stop = end_of_ties(row, order, start)
            tied = order[start:stop]
            # Absent cases are passed before and after, so a tie counts once and a win twice.
            _pass_absent(tied, n0, patient, weights, passed)
            for case in tied:
                weight = weight_of(weights, case)
                if case >= n0 and within:
                    out[reading, patient[case], 0] += weight * passed[patient[case]]
                elif case >= n0:
                    sums = out[reading, patient[case]]
                    for other in range(len(sums)):
                        sums[other] += weight * passed[other]
            _pass_absent(tied, n0, patient, weights, passed)
            start = stop
