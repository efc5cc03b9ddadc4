"""iMRMC's two methods, against their definitions in slow code."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import mean_errors_off

from mcsim.errors import InputError
from mcsim.stats.batch import Batch
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.imrmc_test import ImrmcTest
from mcsim.stats.layout import Layout
from mcsim.stats.methods import METHODS

CONTRASTS = np.array([[1.0, 0], [1, -1]])
SEEDS = st.integers(0, 1000)
BOTH = st.sampled_from(["imrmc", "mle"])


def batch_of(absent, present, reader=None, **fields):
    modality, in_turn = np.divmod(np.arange(len(absent)), len(absent) // 2)
    read = ~np.isnan(absent[..., 0]), ~np.isnan(present[..., 0])
    layout = Layout(modality, in_turn if reader is None else np.array(reader), read)
    return Batch(layout, absent.copy(), present.copy(), **fields)


def scores(seed, missing, sizes=(6, 5), studies=1):
    """Ratings by three readers in two modalities. The first reader misses nothing."""
    rng = np.random.default_rng(seed)
    both = []
    for truth, n in enumerate(sizes):
        skill = truth * rng.normal(1, 0.5, size=(6, 1, studies))
        own = skill + rng.normal(size=(n, studies)) + rng.normal(size=(6, n, studies))
        own[1:, 2:][rng.random((5, n - 2)) < missing] = np.nan
        both.append(np.round(2 * own) / 2)
    return both


def plain_variance(batch, contrast, is_biased):
    """From every product of two successes, sorted by what the two share."""
    layout = batch.layout
    success = (np.sign(batch.present[:, None, :, 0] - batch.absent[:, :, None, 0]) + 1) / 2
    row, absent, present = np.nonzero(~np.isnan(success))
    success = success[row, absent, present]
    modality = layout.modality[row]
    variance = 0
    for a, b in np.ndindex(2, 2):
        block = np.ix_(modality == a, modality == b)
        products = np.outer(success, success)[block]
        shares = np.array(
            [np.equal.outer(x, x)[block] for x in (layout.reader[row], absent, present)]
        )
        moments = np.zeros(products.shape)
        for pattern in np.ndindex(2, 2, 2):
            wanted = np.reshape(pattern, (3, 1, 1))
            exactly = (shares == wanted).all(axis=0)
            if exactly.any():
                among = (shares >= wanted).all(axis=0) if is_biased else exactly
                moments[exactly] = products[among].mean()
        variance += contrast[a] * contrast[b] * (moments.mean() - moments[~shares.any(axis=0)][0])
    return variance


@settings(max_examples=25)
@given(
    SEEDS,
    BOTH,
    st.sampled_from([0, 0.4]),
    st.sampled_from([1, 16]),
    st.sampled_from([None, (0, 1, 2, 2, 3, 4), (0, 1, 2, 3, 4, 5)]),
)
def test_variances_follow_their_definition(seed, method, missing, studies, readers):
    batch = batch_of(*scores(seed, missing, studies=studies), readers)
    for contrast in CONTRASTS:
        found = METHODS[method](Estimates(batch, Auc()), contrast).variance[0]
        assert found == pytest.approx(plain_variance(batch, contrast, method == "mle"), abs=1e-13)


@settings(max_examples=20)
@given(SEEDS, BOTH, st.sampled_from([Sensitivity, Specificity]))
def test_a_rate_is_the_auc_of_its_calls_against_cases_at_the_threshold(seed, method, kind):
    both = scores(seed, 0.4, sizes=(9, 8))
    rate = Estimates(batch_of(*both), kind(threshold=0.25))
    both[1 - kind.truth] = np.full((6, 12, 1), 0.25)
    area = Estimates(batch_of(*both), Auc())
    for contrast in CONTRASTS:
        found, expected = (METHODS[method](own, contrast) for own in (rate, area))
        for name in ("estimate", "variance", "df"):
            assert getattr(found, name) == pytest.approx(getattr(expected, name), nan_ok=True)


def test_only_imrmc_is_unbiased_with_missing_reads():
    estimates = Estimates(batch_of(*scores(0, 0.4, (12, 9), studies=8192)), Auc())
    unbiased, biased = (METHODS[method](estimates, CONTRASTS[1]) for method in ("imrmc", "mle"))
    assert mean_errors_off(unbiased.variance - unbiased.estimate**2, 0) < 3.5
    assert mean_errors_off(biased.variance - biased.estimate**2, 0) > 3.5


@pytest.mark.parametrize("unread", [0, 20])
def test_thinned_pairs_add_no_bias(unread):
    both = scores(0, 0, (150, 140), studies=128)
    for own in both:
        own[1, :unread] = np.nan
    exact, thinned = (
        METHODS["imrmc"](Estimates(batch_of(*both, may_thin_pairs=may), Auc()), CONTRASTS[1])
        for may in (False, True)
    )
    assert mean_errors_off(thinned.variance - exact.variance, 0) < 3.5
    assert mean_errors_off(thinned.variance - 1.001 * exact.variance, 0) > 3.5


def test_degrees_of_freedom_are_floored_rounded_down_and_then_infinite():
    df = np.array([1, 7.9, 50, 50.1])
    found = ImrmcTest.of(np.full(4, 2.0), np.ones(4), np.sqrt(27 / df)[None], np.array([3.0]))
    assert found.df == pytest.approx([3, 7.9, 50, 50.1])
    used = [3, 7, np.inf]
    assert found.p_value(0)[[0, 1, 3]] == pytest.approx(2 * stats.t.sf(2, used))
    assert found.interval(0.1)[1][[0, 1, 3]] == pytest.approx(2 + stats.t.isf(0.05, used))


def test_a_batch_that_imrmc_would_misread_is_refused():
    both = scores(0, 0)
    faults = {
        "several cases a patient": {"patients": (np.arange(6) // 2, 3 + np.arange(5))},
        "cases with weights": {"case_weights": (np.arange(1.0, 7), np.ones(5))},
        "repeated readings": {"reader": (0, 0, 1, 0, 0, 1)},
    }
    for fault, fields in faults.items():
        with pytest.raises(InputError, match=f"cannot take {fault}$"):
            METHODS["imrmc"](Estimates(batch_of(*both, **fields), Auc()), CONTRASTS[0])
    with pytest.raises(InputError, match="cannot take fixed readers"):
        METHODS["mle"](Estimates(batch_of(*both), Auc()), CONTRASTS[0], [0])
