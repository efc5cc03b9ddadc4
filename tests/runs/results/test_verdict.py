import numpy as np
import pytest
import xarray as xr
from support import NORMAL, ROOT, run

import mcsim
from mcsim.simulation.tally import Tally


@pytest.fixture(scope="module")
def example():
    return mcsim.run(ROOT / "configs/roe_metz.yaml", overrides={"sweep.n_readers": [1, 5]}, jobs=1)


def test_the_example_agrees(example):
    assert str(mcsim.verdict(example)) == "Simulation and theory agree in 16 of 16 cells."


@pytest.mark.parametrize("error", [0.02, -0.02])
def test_an_alpha4_two_percent_off_fails(example, error):
    wrong = example.ten_term + error * example.alpha[3].item() / example.n_readers
    assert not mcsim.verdict(example.assign(ten_term=wrong))


def test_the_seven_term_prediction_fails_at_four_readings(example):
    fails = mcsim.verdict(example.assign(ten_term=example.seven_term)).disagrees
    assert fails.sel(k=4).all()
    assert not fails.sel(k=1).any()


def judged(samples, variance):
    """Treat each row as a run of one cell. Returns the shares that fail, and that plain z fails."""
    tally = Tally.empty(len(samples), 1)
    tally.add(samples[:, None].astype(float))
    cells = {"variance": tally.variance[:, 0], "variance_se": tally.variance_se[:, 0]}
    common = {"ten_term": variance, "ten_term_se": 0, "pilot_studies": 0}
    runs = xr.Dataset({name: ("run", values) for name, values in cells.items()} | common)
    runs["replicates"] = samples.shape[1]
    with pytest.MonkeyPatch.context() as patch:  # undoes the allowance for the number of cells
        patch.setattr("mcsim.runs.results.agreement.FALSE_ALARM_RATE", 1e-3 * len(samples))
        fails = mcsim.verdict(runs).disagrees.mean().item()
    return fails, (abs(runs["variance"] - variance) > 3.29 * runs.variance_se).mean().item()


RUNS = 10_000
ALLOWED = 1e-3 + 3 * np.sqrt(1e-3 / RUNS)


@pytest.mark.parametrize("replicates", [2, 10, 100, 400, 2000])
@pytest.mark.parametrize("auc", [0.5, 0.52, 0.85, 0.99, 0.9999])
def test_false_alarms_are_rare_at_one_pair_of_cases(auc, replicates):
    samples = np.random.default_rng(1).random((RUNS, replicates)) < auc
    assert judged(samples, auc * (1 - auc))[0] <= ALLOWED


@pytest.mark.parametrize("replicates", [30, 1000, 3000])
@pytest.mark.parametrize(("a", "b"), [(50, 50), (30, 5), (20, 1), (5, 0.1)])
@pytest.mark.slow
def test_false_alarms_are_rare_for_skewed_aucs(a, b, replicates):
    samples = np.random.default_rng(2).beta(a, b, (RUNS, replicates))
    assert judged(samples, a * b / (a + b) ** 2 / (a + b + 1))[0] <= ALLOWED


def test_a_plain_z_would_raise_false_alarms():
    samples = np.random.default_rng(3).random((RUNS, 100)) < 0.99
    assert judged(samples, 0.99 * 0.01)[1] > 0.3


def test_a_small_run_says_so_but_can_still_fail():
    result = run(NORMAL | {"cases": {"auc": 0.99, "variance": 1}}, 1, 1, 1, replicates=100)
    assert mcsim.verdict(result)
    assert "too small to tell" in result.attrs["verdict"]
    assert not mcsim.verdict(
        result.assign(ten_term=0 * result.ten_term + 0.25, variance=0 * result.z)
    )
    assert not mcsim.verdict(result.assign(ten_term=0 * result.z, variance=0 * result.z + 1e-9))


def test_rare_events_that_a_pilot_misses_raise_no_alarm():
    model = {"cases": {"kind": "scipy", "name": "t", "df": 4, "separation": 25}}
    for seed in range(10):
        assert mcsim.verdict(run(model, [1, 3], [1, 60], 60, replicates=3000, seed=seed))


def test_the_tolerance_grows_with_the_number_of_cells(example):
    one = example.isel(n_readers=0, n0=0, n1=0, k=0)
    assert mcsim.verdict(example).tolerance[0, 0, 0, 0] > 1.1 * mcsim.verdict(one).tolerance


@pytest.mark.parametrize(("correlation", "agrees"), [(0, True), (0.8, False)])
def test_correlated_cases_fail_the_papers_prediction(correlation, agrees):
    cases = {"kind": "clustered", "separation": 1.5, "variance": 1, "correlation": correlation}
    result = run(NORMAL | {"cases": cases}, 5, 20, 21).drop_vars("clustered_variance")
    assert bool(mcsim.verdict(result)) is agrees
