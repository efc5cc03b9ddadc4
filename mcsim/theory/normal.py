"""The normal model in closed form."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.theory.expansion import TEN, coefficients

CASE, READER, READER_CASE, NOISE = range(4)
"""The effects that add up to a score."""

# Tanh-sinh quadrature on (0, 1), which copes with the boundary layer at correlation 1.
_STEP = 1 / 32
_GRID = np.arange(-104, 105) * _STEP
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_GRID)))
_WEIGHTS = _STEP * np.pi / 4 * np.cosh(_GRID) / np.cosh(np.pi / 2 * np.sinh(_GRID)) ** 2
_SURE = 40.0  # Φ is 1 beyond this, to the last bit


class NormalForm(NamedTuple):
    """A model whose effects are all normal. Variances are [effect, truth]."""

    separation: np.ndarray  # [modality]
    shared: np.ndarray
    own: np.ndarray  # [modality, effect, truth]

    @property
    def total(self) -> np.ndarray:
        return self.shared + self.own


def _standardised(form: NormalForm) -> np.ndarray:
    sd = np.sqrt(form.total.sum(axis=(1, 2)))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.nan_to_num(form.separation / sd).clip(-_SURE, _SURE)


def mean_auc(form: NormalForm) -> np.ndarray:
    return np.array([math.erfc(-h / math.sqrt(2)) / 2 for h in _standardised(form)])


def _common_effects() -> np.ndarray:
    """[relation, pattern, effect, truth]: whether two comparisons have that effect in common."""
    same_case = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)
    common = np.zeros((3, 4, 4, 2), bool)
    common[:, :, CASE] = common[1:, :, READER_CASE] = common[2, :, NOISE] = same_case
    common[1:, :, READER] = True
    return common


_COMMON = _common_effects()


def ten_coefficients(form: NormalForm, a: int, b: int) -> np.ndarray:
    """The coefficients in the covariance of two modalities' AUCs; a = b gives a variance."""
    first, second = form.total[[a, b]]
    if not (first.any() and second.any()):
        return np.zeros(10)
    lasting = first if a == b else form.shared * (np.arange(4) != NOISE)[:, None]
    common = _COMMON * lasting
    # The parts not in common are summed directly: 1 − ρ would lose their digits.
    (same_a, rest_a), (same_b, rest_b) = (
        np.array([common, total - common]).sum(axis=(-2, -1)) / total.sum()
        for total in (first, second)
    )
    angle = np.arctan2(np.sqrt(same_a * same_b), np.sqrt(same_a * rest_b + rest_a))
    h, k = _standardised(form)[[a, b]]
    theta = angle[..., None] * _NODES
    exponent = (h - k) ** 2 / (2 * np.cos(theta) ** 2) + h * k / (1 + np.sin(theta))
    excess = angle * (np.exp(-exponent) @ _WEIGHTS) / (2 * np.pi)  # Q − μμ′
    return coefficients(excess)[TEN]
