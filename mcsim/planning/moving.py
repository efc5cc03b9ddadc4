"""A source's terms, made fit for a plan: none negative, and moved to the plan's true values."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mcsim.planning.binormal_readers import (
    equal_variance_readers,
    even_scores,
    separation_for,
    true_values,
)
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments, at_other_means

type Move = Callable[[Moments, np.ndarray], Moments]
"""From some moments and other means to the moments at those means."""

_CASES = 100  # of each truth, in the jackknife of a binormal reader
_NEARBY = np.linspace(-0.2, 0.2, 5)  # changes of the separation, which smooth an estimand's steps


def without_negatives(moments: Moments) -> Moments:
    """Each modality's terms and each difference's are variances, and so are raised to 0."""
    a, b = np.triu_indices(len(moments.means))
    own = moments.coefficients[a == b]
    difference = (own[a] + own[b] - 2 * moments.coefficients).clip(0)
    return replace(moments, coefficients=(own.clip(0)[a] + own.clip(0)[b] - difference) / 2)


class _Unsteadiness(NamedTuple):
    """How much a binormal reader's estimate varies. Only its ratios are used."""

    over_cases: float
    """Its standard deviation by the jackknife."""
    over_readers: float
    """Its slope in the separation, which is what readers differ in."""


def _unsteadiness(estimand: Estimand, score_sd: float, value: float) -> _Unsteadiness:
    """That of the binormal reader who has this value. NaN if no such reader has it."""

    def value_at(separation: float) -> float:
        return true_values(
            estimand, equal_variance_readers(np.array([separation]), score_sd)
        ).item()

    separation = separation_for(value_at, value, score_sd)
    if np.isnan(separation):
        return _Unsteadiness(np.nan, np.nan)
    readers = equal_variance_readers(separation + score_sd * _NEARBY, score_sd)
    scores = np.ascontiguousarray(np.vstack(even_scores(readers, _CASES)).T)
    without_each = estimand.resampled(scores, _CASES, 1 - np.eye(2 * _CASES))
    return _Unsteadiness(
        over_cases=np.sqrt(without_each.var(axis=1).mean()),
        over_readers=np.ptp(true_values(estimand, readers)),
    )


def move_for(estimand: Estimand, score_sd: float) -> Move:
    """How an estimand's terms change with its true values.

    A mean of successes has a formula. Any other estimand keeps its correlations, and its standard
    deviations change as those of a binormal reader do. They stay if no such reader has its values.
    """
    if estimand.is_mean_of_successes:
        return at_other_means

    @cache
    def unsteadiness(value: float) -> _Unsteadiness:
        return _unsteadiness(estimand, score_sd, value)

    def move(moments: Moments, means: np.ndarray) -> Moments:
        before = np.array([unsteadiness(value) for value in moments.means])
        after = np.array([unsteadiness(value) for value in means])
        growth = np.divide(after, before, np.ones_like(after), where=before * after > 0)
        over_cases, over_readers = growth.T
        by_term = np.where(moments.terms.reader, over_readers[:, None], over_cases[:, None])
        a, b = np.triu_indices(len(means))
        return Moments(means, moments.coefficients * by_term[a] * by_term[b], moments.terms)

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
