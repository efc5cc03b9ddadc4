"""Sizing a figure of merit whose true value changes with the prevalence."""

import json

import numpy as np
import pytest
from support import TWO_MODALITIES, config, errors_off, run

import mcsim
from mcsim.common.problems import picked
from mcsim.planning import checking
from mcsim.planning.prevalence_dependence import depends_on_prevalence
from mcsim.studies.analysis_request import Request

MODEL = config(TWO_MODALITIES, 6, 60, 60, replicates=2000)
PILOT = mcsim.sample(MODEL)


def ppv(absent, present, threshold=0.8):
    true_calls = (present > threshold).sum(axis=-1) + 0.01
    return true_calls / (true_calls + (absent > threshold).sum(axis=-1) + 0.01)


ppv.bounds = 0, 1


def ppv_in_other_units(absent, present):
    return ppv(absent, present, threshold=108)


def accuracy(absent, present):
    return np.concatenate([absent < 0.75, present > 0.75], axis=-1).mean(axis=-1)


def youden(absent, present):
    return (present > 0.75).mean(axis=-1) - (absent > 0.75).mean(axis=-1)


def above_a_quantile(absent, present):
    return (present > np.quantile(absent, 0.817, axis=-1, keepdims=True)).mean(axis=-1)


@pytest.mark.parametrize("cases", [(6, 5), (60, 60), (700, 90)])
@pytest.mark.parametrize(
    "merit",
    [ppv, accuracy, youden, above_a_quantile, "d_prime", {"kind": "partial_auc", "max_fpf": 0.2}],
)
def test_only_true_dependence_is_found(merit, cases):
    rng = np.random.default_rng(1)
    absent = rng.normal(0, 1, (12, cases[0]))
    present = rng.normal(1.5, 1, (12, cases[1]))
    estimand = picked(Request, {"merit": merit}).estimand
    assert depends_on_prevalence(estimand, absent, present) == (merit in (ppv, accuracy))


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("pilot", "merit"),
    [(PILOT, ppv), (PILOT.assign(score=100 + 10 * PILOT.score), ppv_in_other_units)],
)
def test_a_pilot_is_sized_at_its_own_prevalence_only(pilot, merit):
    plan = {"merit": merit, "effect": 0.15, "readers": 12}
    with pytest.raises(mcsim.InputError, match=r"depends on the prevalence.* at 0.5 only"):
        mcsim.size(pilot, prevalence=0.1, **plan)
    assert "for this prevalence only" in " ".join(
        str(mcsim.size(pilot, prevalence=0.5, **plan)).split()
    )


def test_the_search_for_the_cheapest_keeps_its_prevalence():
    plan = {"effect": 0.2, "readers": 12, "cost": {"reader": 10, "case": 1, "present": 50}}
    assert mcsim.size(PILOT, merit=ppv, **plan).cheapest_prevalence == 0.5
    assert mcsim.size(PILOT, merit=youden, **plan).cheapest_prevalence < 0.5


@pytest.mark.lengthy
def test_a_config_is_evaluated_at_the_planned_prevalence():
    plan = {"merit": ppv, "modalities": "A", "readers": 6, "cases": 300, "jobs": 1}
    sized = mcsim.size(MODEL, prevalence=0.2, **plan)
    balanced = mcsim.size(MODEL, prevalence=0.5, **plan)
    found = run(TWO_MODALITIES, 6, 240, 60, merit=ppv, analysis=True, replicates=100)
    found = found.sel(modality="A").squeeze()
    (value,) = json.loads(sized.attrs["true_values"])["ppv"]
    assert value == pytest.approx(found.mu.item(), abs=0.01)
    width = found.interval_width.item()
    error = found.interval_width_se.item()
    assert errors_off(sized.width.item(), width, error) < 4
    assert errors_off(balanced.width.item(), width, error) > 4


@pytest.mark.slow
def test_simulation_agrees_with_the_formula(monkeypatch):
    monkeypatch.setattr(checking, "_ERROR", 0.02)
    monkeypatch.setattr(checking, "_LARGEST_GAP", 0.3)
    monkeypatch.setattr(checking, "_NEAR_ENOUGH", 0.3)
    plan = {"merit": ppv, "effect": 0.13, "readers": 8, "prevalence": 0.2, "jobs": 1}
    row = mcsim.size(MODEL, simulate=True, **plan).squeeze("n_readers")
    assert abs(row.simulated_power - row.formula_power) < 0.04 + 2 * row.simulated_power_se


def test_a_pilot_that_no_twin_can_match_is_told_why():
    shifted = PILOT.assign(score=PILOT.score - 1)
    with pytest.raises(mcsim.InputError, match="absent scores have a mean of 0"):
        mcsim.size(shifted, merit=ppv, width=0.2, readers=12, simulate=True, jobs=1)
