"""A trial's plans: co-primary endpoints, goals, lone readers, detectable effects, fixed cases."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, TWO_MODALITIES, cli, config, errors_off, made_up_study

import mcsim
from mcsim.planning.prose.protocol import promise, protocol_paragraph

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
ONE_READER = PILOT[PILOT.reader == 1]
CO_PRIMARY = {
    "threshold": 3,
    "effect": {"sensitivity": 0.08, "specificity": 0},
    "margin": {"specificity": 0.1},
    "reference": "standard",
}
SIZE = {"readers": 12, "cases": 150}


def own_cases(separations, readers=6, cases=60):
    table = made_up_study(separations, readers, cases)
    return table.assign(case=table.reader + "/" + table.case.astype(str))


OWN_CASES = own_cases({"a": 2})


def words(sizing):
    return " ".join(str(sizing).split())


def test_each_endpoint_has_its_own_hypothesis_and_the_joint_power_is_their_product():
    both = mcsim.size(PILOT, **CO_PRIMARY, **SIZE)
    shared = {"threshold": 3, "reference": "standard", **SIZE}
    sensitivity = mcsim.size(PILOT, endpoint="sensitivity", effect=0.08, margin=0, **shared)
    specificity = mcsim.size(PILOT, endpoint="specificity", margin=0.1, **shared)
    assert both.power_sensitivity.item() == pytest.approx(sensitivity.power.item())
    assert both.power_specificity.item() == pytest.approx(specificity.power.item())
    assert both.power.item() == pytest.approx((sensitivity.power * specificity.power).item())

    first, second = both.power_sensitivity_at_need.item(), both.power_specificity_at_need.item()
    assert first * second == pytest.approx(0.8, abs=0.005)
    paragraph = protocol_paragraph(both)
    assert (
        "that new is superior to standard in sensitivity, at a true difference of 0.08" in paragraph
    )
    assert "non-inferior to standard in specificity within 0.1" in paragraph
    assert f"{first:.1%} for sensitivity and {second:.1%} for specificity" in paragraph
    assert f"is at least {first + second - 1:.1%} whatever" in paragraph
    assert "exceed 0 for the difference in sensitivity and -0.1 for the difference in" in paragraph
    assert "scores of 3 and up count as positive" in promise(both)


def test_a_co_primary_endpoint_passes_in_one_direction_only():
    plan = {"threshold": 3, "reference": "standard", **SIZE}
    named = mcsim.size(PILOT, effect={"sensitivity": 1e-6, "specificity": 0.1}, **plan)
    two_sided = mcsim.size(PILOT, endpoint="sensitivity", effect=1e-6, **plan)
    assert named.power_sensitivity.item() == pytest.approx(two_sided.power.item() / 2, rel=0.1)


def test_an_analysis_hands_on_the_hypothesis_of_each_endpoint():
    margins = {"sensitivity": 0, "specificity": 0.1}
    analysis = mcsim.analyze(PILOT, threshold=3, margin=margins, reference="standard")
    inherited = mcsim.size(analysis, effect={"sensitivity": 0.08}, **SIZE)
    assert inherited.equals(mcsim.size(PILOT, **CO_PRIMARY, **SIZE))

    goals = {"sensitivity": 0.75, "specificity": 0.7}
    analysis = mcsim.analyze(PILOT, threshold=3, goal=goals)
    sized = mcsim.size(analysis, modalities="new", effect=0.1, **SIZE)
    assert json.loads(sized.attrs["true_values"]) == {
        "sensitivity": [pytest.approx(0.85)],
        "specificity": [pytest.approx(0.8)],
    }


def test_the_auc_can_be_co_primary_with_a_rate():
    plan = {"reference": "standard", **SIZE}
    both = mcsim.size(PILOT, threshold=3, effect="auc=0.05", margin="specificity=0.1", **plan)
    alone = mcsim.size(PILOT, effect=0.05, margin=0, **plan)
    assert both.power_auc.item() == pytest.approx(alone.power.item())
    assert "power_sensitivity" not in both


def test_a_goal_at_chance_is_half_of_the_two_sided_test():
    plan = {"modalities": "new", "effect": 0.12, "readers": 8, "cases": 60}
    against_goal = mcsim.size(PILOT, goal=0.5, **plan)
    against_chance = mcsim.size(PILOT, **plan)
    assert against_goal.power.item() == pytest.approx(against_chance.power.item(), abs=1e-4)
    paragraph = protocol_paragraph(mcsim.size(PILOT, goal=0.8, **plan))
    assert "the AUC exceeds the goal of 0.8 if it is truly 0.92" in paragraph
    assert "one-sided at 0.025" in paragraph


def test_a_model_is_set_against_a_goal_at_its_own_value():
    sized = mcsim.size(auc=0.85, goal=0.75, readers=8)
    assert sized.attrs["effect"] == pytest.approx(0.1)
    stated = mcsim.size(config(analysis={"goal": 0.7}), readers=8)
    assert stated.equals(mcsim.size(config(), goal=0.7, readers=8))


@pytest.mark.parametrize("separations", [{"a": 1}, {"a": 1, "b": 0.6}])
def test_readers_with_their_own_cases_are_planned_with_the_pilots_variance(separations):
    table = own_cases(separations)
    sharper = table.reader.str[1].astype(int) * table.truth * (table.modality == "a")
    analysis = mcsim.analyze(table.assign(score=table.score + 0.3 * sharper))
    sized = mcsim.size(analysis, width=0.2, readers=[6, 12], cases=[720, 1440])
    (found,) = analysis.differences or analysis.modalities.values()
    assert sized["variance"][0, 0] == pytest.approx(found["variance"], rel=1e-6)
    assert sized["variance"][1, 1] == pytest.approx(found["variance"] / 2, rel=1e-6)
    assert "each reader has their own cases" in words(sized)


def test_where_no_size_is_enough_the_plan_says_how_many_readers_would_be():
    plan = {"modalities": "new", "goal": 0.88, "effect": 0.03}
    sized = mcsim.size(PILOT, readers=3, **plan)
    fewest, more, cases = json.loads(sized.attrs["more_readers"])
    needed = mcsim.size(PILOT, readers=[fewest - 1, fewest, more], **plan).cases_needed
    assert np.isnan(needed[0]) and needed[1] > needed[2] == cases
    assert f"At least {fewest} readers are needed" in promise(sized)


def test_one_fixed_reader_is_planned_with_that_readers_variance():
    analysis = mcsim.analyze(ONE_READER, fixed_readers=True)
    sized = mcsim.size(analysis, width=0.2, cases=80)
    assert sized.n_readers.values.tolist() == [1]
    assert sized["variance"].item() == pytest.approx(analysis.differences[0]["variance"])
    assert sized.cases_needed_low < sized.cases_needed < sized.cases_needed_high


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("source", "plan"),
    [
        (PILOT, {}),
        (PILOT, {"modalities": "new", "goal": 0.8}),
        (config(TWO_MODALITIES), {"groups": 2}),
        (None, {"auc": 0.8, "power": 0.9}),
    ],
)
def test_the_detectable_effect_inverts_the_power(source, plan):
    sized = mcsim.size(source, readers=[6, 10], cases=120, **plan)
    assert sized.detectable_effect[0] > sized.detectable_effect[1]
    effect = sized.detectable_effect[0].item()
    again = mcsim.size(source, effect=effect, readers=6, cases=120, **plan)
    assert again.power.item() == pytest.approx(plan.get("power", 0.8), abs=0.001)


def test_the_detectable_effect_is_that_of_the_endpoints_without_a_margin():
    plan = CO_PRIMARY | SIZE
    sized = mcsim.size(PILOT, **plan | {"effect": None, "margin": "sensitivity=0,specificity=0.1"})
    effect = {"sensitivity": sized.detectable_effect.item()}
    assert mcsim.size(PILOT, **plan | {"effect": effect}).power == pytest.approx(0.8, abs=0.003)
    assert sized.detectable_effect_low < sized.detectable_effect
    # At the high end specificity alone has too little power, whatever sensitivity gains.
    assert sized.detectable_effect_high.isnull()
    assert "12 readers will read 150 cases" in protocol_paragraph(sized)
    assert "the 80% range of the detectable effect starts at" in protocol_paragraph(sized)


def test_fixed_cases_need_the_readers_of_a_paired_t_test():
    table = made_up_study({"a": 0.5, "b": 0.3}, readers=8, noise=2)
    sharper = table.reader.str[1].astype(int) * table.truth * (table.modality == "a")
    analysis = mcsim.analyze(table.assign(score=table.score + 0.3 * sharper), fixed_cases=True)
    sized = mcsim.size(analysis, effect=0.05, readers=8)
    variance = sized["variance"].sel(n_readers=8).item()
    assert variance == pytest.approx(analysis.differences[0]["variance"], rel=0.05)
    readers = np.arange(3, 100)
    shift = 0.05 / np.sqrt(8 * variance / readers)
    powers = stats.nct.sf(stats.t.ppf(0.975, readers - 1), readers - 1, shift)
    assert abs(sized.readers_needed.item() - readers[powers >= 0.8][0]) <= 1
    assert f"{sized.readers_needed.item():.0f} readers will read 120 cases" in promise(sized)
    assert "Cases will be taken as fixed" in protocol_paragraph(sized)


def test_the_cost_is_broken_down_and_says_what_it_is_the_least_of():
    prices = {"reader": 2000, "case": 100, "present": 12.5, "read": 5}
    sized = mcsim.size(PILOT, effect=0.05, readers=[8, 12], cost=prices)
    items = json.loads(sized.attrs["cost_items"])
    assert {name: price for name, (_, price) in items.items()} == prices
    assert sum(count * price for count, price in items.values()) == sized.cheapest_cost
    for text in (words(sized), protocol_paragraph(sized)):
        assert "among those with 8 or 12 readers, 1 to 6 groups of readers (each group" in text
        assert "2,000 a reader, 100 a case, 12.5 more for a case with the target condition" in text
    assert "Where it ends in “out of reach”" in words(sized)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (PILOT, {"effect": "sensitivity=0.1"}, "sensitivity needs a threshold"),
        (PILOT, CO_PRIMARY | {"margin": None}, "specificity is an endpoint with nothing to show"),
        (PILOT, CO_PRIMARY | {"effect": "sensitivity=-0.1"}, "needs an effect above 0"),
        (PILOT, CO_PRIMARY | {"endpoint": "sensitivity"}, "no endpoint 'specificity'"),
        (PILOT, {"margin": 0}, "mostly noise"),
        (PILOT, {"goal": 0.8, "effect": 0.1}, "goal is for one modality"),
        (OWN_CASES, {"goal": 1.2, "effect": 0.1}, "strictly between 0 and 1"),
        (OWN_CASES, {"goal": 0.9, "effect": 0.1}, "tested against 0.9"),
        (OWN_CASES, {"goal": 0.8}, "own AUC is mostly noise"),
        (None, {"auc": 0.8, "goal": 0.85}, "does not exceed the goal"),
        (OWN_CASES, {"readers": 6, "groups": 2}, "each reader has their own cases"),
        (OWN_CASES, {"fixed_cases": True}, "how readers differ on the same cases"),
        (ONE_READER, {"effect": 0.1}, "has one reader"),
        (ONE_READER, {"effect": 0.1, "fixed_readers": True, "readers": 2}, "has one reader"),
        (PILOT, {"effect": 0.1, "fixed_cases": True, "simulate": True}, "cannot check a plan"),
        (PILOT, {"effect": 0.1, "fixed_cases": True, "groups": 2}, "given the same cases"),
        (None, {"auc": 0.8, "effect": 0.1, "fixed_cases": True}, "needs the number of cases"),
        (None, {"auc": 0.95, "power": 0.9, "readers": 2, "cases": 10}, "no possible effect"),
    ],
)
def test_what_has_no_sound_plan_is_refused(source, options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.size(source, **options)


def test_weights_and_outcomes_cannot_be_calibrated():
    table = PILOT.assign(w=2)
    for options, message in ({"columns": {"weight": "w"}}, "weights"), ({"outcome": "w"}, "'w'"):
        with pytest.raises(mcsim.InputError, match=message):
            mcsim.calibrate(mcsim.analyze(table, **options))


@pytest.mark.parametrize("table", [OWN_CASES, ONE_READER])
def test_no_model_is_fitted_to_readers_who_share_no_case(table):
    with pytest.raises(mcsim.InputError, match="some of the same cases"):
        mcsim.calibrate(table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "column", "phrase"),
    [
        (
            "--threshold 3 --effect sensitivity=0.08 --margin specificity=0.1",
            "power_specificity",
            "co-primary",
        ),
        ("--modality new --goal 0.8 --effect 0.1", "power", "the goal of 0.8"),
        ("--cases 100", "detectable_effect", "smallest detectable effect"),
        ("--effect 0.05 --fixed-cases", "readers_needed", "Readers needed"),
    ],
)
def test_the_command_writes_each_kind_of_plan(flags, column, phrase):
    outputs = "--report", "p.html", "--csv", "p.csv", "--save", "p.nc"
    outcome = cli("size", ROOT / "examples/pilot.csv", "--readers", 12, *flags.split(), *outputs)
    assert outcome.exit_code == 0, outcome.output
    assert str(mcsim.load("p.nc")) == outcome.stdout.rstrip("\n")
    assert column in pd.read_csv("p.csv") and phrase in Path("p.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "plan"),
    [
        (PILOT, CO_PRIMARY | {"readers": 12, "per_patient": 2, "missing": 0.1}),
        (
            None,
            {"auc": 0.8, "effect": "sensitivity=0.1", "margin": "specificity=0.1", "readers": 10},
        ),
        (PILOT, {"modalities": "new", "goal": 0.82, "effect": 0.1, "readers": 8, "groups": 2}),
        (OWN_CASES, {"threshold": 1, "goal": "specificity=0.65", "effect": 0.1, "readers": 8}),
        (ONE_READER, {"effect": 0.08, "fixed_readers": True}),
        (PILOT, SIZE),
    ],
)
def test_simulation_confirms_each_kind_of_plan(source, plan):
    sized = mcsim.size(source, simulate=True, jobs=1, **plan)
    assert abs(sized.simulated_power - sized.formula_power) < 0.03 + 4 * sized.simulated_power_se
    assert sized.simulated_type_one_error < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("kind", range(6))
def test_a_plan_has_its_power_in_plain_numpy(kind, monkeypatch):
    """The formula is allowed 2 points besides the Monte Carlo error."""
    monkeypatch.syspath_prepend(ROOT / "experiments")
    from audit_trial_plans import KINDS, true_power

    (row,) = true_power([*KINDS][kind], seed=0, studies=2048)
    assert abs(row["power"] - row["promised"]) < 0.02 + 4 * row["power_se"]
    assert errors_off(row["power"], row["promised"] - 0.1, row["power_se"]) > 4


EXAMPLE = ROOT / "examples/trial.csv"


def test_a_claim_of_a_goal_and_a_margin_is_not_planned_in_part():
    claim = {"goal": {"sensitivity": 0.7}, "margin": {"specificity": 0.1}}
    analysis = mcsim.analyze(EXAMPLE, threshold=3, reference="unaided", **claim)
    with pytest.raises(mcsim.InputError, match="a goal and a margin together"):
        mcsim.size(analysis, readers=10)


def test_a_margin_that_no_effect_can_make_up_for_is_named():
    plan = {"threshold": 3, "reference": "unaided", "readers": 6, "cases": 100}
    with pytest.raises(mcsim.InputError, match="non-inferiority in specificity has a power"):
        mcsim.size(EXAMPLE, margin="sensitivity=0,specificity=0.01", **plan)


def test_a_protocol_counts_a_patients_cases_of_both_truths():
    pilot = pd.read_csv(EXAMPLE)
    sizing = mcsim.size(pilot.assign(patient=pilot.case % 60), effect=0.05, readers=8)
    patients = (int(sizing.cases_needed.item()) + 1) // 2
    expected = f"2 cases on average, and be the sampled unit, so about {patients} patients"
    assert expected in protocol_paragraph(sizing)


@pytest.mark.slow
def test_a_size_is_simulated_where_the_formula_gives_less_power_for_more_cases():
    sizing = mcsim.size(ROOT / "tests/fixtures/tiny_pilot.csv", effect=0.1, readers=32, jobs=1)
    assert sizing.cases_needed.item() > 2 * sizing.formula_cases.item()


def test_a_plan_for_one_modality_assumes_nothing_of_a_second():
    sizing = mcsim.size(auc=0.85, goal=0.78, **SIZE)
    assert [*json.loads(sizing.attrs["assumed"])] == ["auc", "reader_sd", "r2"]
