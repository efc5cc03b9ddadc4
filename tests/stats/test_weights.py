"""Cases with weights, and the patient estimator that carries them."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcsim.errors import InputError
from mcsim.stats.batch import Batch
from mcsim.stats.estimands import Auc, DPrime, PartialAuc, Sensitivity, Specificity
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.layout import Layout
from mcsim.stats.methods import METHODS

ESTIMANDS = [
    Auc(),
    Sensitivity(threshold=1),
    Specificity(threshold=1),
    PartialAuc(max_fpf=0.4),
    DPrime(),
]
ANALYSES = [
    (estimand, name)
    for estimand in ESTIMANDS
    for name, method in METHODS.items()
    if method.suits(estimand) and method.takes_complications
]
COUNTED = [(estimand, name) for estimand, name in ANALYSES if estimand != DPrime()]
CONTRASTS = np.array([[1.0, 0], [1, -1]])
SIZES = 9, 8
PATIENTS = {
    "none": None,
    "of one truth": (np.arange(9) // 2, 5 + np.arange(8) // 3),
    "of both truths": (np.arange(9) % 7, np.arange(9, 17) % 7),
}
SEEDS = st.integers(0, 1000)
ANY_PATIENTS = st.sampled_from(list(PATIENTS))
ANY_MISSING = st.sampled_from([0, 0.3])


def each(analyses):
    ids = [f"{estimand.kind}-{method}" for estimand, method in analyses]
    return pytest.mark.parametrize(("estimand", "method"), analyses, ids=ids)


def batch_of(absent, present, modalities=2, patients=None, weights=None):
    read = ~np.isnan(absent[..., 0]), ~np.isnan(present[..., 0])
    modality, reader = np.divmod(np.arange(len(absent)), len(absent) // modalities)
    return Batch(Layout(modality, reader, read), absent.copy(), present.copy(), patients, weights)


def study(seed, missing=0.0, patients="none", studies=2):
    """Two modalities of three readers, with tied scores and with weights on both sides of 1."""
    rng = np.random.default_rng(seed)
    both = []
    for truth, n in enumerate(SIZES):
        scores = truth + rng.normal(size=(n, studies)) + rng.normal(size=(6, n, studies))
        scores[:, 4:][rng.random((6, n - 4)) < missing] = np.nan
        both.append(np.round(2 * scores) / 2)
    weights = tuple(rng.uniform(0.1, 2, n) for n in SIZES)
    return batch_of(*both, patients=PATIENTS[patients], weights=weights)


def results(batch, estimand, method, intervals=True):
    estimates = Estimates(batch, estimand, resamples=30)
    found = []
    for contrast in CONTRASTS:
        test = METHODS[method](estimates, contrast)
        found += [test.estimate, test.variance]
        if intervals:
            found += [test.se, *test.interval(0.05)]
    return np.array(found)


def assert_close(found, expected, tolerance=1e-9):
    assert np.isfinite(expected[0]).all()
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 100)


def plain_value(estimand, scores, weights):
    """From each truth's scores [case] and their weights."""
    absent, present = (own[~np.isnan(own)] for own in scores)
    w0, w1 = (w[~np.isnan(own)] for w, own in zip(weights, scores, strict=True))
    match estimand:
        case Auc():
            return np.average(plain.step(absent, present), weights=np.outer(w0, w1))
        case Sensitivity():
            return np.average(present >= estimand.threshold, weights=w1)
        case Specificity():
            return np.average(absent < estimand.threshold, weights=w0)
        case DPrime():
            pooled = (np.cov(absent, aweights=w0) + np.cov(present, aweights=w1)) / 2
            return (np.average(present, weights=w1) - np.average(absent, weights=w0)) / pooled**0.5
    cuts = [np.inf, *np.unique(np.append(absent, present))[::-1]]
    fpf = np.array([np.average(absent >= cut, weights=w0) for cut in cuts])
    tpf = np.array([np.average(present >= cut, weights=w1) for cut in cuts])
    within = fpf < estimand.max_fpf
    last = np.interp(estimand.max_fpf, fpf, tpf)
    return np.trapezoid([*tpf[within], last], [*fpf[within], estimand.max_fpf])


def rows_of(batch, study=-1):
    return list(zip(batch.absent[..., study], batch.present[..., study], strict=True))


@pytest.mark.parametrize("estimand", ESTIMANDS, ids=lambda estimand: estimand.kind)
@pytest.mark.parametrize("patients", PATIENTS)
def test_the_estimate_and_its_jackknife_equal_their_definitions(estimand, patients):
    batch = study(1, 0.3, patients)

    def values_without(patient):
        kept = zip(batch.case_weights, batch.patient_of, strict=True)
        weights = [own * (of != patient) for own, of in kept]
        return [plain_value(estimand, row, weights) for row in rows_of(batch)]

    estimates = Estimates(batch, estimand)
    assert_close(estimates.values[:, -1], values_without(None))
    assert_close(estimand.of_rows(batch)[:, -1], values_without(None))
    matter = np.unique(np.concatenate([batch.patient_of[t] for t in estimand.truths]))
    without = np.transpose([values_without(patient) for patient in matter])
    found = METHODS["jackknife"](estimates, CONTRASTS[1]).covariances.matrix[..., -1]
    assert_close(found, np.cov(without, bias=True) * (len(matter) - 1))


@pytest.mark.parametrize("studies", [1, 16])  # which take different kernels
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(
    ("patients", "is_weighted"),
    [*itertools.product(PATIENTS, [True]), ("of one truth", False), ("of both truths", False)],
)
def test_the_patient_terms_equal_their_formula(patients, is_weighted, missing, studies):
    batch = study(2, missing, patients, studies)
    weights = batch.case_weights
    if not is_weighted:
        weights = 1, 1
        batch = replace(batch, case_weights=None)
    rows = [plain.ByPatient(row, batch.patient_of, weights) for row in rows_of(batch)]
    pairs = list(itertools.combinations_with_replacement(rows, 2))
    expected = np.array([plain.patient_terms(*pair) for pair in pairs])
    assert_close(Auc().covariances(batch).estimates[..., -1].T, expected)


@each(ANALYSES)
@settings(max_examples=3)
@given(SEEDS, ANY_MISSING, ANY_PATIENTS)
def test_equal_weights_change_nothing(estimand, method, seed, missing, patients):
    batch = replace(study(seed, missing, patients), case_weights=None)
    equal = replace(batch, case_weights=(np.full(9, 0.3), np.full(8, 7)))
    np.testing.assert_array_equal(*(results(own, estimand, method) for own in (equal, batch)))


@each(ANALYSES)
def test_nearly_equal_weights_change_nearly_nothing(estimand, method):
    """These do go through the weighted code."""
    batch = study(3)
    nearly = replace(batch, case_weights=tuple(5 + 1e-9 * own for own in batch.case_weights))
    expected = results(replace(batch, case_weights=None), estimand, method)
    assert nearly.is_weighted
    assert_close(results(nearly, estimand, method), expected, 1e-6)


@each(ANALYSES)
@settings(max_examples=4)
@given(SEEDS, ANY_MISSING, ANY_PATIENTS, st.sampled_from([1e-9, 0.3, 1e9]))
def test_rescaling_the_weights_changes_nothing(estimand, method, seed, missing, patients, factor):
    batch = study(seed, missing, patients)
    absent, present = batch.case_weights
    rescaled = replace(batch, case_weights=(factor * absent, factor / 7 * present))
    assert_close(results(rescaled, estimand, method), results(batch, estimand, method), 1e-7)


@each(COUNTED)
@settings(max_examples=5)
@given(SEEDS, ANY_MISSING, ANY_PATIENTS)
def test_a_whole_weight_is_so_many_copies_in_a_patient(estimand, method, seed, missing, patients):
    """Not for d′, whose sample variances would take the copies for more cases."""
    batch = study(seed, missing, patients)
    copies = tuple(np.ceil(2 * own).astype(int) for own in batch.case_weights)
    weighted = replace(batch, case_weights=copies)
    copied = batch_of(
        batch.absent.repeat(copies[0], axis=1),
        batch.present.repeat(copies[1], axis=1),
        patients=tuple(map(np.repeat, batch.patient_of, copies, strict=True)),
    )
    expected = results(copied, estimand, method, intervals=False)
    assert_close(results(weighted, estimand, method, intervals=False), expected)
    for truth in (0, 1):
        in_copies = copied.effective_patients(0, truth)
        assert weighted.effective_patients(0, truth) == pytest.approx(in_copies)


def test_effective_numbers_are_kishs():
    batch = study(4)
    for truth, weights in enumerate(batch.case_weights):
        kish = weights.sum() ** 2 / (weights**2).sum()
        assert kish < batch.counted_patients(0, truth) == SIZES[truth]
        assert batch.effective_patients(0, truth) == pytest.approx(kish)
        assert batch.effective_reads(0, truth) == pytest.approx(3 * kish)


def every_study(lesions, is_complete):
    """All 2,048 equally likely studies of three readers and 4 + 4 patients, each of two kinds.

    A present patient has a case for each of `lesions`, which are the shares of its weight.
    """
    kinds = np.array([*itertools.product([0, 1], repeat=11)]).T
    reader = kinds[:3, None]
    absent = np.array([[0.0, 2], [3, 1]])[reader, kinds[3:7]]
    by_lesion = np.array([[[1.0, 3], [2, 3]], [[0, 2], [4, 0]]])[: len(lesions)]
    present = np.hstack([table[reader, kinds[7:]] for table in by_lesion])
    patients = np.arange(4), np.tile(np.arange(4, 8), len(lesions))
    if not is_complete:
        absent[0, 1] = np.nan
        present[1, patients[1] == 6] = np.nan
    weights = np.array([1, 2, 3, 6.0]), np.kron(lesions, [0.5, 0.1, 1, 0.2])
    return batch_of(absent, present, 1, patients if len(lesions) > 1 else None, weights)


@pytest.mark.parametrize("estimand", [Auc(), Sensitivity(threshold=2)], ids=["auc", "rate"])
@pytest.mark.parametrize("lesions", [[1], [0.7, 0.3]])
@pytest.mark.parametrize("is_complete", [True, False])
def test_the_unbiased_variance_is_exactly_unbiased(estimand, lesions, is_complete):
    batch = every_study(lesions, is_complete)
    found = METHODS["unbiased"](Estimates(batch, estimand), np.ones(1))
    true_variance = found.estimate.var()
    assert found.variance.mean() == pytest.approx(true_variance, rel=1e-10)
    unweighted = Estimates(replace(batch, case_weights=None), estimand)
    assert METHODS["unbiased"](unweighted, np.ones(1)).variance.mean() < 0.95 * true_variance


class Range(Estimand):
    title = "range"

    def values(self, absent, present):
        return present.max(axis=0) - absent.min(axis=0)


def test_whatever_would_lose_the_weights_is_refused():
    batch = study(5)
    for attempt in (lambda: Estimates(batch, Range()), lambda: Range().of_rows(batch)):
        with pytest.raises(InputError, match="weights, which the range cannot take"):
            attempt()
    with pytest.raises(InputError, match="the cases have weights"):
        batch.as_arrays()  # which a user's method would be given


def test_declaring_weights_without_taking_them_is_an_error():
    class Careless(Range):
        takes_weights = True

    with pytest.raises(NotImplementedError, match="to take weights"):
        Careless().of_rows(study(5))


@pytest.mark.parametrize("bad", [[1] * 7, *([1] * 7 + [x] for x in (0, -1, np.nan, np.inf))])
def test_bad_weights_are_refused(bad):
    with pytest.raises(InputError, match="present cases"):
        replace(study(5), case_weights=(np.ones(9), np.array(bad)))


def wafroc_batch(folder, name):
    """A lesion is a present case, and the image that holds it is its patient."""
    marks = pd.read_csv(folder / f"located/{name}_marks.csv").fillna({"lesion": 0})
    truth = pd.read_csv(folder / f"located/{name}_truth.csv").fillna({"lesion": 0})
    truth = truth.sort_values("lesion")  # so the images without one come first
    highest = marks.pivot_table("score", ["modality", "reader"], ["case", "lesion"], "max")
    cases = pd.MultiIndex.from_frame(truth[["case", "lesion"]])
    scores = highest.reindex(columns=cases).fillna(-np.inf).to_numpy()[..., None]
    n0 = (truth.lesion == 0).sum()
    patients = tuple(np.split(pd.factorize(truth.case)[0], [n0]))
    weights = np.ones(n0), truth.weight.to_numpy()[n0:]
    absent, present = np.split(scores, [n0], axis=1)
    return batch_of(absent, present, marks.modality.nunique(), patients, weights)


@pytest.mark.parametrize("name", ["toy_frocCr", "dataset04", "dataset05"])
def test_a_weighted_batch_gives_rjafrocs_wafroc(reference, name):
    expected = json.loads((reference / "located.json").read_text("utf-8"))["froc"][name]
    estimates = Estimates(wafroc_batch(reference, name), Auc())
    values = [value for panel in expected["fom"]["wAFROC"].values() for value in panel.values()]
    assert_close(estimates.values[:, 0], values)
    tests = expected["tests"]["wAFROC"]["random"]
    axes = np.eye(len(expected["modalities"]))
    pairs = list(zip(axes, tests["modality_means"], strict=True))
    if len(axes) == 2:  # RJafroc pools the variance of more differences than one
        pairs.append((CONTRASTS[1], tests["differences"][0]))
    for contrast, test in pairs:
        found = METHODS["jackknife"](estimates, contrast)
        assert_close([found.se.item(), found.df.item()], [test["se"], test["df"]])
