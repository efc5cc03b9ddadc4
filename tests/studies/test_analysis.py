import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import (
    NORMAL,
    ROOT,
    TWO_MODALITIES,
    as_table,
    cli,
    config,
    errors_off,
    mean_errors_off,
    predict,
    run,
)

import mcsim
from mcsim.runs.execution.schedule import Schedule
from mcsim.stats.theory.expansion import weights
from mcsim.studies import analysis as result

PILOT = ROOT / "examples/pilot.csv"


def study(absent, present, modality="A"):
    """A table from scores with a row a reader."""
    rows = [
        (reader, modality, f"{truth}-{case}", truth, score)
        for truth, scores in enumerate((absent, present))
        for (reader, case), score in np.ndenumerate(np.array(scores, float))
    ]
    return pd.DataFrame(rows, columns=["reader", "modality", "case", "truth", "score"])


@pytest.fixture
def pilot():
    return pd.read_csv(PILOT)


def test_a_negative_variance_is_flagged():
    analysis = mcsim.analyze(study([[1, 3], [3, 1]], [[2, 4], [4, 2]]))
    found = analysis["modalities"]["A"]
    assert (found["auc"], found["variance"], found["negative_variance"]) == (0.75, -3 / 16, True)
    assert "negative" in str(analysis)


def test_negative_estimates_count_in_a_simulation():
    outcome = run(n_readers=2, n0=2, n1=2, analysis=True, replicates=1e5)
    assert outcome.negative_share > 0.02
    assert errors_off(outcome.estimator_bias, 0, outcome.estimator_bias_se) < 4
    assert errors_off(outcome.estimator_bias, 0.1 * outcome.ten_term, outcome.estimator_bias_se) > 4


def test_perfect_readers_get_a_real_interval():
    analysis = mcsim.analyze(study(np.zeros((7, 11)), np.ones((7, 13))), threshold=0.5)
    found = analysis["modalities"]["A"]
    assert (found["auc"], found["variance"], found["se"], found["hillis_ci"]) == (1, 0, None, None)
    assert 0.8 < found["ci"][0] < 0.95 and found["ci"][1] == 1 and found["p_value"] < 1e-6
    exact = stats.binomtest(13, 13).proportion_ci()
    assert found["sensitivity"]["ci"] == pytest.approx(list(exact))


def test_identical_modalities(pilot):
    one = pilot[pilot.modality == "new"]
    (found,) = mcsim.analyze(pd.concat([one, one.assign(modality="copy")]))["differences"]
    assert (found["estimate"], found["variance"], found["p_value"]) == (0, 0, 1)
    assert found["alpha"] == [0] * 7


def test_identical_readers_give_infinite_degrees_of_freedom():
    analysis = mcsim.analyze(study([[1, 3, 5]] * 3, [[2, 4, 6, 7]] * 3))
    assert analysis["modalities"]["A"]["df"] == np.inf
    strict = json.loads(analysis.to_json(), parse_constant=pytest.fail)
    assert float(strict["modalities"]["A"]["df"]) == np.inf


def test_negated_scores_are_never_flipped(pilot):
    plain, negated = (
        mcsim.analyze(pilot.assign(score=s * pilot.score))["modalities"]["new"] for s in (1, -1)
    )
    assert negated["auc"] == pytest.approx(1 - plain["auc"])
    assert negated["variance"] == pytest.approx(plain["variance"])


@pytest.mark.parametrize(
    ("absent", "present", "cause"),
    [([[1, 3]], [[2, 4]], "one reader"), ([[2], [2]], [[2, 4], [3, 2]], "one signal-absent case")],
)
def test_what_cannot_be_estimated_is_named(absent, present, cause):
    analysis = mcsim.analyze(study(absent, present))
    found = analysis["modalities"]["A"]
    assert (found["auc"], found["variance"], found["ci"]) == (0.75, None, None)
    assert f"with {cause}, the variance, the interval, α1" in analysis["notes"][0]


def test_one_fixed_reader_has_the_variance_of_the_wilcoxon_statistic():
    found = mcsim.analyze(study([[1, 3]], [[2, 4]]), fixed_readers=True)["modalities"]["A"]
    assert found["variance"] == found["readers"]["0"]["variance"] == 0.75**2 - 0.5


def test_shuffling_and_renaming_change_nothing(pilot):
    names = {1: "01", 2: "1", 3: 10007, 4: "Dr. Ünal", 5: "NA"}
    renamed = pilot.assign(reader=pilot.reader.map(names), case=pilot.case * 10007)
    shuffled = mcsim.analyze(renamed.sample(frac=1, random_state=1))
    assert shuffled == mcsim.analyze(renamed)
    assert set(shuffled["modalities"]["new"]["readers"]) == set(map(str, names.values()))
    original = mcsim.analyze(pilot)["differences"][0]
    assert shuffled["differences"][0]["p_value"] == pytest.approx(original["p_value"])


def test_readers_weigh_equally_whatever_their_workload(pilot):
    found = mcsim.analyze(pilot[(pilot.reader == 1) | (pilot.case % 8 == 0)])["modalities"]["new"]
    assert [reader["n0"] for reader in found["readers"].values()] == [40, 5, 5, 5, 5]
    assert found["auc"] == pytest.approx(np.mean([r["auc"] for r in found["readers"].values()]))


@pytest.mark.lengthy
@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 6), st.integers(1, 3))
def test_the_variance_is_the_expansion_of_the_estimated_coefficients(seed, readers, n0, k):
    table = mcsim.sample(
        config(TWO_MODALITIES | {"thresholds": [0, 1]}, readers, n0, 4, k, seed=seed)
    )
    analysis = mcsim.analyze(table)
    for found in [*analysis["modalities"].values(), *analysis["differences"]]:
        assert (found["beta"] is None) == (k == 1)
        ten = (
            [*found["alpha"], 0, 0, 0]
            if k == 1
            else found["alpha"][:4] + found["beta"] + found["delta"]
        )
        assert found["variance"] == pytest.approx(weights(readers, n0, 4, k) @ ten, abs=1e-12)


@pytest.mark.lengthy
def test_a_simulated_analysis_is_the_analysis_of_a_table():
    settings = config(TWO_MODALITIES, 4, 9, 8, design={"workloads": [1, 0.5]}, analysis=True)
    loaded = mcsim.load_config(settings | {"replicates": 40})
    (supply,) = Schedule(loaded).sweep[0].job.supplies(0, 40)
    batch, studies = next(supply.batches(loaded.design, 48, ranks_only=True))
    found = [mcsim.analyze(as_table(batch, index)) for index in range(studies)]
    outcome = mcsim.run(loaded).squeeze()
    for name, entries in {
        "A": [one["modalities"]["A"] for one in found],
        "A - B": [one["differences"][0] for one in found],
    }.items():
        simulated = outcome.sel(modality=name)
        variance, p, ci = (
            np.array([e[key] for e in entries]) for key in ("variance", "p_value", "ci")
        )
        assert simulated.estimated_variance.item() == pytest.approx(variance.mean())
        assert simulated.rejection_rate.item() == pytest.approx(np.mean(p < 0.05))
        covered = (ci[:, 0] <= simulated.mu.item()) & (simulated.mu.item() <= ci[:, 1])
        assert simulated.coverage.item() == pytest.approx(covered.mean())


def test_sensitivity_and_specificity(pilot):
    analysis = mcsim.analyze(pilot, threshold=3)
    new = pilot[pilot.modality == "new"]
    for name, truth in {"specificity": 0, "sensitivity": 1}.items():
        right = (
            new[new.truth == truth].pivot(index="reader", columns="case", values="score") >= 3
        ) == truth
        between = np.cov(right)[np.triu_indices(5, 1)].mean() / 40
        found = analysis["modalities"]["new"][name]
        assert found["estimate"] == pytest.approx(right.values.mean())
        assert found["variance"] == pytest.approx(right.mean(axis=1).var() / 5 + between)


def test_non_inferiority_agrees_with_the_interval(pilot):
    (plain,) = mcsim.analyze(pilot, margin=0.5)["differences"]
    (found,) = mcsim.analyze(pilot, margin=plain["ci"][1])["differences"]
    assert found["non_inferiority"]["standard"]["p_value"] == pytest.approx(0.025)
    assert found["non_inferiority"]["new"]["p_value"] < 0.025


def test_three_modalities_get_holms_adjustment():
    layers = {
        name: {"cases": {"separation": d, "variance": 0.1}}
        for name, d in zip("ABC", (0, 0.3, 1), strict=True)
    }
    found = mcsim.analyze(mcsim.sample(config(NORMAL | {"modalities": layers}, 5, 30, 30)))[
        "differences"
    ]
    assert [entry["modalities"] for entry in found] == [["A", "B"], ["A", "C"], ["B", "C"]]
    raw, adjusted = np.array(sorted((entry["p_value"], entry["p_holm"]) for entry in found)).T
    assert adjusted == pytest.approx(np.maximum.accumulate(raw * [3, 2, 1]).clip(max=1))


def repeated_analyses(make, **options):
    rng = np.random.default_rng(1)
    found = [mcsim.analyze(make(rng), **options)["differences"][0] for _ in range(400)]
    return (np.array([entry[key] for entry in found]) for key in ("estimate", "variance"))


@pytest.mark.parametrize("kind", ["algorithm", "fixed readers"])
@pytest.mark.slow
def test_variances_with_fixed_readers_are_unbiased(kind):
    def make(rng):
        cases = rng.normal(size=(2, 1, 15))
        skills = (
            np.array([[0.3], [1], [2.5]]) if kind == "fixed readers" else rng.normal(1, 0.7, (3, 1))
        )
        absent, present = cases + rng.normal(size=(2, 3, 15))
        machine = cases + rng.normal(size=(2, 1, 15))
        return pd.concat([study(absent, present + skills), study(machine[0], machine[1] + 1, "AI")])

    estimate, variance = repeated_analyses(make, fixed_readers=kind == "fixed readers")
    squares = (estimate - estimate.mean()) ** 2
    assert mean_errors_off(variance - squares, 0) < 4 < mean_errors_off(1.5 * variance - squares, 0)


def test_an_algorithm_among_the_readers(pilot):
    new = pilot[pilot.modality == "new"]
    (flagged,) = mcsim.analyze(new, algorithm="5")["differences"]
    (apart,) = mcsim.analyze(new.assign(modality=np.where(new.reader == 5, "b", "a")))[
        "differences"
    ]
    assert flagged["modalities"] == ["readers", "reader 5"]
    assert flagged["ci"] == apart["ci"] is not None


def test_modalities_that_share_no_case_or_reader(pilot):
    other = pilot.modality == "standard"
    analysis = mcsim.analyze(
        pilot.assign(case=pilot.case + 1000 * other, reader=pilot.reader + 10 * other)
    )
    parts = [entry["variance"] for entry in analysis["modalities"].values()]
    assert analysis["differences"][0]["variance"] == pytest.approx(sum(parts))
    assert analysis["differences"][0]["ci"] is not None


def test_a_hundred_thousand_cases():
    table = mcsim.sample(config(n_readers=3, n0=50_000, n1=50_000))
    found = mcsim.analyze(table)["modalities"]["A"]
    first = table[table.reader == 1]
    wins = stats.mannwhitneyu(
        first.score[first.truth == 1], first.score[first.truth == 0]
    ).statistic
    assert found["readers"]["1"]["auc"] == pytest.approx(wins / 50_000**2, abs=1e-14)
    assert 0 < found["alpha"][0] < 0.25
    assert sum(found["alpha"]) < 0.25


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"groups": 2},
        {"workloads": [1, 1, 0.5, 0.25]},
        {"paired_absent": False, "paired_present": False},
        {"paired_readers": False},
    ],
)
@pytest.mark.parametrize("thresholds", [None, [0, 0.5, 1, 1.5]])
def test_the_estimate_is_unbiased_and_the_interval_covers(design, thresholds):
    model = TWO_MODALITIES | {"thresholds": thresholds}
    outcome = run(model, 8, 40, 40, design=design, analysis=True, replicates=4000)
    assert errors_off(outcome.estimator_bias, 0, outcome.estimator_bias_se) < 4
    assert errors_off(outcome.estimator_bias, 0.1 * outcome.ten_term, outcome.estimator_bias_se) > 4
    difference = outcome.sel(modality="A - B")
    assert difference.coverage > 0.94 - 4 * difference.coverage_se  # the test is approximate
    narrow = run(model, 8, 40, 40, design=design, analysis={"alpha": 0.2}, replicates=4000).isel(
        modality=2
    )
    assert narrow.coverage < 0.94 - 4 * narrow.coverage_se


def test_formula_power_is_near_simulated_power():
    outcome = run(
        TWO_MODALITIES,
        10,
        100,
        100,
        axes={"modalities.B.cases.separation": [0.15, 0.45]},
        analysis=True,
        replicates=4000,
    )
    found = outcome.sel(modality="A - B")
    allowed = 0.03 + 4 * found.rejection_rate_se  # the formula is approximate
    assert (abs(found.rejection_rate - found.formula_power) < allowed).all()
    assert (abs(found.rejection_rate - found.formula_power.values[::-1]) > allowed).all()
    sized = mcsim.size(predict(TWO_MODALITIES, 10, 100, 100), readers=10, cases=200)
    analysed = predict(TWO_MODALITIES, 10, 100, 100, analysis=True)
    assert sized.power.item() == pytest.approx(analysed.formula_power[-1].item())


@pytest.mark.slow
def test_the_command(tmp_path):
    outcome = cli("analyze", PILOT, "--json", "--threshold", 3, "--margin", 0.05, "-o", "figures")
    assert json.loads(outcome.stdout) == mcsim.analyze(PILOT, threshold=3, margin=0.05)
    drawn = {"roc", "variance", "forest", "forest_sensitivity", "forest_specificity", "reads"}
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == drawn
    assert "AUC: new against standard" in cli("analyze", PILOT, "--margin", 0.05).stdout
    assert "alpha: must be strictly between 0 and 1" in cli("analyze", PILOT, "--alpha", 5).stderr


def test_the_roc_figure_has_the_area_of_the_estimate():
    analysis = mcsim.analyze(PILOT)
    curve = next(
        line for line in mcsim.plot(analysis)["roc"].axes[0].lines if "new" in line.get_label()
    )
    area = np.trapezoid(curve.get_ydata(), curve.get_xdata())
    assert area == pytest.approx(analysis["modalities"]["new"]["auc"], abs=1e-3)


def test_an_analysis_and_a_sizing_display_users_text_as_text(pilot):
    analysis = mcsim.analyze(pilot.replace({"new": "<b>new</b>"}))
    sizing = mcsim.size(analysis, effect=0.05)
    for shown in (analysis._repr_html_(), sizing._repr_html_()):
        assert "<table" in shown and "&lt;b&gt;new" in shown and "<b>" not in shown
    assert "Cases needed" in str(sizing) and "Dimensions" in str(sizing.sel(n_readers=5))


def test_the_types_of_an_analysis_are_its_keys(pilot):
    analysis = mcsim.analyze(pilot, threshold=3, margin=0.05, goal=0.7)
    modality = analysis.modalities["new"]
    (difference,) = analysis.differences
    entries = {
        result.Modality: modality,
        result.Difference: difference,
        result.Reader: modality["readers"]["1"],
        result.Settings: analysis["settings"],
        result.OneSided: difference["non_inferiority"]["new"],
        result.Rate: modality["sensitivity"] | difference["sensitivity"],
    }
    of_other_merits = {"lesion_sensitivity", "false_marks_per_case", "fits"}
    for kind, entry in entries.items():
        assert set(entry) == set(kind.__annotations__) - of_other_merits


def test_a_simulated_rate_is_analysed_as_a_real_one_is():
    merit = {"kind": "sensitivity", "threshold": 1}
    found = run(TWO_MODALITIES, 6, 4, 30, merit=merit, analysis=True, decompose=True)
    assert errors_off(found.estimator_bias, 0, found.estimator_bias_se) < 4
    assert errors_off(found.estimator_bias, 0.1 * found.ten_term, found.estimator_bias_se) > 4
    assert "measured_component" in found
