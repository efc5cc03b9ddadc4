"""Figures of merit other than the AUC, in designs that are not fully crossed."""

import numpy as np
import pytest
from support import NORMAL, TWO_MODALITIES, errors_off, predict, run

import mcsim

DESIGNS = [
    {"groups": 2},
    {"groups": 3, "workloads": [1, 0.5]},
    {"crossover": True},
    {"paired_readers": False},
    {"paired_absent": False},
]
WITH_ALGORITHM = {key: value for key, value in TWO_MODALITIES.items() if key != "readers"}
PARTIAL = {"kind": "partial_auc", "max_fpf": 0.3}


def own_auc(absent, present):
    return mcsim.wilcoxon(absent, present)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("model", "design"),
    [*((TWO_MODALITIES, d) for d in DESIGNS), (WITH_ALGORITHM, {"algorithm": "B", "groups": 2})],
)
def test_a_users_auc_is_predicted_as_the_closed_form_has_it(model, design):
    sizes = model, [5, 7], 13, 10, [1, 3]
    found = predict(*sizes, design=design, merit=own_auc)
    exact = predict(*sizes, design=design)
    assert errors_off(found.ten_term, exact.ten_term, found.ten_term_se) < 4
    assert errors_off(found.ten_term, predict(*sizes).ten_term, found.ten_term_se) > 8


@pytest.mark.lengthy
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("merit", [PARTIAL, {"kind": "d_prime"}])
def test_simulation_agrees_with_the_prediction(merit, design):
    model = TWO_MODALITIES | {"noise": {"kind": "scipy", "name": "logistic", "scale": 0.4}}
    result = run(model, 7, 31, 26, [1, 2], design=design, merit=merit)
    assert abs(result.z).max() < 4 and mcsim.verdict(result)
    assert errors_off(result.auc_mean, result.mu, np.hypot(result.auc_mean_se, result.mu_se)) < 4
    assert not mcsim.verdict(result.assign(ten_term=1.15 * result.ten_term))


def test_the_jackknife_of_a_users_auc_is_the_built_in_one():
    options = {"design": {"groups": 2}, "analysis": {"methods": ["jackknife"]}, "replicates": 200}
    own, built_in = (run(TWO_MODALITIES, 4, 12, 10, merit=m, **options) for m in (own_auc, None))
    assert own.estimated_variance.values == pytest.approx(built_in.estimated_variance.values)


def test_the_lightest_workload_needs_two_cases_for_d_prime():
    with pytest.raises(mcsim.InputError, match="n1: must be at least 6 for the figure of merit"):
        run(NORMAL, 4, 6, 5, design={"groups": 2, "workloads": [1, 0.5]}, merit={"kind": "d_prime"})
