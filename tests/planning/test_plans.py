"""Every design and endpoint, against the predictions and the simulations of `run`."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, TWO_MODALITIES, cli, config, errors_off, run

import mcsim
from mcsim.planning.bases.from_assumptions import VARIABILITIES

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
CLUSTERED = {"cases": TWO_MODALITIES["cases"] | {"kind": "clustered", "correlation": 0.7}}
ALGORITHM = {
    "cases": {"separation": 1.3, "variance": 0.5},
    "modalities": {
        "AI": {"cases": {"separation": 0.3, "variance": 0.4}},
        "people": {"readers": {"variance": 0.02, "case_interaction": 0.4}},
    },
}
OTHER_CASES = {"paired_absent": False, "paired_present": False}


@pytest.mark.parametrize(
    "model, plan, top",
    [
        (TWO_MODALITIES, {"groups": 3}, {"design": {"groups": 3}}),
        (TWO_MODALITIES, {"design": "crossover"}, {"design": {"crossover": True}}),
        (TWO_MODALITIES, {"design": "unpaired-cases"}, {"design": OTHER_CASES}),
        (TWO_MODALITIES, {"design": "unpaired-readers"}, {"design": {"paired_readers": False}}),
        (
            TWO_MODALITIES,
            {"threshold": 1, "endpoint": "specificity"},
            {"merit": {"kind": "specificity", "threshold": 1}},
        ),
        (TWO_MODALITIES | CLUSTERED, {"groups": 2}, {"design": {"groups": 2}}),
        (ALGORITHM, {"algorithm": "AI"}, {"design": {"algorithm": "AI"}}),
    ],
)
def test_the_planned_variance_is_the_one_that_is_simulated(model, plan, top):
    sized = mcsim.size(config(model, k=2), width=0.1, readers=7, cases=60, prevalence=0.4, **plan)
    result = run(model, 7, 36, 24, 2, **top).isel(modality=2)
    planned = sized["variance"].item()
    assert planned == pytest.approx(result.get("clustered_variance", result.ten_term).item())
    assert errors_off(result["variance"], planned, result.variance_se) < 4
    assert errors_off(result["variance"], 1.1 * planned, result.variance_se) > 4


@pytest.mark.parametrize(
    "design", [{"crossover": True}, OTHER_CASES, {"paired_readers": False}, {"algorithm": "AI"}]
)
def test_a_pilot_is_planned_in_its_own_design_where_it_can_tell_no_other(design):
    table = mcsim.sample(
        config(ALGORITHM if "algorithm" in design else TWO_MODALITIES, 20, 200, 200, design=design)
    )
    analysis = mcsim.analyze(table)
    sized = mcsim.size(analysis, width=0.2, readers=20, cases=400)
    assert sized["variance"].item() == pytest.approx(analysis.differences[0]["variance"], rel=0.03)
    assert np.isfinite(sized.cases_needed_low).all()
    if "algorithm" not in design:
        with pytest.raises(mcsim.InputError, match="does not show how the modalities covary"):
            mcsim.size(analysis, effect=0.05, design="crossed")


def test_rates_are_sized_from_the_analysis_that_has_them():
    plan = {"effect": 0.1, "readers": 5, "cases": 80}
    analysis = mcsim.analyze(PILOT, threshold=3)
    both = mcsim.size(analysis, **plan)
    each = [mcsim.size(analysis, endpoint=rate, **plan) for rate in ("sensitivity", "specificity")]
    assert both.power.item() == pytest.approx(each[0].power.item() * each[1].power.item())
    calls = PILOT.assign(score=np.where(PILOT.score >= 3, "yes", "no"))
    assert mcsim.size(calls, **plan).power.item() == pytest.approx(both.power.item())
    alone = mcsim.size(calls[calls.truth == 1], **plan | {"cases": 40})
    assert (
        alone.power.item() == pytest.approx(each[0].power.item()) and alone.n0_needed.fillna(0) == 0
    )


@pytest.mark.slow
def test_copies_of_each_case_need_twice_the_cases():
    copies = pd.concat(PILOT.assign(patient=PILOT.case, case=side) for side in "LR")
    found, single = (
        mcsim.size(t, effect=0.05, readers=10, cases=n) for t, n in ((copies, 200), (PILOT, 100))
    )
    assert found.power.item() == pytest.approx(single.power.item())
    apart, together = (
        mcsim.size(PILOT, effect=0.05, readers=10, cases=100, per_patient=2, correlation=r)
        for r in (0, 1)
    )
    assert together.power < apart.power == pytest.approx(single.power.item(), abs=0.01)


@settings(max_examples=8)
@given(st.sampled_from([{}, {"groups": 2}, {"design": "crossover"}]), st.sampled_from([-1, 3]))
@pytest.mark.slow
def test_negating_or_rescaling_a_pilot_changes_no_plan(plan, factor):
    changed = PILOT.assign(score=factor * PILOT.score)
    plan = plan | {"effect": 0.06, "readers": 12}
    found = mcsim.size(changed, reverse="all" if factor < 0 else None, **plan)
    assert found.cases_needed == mcsim.size(PILOT, **plan).cases_needed


def test_with_no_pilot_the_assumptions_are_met_and_printed():
    needs = [
        mcsim.size(auc=0.85, effect=0.05, readers=10, variability=v).cases_needed.item()
        for v in VARIABILITIES
    ]
    assert needs == sorted(set(needs))
    assumed = {"reader_sd": 0.04, "effect_sd": 0.02, "r1": 0.5, "r2": 0.5, "r3": 0.5}
    sized = mcsim.size(auc=0.85, margin=0.05, assume=assumed)
    assert sized.alpha.values[[0, 3]] == pytest.approx([0, 0.02**2], rel=1e-3, abs=1e-12)
    assert mcsim.size(auc=0.85, assume=assumed).alpha[3] == pytest.approx(0.04**2, rel=1e-3)
    assert (
        "effect_sd"
        in cli("size", "--auc", 0.85, "--effect", 0.05, "--assume", "r1=0.6,r2=0.5").stdout
    )


@pytest.mark.slow
def test_the_levels_are_those_that_the_public_studies_give(reference, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "experiments"), *sys.path])
    from variability import levels

    found = np.array([*levels(reference).values()])
    assert found == pytest.approx(np.array([*VARIABILITIES.values()]), rel=0.1, abs=1e-4)


def test_simulation_agrees_with_a_run_of_the_same_model():
    equal = TWO_MODALITIES | {"modalities": dict.fromkeys("AB", TWO_MODALITIES["modalities"]["A"])}
    model = equal | {
        "modalities": equal["modalities"]
        | {"A": {**equal["modalities"]["A"], "cases": {"separation": 0.7, "variance": 0.2}}}
    }
    sized = mcsim.size(config(model), readers=10, simulate=True).squeeze("n_readers")
    sizes = 10, int(sized.n0_needed), int(sized.n1_needed)
    power = run(model, *sizes, analysis=True, seed=9).isel(modality=2)
    se = np.hypot(sized.simulated_power_se, power.rejection_rate_se)
    assert (
        errors_off(sized.simulated_power, power.rejection_rate, se)
        < 4
        < errors_off(0.75, power.rejection_rate, se)
    )
    assert max(sized.simulated_power_se, sized.simulated_type_one_error_se) <= 0.003
    assert abs(sized.simulated_type_one_error - 0.05) < 0.012


@pytest.mark.parametrize(
    "plan",
    [
        {"threshold": 3, "effect": 0.12},
        {"fixed_readers": True, "margin": 0.07},
        {"effect": 0.06, "algorithm": "1", "modalities": ["new (readers)", "new (reader 1)"]},
    ],
)
@pytest.mark.slow
def test_the_recommended_size_has_its_power(plan):
    sized = mcsim.size(PILOT, readers=10, simulate=True, **plan)
    assert abs(sized.simulated_power - 0.8) < 0.035
    assert ("set the cases" in str(sized)) == (sized.cases_needed != sized.formula_cases)


def test_a_width_is_checked_too():
    sized = mcsim.size(PILOT, width=0.1, readers=8, simulate=True)
    assert abs(sized.simulated_width - 0.1) < 0.005 and abs(sized.simulated_coverage - 0.95) < 0.015


@pytest.mark.lengthy
def test_no_design_is_cheaper_than_the_cheapest():
    prices = {"reader": 300, "case": 4, "read": 1, "present": 20}
    plan = {"auc": 0.8, "effect": 0.06}
    best = mcsim.size(**plan, cost=prices, readers=range(6, 15))
    costs = {}
    for groups, prevalence in itertools.product((1, 2, 3), (0.25, 0.3, 0.35, 0.4, 0.5)):
        own = mcsim.size(**plan, groups=groups, prevalence=prevalence, readers=range(6, 15))
        reads = 2 * own.n_readers * own.cases_needed / groups
        costs[groups, prevalence] = (
            300 * own.n_readers + 4 * own.cases_needed + 20 * own.n1_needed + reads
        ).min()
    assert best.cheapest_cost <= 1.005 * min(costs.values()) < costs[1, 0.5]
    design = {
        name: best[f"cheapest_{name}"].item()
        for name in ("readers", "cases", "groups", "prevalence")
    }
    assert mcsim.size(**plan, **design).power >= 0.8


@pytest.mark.lengthy
def test_the_command_writes_a_page_a_table_and_figures():
    flags = "--effect", 0.08, "--readers", "8,10", "--cost", "reader=100,read=1", "--simulate"
    outcome = cli(
        "size",
        ROOT / "examples/pilot.csv",
        *flags,
        "--report",
        "p.html",
        "--csv",
        "p.csv",
        "-o",
        ".",
        "--json",
    )
    row = json.loads(outcome.stdout)[0]
    page = Path("p.html").read_text("utf-8")
    assert f"{row['cheapest_readers']} readers will read {row['cheapest_cases']:.0f} cases" in page
    assert f"the power was {row['cheapest_simulated_power']:.3f}" in page
    assert "simulated_power" in pd.read_csv("p.csv") and Path("trade_off.png").exists()


RATED = TWO_MODALITIES | {
    "cases": {"separation": 2, "variance": [0.3, 2]},
    "thresholds": [0, 1, 2, 3],
}


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "model, k, design",
    [
        (TWO_MODALITIES, 1, {}),
        (RATED, 2, {}),
        (TWO_MODALITIES | CLUSTERED, 1, {"groups": 2}),
        (ALGORITHM, 1, {"algorithm": "AI"}),
    ],
)
def test_a_calibrated_config_reproduces_its_pilot(model, k, design):
    table = mcsim.sample(config(model, 10, 200, 160, k, design=design))
    calibration = mcsim.calibrate(table, "m.yaml")
    found = mcsim.predict("m.yaml")
    analysis = mcsim.analyze(table)
    assert found.equals(mcsim.predict(calibration)) and calibration.get("design", {}) == design
    assert found.mu[:2].values == pytest.approx(
        [m["auc"] for m in analysis.modalities.values()], abs=0.001
    )
    variance = found.get("clustered_variance", found.ten_term).values.ravel()[2]
    assert variance == pytest.approx(analysis.differences[0]["variance"], rel=0.05)
    absent, present = mcsim.load_config("m.yaml").model.normal_form.total[0].sum(axis=0)
    assert ("thresholds" in calibration["model"]) == (present > 1.5 * absent) == (model is RATED)
    assert ("second reading" in str(calibration)) == (k == 1)


@pytest.mark.parametrize("name", ["franken", "imrmc_example", "vandyke", "zanca_dataset14"])
def test_calibration_of_the_public_studies(reference, name):
    analysis = mcsim.analyze(reference / f"data/{name}.csv")
    found = mcsim.predict(mcsim.calibrate(analysis))
    assert found.mu[:2].values == pytest.approx(
        [m["auc"] for m in analysis.modalities.values()], abs=0.005
    )
    assert found.ten_term.values.ravel()[2] == pytest.approx(
        analysis.differences[0]["se"] ** 2, rel=0.1
    )


@pytest.mark.parametrize("name", ["no", "1.5", "null", 'a: "b" #c', "é\nx"])
@pytest.mark.slow
def test_any_name_survives_the_written_config(name):
    PILOT.assign(modality=PILOT.modality.replace("new", name)).to_csv("wide.csv")
    for _ in range(2):
        assert cli("calibrate", "wide.csv", "-o", "m.yaml").exit_code == 0
    assert name in mcsim.load_config("m.yaml").model.names
    Path("m.yaml").write_text(Path("m.yaml").read_text("utf-8") + "seed: 1\n", "utf-8")
    assert cli("calibrate", "wide.csv", "-o", "m.yaml").exit_code == 2


@pytest.mark.lengthy
@pytest.mark.parametrize("rows", [PILOT.modality == "new", PILOT.reader < 3])
def test_small_and_perfect_pilots_calibrate(rows):
    assert mcsim.verdict(
        mcsim.run(mcsim.calibrate(PILOT[rows]), overrides={"replicates": 2000, "seed": 1})
    )
    assert mcsim.predict(mcsim.calibrate(PILOT[rows].assign(score=PILOT.truth))).mu.max() > 0.99
