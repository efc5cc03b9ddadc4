"""Fitted curves, and the other measures of a rating table."""

import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.layout import Layout
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.roc_curves import BinormalCurves, ProperCurves

FITS = "binormal", "proper"
FPF = np.linspace(0, 1, 201)


def estimand(kind, **parameters):
    return ESTIMANDS[kind](**parameters)


def scores_of(absent, present):
    """From each truth's counts by rating."""
    return [np.arange(len(counts), dtype=float).repeat(counts) for counts in (absent, present)]


def value(merit, absent, present):
    return merit.values(absent[:, None], present[:, None]).item()


@st.composite
def readings(draw):
    size = draw(st.integers(1, 7))
    counts = st.lists(st.sampled_from([0, 0, 1, 2, 5, 13, 40]), min_size=size, max_size=size)
    return scores_of(draw(counts.filter(any)), draw(counts.filter(any)))


# Van Dyke's reader 3 in modality 1, whose proper likelihood has a second peak at an AUC of 0.929.
COMPETING = scores_of([21, 35, 5, 6, 2], [0, 8, 1, 2, 34])


@pytest.mark.parametrize(
    ("kind", "parameters", "expected"),
    [
        ("binormal", {}, 0.9291988),
        ("binormal", {"max_fpf": 0.2}, 0.1587656),
        ("binormal", {"specificity": 0.8}, 0.8862343),
        ("proper", {}, 0.9078323),
        ("proper", {"max_fpf": 0.2}, 0.1596880),
        ("proper", {"specificity": 0.8}, 0.8517814),
        ("sensitivity_at", {"specificity": 0.8}, 0.8262857),
        ("expected_utility", {"slope": 1}, 34 / 45 - 2 / 69),
    ],
)
def test_one_reader_has_mrmcaovs_values(kind, parameters, expected):
    assert value(estimand(kind, **parameters), *COMPETING) == pytest.approx(expected, abs=2e-6)


def test_the_parameters_are_mrmcaovs():
    found = estimand("binormal").fit(*COMPETING).parameters
    expected = {"a": 1.740854, "b": 0.634623, "log_likelihood": -119.949468}
    assert found == pytest.approx(expected, abs=2e-5)
    proper = estimand("proper").fit(*COMPETING).parameters
    assert proper["log_likelihood"] == pytest.approx(-119.886174, abs=1e-6)
    assert (proper["d_a"], proper["c"]) == pytest.approx((0, -0.7455), abs=1e-4)


@pytest.mark.parametrize(
    ("absent", "present", "best"),
    [
        ([181, 27, 4], [209, 47, 1], -230.60798),
        ([6, 4, 0, 8, 2, 2], [54, 67, 27, 85, 3, 0], -364.39939),
    ],
)
def test_a_peak_just_above_chance_is_found(absent, present, best):
    fit = estimand("proper").fit(*scores_of(absent, present))
    assert fit.parameters["log_likelihood"] == pytest.approx(best, abs=1e-5)


def test_every_public_reader_matches_mrmcaov(reference):
    studies = json.loads((reference / "fits.json").read_text())["studies"]
    fits = [fit for study in studies.values() for fit in study["fits"]]
    assert len(fits) == 26
    measures = {
        "auc": {},
        "pauc_fpf_0_to_0.2": {"max_fpf": 0.2},
        "sens_at_spec_0.8": {"specificity": 0.8},
    }
    for fit in fits:
        scores = scores_of(fit["counts"]["nondiseased"], fit["counts"]["diseased"])
        for kind, theirs in {"binormal": "binormal", "proper": "binormalLR"}.items():
            for name, parameters in measures.items():
                found = value(estimand(kind, **parameters), *scores)
                assert found == pytest.approx(fit[theirs][name], abs=1e-5)
        found = value(estimand("sensitivity_at", specificity=0.8), *scores)
        assert found == pytest.approx(fit["empirical"]["sens_at_spec_0.8"], abs=1e-9)


@pytest.mark.parametrize("name", ["vandyke", "franken"])
def test_jackknife_tests_match_mrmcaov(reference, name):
    fitted = json.loads((reference / "fits.json").read_text())["studies"][name]["tests"]
    others = json.loads((reference / "fixed_cases_and_utility.json").read_text())["studies"][name]
    expected = [("binormal", fitted["binormal_auc"]), ("proper", fitted["binormalLR_auc"])]
    for test in others["empirical_eu"].values():
        expected.append(({"kind": "expected_utility", "slope": test["slope"]}, test["random"]))
    for merit, test in expected:
        (found,) = mcsim.analyze(reference / f"data/{name}.csv", merit=merit).differences
        assert [found["estimate"], found["se"], found["p_value"], *found["ci"]] == pytest.approx(
            [test["estimate"], test["se"], test["p"], *test["ci95"]], abs=1e-4
        )


@pytest.mark.parametrize(
    ("absent", "present", "binormal", "proper"),
    [
        ([20, 10, 0, 0], [0, 0, 8, 12], (1, "step"), (1, "step")),
        ([20, 10, 0], [0, 5, 15], (1, "step"), (1, "step")),
        ([30], [20], (0.5, "undetermined"), (0.5, "undetermined")),
        ([0, 0, 10, 20], [12, 8, 0, 0], (0, "step"), (0.5, "chance")),
        ([24, 6], [5, 15], (0.775, "undetermined"), (0.775, "undetermined")),
        ([30, 0, 0], [8, 4, 8], (0.8, "undetermined"), (0.8, "undetermined")),
        ([0, 30], [8, 12], (0.3, "undetermined"), (0.5, "chance")),
        ([3, 5, 8, 14], [9, 6, 3, 2], (0.194509, None), (0.5, "chance")),
        ([27, 3, 0], [2, 4, 14], (0.9, "step"), (None, None)),
        ([20, 4, 6], [0, 5, 15], (0.8, "step"), (None, None)),
        ([0, 30, 0], [4, 6, 10], (0.65, "undetermined"), (None, None)),
    ],
)
def test_degenerate_tables_follow_the_stated_rule(absent, present, binormal, proper):
    scores = scores_of(absent, present)
    for kind, (area, rule) in zip(FITS, (binormal, proper), strict=True):
        assert estimand(kind).fit(*scores).degenerate == rule
        assert estimand(kind).is_degenerate(*(own[:, None] for own in scores)) == bool(rule)
        if area is not None:
            assert value(estimand(kind), *scores) == pytest.approx(area, abs=1e-6)


@given(readings(), st.sampled_from(FITS))
def test_any_table_has_a_curve_whose_measures_agree(scores, kind):
    area = value(estimand(kind), *scores)
    fine = np.linspace(0, 1, 2001)
    tpf = estimand(kind).curve(*scores, fine)
    assert (np.diff(tpf) >= -1e-12).all()
    assert np.trapezoid(tpf, fine) == pytest.approx(area, abs=1e-3)
    partial = value(estimand(kind, max_fpf=0.3), *scores)
    assert np.trapezoid(tpf[:601], fine[:601]) == pytest.approx(partial, abs=1e-3)
    assert value(estimand(kind, specificity=0.7), *scores) == pytest.approx(tpf[600], abs=1e-9)


@given(readings())
def test_a_proper_curve_never_hooks(scores):
    tpf = estimand("proper").curve(*scores, FPF)
    assert (np.diff(tpf, 2) <= 1e-9).all()
    assert (tpf >= FPF - 1e-9).all()


def test_a_binormal_curve_can_hook():
    tpf = estimand("binormal").curve(*scores_of([10, 30, 8, 2], [9, 8, 6, 27]), FPF)
    assert (tpf < FPF - 0.01).any()


@given(readings(), st.sampled_from(FITS))
def test_exchanging_the_truths_and_negating_the_scores_keeps_the_area(scores, kind):
    absent, present = scores
    area = value(estimand(kind), absent, present)
    assert value(estimand(kind), -present, -absent) == pytest.approx(area, abs=2e-6)
    assert value(estimand(kind), np.exp(absent).repeat(3), np.exp(present).repeat(3)) == (
        pytest.approx(area, abs=2e-6)
    )


@given(readings())
def test_negating_the_scores_turns_the_binormal_area_round(scores):
    absent, present = scores
    area = value(estimand("binormal"), absent, present)
    assert value(estimand("binormal"), -absent, -present) == pytest.approx(1 - area, abs=2e-6)


def log_likelihood(curves, fpf, absent, present):
    """Of a curve with thresholds at these falling false-positive fractions."""
    total = 0
    for shares, scores in ((fpf, absent), (curves.height(fpf[:, None])[:, 0], present)):
        chances = -np.diff([1, *shares, 0])
        total += np.log(chances[scores.astype(int)].clip(1e-300)).sum()
    return total


@given(readings(), st.floats(0, 3), st.floats(-2, 2))
def test_no_other_curve_is_likelier(scores, a, log_b):
    absent, present = scores
    ratings = np.arange(1, max(absent.max(), present.max()) + 1)
    fpf = ((absent >= ratings[:, None]).sum(axis=1) + 0.1 * ratings[::-1]) / (len(absent) + 1)
    assume(len(ratings))
    for kind, family in zip(FITS, (BinormalCurves, ProperCurves), strict=True):
        best = estimand(kind).fit(absent, present).parameters["log_likelihood"]
        other = log_likelihood(family(np.array([a]), np.exp([log_b])), fpf, absent, present)
        assert best is None or other <= best + 1e-9


@pytest.mark.parametrize(("a", "b"), [(1.2, 0.5), (0, 0.2), (0.7, 1.8), (1.5, 1), (2, 0.97)])
def test_a_proper_curve_is_that_of_the_likelihood_ratio(a, b):
    x = np.linspace(-45, 45, 900_001)
    densities = stats.norm.pdf(x), stats.norm.pdf(x, a / b, 1 / b)
    order = np.argsort(stats.norm.logpdf(x) - stats.norm.logpdf(x, a / b, 1 / b))
    fpf, tpf = (own[order].cumsum() / own.sum() for own in densities)
    curves = ProperCurves(np.array([a], float), np.array([b], float))
    assert curves.height(0.15) == pytest.approx(np.interp(0.15, fpf, tpf), abs=1e-6)
    assert curves.area() == pytest.approx(np.trapezoid(tpf, fpf), abs=1e-6)
    partial, _ = integrate.quad(lambda at: curves.height(at).item(), 0, 0.15, epsabs=1e-8)
    assert curves.area(0.15) == pytest.approx(partial, abs=1e-7)


@pytest.mark.parametrize(("sd", "slope"), [(1, 1), (2, 0.4), (0.6, 3), (0.6, 30)])
def test_the_true_utility_is_the_greatest_on_the_curve(sd, slope):
    scores = Binormal(np.array([[0.0], [1.2]]), np.array([1, sd]), None)
    cuts = np.linspace(-30, 30, 600_001)
    greatest = (stats.norm.sf(cuts, 1.2, sd) - slope * stats.norm.sf(cuts)).max()
    found = estimand("expected_utility", slope=slope).of_binormal(scores)
    assert found == pytest.approx(greatest, abs=1e-8)


def test_continuous_scores_are_fitted_by_their_ranks():
    rng = np.random.default_rng(3)
    absent = rng.normal(size=7)
    present = rng.normal(1, 1.5, size=6)
    is_present = np.argsort(np.concatenate([absent, present])) >= len(absent)

    def misfit(x):
        cuts = np.array([-np.inf, *np.cumsum([x[2], *np.exp(x[3:])]), np.inf])
        chances = np.diff(stats.norm.cdf([cuts, np.exp(x[1]) * cuts - x[0]]))
        return -np.log(np.where(is_present, chances[1], chances[0])).sum()

    a, log_b, *_ = optimize.minimize(misfit, [1, 0, -1, *np.full(11, -1.3)]).x
    found = estimand("binormal").fit(absent, present).parameters
    assert (found["a"], found["b"]) == pytest.approx((a, np.exp(log_b)), abs=1e-3)


def one_study(rng, cases, is_rated, per_patient):
    """Two readings, of which one lacks some cases."""
    scores = rng.normal(size=(2, 2, cases, 1)) * [[[[1]]], [[[1.6]]]]
    scores[1] += 1.3
    if is_rated:
        scores = np.digitize(scores, [-0.3, 0.4, 1.1, 1.8]).astype(float)
    scores[:, 1, :3] = np.nan
    layout = Layout(np.zeros(2, int), np.arange(2), tuple(~np.isnan(scores[..., 0])))
    patients = np.arange(cases) // per_patient, np.arange(cases) // per_patient + 2
    return Batch(layout, *scores, patients if per_patient > 1 else None)


@pytest.mark.parametrize("per_patient", [1, 3])
@pytest.mark.parametrize(
    ("merit", "cases", "is_rated"),
    [
        (estimand("binormal"), 25, False),
        (estimand("binormal", max_fpf=0.2), 25, True),
        (estimand("proper"), 15, True),
        (estimand("proper"), 110, False),
        (estimand("expected_utility", slope=2), 25, False),
        (estimand("sensitivity_at", specificity=0.6), 40, True),
    ],
    ids=str,
)
def test_the_jackknife_is_that_of_leaving_patients_out(merit, cases, is_rated, per_patient):
    batch = one_study(np.random.default_rng(5), cases, is_rated, per_patient)
    (found,) = merit.without_each_patient(batch)
    for row, patient in np.ndindex(found.shape):
        kept = [
            scores[row, read[row] & (patients != patient), 0]
            for scores, read, patients in zip(
                (batch.absent, batch.present), batch.layout.read, batch.patient_of, strict=True
            )
        ]
        assert found[row, patient] == pytest.approx(value(merit, *kept), abs=1e-5)


def test_the_variance_of_a_sensitivity_at_a_specificity_is_steady_and_near_the_truth():
    rng = np.random.default_rng(7)
    absent = rng.normal(size=(1, 100, 800))
    present = rng.normal(1.5, size=(1, 100, 800))
    layout = Layout(np.zeros(1, int), np.zeros(1, int), (np.ones((1, 100), bool),) * 2)
    batch = Batch(layout, absent, present)
    merit = estimand("sensitivity_at", specificity=0.8)
    true = merit.of_rows(batch).var()
    error = np.sqrt(2 / 800)

    ours = 199 * merit.without_each_patient(batch)[:, 0].var(axis=1) / true
    assert 1 - 3 * error < ours.mean() < 1.2 + 3 * error
    assert ours.std() < 0.7
    plain = 199 * merit.resampled(batch.score_rows(), 100, 1 - np.eye(200)).var(axis=1) / true
    assert plain.std() > 2


def test_an_upright_piece_gives_its_top():
    scores = scores_of([8, 0, 2, 0], [1, 5, 0, 4])
    assert value(estimand("sensitivity_at", specificity=0.8), *scores) == 0.9
    assert value(estimand("sensitivity_at", specificity=0.81), *scores) == 0.4
