import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcsim.errors import InputError
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.partial_auc import PartialAuc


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
