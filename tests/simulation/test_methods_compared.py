"""`analysis.methods`: every measure, against plain sums over the studies that `draw` returns."""

import numpy as np
import pytest
from scipy import stats
from support import NORMAL, TWO_MODALITIES, config, errors_off, run, write

import mcsim
from mcsim.stats.estimands import Auc
from mcsim.stats.methods import own_method

T_NOISE = {"noise": {"kind": "scipy", "name": "t", "df": 4}}
ALGORITHM = {
    "cases": {"separation": 1.3, "variance": 0.5},
    "modalities": {
        "AI": {"cases": {"separation": 0.2, "variance": 0.4}},
        "people": {"readers": {"variance": 0.05, "case_interaction": 0.4}},
    },
}


def by_reader(absent, present, contrast):
    success = (np.sign(present[..., None, :] - absent[..., None]) + 1) / 2
    return np.einsum("smr,m->sr", success.mean(axis=(3, 4, 5)), contrast)


def readers_only(absent, present, contrast, shift=0.0):
    aucs = by_reader(absent, present, contrast)
    return {"variance": aucs.var(axis=1, ddof=1) / aucs.shape[1] - shift, "df": aucs.shape[1] - 1}


def own_interval(absent, present, contrast, alpha):
    estimate = np.median(by_reader(absent, present, contrast), axis=1)
    return {"variance": alpha, "estimate": estimate, "ci": (estimate - 0.1, estimate + 0.2)}


def fussy(absent, present, contrast):
    if (absent[:, 0, 0, 0, 0] > 1).any():
        raise np.linalg.LinAlgError("singular")
    return readers_only(absent, present, contrast)


def test_every_measure_equals_its_plain_value():
    methods = [{"kind": readers_only, "shift": 0.001}, own_interval, fussy]
    settings = config(TWO_MODALITIES, 4, replicates=1500, analysis={"methods": methods})
    result = mcsim.run(settings, jobs=1).sel(modality="A - B").squeeze()
    assert list(result.estimator) == ["readers_only(shift=0.001)", "own_interval", "fussy"]
    drawn = mcsim.draw(settings)
    aucs = by_reader(drawn.absent.values, drawn.present.values, [1, -1])
    true = result.mu.item()
    error = aucs.mean(axis=1) - true
    plain = aucs.var(axis=1, ddof=1) / 4
    variance = plain - 0.001
    half = stats.t.isf(0.025, 3) * np.sqrt(np.where(variance > 0, variance, np.nan))
    expected = {
        "estimator_bias": variance - result.ten_term.item(),
        "constrained_bias": variance.clip(0) - result.ten_term.item(),
        "estimator_mse": (variance - result.ten_term.item()) ** 2,
        "negative_share": variance < 0,
        "point_mse": error**2,
        "coverage": np.abs(error) <= half,
        "too_low_share": error < -half,
        "too_high_share": error > half,
        "interval_width": 2 * half[variance > 0],
        "rejection_rate": np.abs(error + true) > half,
        "failure_share": variance <= 0,
    }
    for name, values in expected.items():
        assert values.any(), name
        assert result[name][0] == pytest.approx(values.mean(), rel=1e-6), name
        assert result[f"{name}_se"][0] == pytest.approx(stats.sem(values), rel=2e-3), name

    median = np.median(aucs, axis=1) - true
    covered = (median > -0.2) & (median < 0.1)
    found = result.sel(estimator="own_interval")
    assert found.point_bias.item() == pytest.approx(median.mean())
    assert found.coverage.item() == pytest.approx(covered.mean())
    assert found.estimated_variance == pytest.approx(0.05)
    paired = found.sel(measure="coverage").isel(versus=0)
    gaps = 1.0 * covered - expected["coverage"]
    assert paired.paired_difference == pytest.approx(gaps.mean())
    by_fold = np.bincount(np.arange(1500) % 64, gaps - gaps.mean())
    assert paired.paired_difference_se == pytest.approx(
        (64 / 63 * by_fold @ by_fold) ** 0.5 / 1500, rel=1e-4
    )
    assert paired.paired_difference_se == pytest.approx(stats.sem(gaps), rel=4 / 126**0.5)

    fails = (drawn.absent.values[:, 0, 0, 0, 0] > 1) | (plain == 0)
    found = result.sel(estimator="fussy")
    assert 0.1 < fails.mean() == pytest.approx(found.failure_share)
    covered = np.abs(error) <= stats.t.isf(0.025, 3) * np.sqrt(plain)
    assert found.coverage == pytest.approx((covered & ~fails).mean())


def test_a_users_method_alone_costs_no_covariances(monkeypatch):
    def result_of(*methods):
        return run(TWO_MODALITIES, replicates=64, analysis={"methods": methods}).isel(estimator=0)

    with_built_in = result_of(readers_only, "unbiased")
    monkeypatch.delattr(Auc, "covariances")
    alone = result_of(readers_only)
    assert alone.or_covariance.isnull().all() and with_built_in.or_covariance.notnull().any()
    for name in ("predicted_or_covariance", "point_mse", "coverage", "true_variance"):
        np.testing.assert_allclose(alone[name], with_built_in[name], rtol=1e-9)


@pytest.mark.parametrize("design", [{}, {"groups": 2}, {"algorithm": "AI"}])
def test_each_call_gets_its_own_copy_of_the_drawn_studies(design, monkeypatch):
    monkeypatch.setattr(own_method, "_MOST_SCORES", 16 * 2 * 4 * 2 * 14)
    seen = []

    def scribbling(absent, present, contrast):
        if contrast.all():  # which comes after the single modalities
            seen.append(np.concatenate([absent, present], axis=-1))
        absent[:] = 0
        present[:] = 0
        return {"variance": 1}

    analysis = {"methods": [scribbling]}
    settings = config(ALGORITHM, 4, k=2, design=design, replicates=48, analysis=analysis)
    mcsim.run(settings, jobs=1)
    drawn = mcsim.draw(settings)
    assert seen[-1].dtype == float and len(seen[-1]) < 48
    expected = np.concatenate([drawn.absent, drawn.present], axis=-1)
    np.testing.assert_array_equal(np.concatenate(seen)[-48:], expected)


@pytest.mark.parametrize(
    "method, words",
    [
        (lambda absent, present, contrast: 1 / 0, "ZeroDivisionError"),
        (lambda absent, present, contrast: 0.1, "a dict with the key 'variance'"),
        (lambda absent, present, contrast: {"variance": 1, "dof": 2}, "did you mean 'df'"),
        (lambda absent, present, contrast: {"variance": absent}, "one number a study"),
        (lambda absent, present: 1, "must take"),
        (lambda a, p, c: {"variance": np.random.default_rng().random()}, "other numbers"),
        ("jacknife", "did you mean 'jackknife'"),
    ],
)
def test_a_faulty_method_is_named_before_the_work(method, words):
    with pytest.raises((mcsim.InputError, mcsim.RunError), match=words):
        run(replicates=10**9, analysis={"methods": [method]})


MINE = """
def noisy(absent, present, contrast, rng):
    return {"variance": rng.random(len(absent)) / 100}
"""


@pytest.mark.lengthy
def test_users_methods_extend_rerun_and_run_on_workers():
    write("mine.py", MINE)
    analysis = {"methods": ["mine.py:noisy", "bootstrap"], "resamples": 10}
    settings = config(NORMAL, 2, 4, 4, analysis=analysis, replicates=300)
    mcsim.run(settings, "r.nc", jobs=1)
    extended = mcsim.run(settings | {"replicates": 900}, "r.nc", jobs=2)
    assert extended.equals(mcsim.run("r.nc", jobs=1))
    write("mine.py", MINE.replace("100", "200"))
    with pytest.raises(mcsim.InputError, match="different experiment"):
        mcsim.run(settings | {"replicates": 900}, "r.nc")
    mcsim.export(extended, "r.csv")
    assert "coverage[noisy]" in open("r.csv").readline()  # noqa: PTH123, SIM115
    assert "bootstrap" in mcsim.table(extended) and "calibration" in mcsim.plot(extended)


def assert_calibrated(result, lowest=0.935):
    bias = result.estimator_bias, result.estimator_bias_se
    assert (
        errors_off(bias[0], 0, bias[1])
        < 4
        < errors_off(bias[0], result.true_variance / 10, bias[1])
    )
    assert (result.coverage + 3 * result.coverage_se > lowest).all() and (
        result.coverage < 0.985
    ).all()


@pytest.mark.lengthy
@pytest.mark.parametrize("extra", [{}, T_NOISE])
@pytest.mark.parametrize("design", [{}, {"groups": 2}])
def test_fixed_readers_are_judged_by_their_own_true_values(extra, design):
    result = run(TWO_MODALITIES | extra, 4, 60, 60, design=design, analysis={"fixed_readers": True})
    assert_calibrated(result)
    assert (result.true_variance < 0.9 * result.ten_term).all()
    difference = result.sel(modality="A - B")
    assert errors_off(difference.coverage, 0.95, difference.coverage_se) < 4
    assert abs(difference.formula_power - difference.rejection_rate) < 0.03


@pytest.mark.parametrize("design", [{}, {"groups": 2}])
def test_an_algorithm_against_readers(design):
    result = run(ALGORITHM, 6, 50, 50, design=design | {"algorithm": "AI"}, analysis=True)
    assert_calibrated(result)
    assert mcsim.verdict(result)
    assert (abs(result.formula_power - result.rejection_rate) < 0.04).all()


def test_non_inferiority_at_the_margin_rejects_half_of_alpha():
    truth = -run(TWO_MODALITIES, replicates=2).mu.sel(modality="A - B").item()
    margins = {"analysis.margin": [truth, 2 * truth]}
    found = run(TWO_MODALITIES, 10, 60, 60, axes=margins).sel(modality="A - B").squeeze()
    assert found.rejection_rate[0] == pytest.approx(found.too_high_share[0])
    assert abs(found.rejection_rate[0] - 0.025) < 0.007 and found.rejection_rate[1] > 0.2
    assert (abs(found.formula_power - found.rejection_rate) < 0.03).all()


@pytest.mark.parametrize("kind", ["sensitivity", "specificity"])
def test_rates_in_a_split_plot(kind):
    options = {"merit": {"kind": kind, "threshold": 0.8}, "design": {"groups": 2}, "analysis": True}
    result = run(TWO_MODALITIES | T_NOISE, 8, 60, 60, **options)
    assert_calibrated(result)
    assert mcsim.verdict(result)


def test_the_jackknife_covers_d_prime():
    result = run(NORMAL, 6, 25, 25, merit={"kind": "d_prime"}, analysis=True, replicates=400)
    assert errors_off(result.coverage, 0.95, result.coverage_se) < 4 and result.rejection_rate > 0.9


@pytest.mark.parametrize("design", [{}, {"groups": 2, "paired_absent": False}])
@pytest.mark.parametrize("cases", [{}, {"kind": "clustered", "correlation": 0.6, "per_patient": 3}])
def test_within_study_covariances_match_their_predictions(design, cases):
    model = TWO_MODALITIES | {"cases": NORMAL["cases"] | cases}
    result = run(model, 4, 36, 24, 2, design=design, analysis=True, replicates=6000).squeeze()
    found = result.or_covariance
    se = result.or_covariance_se
    expected = result.predicted_or_covariance
    assert found.notnull().sum("covariance").values.tolist() == [2, 2, 4]
    z = (found - expected) / se
    assert abs(z).max() < 4 < abs((found - 1.1 * expected) / se).max()
    if not design:  # Hillis's formula for the variance of a difference, less the readers' term
        var, cov1, cov2, cov3 = expected.sel(modality="A - B").values
        whole = result.get("clustered_variance", result.ten_term) - result.alpha[:, 3] / 4
        assert 2 * (var - cov1 + 3 * (cov2 - cov3)) / 4 == pytest.approx(whole[2].item())
