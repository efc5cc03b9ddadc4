"""Each tail of the intervals and tests, their published limits, and how they move with the data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from support import errors_off, made_up_study, mean_errors_off

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands import Auc, DPrime, PartialAuc, Sensitivity
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.critical_values import clopper_pearson_low
from mcsim.stats.methods import METHODS, default_method

DIFFERENCE = np.array([1.0, -1])


def calls(misses, cases):
    """Sensitivity alone. Each reader misses the cases that `misses` lists for them."""
    rows = [
        (reader, case, 1, int(case not in own))
        for reader, own in enumerate(misses)
        for case in range(cases)
    ]
    return pd.DataFrame(rows, columns=["reader", "case", "truth", "score"])


def sensitivity(table, **options):
    (entry,) = mcsim.analyze(table, **options).modalities.values()
    return entry["sensitivity"]


@pytest.mark.parametrize(("right", "cases"), [(99, 100), (90, 100), (10, 10), (0, 7), (3, 5)])
def test_one_readers_rate_gets_clopper_and_pearsons_interval(right, cases):
    found = sensitivity(calls([range(cases - right)], cases), fixed_readers=True)
    assert found["ci"] == pytest.approx(list(stats.binomtest(right, cases).proportion_ci()))


def test_the_series_for_many_studies_is_the_beta_quantile():
    successes, failures = np.random.default_rng(0).lognormal(2, 2.5, (2, 2000))
    exact = stats.beta.ppf(0.025, successes, failures + 1)
    assert clopper_pearson_low(successes, failures, 0.05) == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize("readers", [2, 3, 5])
def test_fewer_misses_hardly_ever_lower_the_limit(readers):
    rng = np.random.default_rng(readers)
    for _ in range(4):
        misses = [set() for _ in range(readers)]
        limits = []
        for _ in range(8):
            limits.append(sensitivity(calls(misses, 100))["ci"][0])
            misses[rng.integers(readers)].add(rng.integers(6))
        assert np.diff(limits).max() < 0.025


def test_readers_of_their_own_cases_who_happen_to_tie_are_worth_only_their_reads():
    table = calls([[0], [0], [0], [0]], 30)
    table["case"] += 100 * table["reader"]
    assert sensitivity(table)["ci"] == pytest.approx(
        list(stats.binomtest(116, 120).proportion_ci())
    )


def farrington_manning_z(right, cases, null):
    def loss(first):
        return -stats.binom.logpmf(right, cases, [first, first - null]).sum()

    ends = max(null, 0) + 1e-9, min(1 + null, 1) - 1e-9
    first = optimize.minimize_scalar(loss, bounds=ends, options={"xatol": 1e-12}).x
    shares = np.array([first, first - null])
    seen = np.divide(right, cases)
    return (seen[0] - seen[1] - null) / np.sqrt((shares * (1 - shares) / cases).sum())


def test_two_independent_rates_get_farrington_and_mannings_statistic():
    right = np.array([171, 142])
    cases = np.array([200, 150])
    arms = [calls([range(n - k)], n) for k, n in zip(right, cases, strict=True)]
    table = pd.concat([arms[0].assign(modality="a"), arms[1].assign(modality="b")])
    table["case"] = table["modality"] + table["case"].astype(str)
    low, high = mcsim.analyze(table, fixed_readers=True).differences[0]["sensitivity"]["ci"]
    critical = stats.t.isf(0.025, 149)
    assert farrington_manning_z(right, cases, high) == pytest.approx(-critical, rel=1e-6)
    # Below, the restricted variance is less than the one observed, which is then kept.
    assert farrington_manning_z(right, cases, low) >= critical - 1e-6


def obuchowski_se(table):
    """Of one reader's difference of two AUCs, by Eqs. 2 to 7 of Obuchowski (1997)."""
    deviations = []
    for _, arm in table.groupby("modality"):
        absent, present = (arm[arm.truth == truth] for truth in (0, 1))
        wins = present.score.to_numpy()[:, None] > absent.score.to_numpy()
        by_truth = [
            pd.Series(wins.mean(axis=axis) - wins.mean()).groupby(own.patient.to_numpy()).sum()
            / len(own)
            for axis, own in enumerate((absent, present))
        ]
        deviations.append(by_truth)
    absent, present = (a - b for a, b in zip(*deviations, strict=True))
    own = sum(len(part) / (len(part) - 1) * (part**2).sum() for part in (absent, present))
    patients = table.patient.nunique()
    return np.sqrt(own + 2 * patients / (patients - 1) * (absent * present).sum())


def test_delong_with_patients_is_obuchowskis_estimator():
    table = made_up_study({"a": 1.5, "b": 1}, readers=1, cases=30)
    table["patient"] = np.random.default_rng(1).geometric(0.15, 60)[table.case]
    (found,) = mcsim.analyze(table, method="delong", fixed_readers=True).differences
    assert found["se"] == pytest.approx(obuchowski_se(table), rel=1e-10)


def simulated(readers, cases, separations, reader_sd=0.15, studies=4096):
    """A batch whose scores vary by 1 within a reader and truth."""
    rng = np.random.default_rng(3)
    scores = 0.48 * rng.normal(size=(1, 1, 2, cases, studies))
    scores = scores + 0.36 * rng.normal(size=(2, 1, 2, cases, studies))
    scores = scores + 0.8 * rng.normal(size=(2, readers, 2, cases, studies))
    scores += reader_sd * rng.normal(size=(2, readers, 2, 1, studies))
    scores[:, :, 1] += np.reshape(separations, (2, 1, 1, 1))
    scores = scores.reshape(2 * readers, 2, cases, studies)
    layout = Design().layout(Cell(readers, cases, cases), "AB")
    return Batch(layout, scores[:, 0].copy(), scores[:, 1].copy())


def exceeds(events, limit):
    """By more than chance allows."""
    return events.mean() > limit and mean_errors_off(events, limit) > 3


@pytest.mark.parametrize(
    ("readers", "cases", "fixed", "reader_sd"), [(2, 100, (), 0.2), (5, 8, (0, 1), 0)]
)
def test_few_readers_or_cases_keep_the_level_that_hillis_loses(readers, cases, fixed, reader_sd):
    batch = simulated(readers, cases, [0.7, 0.7], reader_sd)
    found = METHODS["unbiased"](Estimates(batch, Sensitivity(threshold=0)), DIFFERENCE, fixed)
    low, high = found.interval(0.05)
    assert not exceeds((low > 0) | (high < 0), 0.07)
    assert exceeds(found.hillis_p_value(0) < 0.05, 0.07)


@pytest.mark.parametrize("estimand", [Auc(), Sensitivity(threshold=0)], ids=["auc", "rate"])
def test_a_margin_holds_its_level_at_high_accuracy(estimand):
    scale = np.sqrt((1 + 0.15**2) * len(estimand.truths))
    batch = simulated(8, 20, scale * stats.norm.ppf([0.93, 0.98]))
    found = METHODS["unbiased"](Estimates(batch, estimand), DIFFERENCE, ())
    assert not exceeds(found.margin_interval(0.05)[0] > -0.05, 0.035)
    assert exceeds(found.hillis_interval(0.05)[0] > -0.05, 0.035)


def test_a_partial_auc_is_covered_and_stays_within_its_bounds():
    estimand = PartialAuc(max_fpf=0.2)
    batch = simulated(4, 20, [2.5, 2.5], reader_sd=0, studies=1024)
    fpf = np.linspace(0, 0.2, 20_001)
    true = np.trapezoid(stats.norm.cdf(2.5 + stats.norm.ppf(fpf)), fpf)
    found = METHODS["jackknife"](Estimates(batch, estimand), np.array([1.0, 0]), ())
    low, high = found.interval(0.05)
    assert low.min() >= 0 and high.max() <= 0.2
    assert not exceeds((low > true) | (high < true), 0.065)
    low, high = found.hillis_interval(0.05)
    assert exceeds((low > true) | (high < true), 0.065)


def test_a_perfect_arm_is_no_weaker_evidence_than_one_with_a_miss():
    rng = np.random.default_rng(2)
    worse = calls([rng.choice(25, 4, replace=False) for _ in range(8)], 25).assign(modality="b")
    p_values = []
    for misses in ([[]] * 8, [[0]] + [[]] * 7):
        table = pd.concat([calls(misses, 25).assign(modality="a"), worse])
        (found,) = mcsim.analyze(table, fixed_readers=True).differences
        p_values.append(found["sensitivity"]["p_value"])
    assert p_values[0] <= p_values[1] < 0.001


def test_two_perfect_arms_get_an_interval():
    table = made_up_study({"a": 50, "b": 50}, cases=30)
    (found,) = mcsim.analyze(table).differences
    assert found["hillis_ci"] is None and found["test"] == "score"
    assert -0.1 < found["ci"][0] == pytest.approx(-found["ci"][1]) and found["ci"][1] > 0.02


@pytest.mark.lengthy
@settings(max_examples=40)
@given(
    st.integers(0, 1000),
    st.sampled_from([Auc(), Sensitivity(threshold=1), PartialAuc(max_fpf=0.3), DPrime()]),
    st.sampled_from([(2, ()), (5, ()), (3, (0, 1)), (1, (0, 1))]),
    st.sampled_from([5, 12, 40]),
    st.floats(0, 5),
    st.sampled_from([0.01, 0.05, 0.2]),
)
def test_every_p_agrees_with_its_interval(seed, estimand, panel, cases, separation, level):
    readers, fixed = panel
    table = made_up_study({"a": separation, "b": 0.8 * separation}, readers, cases, seed)
    estimates = Estimates(mcsim.analyze(table, fixed_readers=True).study.batch, estimand)
    method = METHODS[default_method(estimand)]
    for contrast in ([1.0, 0], DIFFERENCE):
        found = method(estimates, np.array(contrast), fixed)
        low, high = found.interval(level)
        assert low <= found.estimate <= high and low < high
        for end in (low.item(), high.item()):
            if abs(end) not in estimand.bounds:
                assert found.p_value(end) == pytest.approx(level, rel=1e-4)
    low, high = found.margin_interval(level)
    assert (found.p_value(0) < level) == (low > 0 or high < 0)
    if -0.99 * np.ptp(estimand.bounds) < low < 0:
        assert found.margin_p_value(-low.item()) == pytest.approx(level / 2, rel=1e-4)
    mirrored = method(estimates, -DIFFERENCE, fixed).margin_interval(level)
    assert errors_off(np.array(mirrored), -np.array([high, low]), 1e-7) < 1
