"""Plans for an outcome, for weighted cases, and for predictive values and accuracy."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import ROOT, TWO_MODALITIES, cli, config, errors_off

import mcsim
from mcsim.planning.prose.protocol import protocol_paragraph

PATH = ROOT / "examples/trial.csv"
TRIAL = pd.read_csv(PATH)
TRIAL["correct"] = ((TRIAL.score >= 3) == TRIAL.truth).astype(int)
PATIENTS = TRIAL.assign(patient=pd.factorize(TRIAL.case)[0] // 2)
SIZE = {"readers": 8, "cases": 120}
WEIGHTS = {"columns": {"weight": "weight"}}
FASTER = {"outcome": "seconds", "reference": "unaided", "better": "lower", "margin": 0}


@pytest.mark.lengthy
@pytest.mark.parametrize("table", [TRIAL, PATIENTS], ids=["cases", "patients"])
@pytest.mark.parametrize(
    ("options", "endpoint"),
    [
        ({"outcome": "seconds"}, None),
        ({"outcome": "correct"}, None),
        (WEIGHTS, None),
        ({"threshold": 3, **WEIGHTS}, "specificity"),
        ({"threshold": 3}, "ppv"),
        ({"threshold": 3}, "npv"),
        ({"threshold": 3, **WEIGHTS}, "accuracy"),
    ],
)
def test_a_plan_of_the_pilots_own_size_has_the_pilots_variance(table, options, endpoint):
    analysis = mcsim.analyze(table, fixed_readers=True, **options)
    found = analysis["modalities"]["unaided"]
    found = found[endpoint] if endpoint else found
    plan = {"endpoint": endpoint, "modalities": "unaided", "width": 0.1}
    sizing = mcsim.size(analysis, **plan, **SIZE)
    assert sizing["variance"].item() == pytest.approx(found["se"] ** 2, rel=0.02)
    (true,) = json.loads(sizing.attrs["true_values"]).values()
    assert true == pytest.approx([found["estimate"]])


def test_the_power_for_an_outcome_with_fixed_cases_is_that_of_the_paired_t_test():
    rng = np.random.default_rng(0)
    by_reader = TRIAL.groupby(["modality", "reader"]).ngroup()
    table = TRIAL.assign(seconds=TRIAL.seconds + 4 * rng.normal(size=16)[by_reader])
    means = table.pivot_table("seconds", "reader", "modality")
    shift = 4 / (means.aided - means.unaided).sem()
    sizing = mcsim.size(table, effect=-4, fixed_cases=True, **FASTER, **SIZE)
    power = sizing.power.sel(n_readers=8).item()
    assert power == pytest.approx(stats.nct.sf(stats.t.ppf(0.975, 7), 7, shift), abs=0.01)


@pytest.mark.lengthy
@settings(max_examples=10)
@given(factor=st.sampled_from([-1000, -1, -1e-10, 0.001, 60]), offset=st.floats(-1e9, 1e9))
def test_an_outcomes_units_and_direction_do_not_change_its_plan(factor, offset):
    def plans(factor, offset):
        table = TRIAL.assign(seconds=factor * (TRIAL.seconds + offset))
        shared = {"outcome": "seconds", "better": "lower" if factor > 0 else "higher", **SIZE}
        goal = {"modalities": "aided", "goal": factor * (70 + offset)}
        margin = {"reference": "unaided", "margin": 2 * abs(factor), "effect": 0.5 * factor}
        return [
            mcsim.size(table, **goal, effect=-15 * factor, **shared).power.item(),
            mcsim.size(table, **margin, **shared).power.item(),
            mcsim.size(table, **goal, **shared).detectable_effect.item() / abs(factor),
        ]

    assert plans(factor, offset) == pytest.approx(plans(1, 0), rel=1e-4)


def test_a_share_of_errors_is_planned_as_the_share_that_is_correct():
    shared = {"modalities": "aided", "outcome": "correct", **SIZE}
    right = mcsim.size(TRIAL, goal=0.8, effect=0.06, better="higher", **shared)
    errors = TRIAL.assign(correct=1 - TRIAL.correct)
    wrong = mcsim.size(errors, goal=0.2, effect=-0.06, better="lower", **shared)
    assert 0.3 < right.power.item() < 0.95
    assert wrong.power.item() == pytest.approx(right.power.item())


def test_the_protocol_of_an_outcome_says_which_way_is_better_and_nothing_of_truths():
    analysis = mcsim.analyze(TRIAL, **FASTER | {"margin": 2})
    sizing = mcsim.size(analysis, effect=-1, readers=8, cost={"reader": 100, "read": 1})
    paragraph = protocol_paragraph(sizing)
    assert "at a true difference of -1 (lower is better)" in paragraph
    assert "upper limit of the two-sided 95% interval must be below 2 for" in paragraph
    aided, unaided = json.loads(sizing.attrs["true_values"])["mean 'seconds'"]
    assert aided - unaided == pytest.approx(-1)
    assert "condition" not in paragraph + str(sizing)
    assert "n0_needed" not in sizing


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("table", "plan"),
    [
        (TRIAL, FASTER | {"effect": -3}),
        (PATIENTS, FASTER | {"effect": 0, "margin": 3, "missing": 0.2, "groups": 2}),
        (TRIAL, {"outcome": "correct", "effect": 0.07}),
    ],
)
def test_simulated_outcomes_have_the_planned_power_and_level(table, plan):
    sizing = mcsim.size(table, **plan, readers=8, simulate=True).isel(n_readers=0)
    assert sizing.cases_needed.item() == pytest.approx(sizing.formula_cases.item(), rel=0.15)
    level = 0.025 if "margin" in plan else 0.05
    errors = sizing.simulated_type_one_error.item()
    se = sizing.simulated_type_one_error_se.item()
    assert level / 2 < errors < level + 4 * se
    assert errors_off(sizing.simulated_power.item(), level, sizing.simulated_power_se.item()) > 4


def test_equal_weights_and_their_scale_change_no_plan():
    def power(table, **options):
        return mcsim.size(table, effect=0.02, **options, **SIZE).power.item()

    assert power(TRIAL.assign(weight=3), **WEIGHTS) == pytest.approx(power(TRIAL))
    weighted = power(TRIAL, **WEIGHTS)
    assert power(TRIAL.assign(weight=7 * TRIAL.weight), **WEIGHTS) == pytest.approx(weighted)
    assert weighted != pytest.approx(power(TRIAL), abs=0.01)


def test_accuracy_is_planned_as_the_outcome_correct_and_npv_as_the_ppv_of_the_opposite():
    plan = {"effect": 0.04, "reference": "unaided", **SIZE}
    accuracy = mcsim.size(TRIAL, threshold=3, endpoint="accuracy", **plan)
    correct = mcsim.size(TRIAL, outcome="correct", **plan)
    assert accuracy.power.item() == pytest.approx(correct.power.item())
    opposite = TRIAL.assign(truth=1 - TRIAL.truth, score=6 - TRIAL.score)
    npv = mcsim.size(TRIAL, threshold=3, endpoint="npv", **plan)
    ppv = mcsim.size(opposite, threshold=4, endpoint="ppv", **plan)
    assert npv.power.item() == pytest.approx(ppv.power.item())


def test_a_predictive_value_is_co_primary_with_a_rate():
    shared = {"threshold": 3, "reference": "unaided"}
    analysis = mcsim.analyze(TRIAL, margin={"sensitivity": 0.05, "ppv": 0.06}, **shared)
    both = mcsim.size(analysis, **SIZE)
    for endpoint, margin in [("sensitivity", 0.05), ("ppv", 0.06)]:
        alone = mcsim.size(TRIAL, endpoint=endpoint, margin=margin, **shared, **SIZE)
        assert both[f"power_{endpoint}"].item() == pytest.approx(alone.power.item())
    assert "Taylor linearisation" in protocol_paragraph(both)


def test_a_size_that_would_have_been_simulated_is_called_rough():
    plan = {"threshold": 3, "endpoint": "npv", "reference": "unaided", "readers": 8}
    rough = mcsim.size(TRIAL, margin=0.01, effect=0.2, **plan)
    assert "The size is rough" in protocol_paragraph(rough)
    assert "rough" not in str(mcsim.size(TRIAL, margin=0.03, **plan))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"outcome": "seconds", "margin": 2}, "which way 'seconds' improves"),
        (FASTER | {"effect": 3}, "below 0, not 3"),
        (FASTER | {"effect": 3, "margin": 2}, "inferior by the whole"),
        (FASTER | {"effect": -3, "prevalence": 0.3}, "is a plain mean"),
        (FASTER | {"effect": -3, "endpoint": "auc"}, "is the endpoint"),
        (FASTER | {"effect": -3, "per_patient": 2}, "cannot be assumed for an outcome"),
        (FASTER | {"effect": -150}, "no 'seconds' is below 0"),
        (FASTER | {"effect": -3, "cost": {"read": 1, "present": 5}}, "has no truths"),
        ({"effect": 0.05, "better": "lower"}, "is for an"),
        ({"effect": 0.05, "simulate": True, **WEIGHTS}, "have no sampling weights"),
        ({"effect": 0.05, "endpoint": "ppv"}, "needs a"),
        ({"effect": 0.05, "endpoint": "ppv", "threshold": 3, "prevalence": 0.1}, "like the pilot"),
    ],
)
def test_what_cannot_be_planned_is_refused_with_its_cause(options, cause):
    with pytest.raises(mcsim.InputError, match=cause):
        mcsim.size(TRIAL, **options, **SIZE)


def test_predictive_values_need_a_pilot_in_which_every_reader_makes_the_call():
    plan = {"endpoint": "ppv", "effect": 0.05}
    with pytest.raises(mcsim.InputError, match="only from a pilot"):
        mcsim.size(config(model=TWO_MODALITIES), threshold=0.5, **plan)
    is_timid = (TRIAL.reader == TRIAL.reader[0]) & (TRIAL.modality == "aided")
    table = TRIAL.assign(score=TRIAL.score.mask(is_timid, TRIAL.score.clip(upper=2)))
    with pytest.raises(mcsim.InputError, match="made no positive call in modality 'aided'"):
        mcsim.size(table, threshold=3, **plan)


def test_the_command_plans_an_outcome():
    options = "--outcome seconds --better lower --margin 2 --reference unaided --readers 8"
    assert "(lower is better)" in " ".join(cli("size", PATH, *options.split()).output.split())


def test_one_row_of_three_sizes_is_shaded_by_its_powers():
    sizing = mcsim.size(TRIAL, effect=0.03, readers=8, cases=[50, 100, 200])
    (squares,) = mcsim.plot(sizing)["power"].axes[0].collections
    assert squares.get_array().tolist() == sizing.power.values.ravel().tolist()


def test_a_plan_names_no_direction_that_it_was_not_given_and_keeps_an_outcomes_digits():
    paragraph = protocol_paragraph(mcsim.size(TRIAL, outcome="seconds", effect=-8, **SIZE))
    assert "with one modality and" in paragraph
    table = TRIAL.assign(seconds=1000 * TRIAL.seconds)
    goal = {"goal": 80_250, "effect": -15_000, "better": "lower", "modalities": "aided"}
    paragraph = protocol_paragraph(mcsim.size(table, outcome="seconds", **goal, readers=20))
    assert "below the goal of 80250 if it is truly 65250" in paragraph
    assert "to assess aided" in paragraph


def test_a_weighted_plan_gives_the_prevalence_that_its_analysis_does():
    options = {"threshold": 3, **WEIGHTS}
    assert "weighted prevalence of 10.3%" in str(mcsim.analyze(TRIAL, **options))
    sizing = mcsim.size(TRIAL, endpoint="ppv", effect=0.05, **options, **SIZE)
    assert "make the prevalence 10.3%" in " ".join(str(sizing).split())


def test_a_ppv_has_no_more_power_than_its_chance_of_having_an_interval():
    """That needs two calls of each reader. Each calls 3% of cases, and fewer at the planned PPV."""
    rng = np.random.default_rng(0)
    case, reader = np.divmod(np.arange(8 * 4000), 8)
    truth = case < 200
    score = rng.random(len(case)) < np.where(truth, 0.3, 0.0158)
    table = pd.DataFrame({"reader": reader, "case": case, "truth": truth, "score": score})
    plan = {"endpoint": "ppv", "goal": 0.05, "effect": 0.85, "readers": 8, "cases": [200, 300]}
    power = mcsim.size(table, **plan).power.values.ravel()
    has_interval = stats.binom.sf(1, plan["cases"], 0.05 * 0.3 / 0.9) ** 8
    assert power == pytest.approx(has_interval, abs=0.06)
    few = table[(case < 100) | (case >= 3900)]
    one_call = few.assign(score=few.score.mask(few.reader == 0, few.case == 0))
    assert mcsim.analyze(one_call).modalities.popitem()[1]["ppv"]["ci"] is None


@pytest.mark.parametrize(
    ("factor", "words"),
    [(50, "96.0 (80% range 77.0 to 116)."), (1000, "1,920 (80% range 1,540 to 2,310).")],
)
def test_a_large_detectable_effect_is_written_as_a_plain_number(factor, words):
    table = TRIAL.assign(seconds=factor * TRIAL.seconds)
    assert words in " ".join(str(mcsim.size(table, outcome="seconds", **SIZE)).split())


def test_a_plan_names_a_modality_called_1_unless_it_is_the_only_one():
    table = TRIAL.assign(modality=TRIAL.modality.map({"aided": 1, "unaided": 2}))
    chosen = mcsim.size(table, modalities="1", readers=8)
    assert str(chosen).startswith("DataFrame for modality 1")
    assert "to assess modality 1" in protocol_paragraph(chosen)
    alone = mcsim.size(table[table.modality == 1].drop(columns="modality"), readers=8)
    assert "modality 1" not in str(alone) + protocol_paragraph(alone)


@pytest.mark.parametrize(("prevalence", "power"), [("0.4", "97.5"), ("1.5", "99.95")])
def test_a_protocol_gives_the_prevalence_and_the_power_that_were_asked_for(prevalence, power):
    asked = {"prevalence": float(prevalence) / 100, "power": float(power) / 100}
    sizing = mcsim.size(TRIAL, effect=0.05, readers=8, **asked)
    assert f"has {prevalence}% of its cases" in " ".join(str(sizing).split())
    assert f"cases, {prevalence}% of them" in protocol_paragraph(sizing)
    assert f"sized for {power}% power" in protocol_paragraph(sizing)
