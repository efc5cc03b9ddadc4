"""Whether a method treats like studies alike, and keeps its promises in one ordinary setting."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcsim.simulation.battery.checks import Checks, Fault, NotApplicable, run_checks
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.suited import most_errors
from mcsim.stats.methods.own_method import UserMethod

_CELL = Cell(n_readers=6, n0=40, n1=33)
_MODALITIES = "A", "B"
_DIFFERENCE = np.array([1.0, -1.0])
_MANY_STUDIES = 1024
_FEW_STUDIES = 16
_RESAMPLES = 100
_MOST_BIAS = 0.25  # of the variance
_STANDARD_ERRORS = 3


def _equal_modalities(centre: float) -> Batch:
    """Fully crossed studies of a Roe–Metz model with an AUC of about 0.75."""
    rng = np.random.default_rng(0)

    def effect(variance: float, readers: int, cases: int) -> np.ndarray:
        """[modality, reader, case, study]: one part that modalities share, and one of their own."""
        shared = rng.standard_normal((readers, cases, _MANY_STUDIES))
        own = rng.standard_normal((len(_MODALITIES), *shared.shape))
        return np.sqrt(variance / 2) * (shared + own)

    def scores(mean: float, cases: int) -> np.ndarray:
        readers = _CELL.n_readers
        total = (
            mean + effect(0.6, 1, cases) + effect(0.02, readers, 1) + effect(0.4, readers, cases)
        )
        return total.reshape(-1, cases, _MANY_STUDIES)

    layout = Design().layout(_CELL, _MODALITIES)
    return Batch(layout, scores(centre - 0.5, _CELL.n0), scores(centre + 0.5, _CELL.n1))


@dataclass(frozen=True)
class _Trial:
    test: HypothesisTest
    estimand: Estimand

    @cached_property
    def batch(self) -> Batch:
        return _equal_modalities(getattr(self.estimand, "threshold", 0.0))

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
    def on_many(self) -> Inference:
        return self.infer(self.batch)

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
    if failures := np.sum(~np.isfinite(trial.on_many.variance)):
        raise Fault(f"{failures} of {_MANY_STUDIES} studies had none.")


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


def _surrounds_estimate(trial: _Trial) -> None:
    found = trial.on_many
    low, high = found.interval(trial.test.alpha)
    if misses := np.sum((found.estimate < low) | (found.estimate > high)):
        raise Fault(f"It did not in {misses} of {_MANY_STUDIES} studies.")


def _finds_variance(trial: _Trial) -> None:
    true_variance = np.nanvar(trial.on_many.estimate, ddof=1)
    ratio = np.nanmean(trial.on_many.variance) / true_variance
    error = ratio * np.sqrt(2 / _MANY_STUDIES)
    if not abs(ratio - 1) <= _MOST_BIAS + _STANDARD_ERRORS * error:
        raise Fault(f"On average it was {ratio:.2f} ± {error:.2f} times the true one.")


def _holds_level(trial: _Trial) -> None:
    level = trial.test.alpha
    low, high = trial.on_many.interval(level)
    rate = np.mean((low > 0) | (high < 0))
    most = most_errors(trial.on_many.test, level, is_one_sided=False)
    error = np.sqrt(most * (1 - most) / _MANY_STUDIES)
    if rate > most + _STANDARD_ERRORS * error:
        raise Fault(
            f"It found equal modalities to differ in {rate:.1%} of studies, for {level:.0%}."
        )


_CHECKS = {
    "Usual studies get a variance": _has_variances,
    "A study's result depends on no other study": _ignores_other_studies,
    "The order of the cases does not matter": _ignores_order_of_cases,
    "The order of the readers does not matter": _ignores_order_of_readers,
    "Reversing a difference changes only its sign": _reverses,
    "Its interval holds its estimate": _surrounds_estimate,
    "Its variance is within a quarter of the true one": _finds_variance,
    "Its test holds its level": _holds_level,
}


def check_test(test: HypothesisTest, estimand: Estimand) -> Checks:
    trial = _Trial(test, estimand)
    if isinstance(test.method, UserMethod):  # one that cannot run at all is the user's error
        test.method.try_on(trial.estimates(trial.picked()), _DIFFERENCE, ())
    return run_checks(test.method_label, _CHECKS, trial)
