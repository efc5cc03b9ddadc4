"""iMRMC's methods and the published interval in a run."""

import numpy as np
import pytest
from support import NORMAL, TWO_MODALITIES, config, errors_off, predict, run

import mcsim
from mcsim.reports.simulated_tests import analysis_sentences

UNEVEN = {
    "design": {"workloads": [1, 0.3]},
    "analysis": {"methods": ["unbiased", "imrmc", "mle"]},
    "n_readers": 4,
    "n0": 16,
    "n1": 16,
}


def test_a_pooled_estimate_is_judged_by_its_own_variance():
    result = run(TWO_MODALITIES, replicates=6000, **UNEVEN).squeeze()
    usual, pooled, biased = (result.sel(estimator=name) for name in result.estimator.values)
    assert errors_off(pooled.estimator_bias, 0, pooled.estimator_bias_se) < 3.5
    assert errors_off(pooled.point_bias, 0, pooled.point_bias_se) < 3.5
    assert errors_off(pooled.true_variance, usual.true_variance, pooled.true_variance_se) > 3.5
    assert errors_off(biased.estimator_bias, 0, biased.estimator_bias_se) > 3.5
    assert (pooled.failure_share >= pooled.negative_share - 1e-12).all()
    assert "mle weighed readers by their workloads" in " ".join(analysis_sentences(result))
    predicted = predict(TWO_MODALITIES, **UNEVEN).true_variance
    assert np.isnan(predicted.sel(estimator="imrmc")).all()
    assert np.isfinite(predicted.sel(estimator="unbiased")).all()


def test_the_published_interval_changes_no_difference():
    published, usual = (
        run(TWO_MODALITIES, replicates=500, analysis={"methods": "delong", "interval": name})
        for name in ("hillis", None)
    )
    is_same = published.interval_width == usual.interval_width
    assert is_same.squeeze().values.tolist() == [False, False, True]
    assert "Hillis (2007)" in " ".join(analysis_sentences(published))
    assert "Hillis (2007)" not in " ".join(analysis_sentences(usual))


@pytest.mark.parametrize(
    "settings, fault",
    [
        ({"k": [2, 3]}, "repeated readings"),
        ({"analysis": {"methods": ["imrmc"], "fixed_readers": True}}, "fixed readers"),
        (
            {
                "model": {
                    "cases": NORMAL["cases"]
                    | {"kind": "clustered", "per_patient": 2, "correlation": 0.5}
                }
            },
            "several cases a patient",
        ),
    ],
)
def test_what_imrmc_cannot_take_is_refused_before_the_run(settings, fault):
    with pytest.raises(mcsim.InputError, match=rf"analysis\.methods.*imrmc cannot take {fault}"):
        mcsim.load_config(config(**{"analysis": {"methods": ["imrmc"]}} | settings))
