import numpy as np
import pytest
import xarray as xr
from scipy import stats
from support import LUMPY, NORMAL, ROOT, TWO_MODALITIES, config, errors_off, predict, run

import mcsim
from mcsim.runs.execution import driver
from mcsim.runs.execution.schedule import Schedule
from mcsim.runs.results.selection import ten

SCIPY = {
    "cases": {
        "kind": "scipy",
        "absent": {"name": "expon"},
        "present": {"name": "expon", "scale": 3},
    },
    "readers": {"kind": "scipy", "name": "laplace", "scale": 0.2, "case_interaction": 0.1},
    "noise": {"kind": "scipy", "name": "t", "df": 3, "scale": 0.5},
}
MODELS = {
    "normal": NORMAL,
    "unequal": NORMAL | {"noise": {"variance": [0.1, 2]}},
    "scipy": SCIPY,
    "noise spread": NORMAL | {"readers": {"variance": 0, "noise_spread": 0.8}},
    "ratings": NORMAL | {"thresholds": [0, 0.5, 1, 1.5]},
    "many ratings": NORMAL | {"thresholds": list(np.linspace(-1, 3, 20))},
    "discrete": {"cases": {"kind": "scipy", "name": "poisson", "mu": 2, "separation": 1}},
    "two modalities": TWO_MODALITIES,
    "two rated modalities": TWO_MODALITIES | {"thresholds": [0.5, 1]},
    "two scipy modalities": SCIPY | {"modalities": {"A": {}, "B": {"noise": {"variance": 1}}}},
}
DESIGNS = [
    {"groups": 2},
    {"paired_readers": False},
    {"paired_absent": False, "paired_present": False},
    {"groups": 2, "paired_readers": False, "paired_absent": False},
    {"workloads": [1, 0.5, 0.2]},
]


def assert_agrees_sharply(result):
    """Within four errors, where a prediction a tenth too high would not be."""
    error = np.hypot(result.variance_se, result.ten_term_se)
    assert errors_off(result["variance"], result.ten_term, error) < 4
    assert errors_off(result.auc_mean, result.mu, np.hypot(result.auc_mean_se, result.mu_se)) < 4
    assert mcsim.verdict(result)
    assert not mcsim.verdict(result.assign(ten_term=1.1 * result.ten_term))


@pytest.mark.parametrize("name", MODELS)
def test_the_expansion_holds(name):
    result = run(MODELS[name], n_readers=[1, 4], n0=[1, 9], n1=7, k=[1, 3])
    assert_agrees_sharply(result)
    assert (result.ten_term_se < 2 * result.variance_se).all()
    assert not mcsim.broken_constraints(result)
    assert "Eq. 74: variance" in mcsim.broken_constraints(
        result.assign(variance=result["variance"] + 1)
    )
    assert "Eq. 64: α1" in mcsim.broken_constraints(
        result.assign(constraint_value=-result.constraint_value)
    )


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", ["two modalities", "two rated modalities"])
def test_designs_are_simulated_as_predicted(design, model):
    result = run(MODELS[model], n_readers=5, n0=13, n1=9, k=[1, 2], design=design)
    assert_agrees_sharply(result)
    crossed = predict(MODELS[model], n_readers=5, n0=13, n1=9, k=[1, 2])
    assert errors_off(result["variance"], crossed.ten_term, result.variance_se) > 8


@pytest.mark.parametrize("cases", [(300, 200), (3, 2000)])
def test_larger_studies_agree(cases):
    assert_agrees_sharply(run(NORMAL, 2, *cases))


def test_studies_too_large_for_lanes_have_the_right_mean():
    result = run({"cases": NORMAL["cases"]}, 1, 200_000, 100_000, replicates=30)
    off = [errors_off(result.auc_mean, result.mu + d, result.auc_mean_se) for d in (0, 1e-3)]
    assert off[0] < 4 < off[1]


def test_a_readers_effect_is_drawn_for_each_truth():
    fit = mcsim.fit_coefficients(run(n_readers=[1, 4], n0=[10, 80], n1=[10, 80])).sel(
        coefficient="α4"
    )
    assert errors_off(fit.estimate, fit.predicted, fit.se) < 4 < fit.estimate / fit.se


def test_readers_who_differ_only_in_noise_have_a_reader_term():
    varied = predict(MODELS["noise spread"])
    alike = predict(NORMAL | {"readers": {"variance": 0}})
    assert varied.alpha[3] > 10 * varied.alpha_se[3]
    assert alike.alpha[3] == 0


def test_probes_recover_the_closed_form():
    as_scipy = NORMAL | {"noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}
    probed = predict(as_scipy, replicates=1e5)
    exact = predict()
    for name in ("mu", "alpha", "beta", "delta", "moment"):
        assert errors_off(probed[name], exact[name], probed[f"{name}_se"]) < 4
        assert errors_off(probed[name], 1.05 * exact[name], probed[f"{name}_se"]) > 4


@pytest.mark.lengthy
def test_probe_errors_are_honest():
    model = NORMAL | {"noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}
    predictions = [predict(model, seed=seed, replicates=100) for seed in range(60)]
    z = np.array([((p.ten_term - predict().ten_term) / p.ten_term_se).item() for p in predictions])
    assert (
        errors_off(z.var(), 1, np.sqrt(2 / 60)) < 4 < errors_off((2 * z).var(), 1, np.sqrt(2 / 60))
    )


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("thresholds", [None, [0, 1]])
def test_the_unit_of_the_scores_is_immaterial(scale, thresholds):
    def variance(unit):
        model = {
            "cases": {"separation": 1.5 * unit, "variance": unit**2},
            "noise": {"variance": unit**2},
            "thresholds": thresholds and [unit * cut for cut in thresholds],
        }
        return run(model)["variance"].item()

    assert variance(scale) == pytest.approx(variance(1), rel=1e-4)


def test_an_offset_of_a_million_changes_nothing():
    def variance(offset):
        cases = {"kind": "scipy", "name": "norm", "loc": offset, "scale": 0.01, "separation": 0.01}
        return run({"cases": cases, "noise": {"variance": 1e-4}})["variance"].item()

    assert variance(1e6) == pytest.approx(variance(0), rel=1e-5)


@pytest.mark.parametrize(("separation", "auc"), [(0, 0.5), (1e-30, 1), (-2, 0)])
def test_a_model_without_variance(separation, auc):
    result = run({"cases": {"separation": separation, "variance": 0}}, replicates=50)
    assert (result.auc_mean.item(), result.mu.item(), result["variance"].item()) == (auc, auc, 0)
    assert "agree in 1 of 1" in result.attrs["verdict"]


@pytest.mark.lengthy
def test_numbers_depend_on_neither_workers_nor_other_cells(monkeypatch):
    monkeypatch.setattr(driver, "_SECONDS_WORTH_A_POOL", -1)
    monkeypatch.setattr(driver, "_TASK_SECONDS", 0.01)
    plugin = mcsim.load_config(ROOT / "configs/lapsing_readers.yaml", {"replicates": 9_001})
    for settings in (config(n0=[40, 8], replicates=400_001), plugin):
        alone, shared = (mcsim.run(settings, jobs=jobs, progress=False) for jobs in (1, 2))
        assert alone.identical(shared)
    swept = run(n0=[40, 8], k=[2, 1])
    single = run(n0=8)
    assert swept["variance"].sel(n0=8, k=1) == single["variance"]
    assert run(seed=2)["variance"] != single["variance"]


def test_the_random_streams_have_not_changed():
    """If this fails on purpose, raise STREAM_VERSION. The margin is for CPUs without FMA."""
    results = [run(replicates=1e6), run(SCIPY, k=2, replicates=50_000), run(TWO_MODALITIES, k=2)]
    images = {"cases": LUMPY, "readers": {"kind": "npw"}, "noise": {"variance": 1}}
    results.append(run(images, k=2, replicates=500))
    assert {result.attrs["stream_version"] for result in results} == {4}
    means = [result.auc_mean.values.flat[0] for result in results]
    assert means == pytest.approx([0.8485430243, 0.7209832639, 0.816828125, 0.6810486111], abs=2e-7)


def test_a_missing_seed_is_drawn_and_reruns():
    first = run(seed=None)
    second = run(seed=None)
    assert first.attrs["seed"] != second.attrs["seed"]
    assert mcsim.run(first).identical(first)


def test_a_parameter_becomes_a_dimension():
    axes = {"noise.variance": [0.1, 0.5], "model.cases.variance": [0.3, [0.3, 1]]}
    result = run(axes=axes, n0=[4, 8])
    assert result["variance"].dims == (
        "noise.variance",
        "cases.variance",
        "n_readers",
        "n0",
        "n1",
        "k",
    )
    part = result.sel({"noise.variance": 0.5, "cases.variance": "0.3"})
    assert (part["variance"].sel(n0=8) == run()["variance"]).all()
    assert (ten(part) == ten(predict())).all()
    assert_agrees_sharply(result)


def test_precision_stops_each_cell_where_it_is_met():
    settings = config(
        NORMAL | {"cases": {"auc": 0.98, "variance": 1}}, [1, 8], 30, 30, precision=0.004
    )
    result = mcsim.run(settings)
    relative = result.variance_se / result["variance"]
    assert ((relative <= 0.004) & (relative > 0.003)).all()
    assert result.replicates[0] > 1.3 * result.replicates[1]
    assert mcsim.run(settings).identical(result)
    assert run({"cases": {"separation": 1, "variance": 0}}, precision=0.05)["variance"] == 0


def test_a_dry_run_scales_with_the_work():
    small, large = (mcsim.estimate_cost(config(replicates=n), jobs=3) for n in (1e4, 1e9))
    assert (small.studies, large.studies, large.workers) == (1e4, 1e9, 3)
    assert large.core_seconds > small.core_seconds
    assert mcsim.estimate_cost(config(SCIPY, replicates=1e7)).studies > 1.01e7


def test_identical_modalities_differ_by_exactly_nothing():
    model = {
        "cases": NORMAL["cases"],
        "readers": NORMAL["readers"],
        "modalities": {"A": {}, "B": {}},
    }
    result = run(model, [1, 3], [1, 7], 1).sel(modality="A - B")
    assert not result[["auc_mean", "variance", "ten_term", "z"]].to_dataarray().any()


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "model", ["two modalities", "two rated modalities", "two scipy modalities"]
)
@pytest.mark.parametrize("k", [1, 2])
def test_what_is_measured_does_not_change_what_is_drawn(model, k):
    sizes = (MODELS[model], 3, 9, 7, k)
    names = ["auc_mean", "variance"]
    alone = run(*sizes, replicates=9001)[names]
    for measured in ({"analysis": True}, {"decompose": True}, {"merit": mcsim.wilcoxon}):
        xr.testing.assert_allclose(
            run(*sizes, replicates=9001, **measured)[names], alone, rtol=1e-9
        )


@pytest.mark.lengthy
@pytest.mark.parametrize("model", [TWO_MODALITIES, {"cases": LUMPY, "readers": {"kind": "npw"}}])
def test_studies_too_large_to_hold_are_the_same_in_small_parts(model, monkeypatch):
    settings = config(model, 6, 9, 7, replicates=700)
    monkeypatch.setattr("mcsim.simulation.supply.MOST_VALUES", 1000)
    monkeypatch.setattr("mcsim.simulation.whole_studies._MOST_VALUES", 1000)
    alone, analysed = (mcsim.run(settings | {"analysis": on}, jobs=1) for on in (False, True))
    xr.testing.assert_allclose(analysed["variance"], alone["variance"], rtol=1e-9)


def test_a_discrete_distribution_keeps_a_fractional_loc():
    counts = {"name": "poisson", "mu": 2}
    cases = {"kind": "scipy", "absent": counts, "present": counts | {"loc": 0.5}}
    result = run({"cases": cases})
    tie = np.sum(stats.poisson.pmf(np.arange(40), 2) ** 2)
    assert errors_off(result.auc_mean, 0.5 + tie / 2, result.auc_mean_se) < 4
    assert errors_off(result.auc_mean, 0.5, result.auc_mean_se) > 4


CLUSTERED = {
    "kind": "clustered",
    "separation": 1.5,
    "variance": 1,
    "correlation": 0.9,
    "per_patient": 4,
}


def test_clustered_ratings_are_predicted_as_independent_cases():
    clustered, independent = (
        predict({"cases": cases, "noise": SCIPY["noise"], "thresholds": [0, 1]}, 3, 40, 40)
        for cases in (CLUSTERED, {"separation": 1.5, "variance": 1})
    )
    error = np.hypot(clustered.ten_term_se, independent.ten_term_se)
    assert errors_off(clustered.ten_term, independent.ten_term, error) < 4
    assert errors_off(clustered.ten_term, 1.1 * independent.ten_term, error) > 4


def test_probes_never_share_the_sweeps_streams():
    plan = Schedule(
        mcsim.load_config(config(SCIPY, 4, 8, 8, 2, merit={"kind": "partial_auc", "max_fpf": 0.5}))
    )
    (swept,), (probe,) = ([work.job for work in works] for works in (plan.sweep, plan.probes))
    assert swept.cell == probe.cell
    keys = [{supply.key for supply in job.supplies(0, 10**6)} for job in (swept, probe)]
    assert not keys[0] & keys[1]
