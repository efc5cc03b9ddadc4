"""The expansion with several cases a patient."""

import pytest
from support import NORMAL, TWO_MODALITIES, errors_off, predict, run

import mcsim

CLUSTERED = {"kind": "clustered", "separation": 1.5, "variance": [1, 2], "correlation": 0.7}
OWN = {"cases": {"kind": "clustered", "variance": 0.5, "correlation": 0.3, "per_patient": 3}}
TWO = TWO_MODALITIES | {"cases": CLUSTERED | {"per_patient": 3}, "modalities": {"A": OWN, "B": {}}}
AS_SCIPY = {"noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}


@pytest.mark.parametrize(
    "model, options",
    [
        (NORMAL | {"cases": CLUSTERED}, {}),
        (TWO | {"thresholds": [0, 1, 2]}, {"design": {"groups": 2, "workloads": [1, 0.6]}}),
        (
            TWO | {"noise": {"kind": "scipy", "name": "t", "df": 3}},
            {"design": {"paired_absent": False}},
        ),
    ],
)
def test_the_verdict_judges_the_clustered_variance(model, options):
    result = run(model, 4, 17, 14, [1, 2], replicates=1e5, **options)
    assert mcsim.verdict(result) and not mcsim.verdict(result).too_small.any()
    assert not mcsim.verdict(result.drop_vars("clustered_variance"))
    assert not mcsim.broken_constraints(result)


@pytest.mark.lengthy
@pytest.mark.parametrize("merit", [None, {"kind": "sensitivity", "threshold": 1}])
def test_probes_recover_the_closed_form(merit):
    sizes = {"n_readers": [1, 9], "n0": [3, 8], "n1": [2, 6], "k": [1, 3], "merit": merit}
    exact = predict(TWO, **sizes)
    found = predict(TWO | AS_SCIPY, **sizes, replicates=3e5)
    value = found.clustered_variance
    se = found.clustered_variance_se
    assert errors_off(value, exact.clustered_variance, se) < 4.5
    assert errors_off(value, 1.05 * exact.clustered_variance, se) > 4.5


def test_exact_copies_count_as_one_case():
    copies = {
        "cases": CLUSTERED | {"correlation": 1, "per_patient": 4},
        "readers": {"variance": 0.1},
    }
    single = copies | {"cases": {"separation": 1.5, "variance": [1, 2]}}
    found = predict(copies, 3, 20, 12)
    expected = predict(single, 3, 5, 3)
    assert found.clustered_variance.item() == pytest.approx(expected.ten_term.item(), rel=1e-9)
    assert "clustered_variance" not in expected


@pytest.mark.parametrize("design", [{}, {"groups": 2}])
def test_the_analysis_takes_the_patient_as_its_unit(design):
    methods = {"methods": ["unbiased", "delong", "jackknife"]}
    result = run(TWO, 6, 62, 44, design=design, analysis=methods, replicates=5000)
    found, se = (
        result[name].sel(estimator="unbiased")
        for name in ("estimated_variance", "estimated_variance_se")
    )
    assert (
        errors_off(found, result.clustered_variance, se)
        < 4
        < errors_off(found, result.ten_term, se)
    )
    assert (result.coverage + 3 * result.coverage_se > 0.935).all()


def test_patients_have_one_size():
    with pytest.raises(mcsim.InputError, match="the same per_patient"):
        predict(TWO | {"cases": CLUSTERED})
