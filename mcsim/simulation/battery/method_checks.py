"""Whether a method treats like studies alike, and keeps its promises in one ordinary setting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcsim.simulation.battery.checks import Checks, Fault, NotApplicable, run_checks
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.trial_scores import centre
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.suited import most_errors
from mcsim.stats.methods.own_method import UserMethod

_CELL = Cell(n_readers=6, n0=40, n1=33)
_MODALITIES = "A", "B"
_DIFFERENCE = np.array([1.0, -1.0])
_BATCHES = 8
_BATCH_STUDIES = 512  # a user's function may well compare all pairs of cases
_SLOW = 10  # times a usual estimand. A slower one gets ratings, and fewer studies.
_SLOW_BATCHES = 2
_FEW_STUDIES = 16
_RESAMPLES = 100
_MOST_BIAS = 0.25  # of the variance
_STANDARD_ERRORS = 2


def _equal_modalities(estimand: Estimand, seed: int) -> Batch:
    """Fully crossed studies of a Roe–Metz model with an AUC of about 0.75."""
    rng = np.random.default_rng(seed)
    middle = centre(estimand)

    def effect(variance: float, readers: int, cases: int) -> np.ndarray:
        """[modality, reader, case, study]: one part that modalities share, and one of their own."""
        shared = rng.standard_normal((readers, cases, _BATCH_STUDIES))
        own = rng.standard_normal((len(_MODALITIES), *shared.shape))
        return np.sqrt(variance / 2) * (shared + own)

    def scores(mean: float, cases: int) -> np.ndarray:
        readers = _CELL.n_readers
        total = (
            mean + effect(0.6, 1, cases) + effect(0.02, readers, 1) + effect(0.4, readers, cases)
        )
        if estimand.slowness > _SLOW:
            total = total.round()
        return total.reshape(-1, cases, _BATCH_STUDIES)

    layout = Design().layout(_CELL, _MODALITIES)
    return Batch(layout, scores(middle - 0.5, _CELL.n0), scores(middle + 0.5, _CELL.n1))


class _Outcomes(NamedTuple):
    """Each field has a value for each study."""

    estimate: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class _Trial:
    test: HypothesisTest
    estimand: Estimand

    @cached_property
    def batch(self) -> Batch:
        return _equal_modalities(self.estimand, seed=0)

    def picked(self, *index: slice | np.ndarray) -> Batch:
        """A few of its studies, with an index applied to the scores [row, case, study]."""
        absent = self.batch.absent[..., :_FEW_STUDIES][index]
        present = self.batch.present[..., :_FEW_STUDIES][index]
        return replace(self.batch, absent=absent.copy(), present=present.copy())

    def estimates(self, batch: Batch, seed: int = 0) -> Estimates:
        return Estimates(batch, self.estimand, self.test.alpha, _RESAMPLES, (seed,))

    def infer(self, batch: Batch, contrast: np.ndarray = _DIFFERENCE, seed: int = 0) -> Inference:
        return self.test.infer(self.estimates(batch, seed), contrast, ())

    @cached_property
    def on_many(self) -> _Outcomes:
        by_batch = []
        for seed in range(_SLOW_BATCHES if self.estimand.slowness > _SLOW else _BATCHES):
            found = self.infer(_equal_modalities(self.estimand, seed), seed=seed)
            by_batch.append([found.estimate, found.variance, *found.interval(self.test.alpha)])
        return _Outcomes(*np.hstack(by_batch))

    @cached_property
    def on_few(self) -> Inference:
        """Comparisons with it are exact, so they do not apply to a method that draws at random."""
        found = self.infer(self.picked())
        reseeded = self.infer(self.picked(), seed=1)
        if not np.array_equal(found.variance, reseeded.variance, equal_nan=True):
            raise NotApplicable
        return found


def _expect_same(found: Inference, estimate: np.ndarray, variance: np.ndarray) -> None:
    pairs = {"estimate": (found.estimate, estimate), "variance": (found.variance, variance)}
    for name, (values, expected) in pairs.items():
        differ = ~np.isclose(values, expected, rtol=1e-6, atol=1e-12, equal_nan=True)
        if differ.any():
            raise Fault(
                f"The {name} was {values[differ][0]:.6g} in place of {expected[differ][0]:.6g}."
            )


def _has_variances(trial: _Trial) -> None:
    found = trial.on_many
    lacking = ~np.isfinite(found.variance) | np.isnan(found.low) | np.isnan(found.high)
    if lacking.any():
        raise Fault(f"{lacking.sum():,} of {len(lacking):,} studies lacked one.")


def _ignores_other_studies(trial: _Trial) -> None:
    usual = trial.on_few
    last = trial.picked(slice(None), slice(None), slice(-1, None))
    _expect_same(trial.infer(last), usual.estimate[-1:], usual.variance[-1:])


def _ignores_order_of_cases(trial: _Trial) -> None:
    usual = trial.on_few
    batch = trial.picked()
    rng = np.random.default_rng(1)
    scores = [rng.permutation(own, axis=1) for own in (batch.absent, batch.present)]
    shuffled = replace(batch, absent=scores[ABSENT].copy(), present=scores[PRESENT].copy())
    _expect_same(trial.infer(shuffled), usual.estimate, usual.variance)


def _ignores_order_of_readers(trial: _Trial) -> None:
    usual = trial.on_few
    rows = np.arange(len(_MODALITIES) * _CELL.n_readers).reshape(len(_MODALITIES), -1)
    rotated = trial.picked(np.roll(rows, 1, axis=1).ravel())
    _expect_same(trial.infer(rotated), usual.estimate, usual.variance)


def _reverses(trial: _Trial) -> None:
    usual = trial.on_few
    _expect_same(trial.infer(trial.picked(), -_DIFFERENCE), -usual.estimate, usual.variance)


def _follows_skill(trial: _Trial) -> None:
    """Readers of the first modality are made better, which must show as it does in their mean."""
    usual = trial.picked()
    gain = (usual.layout.modality == 0)[:, None, None] * 0.5
    improved = replace(usual, absent=usual.absent - gain, present=usual.present + gain)
    for name, contrast in {"modality": np.array([1.0, 0.0]), "difference": _DIFFERENCE}.items():
        own = trial.infer(improved, contrast).estimate - trial.infer(usual, contrast).estimate
        expected = trial.estimates(improved).of(contrast) - trial.estimates(usual).of(contrast)
        if own.mean() * expected.mean() <= 0 and expected.any():
            raise Fault(
                f"For a {name} it moved by {own.mean():+.3g}, where the readers' mean moved by "
                f"{expected.mean():+.3g}."
            )


def _follows_level(trial: _Trial) -> None:
    def width_at(level: float) -> float:
        at_level = replace(trial, test=trial.test.model_copy(update={"alpha": level}))
        low, high = at_level.infer(trial.picked()).interval(level)
        return float(np.mean(high - low))

    if width_at(0.2) >= width_at(0.05):
        raise Fault("Its 80% interval was as wide as its 95% one; take an argument `alpha`.")


def _surrounds_estimate(trial: _Trial) -> None:
    found = trial.on_many
    if misses := np.sum((found.estimate < found.low) | (found.estimate > found.high)):
        raise Fault(f"It did not in {misses:,} of {len(found.low):,} studies.")


def _finds_variance(trial: _Trial) -> None:
    true_variance = np.nanvar(trial.on_many.estimate, ddof=1)
    ratio = np.nanmean(trial.on_many.variance) / true_variance
    error = ratio * np.sqrt(2 / len(trial.on_many.estimate))
    if not abs(ratio - 1) <= _MOST_BIAS + _STANDARD_ERRORS * error:
        raise Fault(f"On average it was {ratio:.2f} ± {error:.2f} times the true one.")


def _holds_level(trial: _Trial) -> None:
    level = trial.test.alpha
    rate = np.mean((trial.on_many.low > 0) | (trial.on_many.high < 0))
    most = most_errors("stated", level, is_one_sided=False)  # the limit for a user's test
    error = np.sqrt(most * (1 - most) / len(trial.on_many.low))
    if rate > most + _STANDARD_ERRORS * error:
        raise Fault(
            f"It found equal modalities to differ in {rate:.1%} of studies, for {level:.0%}."
        )


_CHECKS = {
    "Usual studies get a variance and an interval": _has_variances,
    "A study's result depends on no other study": _ignores_other_studies,
    "The order of the cases does not matter": _ignores_order_of_cases,
    "The order of the readers does not matter": _ignores_order_of_readers,
    "Reversing a difference changes only its sign": _reverses,
    "Its estimate rises with the readers' mean": _follows_skill,
    "Its interval follows the level": _follows_level,
    "Its interval holds its estimate": _surrounds_estimate,
    "Its variance is within a quarter of the true one": _finds_variance,
    "Its test holds its level": _holds_level,
}


def check_test(test: HypothesisTest, estimand: Estimand) -> Checks:
    trial = _Trial(test, estimand)
    if isinstance(test.method, UserMethod):  # one that cannot run at all is the user's error
        test.method.try_on(trial.estimates(trial.picked()), _DIFFERENCE, ())
    return run_checks(test.method_label, _CHECKS, trial)
