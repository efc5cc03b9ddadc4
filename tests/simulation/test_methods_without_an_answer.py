"""Studies on which a method fails, and cells that it cannot take."""

import numpy as np
import pytest
from support import NORMAL, predict, run

import mcsim


def test_a_study_without_an_interval_neither_covers_nor_rejects():
    readers = {"kind": "normal", "variance": 0.03, "case_interaction": 0.4}
    model = {
        "cases": {"kind": "normal", "separation": 4, "variance": 0.3},
        "modalities": {name: {"readers": readers} for name in "AB"},
    }
    analysis = {"methods": ["imrmc", "mle", "unbiased"]}
    result = run(model, 3, 25, 25, analysis=analysis, replicates=1000)
    assert (result.failure_share.sel(estimator="imrmc") > 0.3).all()
    missed = result.too_low_share + result.too_high_share
    np.testing.assert_allclose(result.coverage + missed + result.failure_share, 1)
    np.testing.assert_allclose(result.rejection_rate[-1], missed[-1], atol=1e-12)


def test_a_method_has_nan_in_the_cells_that_it_cannot_take():
    model = NORMAL | {"modalities": {"A": {}, "B": {}, "C": {}}}
    settings = {"analysis": {"methods": ["imrmc", "unbiased"]}, "replicates": 200}
    result = run(model, [1, 3], k=[1, 2], **settings).sel(n_readers=3)
    alone = run(model, **settings).sel(n_readers=3)
    for name in ("coverage", "failure_share", "omnibus_rejection_rate", "true_variance"):
        assert result[name].sel(k=2, estimator="imrmc").isnull().all()
        assert result[name].sel(k=2, estimator="unbiased").notnull().all()
        np.testing.assert_allclose(result[name].sel(k=[1]), alone[name])
    with pytest.raises(mcsim.InputError, match="imrmc cannot take repeated readings"):
        predict(model, k=[2, 3], **settings)


def test_a_mapping_is_refused_in_whole_sentences():
    with pytest.raises(mcsim.InputError, match=r"mle\. Your own"):
        predict(analysis={"methods": [{"size": 1}]})
