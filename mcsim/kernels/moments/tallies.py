"""Running moments of groups of quantities, merged without cancellation (Chan; Pébay).

A tally is [groups, quantities, 4 + quantities]: for each quantity the count, the mean, the third
and fourth central sums, and its central products with the others of its group.
"""

import numpy as np

from mcsim.kernels.jit import helper, kernel, summing_helper

COUNT, MEAN, THIRD, FOURTH, PRODUCTS = range(5)
_IN_BIN, _LEAST, _GREATEST = range(3)


@summing_helper
def _summarise(values: np.ndarray, out: np.ndarray) -> None:
    """One group's tally. Centres `values` in place."""
    studies = values.shape[1]
    for i in range(len(values)):
        row = values[i]
        pivot = row[0]
        total = 0.0
        for study in range(studies):
            row[study] -= pivot  # equal values then give a variance of exactly zero
        for study in range(studies):
            total += row[study]
        mean = total / studies
        third = 0.0
        fourth = 0.0
        for study in range(studies):
            deviation = row[study] - mean
            row[study] = deviation
            third += deviation * deviation * deviation
            fourth += (deviation * deviation) * (deviation * deviation)
        out[i, COUNT] = studies
        out[i, MEAN] = pivot + mean
        out[i, THIRD] = third
        out[i, FOURTH] = fourth
        for j in range(i + 1):
            other = values[j]
            product = 0.0
            for study in range(studies):
                product += row[study] * other[study]
            out[i, PRODUCTS + j] = product
            out[j, PRODUCTS + i] = product


@helper
def _merge(into: np.ndarray, other: np.ndarray) -> None:
    a = into[0, COUNT]
    b = other[0, COUNT]
    n = a + b
    for i in range(len(into)):
        gap = other[i, MEAN] - into[i, MEAN]
        second_a = into[i, PRODUCTS + i]
        second_b = other[i, PRODUCTS + i]
        into[i, FOURTH] += (
            other[i, FOURTH]
            + gap**4 * a * b * (a * a - a * b + b * b) / n**3
            + 6 * gap**2 * (a * a * second_b + b * b * second_a) / n**2
            + 4 * gap * (a * other[i, THIRD] - b * into[i, THIRD]) / n
        )
        into[i, THIRD] += (
            other[i, THIRD]
            + gap**3 * a * b * (a - b) / n**2
            + 3 * gap * (a * second_b - b * second_a) / n
        )
        for j in range(len(into)):
            other_gap = other[j, MEAN] - into[j, MEAN]
            into[i, PRODUCTS + j] += other[i, PRODUCTS + j] + gap * other_gap * a * b / n
    for i in range(len(into)):
        into[i, MEAN] += (other[i, MEAN] - into[i, MEAN]) * (b / n)
        into[i, COUNT] = n


@kernel
def merge(into: np.ndarray, other: np.ndarray) -> None:
    for group in range(len(into)):
        _merge(into[group], other[group])


@kernel
def add(into: np.ndarray, values: np.ndarray) -> None:
    """Add values[groups, quantities, studies], which are overwritten."""
    block = np.empty(into.shape[1:])
    for group in range(len(into)):
        _summarise(values[group], block)
        _merge(into[group], block)


@kernel
def add_to_folds(folds: np.ndarray, values: np.ndarray, first: int) -> None:
    """Add the powers 0 to 2 of each group's first quantity to folds[group, power, fold].

    The studies are dealt out in turn, as if `first` had gone before.
    """
    size = folds.shape[2]
    for group in range(len(folds)):
        estimates = values[group, 0]
        for start in range(-(first % size), len(estimates), size):
            dealt = estimates[max(start, 0) : start + size]
            counts = folds[group, 0, max(-start, 0) :]
            totals = folds[group, 1, max(-start, 0) :]
            squares = folds[group, 2, max(-start, 0) :]
            for index in range(len(dealt)):
                counts[index] += 1
                totals[index] += dealt[index]
                squares[index] += dealt[index] * dealt[index]


@kernel
def add_to_bins(bins: np.ndarray, values: np.ndarray) -> None:
    """Keep the count, the least and the greatest of each group's first quantity, in the
    bins[group, bin, 3] that its last quantity names."""
    for group in range(len(bins)):
        for study in range(values.shape[2]):
            kept = bins[group, int(values[group, -1, study])]
            value = values[group, 0, study]
            kept[_IN_BIN] += 1
            kept[_LEAST] = min(kept[_LEAST], value)
            kept[_GREATEST] = max(kept[_GREATEST], value)
