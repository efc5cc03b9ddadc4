"""What methods are judged against: the population's value, and their own estimate's variance."""

import numpy as np
import pytest
from scipy import integrate, special, stats
from support import NORMAL, TWO_MODALITIES, config, errors_off, predict, run

import mcsim
from mcsim.simulation.measurements.analysed import normal_readers
from mcsim.simulation.measurements.analysed.population import population_value
from mcsim.stats.estimands import ESTIMANDS

PARTIAL = {"kind": "partial_auc", "max_fpf": 0.1}
D_PRIME = {"kind": "d_prime"}
CUTS = {"thresholds": [-0.3, 0.5, 1, 2]}
CLUSTERED = {"cases": NORMAL["cases"] | {"kind": "clustered", "correlation": 0.5}}
IN_DISGUISE = {"noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}
"""NORMAL's noise, in a form that has no formulas."""


def assert_near(result, name, right, wrong):
    found = result[name]
    se = result[f"{name}_se"]
    assert errors_off(found, right, se) < 4 < errors_off(found, wrong, se), name


def every_other_case(absent, present, contrast):
    """The sensitivity at 1 on half of the cases, and its exactly unbiased variance over cases."""
    by_case = np.einsum("smc,m->sc", (present[..., ::2] >= 1).mean(axis=(2, 3)), contrast)
    variance = by_case.var(axis=1, ddof=1) / by_case.shape[1]
    return {"estimate": by_case.mean(axis=1), "variance": variance}


def restated(absent, present, contrast):
    estimate = (present >= 1).mean(axis=(2, 3, 4)) @ contrast
    return {"estimate": estimate, "variance": 0.01}


def doubled(absent, present, contrast):
    found = every_other_case(absent, present, contrast)
    return {"estimate": 2 * found["estimate"], "variance": 4 * found["variance"]}


def hedges(absent, present, contrast):
    absent = absent[:, 0, :, 0]
    present = present[:, 0, :, 0]
    df = absent.shape[-1] + present.shape[-1] - 2
    factor = np.exp(special.gammaln(df / 2) - special.gammaln((df - 1) / 2)) / np.sqrt(df / 2)
    return {"estimate": factor * own_d_prime(absent, present).mean(axis=1), "variance": 1}


def own_d_prime(absent, present):
    pooled = (absent.var(axis=-1, ddof=1) + present.var(axis=-1, ddof=1)) / 2
    return (present.mean(axis=-1) - absent.mean(axis=-1)) / np.sqrt(pooled)


SENSITIVITY = {"kind": "sensitivity", "threshold": 1}


@pytest.mark.parametrize("extra", [{}, IN_DISGUISE])
def test_an_unbiased_variance_of_a_methods_own_estimate_shows_no_bias(extra):
    analysis = {"methods": ["unbiased", every_other_case, doubled], "fixed_readers": True}
    if extra:  # twice an estimate also varies with the readers, whose true values differ
        extra = extra | {"readers": {"variance": 0, "case_interaction": 0.2}}
    else:
        analysis["methods"].pop()
    result = run(NORMAL | extra, 3, 4, 20, merit=SENSITIVITY, analysis=analysis).squeeze()
    for index in range(result.sizes["estimator"]):
        one = result.isel(estimator=index)
        assert_near(one, "estimator_bias", 0, 0.06 * one.true_variance)
    usual, own = result.true_variance.values[:2]
    assert own == pytest.approx(2 * usual, rel=0.05)


def test_a_method_that_restates_the_usual_estimate_keeps_the_prediction():
    options = {"merit": SENSITIVITY, "analysis": {"methods": ["unbiased", restated, doubled]}}
    result = run(TWO_MODALITIES, replicates=200, **options).squeeze()
    assert (result.true_variance[:, :2] == result.ten_term).all()
    assert (result.true_variance_se[:, :2] == 0).all() and result.true_variance_se[:, 2].all()
    predicted = predict(TWO_MODALITIES, **options).squeeze().true_variance
    assert (predicted[:, 0] == result.ten_term).all() and predicted[:, 1:].isnull().all()


def test_errors_about_an_own_variance_equal_the_jackknifes():
    analysis = {"methods": [every_other_case, doubled, restated]}
    settings = config(NORMAL, 3, 4, 12, replicates=600, merit=SENSITIVITY, analysis=analysis)
    result = mcsim.run(settings, jobs=1).squeeze()
    drawn = mcsim.draw(settings)
    found = every_other_case(None, drawn.present.values.reshape(600, 1, 3, 1, 12), [1])

    def measures(kept):
        variance = found["variance"][kept]
        true = found["estimate"][kept].var(ddof=1)
        return true, variance.mean() - true, ((variance - true) ** 2).mean()

    whole = measures(slice(None))
    errors = np.std([measures(np.arange(600) != i) for i in range(600)], axis=0) * 599**0.5
    names = "true_variance", "estimator_bias", "estimator_mse"
    for name, value, error in zip(names, whole, errors, strict=True):
        assert result[name][0] == pytest.approx(value)
        assert result[f"{name}_se"][0] == pytest.approx(error, rel=0.02)
    pair = result.sel(measure="estimator_bias", estimator="doubled", versus="every_other_case")
    assert pair.paired_difference == pytest.approx(3 * whole[1])
    # An error from 64 folds has 63 degrees of freedom.
    assert pair.paired_difference_se == pytest.approx(3 * errors[1], rel=4 / 126**0.5)

    figure = mcsim.figures.calibration(mcsim.run(settings, jobs=1), measures=["estimator_bias"])
    point, _, (bar,) = figure.axes[0].containers[0]
    assert point.get_ydata()[0] == pytest.approx(100 * whole[1] / whole[0])
    ratios = [np.divide(*measures(np.arange(600) != i)[1::-1]) for i in range(600)]
    half = np.ptp(bar.get_segments()[0][:, 1]) / 2
    assert half / (100 * np.std(ratios) * 599**0.5) == pytest.approx(2, rel=0.02)


def test_the_partial_area_is_judged_against_the_true_curve():
    result = run(NORMAL, 3, 10, 10, merit=PARTIAL, analysis=True, replicates=3000)

    def mean_tpf(fpf):  # the readers' two effects widen the present scores
        return stats.norm.cdf((1.5 + stats.norm.ppf(fpf)) / np.sqrt(1 + 2 * 0.06))

    true = integrate.quad(mean_tpf, 0, 0.1)[0]
    assert result.true_value.item() == pytest.approx(true, rel=1e-7)
    assert result.true_value_se == 0
    assert result.point_bias.item() == pytest.approx(result.auc_mean.item() - true)
    assert errors_off(result.point_bias, 0, result.point_bias_se) > 10


@pytest.mark.lengthy
@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("merit", [D_PRIME, own_d_prime])
def test_hedges_d_prime_is_unbiased_and_the_plain_one_is_not(merit, fixed):
    analysis = {"methods": [hedges, "jackknife"], "fixed_readers": fixed}
    result = run(NORMAL, 3, 5, 5, merit=merit, analysis=analysis, replicates=4000)
    plain_bias = 1.5 * (np.sqrt(4) * special.gamma(3.5) / special.gamma(4) - 1)
    assert_near(result.isel(estimator=0), "point_bias", 0, -plain_bias)
    assert_near(result.isel(estimator=1), "point_bias", plain_bias, 0)
    assert abs(result.true_value - 1.5) <= 4 * result.true_value_se + 1e-9


@pytest.mark.parametrize("extra", [{}, CUTS, CLUSTERED])
@pytest.mark.parametrize("merit", [PARTIAL, D_PRIME])
@pytest.mark.slow
def test_formulas_agree_with_large_studies(merit, extra):
    def value(model):
        settings = mcsim.load_config(config(model, 3, 12, 12, merit=merit))
        return population_value(settings.model, settings.estimand, settings.sweep.cells[0], 1)

    exact = value(TWO_MODALITIES | extra)
    simulated = value(TWO_MODALITIES | extra | IN_DISGUISE)
    se = np.sqrt(np.diag(simulated.covariance))
    assert not exact.covariance.any()
    assert errors_off(simulated.values, exact.values, se) < 4
    assert errors_off(simulated.values, 1.03 * exact.values, se) > 4


@pytest.mark.parametrize("extra", [{}, CUTS])
@pytest.mark.parametrize("kind", ["auc", "sensitivity", "specificity"])
def test_the_mean_over_readers_is_the_closed_form(kind, extra):
    merit = {"kind": kind} | ({"threshold": 1.4} if kind != "auc" else {})
    model = mcsim.load_config(config(TWO_MODALITIES | extra)).model
    found = normal_readers.mean_over_readers(model, ESTIMANDS[kind](**merit))
    assert found == pytest.approx(
        predict(TWO_MODALITIES | extra, merit=merit).mu.values.ravel()[:2]
    )


@pytest.mark.slow
def test_the_error_of_a_simulated_true_value_is_carried():
    model = mcsim.load_config(config(NORMAL)).model
    estimand = mcsim.load_config(config(merit=own_d_prime)).estimand
    cell = mcsim.load_config(config(NORMAL, 3, 8, 6)).sweep.cells[0]
    values = [population_value(model, estimand, cell, seed) for seed in range(8)]
    squares = sum((found.values[0] - 1.5) ** 2 / found.covariance[0, 0] for found in values)
    assert 1e-4 < stats.chi2.sf(squares, 8) < 1 - 1e-4
    assert stats.chi2.sf(16 * squares, 8) < 1e-4

    result = run(NORMAL, 3, 8, 6, merit=own_d_prime, analysis=True, replicates=500)
    assert result.true_value_se.item() == pytest.approx(values[1].covariance.item() ** 0.5)
    both = np.hypot(result.auc_mean_se, result.true_value_se)
    assert result.point_bias_se.item() == pytest.approx(both.item())


@pytest.mark.lengthy
@pytest.mark.parametrize("design", [{}, {"groups": 2, "paired_readers": False}])
@pytest.mark.parametrize("merit", [None, PARTIAL | {"max_fpf": 0.3}, D_PRIME])
def test_fixed_readers_fare_alike_by_formula_and_by_further_cases(merit, design):
    options = {"merit": merit, "design": design, "analysis": {"fixed_readers": True}}
    exact, simulated = (
        run(TWO_MODALITIES | extra, 4, 24, 24, replicates=4000, **options)
        for extra in ({}, IN_DISGUISE)
    )
    for name in ("true_value", "point_bias", "true_variance", "coverage", "too_low_share"):
        se = np.hypot(exact[f"{name}_se"], simulated[f"{name}_se"])
        assert errors_off(simulated[name], exact[name], se) < 4, name
    se = np.hypot(exact.point_mse_se, exact.variance_se)
    assert errors_off(exact.point_mse, exact["variance"], se) > 4  # which has the readers' term
    assert (exact.coverage > 0.92).all()
