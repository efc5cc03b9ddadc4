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


@pytest.mark.parametrize("bad", [[], ["a"], 3, [[1, 2], [3]], np.ones((3, 2))])
@pytest.mark.parametrize("function", [mcsim.wilcoxon, mcsim.placements])
def test_bad_scores_are_refused(function, bad):
    with pytest.raises(mcsim.InputError):
        function(bad, np.ones((2, 2)))


def assert_plain(absent, present):
    """Both functions, against every pair of cases that were read."""
    low, high = absent[..., None], present[..., None, :]
    is_read = ~np.isnan(low) & ~np.isnan(high)
    success = (high > low) + (high == low) / 2
    found = mcsim.wilcoxon(absent, present), *mcsim.placements(absent, present)
    for values, axis in zip(found, [(-2, -1), -1, -2], strict=True):
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(values, success.sum(axis) / is_read.sum(axis), rtol=1e-12)


SCORES = st.lists(st.sampled_from([np.nan, -np.inf, 0, 1, 1 + 1e-15, np.inf]), min_size=1)


@given(SCORES, SCORES)
def test_an_unread_case_is_left_out_whatever_the_others_are(absent, present):
    assert_plain(np.array(absent, float), np.array(present, float))


@pytest.mark.parametrize("cases", [7, 150])
@pytest.mark.parametrize("spacing", [1, 1e-12])
def test_each_row_may_lack_its_own_cases(cases, spacing):
    rng = np.random.default_rng(2)
    absent, present = 1 + spacing * rng.normal(size=(2, 5, 7, cases)).round(2)
    for scores in (absent, present):
        scores[rng.random(scores.shape) < 0.3] = np.nan
    absent[0, 0] = np.nan
    assert_plain(absent, present[0, :, 2:])


def test_a_masked_score_is_unread():
    assert mcsim.wilcoxon(np.ma.array([1, 9], mask=[False, True]), [2]) == 1
