"""A source's terms, made fit for a plan: none negative, and moved to the plan's true values."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from mcsim.planning.binormal_readers import (
    equal_variance_readers,
    even_scores,
    separation_for,
    true_values,
)
from mcsim.planning.prevalence_dependence import held_at
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments, at_other_means
from mcsim.stats.theory.terms import TEN

type Move = Callable[[Moments, np.ndarray], Moments]
"""From some moments and other means to the moments at those means."""

_CASES = 100  # of each truth, in the jackknife of a binormal reader
_NEARBY = np.linspace(-0.2, 0.2, 5)  # changes of the separation, which smooth an estimand's steps
_DEGREE = 12
_CORRELATIONS = np.linspace(0.01, 1, 100)
_TINY = 1e-100


def without_negatives(moments: Moments) -> Moments:
    """Each modality's terms and each difference's are variances, and so are raised to 0."""
    a, b = np.triu_indices(len(moments.means))
    own = moments.coefficients[a == b]
    difference = (own[a] + own[b] - 2 * moments.coefficients).clip(0)
    return replace(moments, coefficients=(own.clip(0)[a] + own.clip(0)[b] - difference) / 2)


class _Reader(NamedTuple):
    """What makes a binormal reader's estimate vary. Only ratios of these are used."""

    slope: float
    """The slope of the estimand in the separation, which is what readers differ in."""
    influence: np.ndarray
    """[truth, nearby reader, polynomial]: what a case does to the estimate, as a series in
    orthonormal polynomials of its score."""


def _binormal_reader(estimand: Estimand, score_sd: float, value: float) -> _Reader | None:
    """The reader with equal variances who has this value, if any has."""

    def value_at(separation: float) -> float:
        reader = equal_variance_readers(np.array([separation]), score_sd)
        return true_values(estimand, reader).item()

    separation = separation_for(value_at, value, score_sd)
    if np.isnan(separation):
        return None
    readers = equal_variance_readers(separation + score_sd * _NEARBY, score_sd)
    absent, present = even_scores(readers, _CASES)
    scores = np.ascontiguousarray(np.vstack([absent, present]).T)
    without_each = estimand.resampled(scores, _CASES, 1 - np.eye(2 * _CASES))
    changes = np.array(np.hsplit(without_each, 2))  # [truth, nearby reader, case]
    changes -= changes.mean(axis=-1, keepdims=True)
    polynomials, _ = np.linalg.qr(hermevander(absent[:, 0] / score_sd, _DEGREE), mode="complete")
    return _Reader(np.ptp(true_values(estimand, readers)), changes @ polynomials)


def _covariances(first: _Reader, second: _Reader, truths: list[int]) -> np.ndarray:
    """At each of _CORRELATIONS of their scores: how two readers' estimates covary over cases.

    By Mehler's formula, two polynomials of degree n correlate as the scores do to the power n.
    What the polynomials leave out counts as one degree more.
    """
    products = (first.influence[truths] * second.influence[truths]).sum(axis=(0, 1))
    degrees = np.arange(_CASES).clip(max=_DEGREE + 1)
    return _CORRELATIONS[:, None] ** degrees @ products


def _growths(
    before: list[_Reader], after: list[_Reader], truths: list[int], correlations: np.ndarray
) -> np.ndarray:
    """The factors on two readers' covariances as they move, by their estimates' correlations."""
    first, second = before
    old = _covariances(first, second, truths)
    if not (old > 0).all():
        return np.ones_like(correlations)
    new = _covariances(after[0], after[1], truths)
    sds = [np.linalg.norm(reader.influence[truths]) for reader in before]
    return np.interp(correlations, old / np.prod(sds), new / old)


def _moved_terms(moments: Moments, before: list[_Reader], after: list[_Reader]) -> np.ndarray:
    """[pair of modalities, term], as each modality's binormal reader goes from before to after."""
    terms = moments.terms
    known = np.nan_to_num(moments.coefficients)
    first, second = np.triu_indices(len(before))
    own_ten = terms.pick(TEN, known[first == second])
    slopes = [new.slope / old.slope for old, new in zip(before, after, strict=True)]
    moved = known * np.outer(slopes, slopes)[first, second, None]  # which is right for α4
    for term in itertools.compress(terms.members, terms.case):
        # The terms of one pattern add up to the covariances of two readers, of one reader's two
        # readings, and of one reading.
        places = [i for i, other in enumerate(terms.members) if other.pattern == term.pattern]
        covariances = known[:, places].cumsum(axis=1)
        variances = own_ten[:, [other.truths == term.truths for other in TEN.members]].sum(axis=1)
        sds = np.sqrt(variances.clip(_TINY))
        for pair, (a, b) in enumerate(zip(first, second, strict=True)):
            correlations = covariances[pair] / sds[a] / sds[b]
            readers = [before[a], before[b]], [after[a], after[b]]
            growths = _growths(*readers, list(term.truths), correlations)
            moved[pair, places] = np.diff(covariances[pair] * growths, prepend=0)
    return np.where(np.isnan(moments.coefficients), np.nan, moved)


def move_for(estimand: Estimand, prevalence: float | None, score_sd: float) -> Move:
    """How an estimand's terms change with its true values.

    The correlations of the scores are kept. A mean of successes then has a formula. Any other
    estimand's covariances change as those of binormal readers do, and stay as they are if no such
    reader has its values. An outcome with no bounds is only shifted, so its terms stay too.
    """
    if estimand.is_mean_of_successes and np.isinf(estimand.bounds).any():
        return lambda moments, means: replace(moments, means=means)
    if estimand.is_mean_of_successes:
        return at_other_means
    estimand = held_at(estimand, prevalence)

    @cache
    def reader_with(value: float) -> _Reader | None:
        reader = _binormal_reader(estimand, score_sd, value)
        is_usable = reader and reader.slope > 0 and np.isfinite(reader.influence).all()
        return reader if is_usable else None

    def move(moments: Moments, means: np.ndarray) -> Moments:
        before = [reader for value in moments.means if (reader := reader_with(value))]
        after = [reader for value in means if (reader := reader_with(value))]
        if min(len(before), len(after)) < len(means):
            return replace(moments, means=means)
        return Moments(means, _moved_terms(moments, before, after), moments.terms)

    return move


def moved_alike(move: Move, moments: Moments, means: np.ndarray) -> Moments:
    """Two modalities at other means, with their readers taken to vary alike in both.

    A pilot says much of the difference, and little of which modality its variance comes from.
    """
    of_difference = pair_factors(np.array([1, -1]))
    middle = np.full(2, moments.means.mean())
    first, _, second = move(moments, middle).coefficients
    own = (first + second) / 2
    difference = of_difference @ moments.coefficients
    alike = Moments(middle, np.array([own, own - difference / 2, own]), moments.terms)
    # At the pilot's own means, the difference is to keep the pilot's terms.
    overstated = of_difference @ move(alike, moments.means).coefficients - difference
    first, between, second = move(alike, means).coefficients
    return Moments(means, np.array([first, between + overstated / 2, second]), moments.terms)
