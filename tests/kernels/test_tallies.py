import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcsim.simulation.tally import Tally


@given(st.lists(st.integers(1, 40), min_size=3, max_size=6), st.sampled_from([0, 1e4]))
def test_merged_blocks_equal_one_pass(sizes, offset):
    values = offset + np.random.default_rng(sizes).exponential(size=(2, 3, sum(sizes)))
    tally = Tally.empty(2, 3)
    n = sum(sizes)
    for block in np.split(values, np.cumsum(sizes)[:-1], axis=-1):
        tally.add(block.copy())
    centred = values - values.mean(-1, keepdims=True)
    second = (centred**2).mean(-1)
    fourth = (centred**4).mean(-1)
    variance = values.var(-1, ddof=1)
    assert tally.count == n
    assert tally.mean == pytest.approx(values.mean(-1))
    assert tally.mean_covariance[1] == pytest.approx(np.cov(values[1]) / n, abs=1e-9)
    assert tally.variance_se**2 == pytest.approx(
        (fourth - second**2 + 2 * variance**2 / (n - 1)) / n
    )


def test_equal_values_have_no_variance_at_all():
    tally = Tally.empty(1, 1)
    for size in (7, 13):
        tally.add(np.full((1, 1, size), 0.1))
    assert (tally.mean.item(), tally.variance.item(), tally.variance_se.item()) == (0.1, 0, 0)
