"""Slow, plain references for the kernels and estimators. docs/covariances.md has the formulas."""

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
    radius = np.sqrt(-2 * np.log((radial // 2 + 0.5) / 2**31)) * np.where(angular & 1, -1, 1)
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


def cases_read(scores):
    return np.flatnonzero(~np.isnan(scores))


def pair_terms(first, second):
    """The absent, present and pair terms of two rows, each (absent, present) with NaN if unread.

    A term that the two cannot tell is 0.
    """
    u = step(*first)
    v = step(*second)
    shared = [cases_read(a + b) for a, b in zip(first, second, strict=True)]
    terms = []
    for truth, (x, y) in enumerate([(u, v), (u.T, v.T)]):
        same = shared[truth]
        others = itertools.product(cases_read(first[1 - truth]), cases_read(second[1 - truth]))
        if len(same) < 2:
            others = []
        found = [np.cov(x[same, j], y[same, k])[0, 1] for j, k in others if j != k]
        terms.append(np.mean(found) if found else 0)
    m0, m1 = map(len, shared)
    if min(m0, m1) < 2:
        return [*terms, 0]
    products = doubly_centred(u[np.ix_(*shared)]) * doubly_centred(v[np.ix_(*shared)])
    return [*terms, products.sum() / ((m0 - 1) * (m1 - 1))]


def doubly_centred(block):
    return block - block.mean(axis=0) - block.mean(axis=1, keepdims=True) + block.mean()


def incomplete_covariances(rows):
    """[row, row]: the covariances of AUCs, from {(modality, reader): (absent, present)}."""
    terms = {}
    freedom = {}
    overlap = {}
    kind = {}
    for pair in itertools.product(rows, repeat=2):
        first, second = (rows[name] for name in pair)
        m0, m1 = (len(cases_read(a + b)) for a, b in zip(first, second, strict=True))
        o0 = m0 / (len(cases_read(first[0])) * len(cases_read(second[0])))
        o1 = m1 / (len(cases_read(first[1])) * len(cases_read(second[1])))
        f0 = max(m0 - 1, 0)
        f1 = max(m1 - 1, 0)
        terms[pair] = np.array(pair_terms(first, second))
        freedom[pair] = np.array([f0, f1, f0 * f1])
        overlap[pair] = np.array([o0, o1, o0 * o1])
        (modality, reader), (other_modality, other_reader) = pair
        kind[pair] = modality, other_modality, reader == other_reader

    def covariance(pair):
        alike = [other for other in terms if kind[other] == kind[pair]]
        total = sum(freedom[other] * terms[other] for other in alike)
        borrowed = total / np.maximum(sum(freedom[other] for other in alike), 1)
        return overlap[pair] @ np.where(freedom[pair] > 0, terms[pair], borrowed)

    return np.array([[covariance((first, second)) for second in rows] for first in rows])


def spread(values, contrast):
    """The spread of a contrast, from {(modality, reader): estimate}, with random readers."""
    panels = {m: [r for own, r in values if own == m] for m in np.flatnonzero(contrast)}
    both = set.intersection(*map(set, panels.values())) if len(panels) == 2 else set()
    total = 0
    paired = np.zeros(len(both))
    for modality, panel in panels.items():
        part = {r: contrast[modality] * values[modality, r] / len(panel) for r in panel}
        alone = [part[reader] for reader in panel if reader not in both]
        paired += [part[reader] for reader in sorted(both)]
        if len(both) == 1:
            paired -= np.mean(alone)
            total += len(panel) * np.var(alone)
        else:
            total += len(alone) * np.var(list(part.values()), ddof=1)
    if len(both) == 1:
        total += paired.item() ** 2
    elif both:
        total += len(both) * np.var(paired, ddof=1)
    return total


def variance(values, covariances, contrast):
    """The variance of a contrast, from {(modality, reader): estimate} and their covariances."""
    modalities = [modality for modality, _ in values]
    w = np.array([contrast[modality] / modalities.count(modality) for modality in modalities])

    def spread_of(x):
        return spread(dict(zip(values, x, strict=True)), contrast)

    # The spread is x′Qx, so its values at the axes and their sums give Q.
    axes = np.eye(len(values))
    q = np.array([[spread_of(x + y) - spread_of(x - y) for y in axes] for x in axes]) / 4
    return spread(values, contrast) + np.sum((np.outer(w, w) - q) * covariances)


class ByPatient:
    """One row's AUC, with its shares and its effects by patient.

    Each argument is a pair, for the absent and the present cases.
    """

    def __init__(self, scores, patients, weights):
        count = max(np.concatenate(patients)) + 1
        self.shares = np.zeros((2, count))
        case_shares = []
        for truth in (0, 1):
            read = weights[truth] * ~np.isnan(scores[truth])
            case_shares.append(read / read.sum())
            np.add.at(self.shares[truth], patients[truth], case_shares[truth])
        pair_shares = np.outer(*case_shares)
        self.auc = np.sum(pair_shares * step(*scores))
        self.pair_effects = np.zeros((count, count))
        for (i, j), s in np.ndenumerate(step(*scores)):
            self.pair_effects[patients[0][i], patients[1][j]] += pair_shares[i, j] * (s - self.auc)
        self.effects = self.pair_effects.sum(axis=1), self.pair_effects.sum(axis=0)


def divisor(a, b):
    """For two rows' shares of some patients, or of some pairs of patients."""
    overlap = np.sum(a * b)
    return np.sum(a * b * (1 - a - b + overlap))


def patient_terms(first, second):
    """The absent, present and pair terms of two rows, each a `ByPatient`."""
    o0, o1 = (first.shares[t] @ second.shares[t] for t in (0, 1))
    d0, d1 = (divisor(first.shares[t], second.shares[t]) for t in (0, 1))
    e0, e1 = (first.effects[t] @ second.effects[t] for t in (0, 1))
    d2 = divisor(np.outer(*first.shares), np.outer(*second.shares))
    e2 = np.sum(first.pair_effects * second.pair_effects)
    link = (first.effects[0] @ second.effects[1] + first.effects[1] @ second.effects[0]) / 2
    pair = (e2 - o1 * e0 - o0 * e1) / (d2 - o1**2 * d0 - o0**2 * d1)
    return [(e0 + link) / d0 - o1 * pair, (e1 + link) / d1 - o0 * pair, pair]
