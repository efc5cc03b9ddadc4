import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcsim.errors import InputError
from mcsim.kernels.ranking.orders import rising_orders
from mcsim.stats.batch import Batch
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.layout import Layout


def one_by_one(estimand, row, n0, counts):
    held = counts.astype(int) * ~np.isnan(row)
    absent = row[:n0].repeat(held[:n0])
    present = row[n0:].repeat(held[n0:])
    if min(len(absent), len(present)) < estimand.least_cases:
        return np.nan
    try:
        return estimand.values(absent[:, None], present[:, None]).item()
    except InputError:  # an infinite d′
        return np.nan


@given(st.integers(0, 999), st.integers(2, 9), st.integers(2, 9), st.sampled_from([1, 1000]))
@pytest.mark.parametrize(
    ("estimand", "resampled"),
    [
        (PartialAuc(max_fpf=0.37), PartialAuc.resampled),
        (PartialAuc(max_fpf=0.37), Estimand.resampled),
        (DPrime(), DPrime.resampled),
    ],
)
def test_weighting_cases_is_repeating_them(estimand, resampled, seed, n0, n1, levels):
    rng = np.random.default_rng(seed)
    scores = 1e6 + (levels * rng.normal(size=(4, n0 + n1))).round()
    scores[2:, [1, -1]] = np.nan
    counts = 1.0 * rng.poisson(1, (n0 + n1, 20))
    expected = [[one_by_one(estimand, row, n0, column) for column in counts.T] for row in scores]
    np.testing.assert_allclose(resampled(estimand, scores, n0, counts), expected, atol=1e-8)


def random_batch(rng, n0, n1, levels, patients, is_weighted, dtype=float):
    """Three rows, of which two miss some cases. Patients may have cases of both truths."""
    read = rng.random((3, n0 + n1)) < [[1], [0.8], [0.5]]
    read[:, [0, -1]] = True
    scores = (levels * rng.normal(size=(3, n0 + n1, 4))).round().astype(dtype)
    scores[~read] = np.nan
    layout = Layout(np.zeros(3, int), np.arange(3), tuple(np.split(read, [n0], axis=1)))
    patient_of = None
    if patients:
        numbers = np.unique(rng.integers(patients, size=n0 + n1), return_inverse=True)[1]
        patient_of = tuple(np.split(numbers, [n0]))
    weights = tuple(np.split(rng.choice([0.1, 0.3, 0.7, 5], n0 + n1), [n0]))
    absent, present = (own.copy() for own in np.split(scores, [n0], axis=1))
    return Batch(layout, absent, present, patient_of, weights if is_weighted else None)


@given(
    seed=st.integers(0, 999),
    sizes=st.tuples(st.integers(1, 20), st.integers(1, 20)),
    levels=st.sampled_from([0, 0.4, 2, 1000]),
    patients=st.sampled_from([None, 2, 6, 30]),
    is_weighted=st.booleans(),
    dtype=st.sampled_from([np.float32, float]),
)
@pytest.mark.parametrize(
    "estimand", [*(PartialAuc(max_fpf=end) for end in (0.02, 0.5, 1 - 1e-16)), DPrime()], ids=str
)
def test_leaving_out_a_patient_is_counting_its_cases_no_times(
    estimand, seed, sizes, levels, patients, is_weighted, dtype
):
    batch = random_batch(np.random.default_rng(seed), *sizes, levels, patients, is_weighted, dtype)
    counts = 1.0 * (np.concatenate(batch.patient_of)[:, None] != np.arange(batch.n_patients))
    expected = estimand.of_resamples(batch, batch.score_rows(), counts)
    found = estimand.without_each_patient(batch)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-10)


@given(st.lists(st.floats(allow_nan=False, width=32), min_size=1))
def test_orders_sort_any_scores(values):
    scores = np.float32([values, values[::-1]])
    orders = rising_orders(scores)
    assert (np.sort(orders) == np.arange(len(values))).all()
    assert (np.take_along_axis(scores, orders, axis=1) == np.sort(scores)).all()


def test_d_prime_without_an_outlier_keeps_its_digits():
    batch = random_batch(np.random.default_rng(0), 1000, 1000, 10, None, is_weighted=False)
    batch.absent[:, 0] = 1e8
    expected = DPrime().values(batch.absent[0, 1:], batch.present[0])
    assert DPrime().without_each_patient(batch)[:, 0, 0] == pytest.approx(expected, rel=1e-10)
