"""Slow, plain references for the kernels and estimators."""

import itertools

import numpy as np


def step(absent, present):
    """s[absent case, present case, ...], and 0 where either score is missing."""
    a = np.asarray(absent)[:, None]
    p = np.asarray(present)[None]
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
    """Q_abc by its definition, from scores [reader, reading, case] of a crossed study.

    Here a is 2 within one reading.
    """
    readers, readings, n0 = absent.shape
    n1 = present.shape[2]
    comparisons = list(itertools.product(range(readers), range(readings), range(n0), range(n1)))
    s = {(r, k, i, j): step([absent[r, k, i]], [present[r, k, j]]) for r, k, i, j in comparisons}
    products = {}
    for first, second in itertools.product(comparisons, repeat=2):
        same_case = 2 if first[:2] == second[:2] else 1
        b, c = (same_case * (first[axis] == second[axis]) for axis in (2, 3))
        reader = 2 if same_case == 2 else int(first[0] == second[0])
        products.setdefault(f"{reader}{b}{c}", []).append(s[first] * s[second])
    return {name: np.mean(values) for name, values in products.items()}


def pair_terms(first, second):
    """The absent, present and pair terms of two rows, each (absent, present) with NaN if unread."""
    u = step(*first)
    v = step(*second)
    read = [[np.flatnonzero(~np.isnan(scores)) for scores in row] for row in (first, second)]
    shared = [np.intersect1d(a, b) for a, b in zip(*read, strict=True)]
    terms = []
    for truth, (x, y) in enumerate([(u, v), (u.T, v.T)]):
        others = itertools.product(read[0][1 - truth], read[1][1 - truth])
        same = shared[truth]
        found = [
            np.cov(x[same, j], y[same, k])[0, 1] for j, k in others if j != k and len(same) > 1
        ]
        terms.append(np.mean(found) if found else 0)
    m0, m1 = map(len, shared)
    if min(m0, m1) < 2:
        return [*terms, 0]
    blocks = [x[np.ix_(*shared)] for x in (u, v)]
    x, y = (b - b.mean(axis=0) - b.mean(axis=1, keepdims=True) + b.mean() for b in blocks)
    return [*terms, (x * y).sum() / ((m0 - 1) * (m1 - 1))]
