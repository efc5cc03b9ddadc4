"""The normal model in closed form: its AUC, the AUC of its ratings, and its rates."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mcsim.stats.covariances.pairs import SAME_READER, SAME_READING
from mcsim.stats.theory.expansion import coefficients, sibling_coefficients
from mcsim.stats.theory.terms import (
    PATTERNS,
    SAME_CASE,
    SIBLING,
    TEN,
    THIRTEEN,
    WITH_SIBLINGS,
    Pattern,
    Terms,
)

EFFECTS = range(5)
"""The effects that add up to a score."""
CASE, READER, READER_CASE, NOISE, PATIENT = EFFECTS

MOST_THRESHOLDS = 40
"""The integrals of ratings are over the square of their number. Beyond it, probes are quicker."""

# Tanh-sinh quadrature on (0, 1), which copes with the boundary layer at correlation 1.
_STEP = 1 / 32
_GRID = np.arange(-104, 105) * _STEP
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_GRID)))
_WEIGHTS = _STEP * np.pi / 4 * np.cosh(_GRID) / np.cosh(np.pi / 2 * np.sinh(_GRID)) ** 2
_SURE = 40.0  # Φ is 1 beyond this, to the last bit
_ANGLES = np.linspace(1e-4, np.pi / 2, 200)  # arcsines of correlations


type RatingScales = tuple[tuple[float, ...] | None, ...]
"""Each modality's thresholds, or None if its scores are not rated."""


class NormalForm(NamedTuple):
    """A model whose effects are all normal. Variances are [effect, truth]."""

    separation: np.ndarray  # [modality]
    shared: np.ndarray
    own: np.ndarray  # [modality, effect, truth]
    shared_covariance: float = 0.0
    """That of a reader's two effects. All other effects are independent between the truths."""
    own_covariance: np.ndarray | float = 0.0  # [modality]

    @property
    def total(self) -> np.ndarray:
        return self.shared + self.own

    @property
    def covariance(self) -> np.ndarray:
        """[modality]: that of a reader's two effects, over both layers."""
        return np.broadcast_to(self.shared_covariance + self.own_covariance, len(self.own))

    @property
    def has_independent_truths(self) -> bool:
        return not (self.shared_covariance or np.any(self.own_covariance))

    def with_reader_shifts(self, shared: float, own: np.ndarray) -> NormalForm:
        """With further reader effects of these variances, each the same on both truths."""
        on_readers = np.equal(EFFECTS, READER)[:, None]
        return NormalForm(
            self.separation,
            self.shared + on_readers * shared,
            self.own + on_readers * own[:, None, None],
            self.shared_covariance + shared,
            self.own_covariance + own,
        )

    def of_differences(self) -> NormalForm:
        """A form with independent truths, whose present less absent scores are as in this one."""
        if self.has_independent_truths:
            return self
        shared = self.shared.copy()
        own = self.own.copy()
        for variances, covariance in (shared, self.shared_covariance), (own, self.own_covariance):
            half = variances[..., READER, :].mean(axis=-1) - covariance
            variances[..., READER, :] = np.maximum(half, 0)[..., None]
        return NormalForm(self.separation, shared, own)


@dataclass(frozen=True)
class Moments:
    """The means of some modalities, and the coefficients in their covariances."""

    means: np.ndarray
    """[modality]"""
    coefficients: np.ndarray
    """[pair of modalities, term]"""
    terms: Terms

    def only(self, terms: Terms) -> Moments:
        return Moments(self.means, self.terms.pick(terms, self.coefficients), terms)

    def with_truths_exchanged(self) -> Moments:
        return replace(self, coefficients=self.coefficients[:, self.terms.exchanged])


def _terms(moments: np.ndarray) -> np.ndarray:
    """The terms WITH_SIBLINGS, from the covariances [relation, pattern] of two comparisons."""
    return np.append(THIRTEEN.pick(TEN, coefficients(moments)), sibling_coefficients(moments))


def _common_effects() -> np.ndarray:
    """[relation, pattern, effect, truth]: whether two comparisons have that effect in common."""
    same_case = PATTERNS == SAME_CASE
    common = np.zeros((SAME_READING + 1, len(PATTERNS), len(EFFECTS), 2), bool)
    common[:, :, PATIENT] = PATTERNS >= SIBLING
    common[:, :, CASE] = same_case
    common[SAME_READER:, :, READER] = True
    common[SAME_READER:, :, READER_CASE] = same_case
    common[SAME_READING, :, NOISE] = same_case
    return common


_COMMON = _common_effects()


def _phi(h: np.ndarray) -> np.ndarray:
    return np.reshape([math.erfc(-x / math.sqrt(2)) / 2 for x in h.flat], h.shape)


def _standardised(distance: np.ndarray, variance: np.ndarray, at_zero: float) -> np.ndarray:
    """A distance in SDs, which is `at_zero` where there is neither distance nor variance."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.nan_to_num(distance / np.sqrt(variance), nan=at_zero).clip(-_SURE, _SURE)


def _common(form: NormalForm, a: int, b: int) -> np.ndarray:
    """[relation, pattern, effect, truth]: the variances in common to comparisons in a and in b."""
    between_modalities = form.shared * np.not_equal(EFFECTS, NOISE)[:, None]
    return _COMMON * (form.total[a] if a == b else between_modalities)


def common_variances(form: NormalForm, a: int, b: int, pattern: Pattern) -> np.ndarray:
    """[relation]: the covariance of a present less an absent score in `a` with one in `b`."""
    return _common(form, a, b)[:, PATTERNS.tolist().index(list(pattern))].sum(axis=(1, 2))


def _angles(form: NormalForm, a: int, b: int, truths: list[int]) -> np.ndarray:
    """[relation, pattern]: the arcsine of the correlation of two sums over these truths."""
    first, second = form.total[[a, b]][..., truths]
    if not (first.any() and second.any()):
        return np.zeros(_COMMON.shape[:2])
    common = _common(form, a, b)[..., truths]

    def shares(total: np.ndarray) -> np.ndarray:
        # The parts not in common are summed directly: 1 − ρ would lose their digits.
        return np.array([common, total - common]).sum(axis=(-2, -1)) / total.sum()

    same_a, rest_a = shares(first)
    same_b, rest_b = shares(second)
    return np.arctan2(np.sqrt(same_a * same_b), np.sqrt(same_a * rest_b + rest_a))


def _excess(h: np.ndarray, k: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """[relation, pattern, h, k]: Φ₂(h, k; ρ) − Φ(h)Φ(k), integrated without cancellation."""
    distinct, which = np.unique(angles, return_inverse=True)
    theta = distinct[:, None, None, None] * _NODES
    h = h[:, None, None]
    k = k[:, None]
    exponent = (h - k) ** 2 / (2 * np.cos(theta) ** 2) + h * k / (1 + np.sin(theta))
    excess = distinct[:, None, None] * (np.exp(-exponent) @ _WEIGHTS) / (2 * np.pi)
    return excess[which.reshape(angles.shape)]


def share_of_wins(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The chance that each of some normal differences is above 0, with half that of a tie."""
    return _phi(_standardised(means, variances.clip(0), at_zero=0))


def covariance_of_wins(
    means: np.ndarray, variances: np.ndarray, covariances: np.ndarray
) -> np.ndarray:
    """That of two normal differences being above 0, at each of these covariances between them."""
    if variances.min() <= 0:
        return np.zeros_like(covariances)
    h, k = _standardised(means, variances, at_zero=0)[:, None]
    angles = np.arcsin(np.clip(covariances / np.sqrt(variances).prod(), -1, 1))
    alike, opposed = (_excess(h, cut, np.abs(angles))[:, 0, 0] for cut in (k, -k))
    return np.where(angles < 0, -opposed, alike)


def reader_variance(auc: float, correlations: np.ndarray) -> np.ndarray:
    """α4, if readers' effects are each of these shares of the whole variance."""
    h = np.array([NormalDist().inv_cdf(auc)])
    return _excess(h, h, np.arcsin(correlations))[:, 0, 0]


@cache
def _moments_of_each_term() -> np.ndarray:
    """[term, relation, pattern]: the covariances of two comparisons that give it alone as 1."""
    shape = _COMMON.shape[:2]
    basis = np.eye(math.prod(shape)).reshape(-1, *shape)
    # With no case in common, two readers do not covary, and a second reading is like the first.
    basis[:, SAME_READING, 0] = basis[:, SAME_READER, 0]
    basis = np.delete(basis, [0, SAME_READING * len(PATTERNS)], axis=0)
    to_terms = np.array([_terms(moments) for moments in basis]).T
    return np.tensordot(np.linalg.inv(to_terms).T, basis, 1)


def _pair_moments(terms: np.ndarray) -> np.ndarray:
    """[relation, pattern]: the covariances of two comparisons that give the terms WITH_SIBLINGS."""
    return np.tensordot(terms, _moments_of_each_term(), 1)


def at_other_means(moments: Moments, means: np.ndarray) -> Moments:
    """The terms that the same readers and cases would give at another accuracy.

    Each covariance of two comparisons is taken as that of two normal variables passing a cut.
    Their correlation is kept, and the cuts are moved. An unknown term stays unknown.
    """
    before = _probits(moments.means)
    after = _probits(means)
    moved = []
    for a, b, terms in zip(*np.triu_indices(len(means)), moments.coefficients, strict=True):
        known = np.pad(np.nan_to_num(terms), (0, len(WITH_SIBLINGS) - len(terms)))
        covariances = _pair_moments(known)
        old = _excess(before[[a]], before[[b]], _ANGLES)[:, 0, 0]
        new = _excess(after[[a]], after[[b]], _ANGLES)[:, 0, 0]
        growth = np.interp(covariances, old, new / old)
        grown = _terms(covariances * growth)[: len(terms)]
        moved.append(np.where(np.isfinite(terms), grown, np.nan))
    return Moments(means, np.array(moved), moments.terms)


def _probits(shares: np.ndarray) -> np.ndarray:
    return np.array([NormalDist().inv_cdf(share) for share in shares.clip(1e-9, 1 - 1e-9)])


def _one_comparison(
    form: NormalForm, h: np.ndarray, truths: list[int], pairs: np.ndarray
) -> Moments:
    """The moments of the event that a normal sum reaches a cut, h[modality] SDs below its mean."""
    excess = (_excess(h[[a]], h[[b]], _angles(form, a, b, truths))[..., 0, 0] for a, b in pairs)
    return Moments(_phi(h), np.array([*map(_terms, excess)]), WITH_SIBLINGS)


def auc_moments(form: NormalForm, pairs: np.ndarray) -> Moments:
    form = form.of_differences()
    h = _standardised(form.separation, form.total.sum(axis=(1, 2)), at_zero=0)
    return _one_comparison(form, h, [0, 1], pairs)


def _reaching(form: NormalForm, truth: int, thresholds: np.ndarray) -> np.ndarray:
    """How many SDs the mean score lies above each of the thresholds[modality, threshold]."""
    variance = form.total[..., truth].sum(axis=1, keepdims=True)
    return _standardised(truth * form.separation[:, None] - thresholds, variance, at_zero=_SURE)


def rate_moments(form: NormalForm, truth: int, cuts: list[float], pairs: np.ndarray) -> Moments:
    """The moments of one truth's rate, at each modality's cut. The other truth's terms are 0."""
    h = _reaching(form, truth, np.array(cuts)[:, None])[:, 0]
    return _one_comparison(form, h if truth else -h, [truth], pairs)


def rating_moments(form: NormalForm, scales: RatingScales, pairs: np.ndarray) -> Moments | None:
    """The moments of the AUC of ratings. None unless every modality has a few thresholds, and a
    reader's two effects are independent.

    With indicators x and y of the thresholds that an absent and a present score reach, each led
    by a 1, the trapezoid rule makes s = ½ + x′Sy. The two scores are independent, so every moment
    follows from bivariate probabilities within each truth.
    """
    rated = [cuts for cuts in scales if cuts and len(cuts) <= MOST_THRESHOLDS]
    if len(rated) < len(scales) or not form.has_independent_truths:
        return None
    # A shorter scale is filled up with thresholds that no score reaches.
    thresholds = np.transpose(list(zip_longest(*rated, fillvalue=np.inf)))
    size = thresholds.shape[1] + 1
    trapezoid = (np.eye(size, k=1) - np.eye(size, k=-1)) / 2
    h = [_reaching(form, truth, thresholds) for truth in (0, 1)]
    x = np.pad(_phi(h[0]), [(0, 0), (1, 0)], constant_values=1)
    y = np.pad(_phi(h[1]), [(0, 0), (1, 0)], constant_values=1)

    def covariances(a: int, b: int, truth: int) -> np.ndarray:
        """[relation, pattern, indicator, indicator], with 0 for the leading 1."""
        excess = _excess(h[truth][a], h[truth][b], _angles(form, a, b, [truth]))
        return np.pad(excess, [(0, 0), (0, 0), (1, 0), (1, 0)])

    terms = []
    for a, b in pairs:
        absent = covariances(a, b, 0)
        present = covariances(a, b, 1)
        # E[s·s′] − μμ′ has a part from each truth's covariances, and one from their product.
        by_absent = trapezoid @ (present + np.outer(y[a], y[b])) @ trapezoid.T
        by_present = trapezoid.T @ np.outer(x[a], x[b]) @ trapezoid
        terms.append(_terms((absent * by_absent + present * by_present).sum(axis=(2, 3))))
    return Moments(0.5 + ((x @ trapezoid) * y).sum(axis=1), np.array(terms), WITH_SIBLINGS)
