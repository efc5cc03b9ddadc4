"""What the coefficients and the variance of one fully crossed modality must satisfy."""

from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.theory.terms import BETA, DELTA, TEN, THIRTEEN_FROM_TEN


class Constraint(NamedTuple):
    """0 ≤ weights · (the ten coefficients) ≤ upper."""

    weights: np.ndarray
    upper: float


def _alphas(*indices: int, upper: float = 0.25) -> Constraint:
    return Constraint(THIRTEEN_FROM_TEN[[index - 1 for index in indices]].sum(axis=0), upper)


SHARP = "all ten ≤ μ(1−μ)"
CONSTRAINTS = {
    "Eq. 64: α1": _alphas(1, upper=np.inf),
    "Eq. 65: α2": _alphas(2, upper=np.inf),
    "Eq. 66: α3": _alphas(3, upper=np.inf),
    "Eq. 67: α1+α2+α3": _alphas(1, 2, 3),
    "Eq. 69: α4": _alphas(4),
    "Eq. 70: α4+α5": _alphas(4, 5),
    "Eq. 71: α4+α6": _alphas(4, 6),
    "Eq. 72: α4+α5+α6+α7": _alphas(4, 5, 6, 7),
    **{TEN.names[i]: Constraint(np.eye(len(TEN))[i], np.inf) for i in TEN.places(BETA + DELTA)},
    SHARP: Constraint(np.ones(len(TEN)), np.nan),  # the limit depends on the model
}

MOMENTS = {
    76: _alphas(1, 2, 3).weights,
    77: _alphas(1).weights,
    78: _alphas(2).weights,
    79: _alphas(4).weights,
    80: _alphas(1, 4, 5).weights,
    81: _alphas(2, 4, 6).weights,
}
"""The moment of each equation is μ² plus these weights · the ten coefficients. Eq. 75 is μ."""


def variance_bounds(mu: Any, n_readers: Any, n0: Any, n1: Any) -> dict[str, Any]:
    fewer = np.minimum(n0, n1)
    return {
        "case_bound": 1 / (4 * fewer),  # Eq. 68, on the first three terms
        "reader_bound": 1 / (4 * n_readers),  # Eq. 73, on the other four
        "paper_bound": 1 / (4 * fewer) + 1 / (4 * n_readers),  # Eq. 74
        "sharp_bound": mu * (1 - mu) / np.minimum(fewer, n_readers),
    }
