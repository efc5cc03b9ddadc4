"""The AUC of one study, or part of it, under many weightings of its cases.

Each row is sorted once. A walk up its scores then serves all weightings together, which lie along
the last axis and so fill the vector lanes.
"""

import numpy as np

from mcsim.kernels.jit import kernel
from mcsim.kernels.ranking.ties import cases_read, end_of_ties


@kernel
def weighted_aucs(
    scores: np.ndarray, orders: np.ndarray, n0: int, weights: np.ndarray
) -> np.ndarray:
    """[row, weighting], from scores[row, case] with the absent cases first and NaN if unread, the
    `orders` that sort them, and weights[case, weighting]. NaN where a truth has no weight."""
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
            for turn in range(3):  # tied absent cases count half before the present, half after
                for case in order[start:stop]:
                    weight = weights[case]
                    if case < n0 and turn != 1:
                        for lane in range(size):
                            passed[lane] += 0.5 * weight[lane]
                    elif case >= n0 and turn == 1:
                        for lane in range(size):
                            wins[lane] += weight[lane] * passed[lane]
                            present[lane] += weight[lane]
            start = stop
        for lane in range(size):
            aucs[index, lane] = wins[lane] / (passed[lane] * present[lane])
    return aucs


@kernel
def weighted_partial_areas(
    scores: np.ndarray, orders: np.ndarray, n0: int, weights: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """The area under hits against false alarms, up to limits[row, weighting] false alarms.

    The arguments are as above, but `orders` start at the highest score.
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
