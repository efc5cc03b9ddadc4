"""Every registered estimand and method passes the battery, and each check can fail."""

from typing import ClassVar

import numpy as np
import pytest

import mcsim
from mcsim.simulation.battery import estimand_checks, method_checks
from mcsim.simulation.battery.estimand_checks import check_estimand
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.methods import METHODS

PARAMETERS = {"threshold": 2.5, "max_fpf": 0.2, "fpf": 0.2, "specificity": 0.8, "slope": 1.5}


def merit_of(kind):
    fields = ESTIMANDS[kind].model_fields
    return {"kind": kind} | {key: PARAMETERS[key] for key in fields if fields[key].is_required()}


@pytest.mark.parametrize("kind", ESTIMANDS)
def test_every_estimand_passes(kind):
    checks = mcsim.check_merit(merit_of(kind))
    assert checks.failed == {}
    assert len(checks.passed) >= 10


@pytest.mark.lengthy
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=[] if kind == "auc" else pytest.mark.slow) for kind in ESTIMANDS],
)
def test_every_method_with_every_estimand_that_it_suits(method, kind):
    if not METHODS[method].suits(ESTIMANDS[kind](**merit_of(kind))):
        with pytest.raises(mcsim.InputError, match=r"is for a mean of successes|is no plain mean"):
            mcsim.check_method(method, merit_of(kind))
        return
    checks = mcsim.check_method(method, merit_of(kind))
    is_rate = ESTIMANDS[kind].has_threshold or kind in ("sensitivity_at", "lroc_at")
    if method in ("bootstrap", "mle") and is_rate:
        # They count the interaction of readers and cases too often, and a rate has much of that.
        assert list(checks.failed) == ["Its variance is within a quarter of the true one"]
    else:
        assert checks.failed == {}
    assert "Its test holds its level" in checks.passed


def broken(base, **members):
    traits = {name: ClassVar for name, value in members.items() if not callable(value)}
    return type("Broken", (base,), {"__annotations__": traits, "__module__": __name__, **members})


def values(compute):
    return broken(DPrime, values=lambda self, absent, present: compute(absent, present))()


def sensitivity(**members):
    return broken(Sensitivity, **members)(threshold=0)


FAULTY_ESTIMANDS = {
    "Usual studies have a value": values(lambda a, p: np.where(a[0] > 0, np.nan, p[0])),
    "Values lie within its bounds": broken(DPrime, bounds=(0, 1))(),
    "The same scores give the same value": values(lambda a, p: np.random.random(a.shape[1])),  # noqa: NPY002
    "A study's value depends on no other study": values(lambda a, p: p.mean(axis=0) - a.mean()),
    "The order of the cases does not matter": values(lambda a, p: p[0] - a[0]),
    "Higher values are better": values(lambda a, p: a.mean(axis=0) - p.mean(axis=0)),
    "Guessing gives its chance value": broken(Auc, chance=0.47)(),
    "Guessed ratings, which tie, give its chance value": broken(
        Auc, values=lambda self, a, p: Auc.values(self, a + 1e-9, p)
    )(),
    "Large studies give its binormal value": broken(DPrime, of_binormal=Auc.of_binormal)(),
    "Only the ranks of the scores matter": broken(DPrime, ranks_only=True)(),
    "Only the calls at its threshold matter": sensitivity(at_threshold=lambda self, _: self),
    "Only the cases of its own truth matter": sensitivity(values=Auc.values),
    "Its rescaled form gives the same value": sensitivity(rescaled=lambda self, _: self),
    "Its counts give the same value": broken(DPrime, is_wilcoxon=True)(),
    "A resample gives the value of the cases that it holds": (
        broken(DPrime, resampled=Auc.resampled)()
    ),
    "Its covariances come with the same value": broken(Auc, values=DPrime.values)(),
    "Its curve rises from 0 to 1": broken(Auc, curve=lambda self, a, p, fpf: 1 - fpf)(),
}


@pytest.mark.parametrize("claim", estimand_checks._CHECKS)
def test_each_check_of_an_estimand_can_fail(claim):
    checks = check_estimand(FAULTY_ESTIMANDS[claim])
    assert not checks
    assert f"FAILED: {claim}." in str(checks)


def by_reader(absent, present, contrast):
    return mcsim.wilcoxon(absent, present).mean(axis=3).transpose(0, 2, 1) @ contrast


def readers_only(*study):
    return {"variance": by_reader(*study).var(axis=1, ddof=1) / 6, "df": 5}


FAULTY_METHODS = {
    "Usual studies get a variance and an interval": lambda *study: {
        "variance": np.sqrt(by_reader(*study)[:, 0])
    },
    "A study's result depends on no other study": lambda *study: {
        "variance": by_reader(*study).var()
    },
    "The order of the cases does not matter": lambda absent, *_: {
        "variance": absent[:, 0, 0, 0, 0] ** 2
    },
    "The order of the readers does not matter": lambda *study: {
        "variance": by_reader(*study)[:, 0] ** 2
    },
    "Reversing a difference changes only its sign": lambda *study: {
        "variance": np.exp(by_reader(*study).mean(axis=1))
    },
    "Its estimate rises with the readers' mean": lambda *study: {
        "variance": 1,
        "estimate": -by_reader(*study).mean(axis=1),
    },
    "Its interval follows the level": lambda *_: {"variance": 1, "ci": (-1, 1)},
    "Its interval holds its estimate": lambda *_: {"variance": 1, "ci": (2, 3)},
    "Its variance is within a quarter of the true one": readers_only,
    "Its test holds its level": readers_only,
}


@pytest.mark.lengthy
@pytest.mark.parametrize("claim", method_checks._CHECKS)
def test_each_check_of_a_method_can_fail(claim):
    assert claim in mcsim.check_method(FAULTY_METHODS[claim]).failed


@pytest.mark.parametrize("check", [mcsim.check_merit, mcsim.check_method])
def test_code_that_cannot_run_is_named_as_the_cause(check):
    with pytest.raises(mcsim.RunError, match="ZeroDivisionError"):
        check(lambda *_: 1 / 0)


def test_a_bias_that_shrinks_is_no_wrong_chance_value():
    def youden(absent, present):
        cuts = np.linspace(-2, 2, 41)[:, None, None]
        return ((present > cuts).mean(axis=-1) - (absent > cuts).mean(axis=-1)).max(axis=0)

    youden.chance = 0
    assert mcsim.check_merit(youden).failed == {}


def gap(absent, present):
    return np.tanh(present.mean(axis=-1) - absent.mean(axis=-1))


def declaring(**traits):
    def merit(absent, present):
        return gap(absent, present)

    vars(merit).update(traits)
    return merit


def test_a_users_function_declares_its_traits_and_they_are_checked():
    honest = mcsim.check_merit(declaring(title="soft gap", bounds=(-1, 1), chance=0))
    assert str(honest) == "soft gap: 10 of 10 checks passed."
    assert list(mcsim.check_merit(declaring(chance=0.5)).failed) == [
        "Guessing gives its chance value",
        "Guessed ratings, which tie, give its chance value",
    ]
    assert "outside its bounds, 0 to 1" in str(mcsim.check_merit(declaring(bounds=(0, 1))))


@pytest.mark.parametrize(
    "traits",
    [
        {"bounds": (1, 0)},
        {"bounds": "01"},
        {"chance": "half"},
        {"bounds": (0, 1), "chance": 2},
        {"title": 3},
    ],
)
def test_a_trait_that_cannot_be_is_refused(traits):
    with pytest.raises(mcsim.InputError, match=rf"merit\.{list(traits)[-1]} must be"):
        mcsim.check_merit(declaring(**traits))
