"""The decomposition, other figures of merit, and coefficients by least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    NORMAL,
    TWO_MODALITIES,
    errors_off,
    run,
    write,
)

import mcsim
from mcsim.stats.estimands.partial_auc import PartialAuc

RATINGS = st.lists(st.integers(0, 4), min_size=1, max_size=12)


@pytest.mark.parametrize("model", [NORMAL, NORMAL | {"thresholds": [0, 1]}, TWO_MODALITIES])
def test_measured_components_are_the_predicted_ones(model):
    result = run(model, n_readers=2, k=[1, 2], replicates=1e5, decompose=True)
    error = np.hypot(result.measured_component_se, result.predicted_component_se)
    assert errors_off(result.measured_component, result.predicted_component, error) < 4
    swapped = result.predicted_component.roll(component=1)
    assert errors_off(result.measured_component, swapped, error) > 10


@pytest.mark.parametrize(
    "merit",
    [
        {"kind": "sensitivity", "threshold": 0.8},
        {"kind": "specificity", "threshold": 0.8},
        {"kind": "partial_auc", "max_fpf": 0.3},
        {"kind": "merit.py:median_gap", "cap": 4},
    ],
)
@pytest.mark.parametrize("model", [NORMAL, TWO_MODALITIES])
def test_equation_19_holds_for_other_merits(merit, model):
    write(
        "merit.py",
        "import numpy as np\n"
        "def median_gap(absent, present, cap):\n"
        "    return np.clip((np.median(present, -1) - np.median(absent, -1)) / cap, 0, 1)\n",
    )
    result = run(model, n_readers=[1, 5], n0=[4, 9], k=[1, 3], merit=merit, replicates=10_000)
    assert abs(result.z).max() < 4
    assert errors_off(result.auc_mean, result.mu, np.hypot(result.auc_mean_se, result.mu_se)) < 4
    assert not mcsim.verdict(result.assign(ten_term=result.seven_term))


def test_sensitivity_has_its_known_mean():
    result = run(merit={"kind": "sensitivity", "threshold": 1.5})
    assert errors_off(result.auc_mean, 0.5, result.auc_mean_se) < 4
    assert errors_off(result.auc_mean, 0.51, result.auc_mean_se) > 4


@given(RATINGS, RATINGS, st.floats(0.01, 0.99))
def test_partial_auc_is_the_area_under_the_curve(absent, present, limit):
    absent = np.array(absent, float)
    present = np.array(present, float)
    fpf, tpf = ([np.mean(x >= cut) for cut in range(5, -1, -1)] for x in (absent, present))
    area = np.interp(limit * (np.arange(20_000) + 0.5) / 20_000, fpf, tpf).mean() * limit
    found = PartialAuc(max_fpf=limit).values(absent[:, None], present[:, None])
    assert found.item() == pytest.approx(area, abs=1e-4)


def test_least_squares_recovers_all_coefficients():
    fit = mcsim.fit_coefficients(run(NORMAL, [1, 6], [1, 8], [1, 8], [1, 4], replicates=2e5))
    assert fit.identified.all()
    assert errors_off(fit.estimate, fit.predicted, fit.se) < 4
    assert errors_off(fit.estimate, 1.1 * fit.predicted, fit.se) > 4


@pytest.mark.parametrize(("n0", "known"), [([2, 8], "α1 α2 α3 α4 α5 α6 α7"), (8, "α1")])
def test_the_fit_says_what_the_grid_cannot_identify(n0, known):
    fit = mcsim.fit_coefficients(run(n_readers=[1, 4], n0=n0, n1=[2, 8]))
    assert " ".join(fit.coefficient.values[fit.identified]) == known
    assert "cannot identify" in fit.attrs["note"]
    assert fit.estimate.sel(coefficient="δ1").isnull()


def test_the_sharp_bound_is_reached():
    far = {"name": "bernoulli", "p": 0.5}
    cases = {"kind": "scipy", "absent": far, "present": {"name": "uniform"}}
    result = run({"cases": cases}, n_readers=9, n0=4, n1=9)
    assert errors_off(result["variance"], 1 / 16, result.variance_se) < 4
    assert errors_off(result["variance"], result.paper_bound, result.variance_se) > 10
    assert result.sharp_bound.item() == pytest.approx(1 / 16, rel=1e-3)


@given(
    st.integers(1, 60), st.integers(1, 60), st.floats(0.01, 0.99), st.sampled_from([1, 1e-9, None])
)
def test_partial_auc_in_lanes_is_that_of_each_study_alone(n0, n1, limit, step):
    scores = np.random.default_rng(n0).normal(size=(n0 + n1, 16))
    absent, present = np.split(scores if step is None else 1 + step * scores.round(), [n0])
    estimand = PartialAuc(max_fpf=limit)
    alone = [estimand.values(absent[:, [i]], present[:, [i]]).item() for i in range(16)]
    assert estimand.values(absent, present) == pytest.approx(alone, abs=1e-12)
