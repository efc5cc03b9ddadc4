"""Readings as rating tables [table, category, truth], and measures of their empirical curves.

A category is a run of tied scores. Neighbours that hold one truth alone make one, since that
changes neither the empirical curve nor a fit.
"""

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.ties import cases_read, end_of_ties

_ABSENT_ONLY = 1
_PRESENT_ONLY = 2
_ROUNDING = 1e-12


@kernel
def categories_of(scores: np.ndarray, orders: np.ndarray, n0: int) -> np.ndarray:
    """[row, case]: its category, counted from the lowest; −1 if it was not read."""
    categories = np.full(scores.shape, -1, np.int32)
    for row in range(len(scores)):
        order = cases_read(scores[row], orders[row])
        category = -1
        truths_before = 0
        start = 0
        while start < len(order):
            stop = end_of_ties(scores[row], order, start)
            truths = 0
            for place in range(start, stop):
                truths |= _ABSENT_ONLY if order[place] < n0 else _PRESENT_ONLY
            if truths != truths_before or truths == _ABSENT_ONLY | _PRESENT_ONLY:
                category += 1
            for place in range(start, stop):
                categories[row, order[place]] = category
            truths_before = truths
            start = stop
    return categories


@kernel
def counted_tables(categories: np.ndarray, n0: int, counts: np.ndarray, size: int) -> np.ndarray:
    """[row, resample, category, truth], where a resample holds each case counts[resample, case]."""
    rows, cases = categories.shape
    tables = np.zeros((rows, len(counts), size, 2))
    for row in range(rows):
        for resample in range(len(counts)):
            for case in range(cases):
                category = categories[row, case]
                if category >= 0:
                    tables[row, resample, category, int(case >= n0)] += counts[resample, case]
    return tables


@helper
def _totals(table: np.ndarray) -> tuple[float, float]:
    absent = 0.0
    present = 0.0
    for k in range(len(table)):
        absent += table[k, 0]
        present += table[k, 1]
    return absent, present


@kernel
def heights_at(tables: np.ndarray, fpf: float) -> np.ndarray:
    """The TPF at an FPF, or the highest if the curve is upright there."""
    heights = np.full(len(tables), np.nan)
    for index, table in enumerate(tables):
        absent, present = _totals(table)
        if absent == 0:
            continue
        alarms_left = fpf * absent
        hits = 0.0
        for k in range(len(table) - 1, -1, -1):
            if table[k, 0] > alarms_left + _ROUNDING * absent:
                hits += table[k, 1] * max(alarms_left, 0.0) / table[k, 0]
                break
            alarms_left -= table[k, 0]
            hits += table[k, 1]
        heights[index] = hits / present
    return heights


@kernel
def greatest_utilities(tables: np.ndarray, slope: float) -> np.ndarray:
    """The most that TPF − slope·FPF reaches."""
    utilities = np.full(len(tables), np.nan)
    for index, table in enumerate(tables):
        absent, present = _totals(table)
        if absent == 0 or present == 0:
            continue
        cost = slope * present / absent  # of a false alarm, in hits
        alarms = 0.0
        hits = 0.0
        best = 0.0
        for k in range(len(table) - 1, -1, -1):
            alarms += table[k, 0]
            hits += table[k, 1]
            best = max(best, hits - cost * alarms)
        utilities[index] = best / present
    return utilities
