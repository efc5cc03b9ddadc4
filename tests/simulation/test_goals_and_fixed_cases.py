"""Runs whose analysis has a goal, a margin of 0 or fixed cases."""

import numpy as np
import pytest
from scipy import stats
from support import NORMAL, TWO_MODALITIES, config, errors_off, predict, run

import mcsim
from mcsim.reports.simulated_tests import analysis_sentences


def test_a_goal_and_a_margin_of_zero_are_tested_on_one_side():
    true = predict(TWO_MODALITIES).mu.sel(modality="A").item()
    result = run(TWO_MODALITIES, 6, 30, 30, analysis={"goal": true, "margin": 0}, replicates=4000)
    a, b, difference = (result.squeeze().isel(modality=place) for place in range(3))
    assert a.rejection_rate == pytest.approx(a.too_high_share) and a.too_low_share > 0
    assert abs(b.rejection_rate - b.formula_power) < 0.02 + 4 * b.rejection_rate_se
    assert errors_off(b.rejection_rate, 0.025, b.rejection_rate_se) > 4
    # A is the worse one, which a two-sided test would often find.
    assert difference.rejection_rate < 0.005 and difference.formula_power < 0.005
    sentences = " ".join(analysis_sentences(result))
    assert f"goal of {true:g}, one-sided at the level 0.025" in sentences
    assert "superiority to the second" in sentences
    assert "against chance" not in sentences and "Non-inferiority" not in sentences


def test_fixed_cases_are_judged_against_the_value_on_those_cases():
    """The reference draws the cases, and has each study's true value in closed form."""
    readers = 5
    cases = 12
    analysis = {"fixed_cases": True, "interval": "hillis"}
    result = run(NORMAL, readers, cases, cases, analysis=analysis).squeeze()

    rng = np.random.default_rng(0)
    studies = 8000
    by_case = np.sqrt(0.3) * rng.normal(size=(2, studies, 1, cases))
    by_case[1] += 1.5
    by_reader = np.sqrt(0.06) * rng.normal(size=(2, studies, readers, 1))
    absent, present = (
        by_case + by_reader + np.sqrt(0.7) * rng.normal(size=(2, studies, readers, cases))
    )
    aucs = (present[..., None] > absent[..., None, :]).mean(axis=(2, 3))
    gaps = by_case[1][..., None] - by_case[0][..., None, :]
    true = stats.norm.cdf(gaps / np.sqrt(2 * 0.76)).mean(axis=(1, 2, 3))
    low, high = stats.ttest_1samp(aucs, 0.5, axis=1).confidence_interval()

    def errors_from(name, samples):
        se = np.hypot(result[f"{name}_se"], stats.sem(samples))
        return errors_off(result[name], samples.mean(), se)

    assert errors_from("coverage", 1.0 * ((low <= true) & (true <= high))) < 4
    assert errors_from("coverage", 1.0 * ((low <= true.mean()) & (true.mean() <= high))) > 4
    for name in ("true_variance", "point_mse"):
        assert errors_from(name, (aucs.mean(axis=1) - true) ** 2) < 4
    assert "Cases were taken as fixed." in " ".join(analysis_sentences(result))


def test_the_formula_counts_how_fixed_cases_differ_from_study_to_study():
    fixed = run(TWO_MODALITIES, 6, 30, 30, analysis={"fixed_cases": True}, replicates=4000)
    found = fixed.squeeze().isel(modality=2)
    assert abs(found.rejection_rate - found.formula_power) < 0.01 + 4 * found.rejection_rate_se
    random = predict(TWO_MODALITIES, 6, 30, 30, analysis=True).squeeze().isel(modality=2)
    assert errors_off(found.rejection_rate, random.formula_power, found.rejection_rate_se) > 8


@pytest.mark.parametrize(
    ("model", "top", "message"),
    [
        (NORMAL, {"analysis": {"margin": 0}}, "needs two modalities"),
        (NORMAL, {"analysis": {"goal": 80}}, "strictly between 0 and 1"),
        (NORMAL, {"analysis": {"fixed_cases": True, "methods": ["delong"]}}, "no variance over"),
        (
            {
                "cases": NORMAL["cases"],
                "modalities": {"A": {}, "B": {"readers": NORMAL["readers"]}},
            },
            {"analysis": {"fixed_cases": True}, "design": {"algorithm": "A"}},
            "cannot be simulated with an algorithm",
        ),
    ],
)
def test_hypotheses_that_mean_nothing_are_refused(model, top, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.load_config(config(model, **top))
