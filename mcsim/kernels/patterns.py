"""Means of s·s′ by which cases two comparisons share, pooled over pairs of rows."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel

OTHER_READER, SAME_READER, SAME_READING = range(3)
"""How two rows are related."""
NEITHER, SAME_ABSENT, SAME_PRESENT, BOTH = range(4)
"""Which cases two comparisons share."""


@helper
def _inner_product(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    if len(out) == 1:
        total = 0.0
        for case in range(len(first)):
            total += np.float64(first[case, 0]) * second[case, 0]
        out[0] = total
        return
    for case in range(len(first)):
        for study in range(len(out)):
            out[study] += np.float64(first[case, study]) * second[case, study]


@kernel
def pool(
    by_absent: np.ndarray,
    by_present: np.ndarray,
    concordance: np.ndarray,
    shared: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
) -> Any:
    """Pool placements into AUCs, their covariances and the moments.

    `shared[truth, row, row]` counts the cases that both rows read. `labels[row]` is its modality,
    reader and unit (one reader in one modality), sorted by modality. `weights[row]` is its share
    of the unit. Returns auc[unit, study], covariance[unit, unit, study] for these fixed readers,
    and moments[modality, modality, relation, pattern, study]. Both are filled above the diagonal
    alone, and are NaN where no comparisons have the pattern.
    """
    rows, n0, studies = by_absent.shape
    modalities, units = labels[-1, 0] + 1, labels[-1, 2] + 1
    totals, auc = np.zeros((rows, studies)), np.zeros((units, studies))
    for row in range(rows):
        for case in range(n0):
            for study in range(studies):
                totals[row, study] += by_absent[row, case, study]
        for study in range(studies):
            share = totals[row, study] / (2 * shared[0, row, row] * shared[1, row, row])
            auc[labels[row, 2], study] += weights[row] * share

    covariance = np.zeros((units, units, studies))
    moments = np.zeros((modalities, modalities, 3, 4, studies))
    moment_weights = np.zeros((modalities, modalities, 3, 4))
    sums, counts = np.empty((4, studies)), np.empty(4)
    for a in range(rows):
        for b in range(a, rows):
            _inner_product(by_absent[a], by_absent[b], sums[SAME_ABSENT])
            _inner_product(by_present[a], by_present[b], sums[SAME_PRESENT])
            for study in range(studies):
                both = concordance[a, b, study]
                either = sums[SAME_ABSENT, study] + sums[SAME_PRESENT, study] - both
                sums[NEITHER, study] = totals[a, study] * totals[b, study] - either
                sums[SAME_ABSENT, study] -= both
                sums[SAME_PRESENT, study] -= both
                sums[BOTH, study] = both
            same0, same1 = shared[0, a, b], shared[1, a, b]
            all0, all1 = shared[0, a, a] * shared[0, b, b], shared[1, a, a] * shared[1, b, b]
            counts[NEITHER], counts[BOTH] = (all0 - same0) * (all1 - same1), same0 * same1
            counts[SAME_ABSENT] = same0 * (all1 - same1)
            counts[SAME_PRESENT] = (all0 - same0) * same1

            # A pair inside one modality or unit stands for its mirror image too.
            weight = weights[a] * weights[b]
            unit_weight = weight * (2 if a != b and labels[a, 2] == labels[b, 2] else 1)
            weight *= 2 if a != b and labels[a, 0] == labels[b, 0] else 1
            between = covariance[labels[a, 2], labels[b, 2]]
            for study in range(studies if same0 + same1 else 0):
                product = totals[a, study] * totals[b, study] / (4 * all0 * all1)
                apart = sums[NEITHER, study] / (4 * counts[NEITHER])
                between[study] += unit_weight * (product - apart) if counts[NEITHER] else np.nan
            for pattern in range(4):
                relation = SAME_READER if labels[a, 1] == labels[b, 1] else OTHER_READER
                if a == b and pattern != NEITHER:  # with no case shared, no noise is either
                    relation = SAME_READING
                if counts[pattern]:
                    moment_weights[labels[a, 0], labels[b, 0], relation, pattern] += weight
                    pooled = moments[labels[a, 0], labels[b, 0], relation, pattern]
                    for study in range(studies):
                        pooled[study] += weight * (sums[pattern, study] / (4 * counts[pattern]))
    flat = moments.reshape(-1, studies)
    for index, weight in enumerate(moment_weights.ravel()):
        for study in range(studies):
            flat[index, study] /= weight
    return auc, covariance, moments
