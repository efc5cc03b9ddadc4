"""Slow fits that share no code with mcsim's: Nelder and Mead's simplex from many random starts.

The proper likelihood is written as in Metz and Pan (1999), in d_a and c.
"""

import math

import numpy as np
from numba import njit
from scipy.special import ndtri

STARTS = 20
MOST_STEPS = 5000


@njit
def _phi(x):
    return math.erfc(-x / math.sqrt(2)) / 2


@njit
def _proper_point(d_a, c, v):
    """The FPF and the TPF at a threshold."""
    half = d_a / 2 * math.sqrt(1 + c * c)
    whole = 1.0 if c > 0 else 0.0
    fpf = _phi(-(1 - c) * v - half) + _phi(-(1 - c) * v + half / c) - whole
    tpf = _phi(-(1 + c) * v + half) + _phi(-(1 + c) * v + half / c) - whole
    return fpf, tpf


@njit
def misfit(x, table, is_proper):
    """Minus the log-likelihood. x is d_a, artanh c, and the thresholds; or a, log b and those."""
    total = 0.0
    above = 1.0, 1.0
    for k in range(len(table)):
        point = 0.0, 0.0
        if k + 1 < len(table) and is_proper:
            point = _proper_point(abs(x[0]), math.tanh(x[1]), x[2 + k])
        elif k + 1 < len(table):
            point = _phi(-x[2 + k]), _phi(x[0] - math.exp(x[1]) * x[2 + k])
        for truth in range(2):
            chance = above[truth] - point[truth]
            if chance < -1e-15 or (table[k, truth] and chance < 1e-13):
                return math.inf
            if table[k, truth]:
                total -= table[k, truth] * math.log(chance)
        above = point
    return total


@njit
def _proper_threshold(d_a, c, pooled):
    """That at which the mean of the FPF and the TPF is `pooled`, by bisection."""
    fold = d_a * math.sqrt(1 + c * c) / (4 * c)
    low, high = (max(fold, -60), 60.0) if c < 0 else (-60.0, min(fold, 60))
    for _ in range(50):
        middle = (low + high) / 2
        if sum(_proper_point(d_a, c, middle)) / 2 > pooled:
            low = middle
        else:
            high = middle
    return low


@njit
def _least_misfit(start, table, is_proper):
    corners = start + np.vstack((np.zeros((1, len(start))), 0.1 * np.eye(len(start))))
    values = np.array([misfit(corner, table, is_proper) for corner in corners])
    for _ in range(MOST_STEPS):
        order = values.argsort()
        corners = corners[order]
        values = values[order]
        if values[-1] - values[0] < 1e-9:
            break
        centre = corners[:-1].sum(axis=0) / len(start)
        away = centre - corners[-1]
        best = centre + away
        least = misfit(best, table, is_proper)
        if least < values[0] or least >= values[-2]:
            factor = 2.0 if least < values[0] else 0.5 if least < values[-1] else -0.5
            value = misfit(centre + factor * away, table, is_proper)
            if value < least:
                best = centre + factor * away
                least = value
        if least < values[-1]:
            corners[-1] = best
            values[-1] = least
        else:
            corners = (corners + corners[0]) / 2
            values = np.array([misfit(corner, table, is_proper) for corner in corners])
    return values.min()


def _start(table, is_proper, rng):
    pooled = 1 - (table.cumsum(axis=0) / table.sum(axis=0)).mean(axis=1)[:-1]
    first = rng.uniform(0, 3)
    second = rng.uniform(-1.2, 1.2)
    if is_proper:
        thresholds = [_proper_threshold(first, math.tanh(second), share) for share in pooled]
    else:
        thresholds = first / 2 - ndtri(pooled)
    return np.array([first, second, *thresholds])


def merged(table):
    """Neighbouring categories that hold one truth alone become one."""
    rows = [table[0]]
    for row in table[1:]:
        if (rows[-1] + row).all():
            rows.append(row)
        else:
            rows[-1] = rows[-1] + row
    return np.array(rows, float)


def best_log_likelihood(table, is_proper, rng):
    """For a table [category, truth] that is `merged`."""
    best = math.inf
    for _ in range(STARTS):
        x = _start(table, is_proper, rng)
        if math.isfinite(misfit(x, table, is_proper)):
            best = min(best, _least_misfit(x, table, is_proper))
    return -best
