"""Patients of several sizes, with both truths, or from a real study."""

import numpy as np
import pytest
from scipy.special import ndtr
from support import NORMAL, config, errors_off, made_up_study, predict, run

import mcsim
from mcsim.model.normal_components import ClusteredCases

GROUPING = {"kind": "clustered", "per_patient": [1, 3, 2], "both_truths": 0.6}
CASES = GROUPING | {"separation": 1.2, "variance": [1, 2], "correlation": 0.8}
ONE = NORMAL | {"cases": CASES}
OWN = GROUPING | {"variance": 0.5, "correlation": 0.6, "correlation_between_truths": -0.4}
TWO = ONE | {"modalities": {"A": {"cases": OWN}, "B": {"readers": {"variance": 0.1}}}}
T_NOISE = {"noise": {"kind": "scipy", "name": "t", "df": 5, "scale": 0.5}}


class ByStages:
    """Normal noise, which as a plug-in has the model drawn by stages."""

    def perturb(self, rng, scores, truth, reader):
        return scores + rng.normal(0, 0.5**0.5, scores.shape)


def unlinked(model):
    return model | {"cases": model["cases"] | {"correlation_between_truths": 0}}


def score_covariance(modality, reader, reading, case, truth, patient):
    """That of TWO's scores, written out from the manual."""

    def same(label):
        return np.equal.outer(label, label)

    def of_cases(variance, correlation, between):
        within = np.where(same(truth), np.where(same(case), 1, correlation), between)
        return np.sqrt(np.outer(variance, variance)) * within * same(patient)

    in_a = modality == 0
    of_reader = same(reader) * same(truth)
    return (
        of_cases(1.0 + truth, 0.8, 0.8)
        + of_cases(0.5 * in_a, 0.6, -0.4)
        + of_reader * (0.06 + 0.1 * np.outer(~in_a, ~in_a) + 0.2 * same(case))
        + 0.5 * np.eye(len(case))
    )


def enumerated(drawn):
    """The mean and variance of A, B and A − B, summed over every two comparisons of a study."""
    scores = np.concatenate([drawn.absent[0], drawn.present[0]], axis=-1)
    modality, reader, reading, case = np.nonzero(~np.isnan(scores))
    truth = (case >= drawn.sizes["absent_case"]).astype(int)
    patient = np.append(drawn.absent_patient, drawn.present_patient)[case]
    of_scores = score_covariance(modality, reader, reading, case, truth, patient)
    row = np.ravel_multi_index((modality, reader, reading), scores.shape[:3])
    absent, present = np.nonzero(np.equal.outer(row, row) & np.less.outer(truth, truth))
    differences = np.eye(len(row))[present] - np.eye(len(row))[absent]
    of_differences = differences @ of_scores @ differences.T
    sd = np.sqrt(of_differences.diagonal())
    h = 1.2 / sd
    # Sheppard's integral for the covariance of two normals passing their cuts.
    nodes, weights = np.polynomial.legendre.leggauss(20)
    top = np.arcsin((of_differences / np.outer(sd, sd)).clip(-1, 1))
    angle = top * (nodes[:, None, None] + 1) / 2
    exponent = (np.add.outer(h**2, h**2) - 2 * np.outer(h, h) * np.sin(angle)) / np.cos(angle) ** 2
    of_successes = top * np.tensordot(weights, np.exp(-exponent / 2), 1) / (4 * np.pi)
    in_modality = np.equal.outer([0, 1], modality[absent]) / np.bincount(row[absent])[row[absent]]
    a, b = in_modality / in_modality.sum(axis=1, keepdims=True)
    contrasts = np.array([a, b, a - b])
    return contrasts @ ndtr(h), (contrasts @ of_successes @ contrasts.T).diagonal()


@pytest.mark.parametrize(
    "sizes, design",
    [
        ((2, 6, 4, 2), {}),
        ((4, 9, 8, 1), {"crossover": True, "workloads": [1, 0.7]}),
        ((3, 10, 5, 1), {"paired_absent": False}),
    ],
)
def test_the_prediction_equals_a_sum_over_all_comparisons(sizes, design):
    mean, variance = enumerated(mcsim.draw(config(TWO, *sizes, design=design), 1))
    found = predict(TWO, *sizes, design=design).squeeze()
    assert found.clustered_variance.values == pytest.approx(variance, rel=1e-7)
    assert found.clustered_mean.values == pytest.approx(mean, rel=1e-12)
    assert found.predicted_component.sum("component").values == pytest.approx(variance, rel=1e-7)
    assert found.mu.values[1] != pytest.approx(mean[1], rel=1e-3)
    wrong = predict(unlinked(TWO), *sizes, design=design).squeeze()
    assert wrong.clustered_variance.values[1] != pytest.approx(variance[1], rel=0.05)


@pytest.mark.parametrize("noise", [{}, {"noise": ByStages()}], ids=["compiled", "by stages"])
def test_scores_covary_as_the_manual_says(noise):
    drawn = mcsim.draw(config(TWO | noise, 1, 7, 6))
    scores = np.concatenate([drawn.absent, drawn.present], axis=-1)
    modality, reader, reading, case = np.indices(scores.shape[1:]).reshape(4, -1)
    patient = np.append(drawn.absent_patient, drawn.present_patient)[case]
    truth = (case >= 7).astype(int)
    found = np.cov(scores.reshape(len(scores), -1).T)
    se = np.sqrt((np.outer(found.diagonal(), found.diagonal()) + found**2) / len(scores))
    labels = modality, reader, reading, case, truth
    assert errors_off(found, score_covariance(*labels, patient), se) < 4.5
    assert errors_off(found, score_covariance(*labels, patient + 100 * truth), se) > 10


@pytest.mark.parametrize(
    "model, options",
    [
        (TWO, {"design": {"missing": 0.2}}),
        (ONE | T_NOISE, {}),
        (ONE | {"thresholds": [0, 1, 2]}, {"design": {"groups": 2}}),
        (ONE, {"merit": {"kind": "d_prime"}}),
    ],
)
def test_the_verdict_allows_for_both_truths(model, options):
    result = run(model, 4, 13, 12, replicates=8000, **options)
    assert mcsim.verdict(result) and not mcsim.verdict(result).too_small.any()
    se = np.hypot(result.auc_mean_se, result.clustered_mean_se)
    assert errors_off(result.auc_mean, result.clustered_mean, se) < 4
    wrong = predict(unlinked(model), 4, 13, 12, replicates=8000, **options)
    assert not mcsim.verdict(result.assign(clustered_variance=wrong.clustered_variance))


def test_a_rate_needs_only_the_terms_for_siblings():
    merit = {"kind": "sensitivity", "threshold": 1}
    result = run(ONE, 4, 13, 12, merit=merit)
    assert mcsim.verdict(result) and not result.pilot_studies.any()
    even = predict(ONE | {"cases": CASES | {"per_patient": 2}}, 4, 13, 12, merit=merit)
    assert not mcsim.verdict(result.assign(clustered_variance=even.clustered_variance))


def test_the_measured_parts_are_as_predicted():
    result = run(ONE, 3, 7, 6, decompose=True, replicates=40_000)
    found = result.measured_component
    assert errors_off(found, result.predicted_component, result.measured_component_se) < 4
    wrong = predict(unlinked(ONE), 3, 7, 6)
    assert errors_off(found, wrong.predicted_component, result.measured_component_se) > 6


@pytest.mark.parametrize("fixed", [False, True])
def test_the_true_value_is_that_of_strangers(fixed):
    pairs = ONE | {"cases": CASES | {"per_patient": 1, "both_truths": 1}}
    as_scipy = pairs | {"noise": {"kind": "scipy", "name": "norm", "scale": 0.5**0.5}}
    result = run(as_scipy, 2, 4, 4, analysis={"fixed_readers": fixed}, replicates=4000)
    exact = predict(pairs, 2, 4, 4)
    assert errors_off(result.true_value, exact.mu, result.true_value_se) < 4
    assert errors_off(result.true_value, exact.clustered_mean, result.true_value_se) > 6


@pytest.fixture
def like():
    """A crossed study of 12 + 12 cases, whose five patients all have both truths."""
    table = made_up_study({"A": 1}, readers=3, cases=12)
    table.assign(patient=table["case"] % 5).to_csv("real.csv", index=False)
    return {"like": "real.csv"}


@pytest.mark.parametrize("noise", [{}, T_NOISE])
def test_a_real_studys_patients_take_the_place_of_the_models(like, noise):
    model = ONE | noise | {"cases": CASES | {"per_patient": 1, "both_truths": 0}}
    sample = mcsim.sample(config(model, 3, 12, 12, design=like))
    cases = sample.drop_duplicates("case")
    sizes = cases.groupby(["patient", "truth"]).size().unstack().to_numpy().tolist()
    assert sorted(sizes) == [[2, 2], [2, 3], [2, 3], [3, 2], [3, 2]]
    result = run(model, 3, [12, 17], 12, design=like)
    assert mcsim.verdict(result) and not mcsim.verdict(result.drop_vars("clustered_variance"))


def test_independent_cases_are_still_analysed_by_the_real_patients(like):
    result = run(NORMAL, 3, 12, 12, design=like, analysis=True, replicates=2000)
    by_case = run(NORMAL, 3, 12, 12, analysis=True, replicates=2000)
    assert "clustered_variance" not in result
    assert result.variance.item() == by_case.variance.item()
    assert result.estimated_variance.item() != by_case.estimated_variance.item()
    with pytest.raises(mcsim.InputError, match="several cases a patient"):
        predict(NORMAL, 3, 12, 12, design=like, analysis={"methods": ["imrmc"]})


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"per_patient": [1, 0]}, r"per_patient.*must be at least 1"),
        ({"per_patient": []}, "needs at least one value"),
        ({"both_truths": 1.5}, "both_truths: must be between 0 and 1"),
        ({"correlation_between_truths": -0.9}, "cannot be larger in size than the correlation"),
        ({"both_truths": 0.2}, "the same per_patient and both_truths"),
    ],
)
def test_bad_patients_are_refused(changes, message):
    with pytest.raises(mcsim.InputError, match=message):
        predict(TWO | {"cases": CASES | changes})


def test_what_cannot_take_such_patients_says_so(like):
    with pytest.raises(mcsim.InputError, match="patients of one size and one truth"):
        mcsim.size(config(TWO), effect=0.05)

    class Own(ClusteredCases):
        pass

    with pytest.raises(mcsim.InputError, match="one per_patient and no both_truths"):
        predict({"cases": Own(**CASES)})
    even = Own(separation=1, variance=1, correlation=0.5)
    with pytest.raises(mcsim.InputError, match="cannot take the patients of real"):
        predict({"cases": even}, design=like)
