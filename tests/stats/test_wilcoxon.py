import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcsim

RATINGS = st.lists(st.integers(-3, 3), min_size=1, max_size=30)


@given(RATINGS, RATINGS)
def test_it_is_the_mean_step_and_negating_flips_it(absent, present):
    auc = mcsim.wilcoxon(absent, present)
    assert auc == pytest.approx(plain.step(absent, present).mean())
    assert mcsim.wilcoxon(np.negative(absent), np.negative(present)) == pytest.approx(1 - auc)


@pytest.mark.parametrize("rows", [0, 1, 16, 3001])
def test_leading_axes_broadcast(rows):
    rng = np.random.default_rng(1)
    absent = rng.normal(size=(3, rows, 9))
    present = rng.normal(size=(rows, 14)).astype("f4")
    expected = (present[:, None] > absent[..., None]).mean(axis=(-2, -1))
    assert mcsim.wilcoxon(absent, present) == pytest.approx(expected)


def test_large_integers_and_infinities_rank_exactly():
    assert mcsim.wilcoxon([2**60], [2**60 + 1]) == 1
    assert mcsim.wilcoxon(np.int32([2**30]), np.int32([2**30 + 1])) == 1
    assert mcsim.wilcoxon([-np.inf, np.inf], [np.inf]) == 0.75


@pytest.mark.parametrize("bad", [[], [1, np.nan], ["a"], 3, [[1, 2], [3]], np.ones((3, 2))])
def test_bad_scores_are_refused(bad):
    with pytest.raises(mcsim.InputError):
        mcsim.wilcoxon(bad, np.ones((2, 2)))
