import numpy as np
import pytest
import xarray as xr
from scipy import stats
from support import LUMPY, NORMAL, TWO_MODALITIES, config, errors_off, predict, run

import mcsim


def aucs(drawn):
    absent = drawn.absent.values[..., None]
    present = drawn.present.values[..., None, :]
    success = xr.DataArray((np.sign(present - absent) + 1) / 2)
    return success.mean(["dim_4", "dim_5"]).mean(["dim_2", "dim_3"]).values


@pytest.mark.parametrize(
    "settings",
    [
        config(NORMAL, 2, 5, 4, 2, replicates=30_001),
        config(NORMAL | {"noise": {"kind": "scipy", "name": "poisson", "mu": 2, "loc": 1e6}}),
        config(
            TWO_MODALITIES | {"thresholds": [0, 1]}, 4, design={"groups": 2, "workloads": [1, 0.5]}
        ),
        config(TWO_MODALITIES, 5, design={"paired_readers": False, "paired_present": False}),
        config({"cases": LUMPY, "readers": {"kind": "npw", "perturbation": 1}}, replicates=50),
    ],
)
def test_they_are_the_very_studies_of_the_run(settings):
    result = mcsim.run(settings, jobs=1)
    drawn = mcsim.draw(settings)
    assert drawn.absent.dims == ("replicate", "modality", "reader", "reading", "absent_case")
    found = aucs(drawn)
    assert found.mean(axis=0) == pytest.approx(
        result.auc_mean.values.ravel()[: found.shape[1]], rel=1e-12
    )
    assert found[:, 0].var(ddof=1) == pytest.approx(result["variance"].values.flat[0], rel=1e-9)


def test_a_users_method_is_given_the_scores_that_draw_returns():
    def mean_score(absent, present, contrast):
        estimate = present.mean(axis=(2, 3, 4)) @ contrast
        return {"estimate": estimate, "variance": 1}

    shifted = {"noise": {"kind": "scipy", "name": "expon", "loc": 40, "scale": 7}}
    model = NORMAL | {"modalities": {"A": {}, "B": shifted}}
    settings = config(model, replicates=500, analysis={"methods": [mean_score]})
    result = mcsim.run(settings, jobs=1).squeeze()
    expected = mcsim.draw(settings).present.mean(["replicate", "reader", "reading", "present_case"])
    assert (result.point_bias + result.true_value).values[:2] == pytest.approx(expected.values)


def test_batches_join_up_and_scores_are_in_the_models_units():
    settings = config({"cases": {"kind": "scipy", "name": "norm", "loc": 100, "scale": 7}}, 1, 2, 2)
    whole = mcsim.draw(settings)
    batches = list(mcsim.draw_batches(settings, batch_size=7001))
    assert len(batches) == 3 and xr.concat(batches, "replicate").identical(whole)
    assert mcsim.draw(settings, 3).identical(whole.isel(replicate=slice(3)))
    assert stats.kstest(whole.absent.values.ravel(), stats.norm(100, 7).cdf).pvalue > 1e-3
    assert next(mcsim.draw_batches(settings, 10**12, batch_size=5)).sizes["replicate"] == 5


@pytest.mark.parametrize(
    "settings, replicates, words",
    [
        (config(n0=[4, 5]), 1, "sweeps n0"),
        (config(), 10**9, "draw_batches"),
        (config(), 0, "at least 1"),
    ],
)
def test_refusals(settings, replicates, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.draw(settings, replicates)


def test_case_terms_match_the_normal_models_own():
    terms = mcsim.case_terms(config(), cases=100, readers=4000)
    exact = stats.norm.cdf((terms.g1.values - terms.g0.values[:, None]) / np.sqrt(1.52))
    se = np.sqrt(exact * (1 - exact) / 4000)
    assert errors_off(terms.success, exact, se) < 5.5 < errors_off(terms.success, exact**1.1, se)
    assert abs(terms.epsilon.mean("absent_case")).max() < 1e-12  # Eq. 58
    parts = sum(terms[name].var() for name in ("s0", "s1", "epsilon"))
    assert parts.item() == pytest.approx(terms.success.var().item())  # Eq. 60


@pytest.mark.parametrize("merit", [None, {"kind": "d_prime"}])
def test_the_moments_of_one_readers_estimate(merit):
    result = run(TWO_MODALITIES, [1, 3], 9, 7, [1, 2], merit=merit, decompose=True)
    found = result.measured_merit_moment
    expected = result.merit_moment
    se = np.hypot(result.measured_merit_moment_se, result.merit_moment_se)
    assert errors_off(found, expected, se) < 4.5 < errors_off(found, expected.values[..., ::-1], se)


def test_equation_141_as_the_paper_prints_it():
    result = predict(NORMAL, 3, 8, 6).squeeze()
    n0 = 8
    n1 = 6
    a = result.alpha.values
    b = result.beta.values
    squared = result.mu.item() ** 2
    apart = squared + a[3]
    absent = apart + a[0] + b[0]
    present = apart + a[1] + b[1]
    both = apart + a[:3].sum() + b.sum()
    printed = both / (n0 * n1) + absent / n0 * (1 - 1 / n1) + present / n1 * (1 - 1 / n0)
    printed += (1 - 1 / n0) * (1 - 1 / n1) * apart
    assert result.merit_moment.sel(merit_equation=141).item() == pytest.approx(printed)
