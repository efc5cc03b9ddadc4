"""Whether an estimand behaves as analysis assumes, and is what it declares itself to be."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mcsim.kernels.ranking.wins import doubled_wins
from mcsim.simulation.battery.checks import Checks, Fault, NotApplicable, run_checks
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.trial_scores import (
    FEW_CASES,
    STUDIES,
    Scores,
    centre,
    normal_scores,
    values_by_skill,
)
from mcsim.stats.theory.binormal import Binormal

_MANY_CASES = 1000, 1000
_STANDARD_ERRORS = 4


def _rated(scores: np.ndarray) -> np.ndarray:
    return np.round(2 * scores) / 2


def _with_ties(estimand: Estimand) -> Scores:
    return normal_scores(estimand, FEW_CASES).changed(_rated)


def _expect_same(found: np.ndarray, expected: np.ndarray) -> None:
    differ = ~np.isclose(found, expected, rtol=1e-6, atol=1e-9, equal_nan=True)
    if differ.any():
        raise Fault(f"It was {found[differ][0]:.6g} in place of {expected[differ][0]:.6g}.")


def _known_values(estimand: Estimand, scores: Scores) -> np.ndarray:
    values = estimand.values(*scores)
    if np.isnan(values).any():
        raise NotApplicable  # another check reports the failures
    return values


def _expect_in_the_limit(estimand: Estimand, scores: Scores, declared: float) -> None:
    """Allow for a bias that falls at least as fast as the root of the number of cases.

    Such a bias is at most the change from studies of a quarter of the size.
    """
    large = _known_values(estimand, scores)
    quarters = scores.changed(lambda own: np.hstack(np.split(own, 4)))
    bias = abs(_known_values(estimand, quarters).mean() - large.mean())
    error = large.std(ddof=1) / math.sqrt(len(large))
    if abs(large.mean() - declared) > bias + _STANDARD_ERRORS * error + 1e-9:
        raise Fault(f"Large studies gave {large.mean():.3g} ± {error:.1g}, and not {declared:.3g}.")


def _has_values(estimand: Estimand) -> None:
    for scores in (normal_scores(estimand, FEW_CASES), _with_ties(estimand)):
        if failures := np.isnan(estimand.values(*scores)).sum():
            raise Fault(f"In {failures} of {STUDIES} studies, {estimand.failure}.")


def _keeps_bounds(estimand: Estimand) -> None:
    low, high = estimand.bounds
    for separation in (-20, 0, 20):
        values = estimand.values(*normal_scores(estimand, FEW_CASES, separation))
        outside = values[(values < low - 1e-12) | (values > high + 1e-12)]
        if outside.size:
            raise Fault(f"It was {outside[0]:.6g}, outside {low:g} to {high:g}.")


def _ignores_other_studies(estimand: Estimand) -> None:
    scores = _with_ties(estimand)
    alone = estimand.values(*scores.changed(lambda own: own[:, -1:].copy()))
    _expect_same(alone, estimand.values(*scores)[-1:])


def _ignores_order(estimand: Estimand) -> None:
    scores = _with_ties(estimand)
    shuffled = scores.changed(np.random.default_rng(1).permutation)
    _expect_same(estimand.values(*shuffled), estimand.values(*scores))


def _repeats(estimand: Estimand) -> None:
    scores = _with_ties(estimand)
    _expect_same(estimand.values(*scores), estimand.values(*scores))


def _rises_with_skill(estimand: Estimand) -> None:
    guessing, skilled = values_by_skill(estimand)
    if skilled <= guessing:
        raise Fault(
            f"It was {guessing:.3g} for guesses and {skilled:.3g} for skilled readers, so tests of "
            "non-inferiority would face the wrong way."
        )


def _knows_chance(estimand: Estimand, with_ties: bool) -> None:
    if math.isnan(estimand.chance) or (with_ties and estimand.has_threshold):
        raise NotApplicable
    scores = normal_scores(estimand, _MANY_CASES, separation=0)
    _expect_in_the_limit(estimand, scores.changed(_rated) if with_ties else scores, estimand.chance)


def _knows_binormal_value(estimand: Estimand) -> None:
    means = centre(estimand) + np.array([[-0.5], [0.5]])
    declared = estimand.of_binormal(Binormal(means, np.ones(2), None)).item()
    if math.isnan(declared):
        raise NotApplicable
    _expect_in_the_limit(estimand, normal_scores(estimand, _MANY_CASES), declared)


def _needs_only_ranks(estimand: Estimand) -> None:
    if not estimand.ranks_only:
        raise NotApplicable
    scores = _with_ties(estimand)
    _expect_same(estimand.values(*scores.changed(np.exp)), estimand.values(*scores))


def _needs_only_calls(estimand: Estimand) -> None:
    if not estimand.has_threshold:
        raise NotApplicable
    scores = _with_ties(estimand)
    calls = scores.changed(lambda own: (own >= centre(estimand)).astype(float))
    _expect_same(estimand.at_threshold(1).values(*calls), estimand.values(*scores))


def _needs_only_its_truths(estimand: Estimand) -> None:
    if len(estimand.truths) == 2:
        raise NotApplicable
    scores = _with_ties(estimand)
    moved = [own if truth in estimand.truths else own + 9 for truth, own in enumerate(scores)]
    _expect_same(estimand.values(*moved), estimand.values(*scores))


def _rescales(estimand: Estimand) -> None:
    rescaled = estimand.rescaled(lambda score: 4 * score - 3)
    if rescaled is None:
        raise NotApplicable
    scores = _with_ties(estimand)
    converted = scores.changed(lambda own: 4 * own - 3)
    _expect_same(rescaled.values(*converted), estimand.values(*scores))


def _counts(estimand: Estimand) -> None:
    if not estimand.is_wilcoxon:
        raise NotApplicable
    absent, present = _with_ties(estimand)
    pairs = len(absent) * len(present)
    _expect_same(doubled_wins(absent, present) / (2 * pairs), estimand.values(absent, present))


def _resamples(estimand: Estimand) -> None:
    study = _with_ties(estimand).changed(lambda own: own[:, :1])
    rng = np.random.default_rng(1)
    counts = [rng.integers(3, size=len(own)) for own in study]
    copies = [own.repeat(count, axis=0) for own, count in zip(study, counts, strict=True)]
    as_row = np.concatenate(study).T
    found = estimand.resampled(as_row, len(study.absent), np.concatenate(counts)[:, None] * 1.0)
    _expect_same(found[0], estimand.values(*copies))


def _has_covariances(estimand: Estimand) -> None:
    if not estimand.is_mean_of_successes:
        raise NotApplicable
    scores = _with_ties(estimand)
    layout = Design().layout(Cell(1, *FEW_CASES), [""])
    batch = Batch(layout, scores.absent[None], scores.present[None])
    _expect_same(estimand.covariances(batch).values[0], estimand.values(*scores))
    _expect_same(estimand.influence(batch).values[0], estimand.values(*scores))


def _has_a_curve(estimand: Estimand) -> None:
    scores = _with_ties(estimand)
    tpf = estimand.curve(scores.absent[:, 0], scores.present[:, 0], np.linspace(0, 1, 101))
    steps = np.diff(tpf, prepend=0, append=1)
    if not (steps >= -1e-12).all():
        raise Fault("Somewhere it falls, or leaves the range from 0 to 1.")


_CHECKS: dict[str, Callable[[Estimand], None]] = {
    "Values lie within its bounds": _keeps_bounds,
    "Usual studies have a value": _has_values,
    "The same scores give the same value": _repeats,
    "A study's value depends on no other study": _ignores_other_studies,
    "The order of the cases does not matter": _ignores_order,
    "Higher values are better": _rises_with_skill,
    "Guessing gives its chance value": partial(_knows_chance, with_ties=False),
    "Guessed ratings, which tie, give its chance value": partial(_knows_chance, with_ties=True),
    "Large studies give its binormal value": _knows_binormal_value,
    "Only the ranks of the scores matter": _needs_only_ranks,
    "Only the calls at its threshold matter": _needs_only_calls,
    "Only the cases of its own truth matter": _needs_only_its_truths,
    "Its rescaled form gives the same value": _rescales,
    "Its counts give the same value": _counts,
    "A resample gives the value of the cases that it holds": _resamples,
    "Its covariances come with the same value": _has_covariances,
    "Its curve rises from 0 to 1": _has_a_curve,
}


def check_estimand(estimand: Estimand) -> Checks:
    return run_checks(estimand.label, _CHECKS, estimand)
