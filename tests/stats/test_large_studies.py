"""What makes the analysis of many large studies quick: sorting in lanes, and thinned pairs."""

from dataclasses import replace

import numpy as np
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TWO_MODALITIES, mean_errors_off, run

from mcsim.kernels.ranking import pair_blocks
from mcsim.kernels.ranking.lane_sort import place_in_lanes
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.crossed import CrossedCovariances
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimates import Estimates
from mcsim.stats.methods import METHODS

DIFFERENCE = np.array([1.0, -1.0])
DESIGNS = {
    "crossed": Design(),
    "split plot": Design(groups=2),
    "unequal workloads": Design(workloads=(1, 0.5)),
}
ODD_SCORES = np.array([-np.inf, -1e30, -1, -1e-40, -0.0, 0, 1e-40, 1, 1 + 2**-23, 2, np.inf])


def simulated(design, cell, studies, per_patient=1):
    """Two modalities, with some tied scores."""
    rng = np.random.default_rng(1)
    layout = design.layout(cell, "AB")
    both = []
    for truth, read in enumerate(layout.read):
        cases = truth + rng.normal(size=(read.shape[1], studies))
        scores = (cases + rng.normal(size=(*read.shape, studies))).round(1).astype(np.float32)
        scores[~read] = np.nan
        both.append(scores)
    absent, present = (np.arange(n) // per_patient for n in (cell.n0, cell.n1))
    patients = (absent, absent[-1] + 1 + present) if per_patient > 1 else None
    return Batch(layout, *both, patients, may_thin_pairs=True)


def alone(batch, study):
    return replace(batch, absent=batch.absent[..., [study]], present=batch.present[..., [study]])


def variances(batch, method="unbiased"):
    """[kind, study]: of a modality and of the difference, for random and for fixed readers."""
    estimates = Estimates(batch, Auc())
    tests = [(contrast, fixed) for contrast in (np.eye(2)[0], DIFFERENCE) for fixed in ((), (0, 1))]
    return np.array([METHODS[method](estimates, *test).variance for test in tests])


@settings(max_examples=40)
@given(
    st.integers(1, 300),
    st.integers(1, 300),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from(["continuous", "ratings", "last bits", "odd"]),
)
def test_sorting_in_lanes_gives_each_cases_sum(n0, n1, dtype, kind):
    rng = np.random.default_rng(n0 * n1)
    scores = rng.normal(size=(n0 + n1, 16))
    if kind == "ratings":
        scores[:, 1:] = scores[:, 1:].round()
    elif kind == "last bits":
        scores = np.sign(scores) + (20 * scores).round() * np.finfo(dtype).eps
    elif kind == "odd":
        scores = rng.choice(ODD_SCORES, scores.shape)
    scores[1::7] = np.nan
    absent, present = np.split(scores.astype(dtype), [n0])
    found = np.zeros(scores.shape, np.int32)
    place_in_lanes(absent, present, found[:n0], found[n0:])
    doubled = 2 * plain.step(absent, present)
    assert (found == np.concatenate([doubled.sum(axis=1), doubled.sum(axis=0)])).all()


@pytest.fixture
def early_thinning(monkeypatch):
    """From 5 cases of each truth on, so that every order of a study's cases can be afforded."""
    monkeypatch.setattr(pair_blocks, "_MOST_PAIRS_A_CASE", 2)
    monkeypatch.setattr(pair_blocks, "_BLOCK_SIDE", 2)
    pair_blocks.pair_blocks.cache_clear()
    yield
    pair_blocks.pair_blocks.cache_clear()


@pytest.mark.usefixtures("early_thinning")
@pytest.mark.parametrize("per_patient", [1, 2])
@pytest.mark.parametrize("design", DESIGNS)
def test_thinned_pairs_add_no_bias(design, per_patient):
    """Turning the patients round within each half of a truth's gives equally likely studies. In a
    crossed study the turn is of all. Their mean is the estimate from all pairs."""
    halves = 1 if design == "crossed" else 2
    cell = Cell(4, 5 * halves * per_patient, 7 * halves * per_patient)
    one = simulated(DESIGNS[design], cell, 1, per_patient)

    def turned(scores, turns):
        parts = scores.reshape(len(scores), halves, -1)
        by_turn = [np.roll(parts, turn * per_patient, axis=2) for turn in turns]
        return np.stack(by_turn, axis=-1).reshape(*scores.shape[:2], -1)

    turns0, turns1 = np.divmod(np.arange(35), 7)
    every = replace(one, absent=turned(one.absent, turns0), present=turned(one.present, turns1))
    exact = variances(replace(one, may_thin_pairs=False))
    thinned = variances(every)
    assert thinned.mean(axis=1, keepdims=True) == pytest.approx(exact, rel=1e-9)
    assert (np.abs(thinned / exact - 1).max(axis=1) > 1e-3).all()


@pytest.mark.usefixtures("early_thinning")
@pytest.mark.parametrize("method", ["unbiased", "imrmc"])
def test_thinned_pairs_of_scattered_reads_add_no_bias(monkeypatch, method):
    monkeypatch.setattr(pair_blocks, "_BLOCK_SIDE", 8)
    batch = simulated(Design(missing=0.2), Cell(2, 16, 22), 8000)
    tests = [(contrast, ()) for contrast in (np.eye(2)[0], DIFFERENCE)]
    thinned, exact = (
        np.array([METHODS[method](estimates, *test).variance for test in tests])
        for estimates in (Estimates(replace(batch, may_thin_pairs=may), Auc()) for may in (1, 0))
    )
    assert np.abs(thinned - exact).max() > 1e-6
    assert mean_errors_off(thinned - exact, 0) < 3.5
    assert mean_errors_off(thinned - 1.003 * exact, 0) > 3.5


@pytest.mark.parametrize(("missing", "is_thinned"), [(0.2, True), (0.9, False)])
def test_scattered_reads_are_thinned_unless_few_are_shared(missing, is_thinned):
    batch = simulated(Design(missing=missing), Cell(3, 230, 211), 16)
    thinned = variances(batch)[:, [11]]
    assert thinned == pytest.approx(variances(alone(batch, 11)), rel=1e-9)
    exact = variances(replace(batch, may_thin_pairs=False))
    change = (np.abs(thinned - exact[:, [11]]).ravel() / exact.mean(axis=1)).max()
    assert change < 0.005
    assert (change > 1e-8) == is_thinned


@pytest.mark.parametrize("per_patient", [1, 2])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_large_study_is_thinned_alike_in_any_batch_and_changes_little(design, per_patient):
    cell = Cell(4, 230 * per_patient, 211 * per_patient)
    batch = simulated(DESIGNS[design], cell, 16, per_patient)
    thinned = variances(batch)
    negated = replace(batch, absent=-batch.absent, present=-batch.present)
    assert variances(negated) == pytest.approx(thinned, rel=1e-9)
    assert thinned[:, [11]] == pytest.approx(variances(alone(batch, 11)), rel=1e-9)
    exact = replace(alone(batch, 11), may_thin_pairs=False)
    assert 1e-8 < np.abs(thinned[:, [11]] / variances(exact) - 1).max() < 0.005
    for method in ("delong", "jackknife"):
        assert variances(batch, method)[:, [11]] == pytest.approx(
            variances(exact, method), rel=1e-9
        )


@pytest.mark.parametrize("cell", [Cell(4, 100, 100), Cell(4, 50, 700)])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_small_study_keeps_every_pair(design, cell):
    batch = simulated(DESIGNS[design], cell, 16)
    real = replace(alone(batch, 3), may_thin_pairs=False)
    assert variances(batch)[:, [3]] == pytest.approx(variances(real), rel=1e-10)


@settings(max_examples=12)
@given(st.integers(2, 4), st.integers(1, 2), st.integers(2, 40), st.sampled_from([2, 3, 4, 32]))
def test_crossed_sums_of_patients_give_what_pairs_of_rows_do(readers, k, patients, size):
    batch = simulated(Design(), Cell(readers, patients * size, 9 * size, k), 16, size)
    batch.present[..., 5] += 4  # nearly all pairs are won, so that the sums are the largest
    assert isinstance(Auc().covariances(batch), CrossedCovariances)
    for method in ("unbiased", "delong", "jackknife"):
        expected = np.hstack([variances(alone(batch, study), method) for study in (4, 5)])
        assert variances(batch, method)[:, 4:6] == pytest.approx(expected, rel=1e-8, abs=1e-13)


def test_a_run_thins_the_pairs_of_large_studies(monkeypatch):
    def covariances():
        pair_blocks.pair_blocks.cache_clear()
        return run(TWO_MODALITIES, 3, 120, 120, analysis=True, replicates=16).or_covariance.values

    thinned = covariances()
    monkeypatch.setattr(pair_blocks, "_MOST_PAIRS_A_CASE", 1000)
    exact = covariances()
    pair_blocks.pair_blocks.cache_clear()
    assert 1e-8 < np.nanmax(np.abs(thinned / exact - 1)) < 0.005
