"""What a plan promises, and that it says one thing."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from support import ROOT, TWO_MODALITIES, config, errors_off, made_up_study, run

import mcsim
from mcsim.planning import checking
from mcsim.planning.prose.protocol import promise, protocol_paragraph
from mcsim.stats.theory.normal_moments import NormalForm, at_other_means, auc_moments

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
OWN = {"cases": {"variance": 0.1}, "readers": {"variance": 0.005, "case_interaction": 0.4}}


def model(auc, other=None):
    """Scores vary by 1.025 in all."""
    first, second = stats.norm.ppf([auc, other or auc]) * np.sqrt(2 * 1.025)
    shifted = OWN | {"cases": {"variance": 0.1, "separation": float(second - first)}}
    return {
        "cases": {"separation": float(first), "variance": 0.3},
        "readers": {"variance": 0.02, "case_interaction": 0.2},
        "modalities": {"A": OWN, "B": shifted},
    }


def true_power(sized, model, contrast, **analysis):
    sizes = sized.n_readers.item(), int(sized.n0_needed.item()), int(sized.n1_needed.item())
    found = run(model, *sizes, analysis=analysis or True, replicates=6000).sel(modality=contrast)
    return found.rejection_rate.item(), found.rejection_rate_se.item()


def test_a_normal_models_terms_are_moved_to_those_of_the_moved_model():
    shared = np.array([[0.3, 0.4], [0.02, 0.05], [0.2, 0.2], [0, 0], [0.1, 0.1]])
    own = np.tile([[0.1, 0.1], [0.01, 0.01], [0.2, 0.3], [0.2, 0.2], [0, 0]], (2, 1, 1))
    pairs = np.transpose(np.triu_indices(2))
    before, after = (
        auc_moments(NormalForm(np.array(separations), shared, own), pairs)
        for separations in ([2.5, 2.2], [0.4, 1])
    )
    assert at_other_means(before, after.means).coefficients == pytest.approx(
        after.coefficients, abs=2e-5
    )
    assert before.coefficients != pytest.approx(after.coefficients, abs=1e-2)


def test_one_modality_is_sized_for_the_variance_at_its_planned_value():
    sized = mcsim.size(config(model(0.93), n0=6), modalities="A", effect=0.1, readers=8)
    power, se = true_power(sized, model(0.6), "A")
    assert abs(power - 0.8) < 0.04 and "The true AUC is taken as 0.600." in str(sized)
    assert errors_off(true_power(sized, model(0.57), "A")[0], 0.8, se) > 10


@pytest.mark.parametrize(
    ("aucs", "plan"),
    [
        ((0.96, 0.92), {}),
        ((0.95, 0.95), {"margin": 0.03}),
        ((0.95, 0.91), {"fixed_readers": True}),
    ],
)
def test_the_formula_is_within_four_points_at_high_accuracy(aucs, plan):
    sized = mcsim.size(config(model(*aucs), n0=6), readers=8, **plan)
    assert abs(true_power(sized, model(*aucs), "A - B", **plan)[0] - 0.8) < 0.04


@pytest.mark.lengthy
def test_a_size_that_turns_on_single_mistakes_is_simulated_unasked():
    plan = {"auc": 0.9, "endpoint": "sensitivity", "margin": 0.08, "fixed_readers": True}
    sparse = mcsim.size(assume={"sensitivity": 0.99}, readers=2, **plan)
    assert sparse.simulated_power > 0.77 and "too rough were simulated" in str(sparse)
    assert "simulated_power" not in mcsim.size(assume={"sensitivity": 0.9}, readers=2, **plan)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "plan",
    [
        {"effect": 0.05},
        {"effect": 0.05, "design": "unpaired-cases"},
        {"margin": 0.05},
        {"margin": 0.05, "effect": 0.01, "fixed_readers": True},
        {"threshold": 3, "effect": 0.12},
    ],
)
def test_no_plan_depends_on_the_alphabet(plan):
    renamed = PILOT.assign(modality=PILOT.modality.replace("new", "zeta"))
    found, expected = (mcsim.size(table, readers=12, **plan) for table in (renamed, PILOT))
    for name in ("power", "cases_needed", "cases_needed_low"):
        assert found[name].values == pytest.approx(expected[name].values)


@pytest.mark.parametrize(("tested", "reference"), [("new", "standard"), ("standard", "new")])
def test_a_reference_settles_the_direction_of_a_margin(tested, reference):
    plan = {"margin": 0.04, "effect": 0.01, "readers": 12}
    sized = mcsim.size(PILOT, reference=reference, **plan)
    assert f"that {tested} is non-inferior to {reference}" in protocol_paragraph(sized)
    assert f"0.927 with {tested} and 0.917 with {reference}" in protocol_paragraph(sized)
    assert sized.identical(mcsim.size(mcsim.analyze(PILOT, reference=reference), **plan))
    either = mcsim.size(PILOT, **plan)
    assert either.cases_needed >= sized.cases_needed
    assert "whichever modality is the reference" in protocol_paragraph(either)


@pytest.mark.parametrize(
    ("plan", "credited", "other"),
    [
        ({"readers": 8}, "Hillis", "Farrington"),
        ({"readers": 8, "fixed_readers": True}, "Farrington", "Hillis"),
        ({"readers": 8, "modalities": "new"}, "Korn", "Hillis"),
    ],
)
def test_the_protocol_names_the_test_that_will_be_made(plan, credited, other):
    paragraph = protocol_paragraph(mcsim.size(PILOT, effect=0.1, **plan))
    assert credited in paragraph and other not in paragraph
    assert f"readers as {'fixed' if 'fixed_readers' in plan else 'random'}" in paragraph


def test_a_config_is_sized_for_its_own_method_or_not_at_all():
    bootstrap = config(TWO_MODALITIES, analysis={"methods": ["bootstrap"], "resamples": 10})
    for source in (bootstrap, mcsim.predict(bootstrap)):
        with pytest.raises(mcsim.InputError, match="is analysed by bootstrap"):
            mcsim.size(source)
    mixed = config(TWO_MODALITIES, analysis={"methods": ["bootstrap", "jackknife"]})
    assert "by the jackknife" in protocol_paragraph(mcsim.size(mixed, readers=20))


@pytest.mark.parametrize(("error", "is_kept"), [(0.03, True), (0.082, False)])
def test_a_size_whose_test_errs_too_often_is_withdrawn(monkeypatch, error, is_kept):
    found = checking.Share(error, 0.002)
    monkeypatch.setattr(checking, "simulated_type_one_error", lambda *_: found)
    sized = mcsim.size(auc=0.8, margin=0.1, readers=8, simulate=True)
    assert np.isfinite(sized.cases_needed.item()) == is_kept
    assert ("withdrawn: its simulated type I error is 0.082" in str(sized)) != is_kept
    assert ("readers will read" in protocol_paragraph(sized)) == is_kept


@pytest.mark.parametrize("true_need", [30, 500, np.inf])
def test_simulation_finds_the_size_however_wrong_the_formula_is(monkeypatch, true_need):
    def power(planned, readers, total):
        return checking.Share(stats.norm.cdf(2.8016 * np.sqrt(total / true_need) - 1.96), 0.003)

    monkeypatch.setattr(checking, "simulated_power", power)
    monkeypatch.setattr(checking, "simulated_type_one_error", lambda *_: checking.Share(0.05, 0))
    sized = mcsim.size(PILOT, effect=0.05, readers=12, simulate=True).squeeze("n_readers")
    if np.isinf(true_need):
        assert np.isnan(sized.cases_needed) and sized.best == pytest.approx(0.025, abs=1e-4)
        return
    assert sized.cases_needed == pytest.approx(true_need, rel=0.04)
    assert sized.cases_needed_low < sized.cases_needed
    assert not sized.cases_needed_high < sized.cases_needed


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("prices", "is_split"),
    [({"reader": 2000, "case": 100, "read": 5}, False), ({"reader": 20, "read": 5}, True)],
)
def test_the_cheapest_design_is_the_only_one_that_is_recommended(prices, is_split):
    sized = mcsim.size(PILOT, effect=0.07, cost=prices)
    row = sized.sel(n_readers=sized.cheapest_readers.item())
    assert (row.cases_needed, row.cost_needed) == (sized.cheapest_cases, sized.cheapest_cost)
    assert sized.cost_needed.min() == sized.cheapest_cost
    assert (sized.attrs["groups"] > 1) == is_split == ("fully crossed" not in str(sized))
    paragraph = protocol_paragraph(sized)
    prevalences = set(re.findall(r"(\d+)% of (?:them|its cases) with", f"{sized} {paragraph}"))
    assert prevalences == {f"{100 * sized.cheapest_prevalence.item():.0f}"}
    assert f"{row.n_readers.item()} readers will read {row.cases_needed:,.0f} cases" in paragraph
    assert re.search(f"the cases needed (is|starts at) {row.cases_needed_low:,.0f} ", paragraph)
    assert str(sized).count("recommended") == 1 and "alternative" in str(sized)


def test_a_pilot_with_a_perfect_arm_is_not_sized():
    with pytest.raises(mcsim.InputError, match="no variance in the AUC of a"):
        mcsim.size(made_up_study({"a": 50, "b": 2}), effect=0.05)


def test_the_better_modality_stays_the_better_one():
    for aucs in ((0.9, 0.8), (0.8, 0.9)):
        sized = mcsim.size(config(model(*aucs)), effect=0.04, readers=10)
        first, second = json.loads(sized.attrs["true_values"])["AUC"]
        assert (first - second) == pytest.approx(0.4 * (aucs[0] - aucs[1]))


def test_the_cheapest_is_chosen_after_every_simulation(monkeypatch):
    def checked(planned, readers, total):
        return {"cases_needed": 30 if readers == 20 else total, "simulated_power": 0.8} | {
            f"simulated_{name}": 0.01 for name in ("power_se", "type_one_error")
        }

    monkeypatch.setattr("mcsim.planning.checker.checked", checked)
    prices = {"reader": 100, "case": 50}
    sized = mcsim.size(PILOT, effect=0.05, readers=[8, 20, 40], cost=prices, simulate=True)
    assert (sized.cheapest_readers, sized.cheapest_cost) == (20, 3500)
    assert sized["cost"].min() == 3500 and "20 readers will read 30" in protocol_paragraph(sized)


@pytest.mark.lengthy
def test_the_formula_and_the_simulation_agree_on_a_pilot_whose_readers_differ_in_one_arm():
    sized = mcsim.size(PILOT, effect=0.05, readers=6, prevalence=0.4, simulate=True)
    assert abs(sized.formula_power - sized.simulated_power) < 0.03


def test_long_work_is_announced_with_the_formulas_answer_first(monkeypatch, capsys):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("mcsim.planning.checker.checked", interrupted)
    plan = {"auc": 0.85, "effect": 0.017, "readers": 50}
    with pytest.raises(KeyboardInterrupt):
        mcsim.size(simulate=True, **plan)
    needed = mcsim.size(**plan).cases_needed.item()
    notice = capsys.readouterr().err
    assert f"The formula gives {needed:,.0f} cases for 50 readers." in notice
    assert re.search(r"will take about [\d.]+ (s|min|h)", notice)


def test_a_reloaded_sizing_gives_the_same_page():
    sized = mcsim.size(PILOT, effect=0.05, readers=10, per_patient=2)
    sized.to_netcdf("sizing.nc")
    mcsim.report(xr.load_dataset("sizing.nc"), "page.html")
    assert protocol_paragraph(sized).split(".")[0] in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize(("at_first", "is_kept"), [(0.793, True), (0.777, False)])
def test_a_size_that_simulation_finds_short_is_raised(monkeypatch, at_first, is_kept):
    plan = {"effect": 0.05, "readers": 12}
    by_formula = mcsim.size(PILOT, **plan).cases_needed.item()

    def power(planned, readers, total):
        return checking.Share(at_first if total <= by_formula else 0.802, 0.003)

    monkeypatch.setattr(checking, "simulated_power", power)
    monkeypatch.setattr(checking, "simulated_type_one_error", lambda *_: checking.Share(0.05, 0))
    sized = mcsim.size(PILOT, simulate=True, **plan)
    assert (sized.cases_needed.item() == by_formula) == is_kept
    found = 0.793 if is_kept else 0.802
    for text in (promise(sized), protocol_paragraph(sized)):
        assert "is sized for 80% power to detect a difference of 0.05 in AUC" in text
        assert f"the power was {found} (Monte Carlo error 0.003)" in text
