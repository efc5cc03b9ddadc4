import itertools
from fractions import Fraction

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import NORMAL, TWO_MODALITIES, errors_off, predict, run

import mcsim
from mcsim.runs.results.selection import ten
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.one_shot import coefficients
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.layout import Layout
from mcsim.stats.theory import expansion
from mcsim.stats.theory.terms import THIRTEEN_FROM_TEN

EXACT_TEN = [16, 16, 9, 1, 0, 0, 1, 14, 14, 16]  # over 1024, for t = γ·g + noise


def test_the_normal_model_has_its_reference_values():
    result = predict(n_readers=5, n0=50, n1=50)
    alpha = 0.008381645269987
    beta = 0.007086480115127
    delta = 0.019486120272098
    expected = [alpha, alpha, 0.001227966907263, 0.003210750090126, beta, beta, 0.002790027979721]
    assert ten(result).values == pytest.approx(
        [*expected, delta, delta, 0.051380591278589], abs=1e-14
    )
    assert result.mu.item() == pytest.approx(0.8485429276715797, abs=1e-15)
    assert result.ten_term.item() == pytest.approx(0.001194821468226, abs=1e-15)
    assert result.alpha.values[4:] == pytest.approx(result.beta.values + result.delta.values)


def every_study(n_readers, n0, n1, k):
    """Scores [row, case, study] of all the equally likely studies of the model with ties."""
    n = n0 + n1
    bits = np.array(list(itertools.product((0.0, 1.0), repeat=n + n_readers * (1 + k * n)))).T
    cases = bits[:n] + (np.arange(n) >= n0)[:, None]
    gains = 1 + bits[n : n + n_readers]
    noise = bits[n + n_readers :].reshape(n_readers, k, n, -1)
    scores = (gains[:, None, None] * cases + noise).reshape(n_readers * k, n, -1)
    return scores[:, :n0].copy(), scores[:, n0:].copy()


@pytest.mark.parametrize(
    ("cell", "variance"),
    [((2, 2, 1, 1), "175/4096"), ((1, 2, 2, 2), "57/2048"), ((2, 2, 2, 1), "223/8192")],
)
def test_enumeration_equals_the_expansion(cell, variance):
    auc = mcsim.wilcoxon(*(part.swapaxes(1, 2) for part in every_study(*cell))).mean(axis=0)
    assert auc.mean() == 27 / 32
    assert auc.var() == Fraction(variance) == expansion.weights(*cell) @ EXACT_TEN / 1024


def one_shot(absent, present, readings):
    rows = np.arange(len(absent))
    read = tuple(np.ones(part.shape[:2], bool) for part in (absent, present))
    batch = Batch(Layout(0 * rows, rows // readings, read), absent, present)
    return coefficients(Auc().covariances(batch), np.ones(1))


def test_the_estimator_is_exactly_unbiased_with_ties():
    # Two readers who read once give α; one who reads twice gives δ.
    once = one_shot(*every_study(2, 2, 2, 1), 1).mean(axis=1)
    twice = one_shot(*every_study(1, 2, 2, 2), 2).mean(axis=1)
    exact = THIRTEEN_FROM_TEN @ EXACT_TEN / 1024
    assert once[:7] == pytest.approx(exact[:7], abs=1e-14)
    assert twice[10:] == pytest.approx(exact[10:], abs=1e-14)
    assert np.isnan(once[7:]).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_estimator_equals_its_definition(seed):
    scores = np.random.default_rng(seed).integers(0, 4, (2, 2, 7)).astype(float)
    absent = scores[..., :3]
    present = scores[..., 3:]
    found = one_shot(absent.reshape(4, 3, 1), present.reshape(4, 4, 1), 2)
    q = plain.moments(absent, present)

    def by_cases(a, n):
        none, first, second, both = (q[f"{a}{b}{c}"] for c in (0, n) for b in (0, n))
        return np.array([first - none, second - none, both - first - second + none])

    case = by_cases(0, 1)
    lasting = by_cases(1, 1)
    one_reading = by_cases(2, 2)
    reader = (q["100"] + q["200"]) / 2 - q["000"]
    expected = [*case, reader, *one_reading - case, *lasting - case, *one_reading - lasting]
    assert found.ravel() == pytest.approx(expected)


VARIANCE = st.sampled_from([0, 1e-9, 0.01, 0.3, 2, 1e4])
PAIR = st.tuples(VARIANCE, VARIANCE)


@given(st.floats(-9, 9), PAIR, PAIR, PAIR, PAIR)
def test_coefficients_are_variances_that_sum_to_that_of_s(separation, case, reader, both, noise):
    model = {
        "cases": {"separation": separation, "variance": case},
        "readers": {"variance": reader, "case_interaction": both},
        "noise": {"variance": noise},
    }
    result = predict(model)
    mu = result.mu.item()
    varies = any([*case, *reader, *both, *noise])
    assert ten(result).min() > -1e-13
    assert ten(result).sum().item() == pytest.approx(mu * (1 - mu) * varies, abs=1e-12)
    assert (result.constraint_value <= result.constraint_limit + 1e-12).all()
    assert result.ten_term <= result.sharp_bound + 1e-12 <= result.paper_bound


@pytest.mark.parametrize("own", [1e-10, 1e-3, 0.5])
def test_the_covariance_of_modalities_matches_direct_integration(own):
    layers = {
        "A": {"cases": {"variance": own}},
        "B": {"cases": {"separation": 0.01, "variance": 0}},
    }
    result = predict({"cases": {"separation": 1, "variance": 0.5}, "modalities": layers}, 1, 1, 1)
    sd = np.sqrt(2 * own)
    both = integrate.quad(  # P(both in order), over the shared part of t1 − t0
        lambda x: stats.norm.pdf(x) * stats.norm.cdf((x + 1) / sd),
        -1.01,
        12,
        epsabs=1e-13,
        points=[-1 - 1e-4, -1, -1 + 1e-4],
    )[0]
    a, b, _ = result.mu.values
    expected = a + b - 2 * both - (a - b) ** 2
    assert result.ten_term.sel(modality="A - B").item() == pytest.approx(expected, abs=1e-11)


def test_auc_sets_the_separation():
    model = NORMAL | {"cases": {"auc": 0.85, "variance": [0.3, 0.9]}}
    assert predict(model).mu.item() == pytest.approx(0.85, abs=1e-14)
    layers = TWO_MODALITIES["modalities"] | {"B": {"cases": {"auc": 0.9, "variance": 1}}}
    assert predict(NORMAL | {"modalities": layers}).mu[1] == pytest.approx(0.9, abs=1e-14)


@given(st.tuples(*4 * [st.integers(1, 9)]), st.integers(1, 4))
def test_a_crossed_layout_has_the_crossed_weights(sizes, per_patient):
    for weights in expansion.layout_weights(Design().layout(Cell(*sizes), "AB"), per_patient):
        assert weights == pytest.approx(expansion.weights(*sizes, per_patient))


def test_the_prevalence_form_is_the_case_variance():
    result = predict(NORMAL | {"cases": {"separation": 2, "variance": [0.1, 2]}}, n0=30, n1=10)
    case_variance = result.predicted_component.sel(component="case").item()
    form = mcsim.prevalence_form(result, 40, [0.25, 0.75])
    assert form.case_variance.sel(prevalence=0.25).item() == pytest.approx(case_variance)
    assert (
        form.case_variance.sel(prevalence=0.75).item() < case_variance / 2
    )  # as Eq. 103 is printed
    assert form.second_term.values.ravel() == pytest.approx(result.alpha[2].item() / 300)


def test_the_best_split_beats_every_other():
    model = NORMAL | {"cases": {"separation": 2, "variance": [0.1, 2]}}
    grid = predict(model, n_readers=4, n0=list(range(1, 30)), n1=list(range(1, 30)))
    variances = [grid.ten_term.sel(n0=30 - n1, n1=n1).item() for n1 in range(1, 30)]
    best = mcsim.best_split(grid, 30, n_readers=4)
    assert best.best_n1.item() == 1 + np.argmin(variances) > 15
    assert best["variance"].item() == pytest.approx(min(variances))


def test_floors_are_the_limits_of_the_variance():
    floors = mcsim.floors(predict(k=2))
    far = {"cases": {"n0": 1e5, "n1": 1e5}, "n_readers": {"n_readers": 1e5}, "k": {"k": 1e4}}
    for more, sizes in far.items():
        limit = predict(**{"k": 2} | sizes).ten_term.item()
        assert floors.sel(more=more).item() == pytest.approx(limit, rel=1e-3)


def as_scipy(model):
    """The same model, which mcsim does not know to be normal."""
    return model | {"noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}


@pytest.mark.parametrize(
    "merit",
    [None, {"kind": "sensitivity", "threshold": 1.5}, {"kind": "specificity", "threshold": 1}],
)
@pytest.mark.parametrize("thresholds", [None, [-0.5, 0.3, 1, 2.5]])
def test_closed_forms_of_ratings_and_rates_match_probes(merit, thresholds):
    model = TWO_MODALITIES | {"thresholds": thresholds}
    exact, probed = (predict(m, merit=merit, replicates=1e5) for m in (model, as_scipy(model)))
    assert not exact.pilot_studies.any() and probed.pilot_studies.all()
    for name in ("mu", "ten_term") + (() if merit else ("alpha", "beta", "delta")):
        assert errors_off(probed[name], exact[name], probed[f"{name}_se"]) < 4
        assert errors_off(probed[name], 1.1 * exact[name], probed[f"{name}_se"]) > 4


def test_one_threshold_gives_the_mean_of_the_two_rates():
    model = NORMAL | {"thresholds": [0.9]}
    rates = [
        predict(model, merit={"kind": kind, "threshold": 1})
        for kind in ("sensitivity", "specificity")
    ]
    assert predict(model).mu.item() == pytest.approx(sum(rate.mu.item() for rate in rates) / 2)
    assert predict(model).ten_term.item() == pytest.approx(
        sum(rate.ten_term.item() for rate in rates) / 4
    )
    assert rates[1].mu.item() == pytest.approx(stats.norm.cdf(0.9 / 1.06**0.5))


@pytest.mark.parametrize(
    "merit",
    [None, {"kind": "sensitivity", "threshold": 2}, {"kind": "specificity", "threshold": 1}],
)
def test_a_score_without_variance_on_a_threshold_reaches_it(merit):
    result = run(
        {"cases": {"separation": 1, "variance": 0}, "thresholds": [0, 1]},
        merit=merit,
        replicates=20,
    )
    assert result.mu.item() == result.auc_mean.item() and result.ten_term == 0
