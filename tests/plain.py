"""Slow, plain references for the kernels and estimators."""

import itertools

import numpy as np


def step(absent, present):
    """s[absent case, present case, ...], and 0 where either score is missing."""
    a, p = np.asarray(absent)[:, None], np.asarray(present)[None]
    return (p > a) + 0.5 * (p == a)


def doubled_wins(absent, present):
    return (2 * step(absent, present).sum(axis=(0, 1))).astype(np.int64)


def box_muller(words):
    """The two rows of normals, in float64, from each row of 64-bit words."""
    radial, angular = np.split(words.view(np.uint32), 2, axis=1)
    radius = np.sqrt(-2 * np.log((radial + 0.5) / 2**32)) * np.where(angular & 1, -1, 1)
    angle = np.pi * angular.view(np.int32) / 2**32
    return radius * np.sin(angle), radius * np.cos(angle)


def moments(absent, present):
    """Q_abc by its definition, from scores [reader, reading, case] of a crossed study."""
    (readers, readings, n0), n1 = absent.shape, present.shape[2]
    comparisons = list(itertools.product(range(readers), range(readings), range(n0), range(n1)))
    s = {(r, k, i, j): step([absent[r, k, i]], [present[r, k, j]]) for r, k, i, j in comparisons}
    products = {}
    for first, second in itertools.product(comparisons, repeat=2):
        same_case = 2 if first[:2] == second[:2] else 1
        b, c = (same_case * (first[axis] == second[axis]) for axis in (2, 3))
        products.setdefault(f"{int(first[0] == second[0])}{b}{c}", []).append(s[first] * s[second])
    return {name: np.mean(values) for name, values in products.items()}
