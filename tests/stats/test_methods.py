"""The built-in methods, against plain versions that recompute every estimate."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import errors_off

from mcsim.stats.batch import Batch
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.critical_values import critical_value
from mcsim.stats.layout import Layout
from mcsim.stats.methods import METHODS

ESTIMANDS = [Auc(), Sensitivity(threshold=1), PartialAuc(max_fpf=0.4), DPrime()]
DIFFERENCE = np.array([1.0, -1.0])


def study(seed, missing=0.0, patients=None, n0=9, n1=8, readers=3, studies=1):
    rng = np.random.default_rng(seed)
    both = []
    for truth, n in enumerate((n0, n1)):
        cases = truth + rng.normal(size=(n, studies))
        scores = np.round(2 * (cases + rng.normal(size=(2 * readers, n, studies)))) / 2
        scores[:, 4:][rng.random((2 * readers, n - 4)) < missing] = np.nan
        both.append(scores)
    read = tuple(~np.isnan(scores[..., 0]) for scores in both)
    layout = Layout(np.repeat([0, 1], readers), np.tile(range(readers), 2), read)
    if patients:  # some have both truths
        patients = tuple(np.split(np.arange(n0 + n1) % patients, [n0]))
    return Batch(layout, *both, patients)


def by_row(batch, estimand, absent_cases, present_cases):
    rows = zip(batch.absent[:, absent_cases, 0], batch.present[:, present_cases, 0], strict=True)
    read = ([scores[~np.isnan(scores), None] for scores in row] for row in rows)
    return np.array([estimand.values(*row)[0] for row in read])


def hillis_variance(values, covariance):
    difference = np.subtract(*np.split(values, 2))
    signs = np.kron(DIFFERENCE[:, None], np.eye(len(difference)))
    between = (signs.T @ covariance @ signs)[~np.eye(len(difference), dtype=bool)].mean()
    return difference.var(ddof=1) / len(difference) + between


def variance(method, batch, estimand, contrast=DIFFERENCE, fixed=(), **settings):
    return METHODS[method](Estimates(batch, estimand, **settings), contrast, fixed).variance


@pytest.mark.parametrize("estimand", ESTIMANDS, ids=lambda estimand: estimand.kind)
@pytest.mark.parametrize("missing, patients", [*itertools.product([0, 0.3], [None, 7])])
def test_the_jackknife_equals_leaving_out_each_patient(estimand, missing, patients):
    batch = study(1, missing, patients)
    matter = np.unique(np.concatenate([batch.patient_of[t] for t in estimand.truths]))
    without = [by_row(batch, estimand, *(own != p for own in batch.patient_of)) for p in matter]
    covariance = np.cov(np.transpose(without), bias=True) * (len(matter) - 1)
    expected = hillis_variance(by_row(batch, estimand, slice(None), slice(None)), covariance)
    assert variance("jackknife", batch, estimand) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("studies", [1, 16])  # which take different kernels
def test_delong_equals_the_covariance_of_placements(studies):
    batch = study(2, studies=studies)
    success = (np.sign(batch.present[:, None, :, 0] - batch.absent[:, :, None, 0]) + 1) / 2
    covariance = np.cov(success.mean(axis=2)) / 9 + np.cov(success.mean(axis=1)) / 8
    expected = hillis_variance(success.mean(axis=(1, 2)), covariance)
    assert variance("delong", batch, Auc())[0] == pytest.approx(expected, rel=1e-10)


@pytest.mark.lengthy
@pytest.mark.parametrize("estimand", ESTIMANDS, ids=lambda estimand: estimand.kind)
def test_the_bootstrap_equals_resampling_readers_and_cases(estimand):
    batch = study(3, n0=14, n1=12)
    rng = np.random.default_rng(4)

    def differences_in_a_resample():
        values = by_row(batch, estimand, rng.choice(14, 14), rng.choice(12, 12))
        return np.subtract(*np.split(values, 2))

    by_reader = np.array([differences_in_a_resample() for _ in range(3000)])
    both = np.take_along_axis(by_reader, rng.integers(3, size=(3000, 3)), 1).mean(axis=1)
    found = variance("bootstrap", batch, estimand, resamples=30_000)
    se = 1.05 * stats.sem((both - both.mean()) ** 2)
    cases_alone = by_reader.mean(axis=1).var()
    assert errors_off(found, both.var(), se) < 4 < errors_off(found, cases_alone, se)
    fixed = variance("bootstrap", batch, estimand, fixed=(0, 1), resamples=30_000)
    assert errors_off(fixed, cases_alone, se) < 4


@given(st.integers(0, 1000), st.sampled_from(["unbiased", "delong"]), st.integers(2, 4))
def test_copies_of_a_case_add_no_information(seed, method, copies):
    batch = study(seed)
    layout = batch.layout
    repeated = [s.repeat(copies, 1) for s in (batch.absent, batch.present)]
    copied = Layout(layout.modality, layout.reader, tuple(r.repeat(copies, 1) for r in layout.read))
    patients = tuple(own.repeat(copies) for own in batch.patient_of)
    for estimand, contrast in itertools.product(ESTIMANDS[:2], (DIFFERENCE, np.array([1.0, 0]))):
        found = variance(method, Batch(copied, *repeated, patients), estimand, contrast)
        assert found == pytest.approx(variance(method, batch, estimand, contrast), abs=1e-13)


# iMRMC does not centre its sums, so with missing reads its variances do change.
CENTRED = [name for name, method in METHODS.items() if not method.pools_reads]


@given(st.integers(0, 1000), st.sampled_from(CENTRED), st.sampled_from([None, 7]))
def test_negating_the_scores_changes_no_variance(seed, method, patients):
    batch = study(seed, 0.3, patients)
    negated = Batch(batch.layout, -batch.absent, -batch.present, batch.patients)
    found, expected = (variance(method, b, Auc(), resamples=50) for b in (negated, batch))
    assert found == pytest.approx(expected, abs=1e-13)


@pytest.mark.lengthy
@given(
    st.integers(0, 1000),
    st.sampled_from([0, 0.3]),
    st.sampled_from([None, 7, 60, 140]),
    st.integers(2, 5),
    st.integers(4, 70),
)
def test_a_study_among_many_has_the_variance_that_it_has_alone(
    seed, missing, patients, readers, cut
):
    """They take different kernels. The first reader reads the cases up to a cut, and the last
    those from near it."""
    whole = study(seed, missing, patients, n0=75, n1=80, readers=readers, studies=16)
    for scores in (whole.absent, whole.present):
        scores[0, cut:] = np.nan
        scores[-1, : cut - 2] = np.nan
    read = tuple(~np.isnan(scores[..., 0]) for scores in (whole.absent, whole.present))
    layout = Layout(whole.layout.modality, whole.layout.reader, read)
    many = Batch(layout, whole.absent, whole.present, whole.patients)
    alone = Batch(layout, many.absent[..., [11]], many.present[..., [11]], many.patients)
    for method in ("unbiased", "jackknife"):
        expected = variance(method, alone, Auc())[0]
        assert variance(method, many, Auc())[11] == pytest.approx(expected, rel=1e-9)


def test_tabulated_critical_values_have_seven_digits():
    df = np.append(np.geomspace(1, 1e6, 500), np.inf)
    for level in (0.05, 0.001):
        assert critical_value(df, level) == pytest.approx(stats.t.isf(level / 2, df), rel=5e-7)
