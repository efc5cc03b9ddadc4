"""The AUC of one study, or part of it, under many weightings of its cases.

Each row is sorted once. A walk up its scores then serves all weightings together, which lie along
the last axis and so fill the vector lanes.
"""

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.ties import cases_read, end_of_ties


@helper
def _pass_half(cases: np.ndarray, n0: int, weights: np.ndarray, passed: np.ndarray) -> None:
    for case in cases:
        if case < n0:
            for lane in range(len(passed)):
                passed[lane] += 0.5 * weights[case, lane]


@kernel
def weighted_aucs(
    scores: np.ndarray, orders: np.ndarray, n0: int, weights: np.ndarray
) -> np.ndarray:
    """[row, weighting]: the AUC, or NaN where a truth has no weight.

    `scores` is [row, case], with the absent cases first and NaN if unread. `orders` sorts each row,
    and `weights` is [case, weighting].
    """
    size = weights.shape[1]
    aucs = np.empty((len(scores), size))
    for index in range(len(scores)):
        row = scores[index]
        order = cases_read(row, orders[index])
        wins = np.zeros(size)
        passed = np.zeros(size)
        present = np.zeros(size)
        start = 0
        while start < len(order):
            stop = end_of_ties(row, order, start)
            # Tied absent cases count half before the present ones, and half after.
            tied = order[start:stop]
            _pass_half(tied, n0, weights, passed)
            for case in tied:
                if case >= n0:
                    for lane in range(size):
                        wins[lane] += weights[case, lane] * passed[lane]
                        present[lane] += weights[case, lane]
            _pass_half(tied, n0, weights, passed)
            start = stop
        for lane in range(size):
            aucs[index, lane] = wins[lane] / (passed[lane] * present[lane])
    return aucs


@kernel
def weighted_partial_areas(
    scores: np.ndarray, orders: np.ndarray, n0: int, weights: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """The area under hits against false alarms, up to limits[row, weighting] false alarms.

    The arguments are those of `weighted_aucs`, but `orders` start at the highest score.
    """
    size = weights.shape[1]
    areas = np.zeros((len(scores), size))
    alarms, hits, new_alarms, new_hits = np.zeros((4, size))
    for index in range(len(scores)):
        row = scores[index]
        order = cases_read(row, orders[index])
        limit = limits[index]
        area = areas[index]
        alarms[:] = 0
        hits[:] = 0
        unfinished = size
        start = 0
        while unfinished and start < len(order):
            stop = end_of_ties(row, order, start)
            for place in range(start, stop):
                new = new_alarms if order[place] < n0 else new_hits
                weight = weights[order[place]]
                for lane in range(size):
                    new[lane] += weight[lane]
            start = stop
            unfinished = 0
            for lane in range(size):
                width = max(min(new_alarms[lane], limit[lane] - alarms[lane]), 0.0)
                slope = new_hits[lane] / (new_alarms[lane] if new_alarms[lane] > 0 else 1.0)
                area[lane] += width * (hits[lane] + slope * width / 2)
                alarms[lane] += new_alarms[lane]
                hits[lane] += new_hits[lane]
                new_alarms[lane] = 0
                new_hits[lane] = 0
                unfinished += alarms[lane] < limit[lane]
    return areas


@kernel
def resample_counts(uniforms: np.ndarray, first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[patient, resample]: how often each is picked. For each of uniforms[patient, resample], one
    is picked from that patient's stratum, which holds `sizes[patient]` from `first[patient]` on."""
    counts = np.zeros(uniforms.shape)
    for patient in range(len(uniforms)):
        for resample in range(uniforms.shape[1]):
            picked = min(int(uniforms[patient, resample] * sizes[patient]), sizes[patient] - 1)
            counts[first[patient] + picked, resample] += 1
    return counts
