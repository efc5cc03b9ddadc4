import numpy as np
import pytest
from scipy import stats
from support import NORMAL, TWO_MODALITIES, config, errors_off, run

import mcsim

PROBABILITIES = [0.001, 0.025, 0.5, 0.9]


def estimates(settings):
    drawn = mcsim.draw(settings)
    a, b = mcsim.wilcoxon(drawn.absent, drawn.present).mean(axis=(2, 3)).T
    return np.array([a, b, a - b])


@pytest.mark.parametrize("sizes", [(1, 3, 2), (4, 31, 27)])
def test_the_distribution_is_that_of_the_drawn_studies(sizes):
    settings = config(TWO_MODALITIES, *sizes, quantiles=PROBABILITIES, replicates=9999)
    result = mcsim.run(settings, jobs=1).squeeze()
    values = estimates(settings)
    exact = np.quantile(values, PROBABILITIES, axis=1, method="inverted_cdf").T
    assert (abs(result.auc_quantile - exact) <= 0.5 * result.auc_quantile_se + 1e-12).all()
    assert result.auc_skewness.values == pytest.approx(stats.skew(values, axis=1))
    assert result.auc_kurtosis.values == pytest.approx(stats.kurtosis(values, axis=1))
    for counts, edges, own in zip(result.auc_histogram, result.auc_bin_edge, values, strict=True):
        assert counts.sum() == 9999
        assert (counts == np.histogram(own, edges)[0]).all()


@pytest.mark.slow
def test_the_standard_errors_are_the_sds_over_seeds():
    names = "auc_quantile", "auc_skewness", "auc_kurtosis"
    runs = [
        run(NORMAL, 3, 31, 27, quantiles=0.1, seed=seed, replicates=5000) for seed in range(100)
    ]
    for name in names:
        sd = np.std([result[name].item() for result in runs], ddof=1)
        stated = np.sqrt(np.mean([result[f"{name}_se"].item() ** 2 for result in runs]))
        assert errors_off(stated, sd, sd / 14) < 4 < errors_off(2 * stated, sd, sd / 14)


def test_workers_and_extension_change_nothing_and_levels_are_free():
    settings = config(NORMAL, 3, 20, [10, 20], quantiles=True, replicates=2e5)
    mcsim.run(settings | {"replicates": 7e4, "quantiles": 0.3}, "r.nc", jobs=1)
    assert mcsim.run(settings, "r.nc", jobs=2).identical(mcsim.run(settings, jobs=1))


def test_a_constant_estimate_and_an_unbounded_one():
    perfect = run({"cases": {"separation": 99, "variance": 1}}, quantiles=True)
    assert (perfect.auc_quantile == 1).all() and perfect.auc_skewness.isnull().all()
    assert perfect.auc_histogram.max() == 20_000 and "distribution" in mcsim.plot(perfect)
    model = {"cases": {"separation": 3, "variance": 1}}
    result = run(
        model, 1, 4, 4, merit={"kind": "d_prime"}, quantiles=PROBABILITIES, replicates=1e5
    ).squeeze()
    exact = stats.nct.ppf(PROBABILITIES, 6, 3 * np.sqrt(2)) / np.sqrt(2)
    found = result.auc_quantile
    se = result.auc_quantile_se
    assert errors_off(found, exact, se) < 4 < errors_off(found, 1.03 * exact, se)
