"""Incomplete designs, and the interval of one AUC or rate."""

import itertools

import numpy as np
import pandas as pd
import plain
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from support import ROOT, TWO_MODALITIES, as_table, config, mean_errors_off, run

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.one_shot import coefficients
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.estimates import Estimates
from mcsim.stats.layout import Layout
from mcsim.stats.methods.unbiased import unbiased

SD = {"case": 0.6, "reader": 0.2, "own case": 0.3, "own reader": 0.1, "noise": 0.7}
SHAPES = {"case": "tn", "reader": "rt", "own case": "mtn", "own reader": "mrt", "noise": "mrtn"}
SHIFT = 1.5
TRUE_AUC = stats.norm.cdf(SHIFT / np.sqrt(2 * sum(sd**2 for sd in SD.values())))


def simulated(read, studies, seed=1, levels=None):
    """Roe–Metz studies with the reads [modality, reader, truth, case]."""
    rng = np.random.default_rng(seed)
    scores = np.zeros((*read.shape, studies))
    for name, sd in SD.items():
        shape = [
            n if axis in SHAPES[name] else 1 for axis, n in zip("mrtn", read.shape, strict=True)
        ]
        scores += rng.normal(0, sd, (*shape, studies))
    scores[:, :, 1] += SHIFT
    scores = np.where(read[..., None], scores if levels is None else scores.round(levels), np.nan)
    rows = read.any(axis=(2, 3))
    layout = Layout(*np.nonzero(rows), (read[rows][:, 0], read[rows][:, 1]))
    return Batch(layout, *(scores[rows][:, truth].copy() for truth in (0, 1)))


def reads(design, readers=6, n=24):
    read = np.ones((2, readers, 2, n), bool)
    half = readers // 2
    if design == "missing reads":
        read = np.random.default_rng(2).random(read.shape) > 0.2
    elif design == "missing modalities":
        read[1, 0] = False
        read[0, 1] = False
    elif design == "one reader in common":
        read[0, half + 1 :] = False
        read[1, :half] = False
    elif design == "groups with one case in common":
        read[:, :half, :, n // 2 + 1 :] = False
        read[:, half:, :, : n // 2] = False
    elif design == "unequal workloads":
        read[:, ::3, :, n // 4 :] = False
        read[:, 1::3, :, : n // 2] = False
    return read


DESIGNS = [
    "missing reads",
    "missing modalities",
    "one reader in common",
    "groups with one case in common",
    "unequal workloads",
]


@pytest.mark.parametrize("studies", [1, 16])
@pytest.mark.parametrize("seed", range(4))
def test_pair_terms_equal_their_definition(seed, studies):
    read = np.random.default_rng(seed).random((1, 5, 2, 6)) > 0.4
    read[0, np.arange(5), :, np.arange(5)] = True
    batch = simulated(read, studies, seed, levels=0)
    rows = list(zip(batch.absent[..., -1], batch.present[..., -1], strict=True))
    expected = [
        plain.pair_terms(*pair) for pair in itertools.combinations_with_replacement(rows, 2)
    ]
    assert pytest.approx(np.array(expected)) == Auc().covariances(batch).estimates[..., -1].T


@pytest.mark.parametrize("design", DESIGNS)
def test_the_variance_equals_its_formula(design):
    batch = simulated(reads(design, readers=5, n=8), 1, levels=0)
    names = zip(batch.layout.modality, batch.layout.reader, strict=True)
    scores = zip(batch.absent[..., 0], batch.present[..., 0], strict=True)
    rows = dict(zip(names, scores, strict=True))
    aucs = {
        name: plain.step(*(own[plain.cases_read(own)] for own in row)).mean()
        for name, row in rows.items()
    }
    covariances = plain.incomplete_covariances(rows)
    for contrast in np.array([(1, 0), (1, -1)]):
        found = unbiased(Estimates(batch, Auc()), contrast).variance
        assert found == pytest.approx(plain.variance(aucs, covariances, contrast), rel=1e-10)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("contrast", [(1, 0), (1, -1)])
def test_the_variance_is_unbiased_and_the_interval_covers(design, contrast):
    found = unbiased(Estimates(simulated(reads(design), 6000), Auc()), np.array(contrast))
    truth = TRUE_AUC * sum(contrast)
    squares = (found.estimate - truth) ** 2
    assert mean_errors_off(found.variance - squares, 0) < 4
    assert mean_errors_off(1.2 * found.variance - squares, 0) > 4
    assert np.mean(found.variance < 0) < 0.02
    intervals = map(found.interval, (0.05, 0.15))
    covered, narrow = ((low <= truth) & (truth <= high) for low, high in intervals)
    slack = 4 * stats.sem(covered)
    assert narrow.mean() < 0.935 - slack < covered.mean() < 0.98 + slack


@pytest.mark.parametrize("design", [d for d in DESIGNS if d != "one reader in common"])
def test_the_coefficients_are_unbiased(design):
    def layer(case, reader):
        return {"cases": {"variance": SD[case] ** 2}, "readers": {"variance": SD[reader] ** 2}}

    model = layer("case", "reader") | {"noise": {"variance": SD["noise"] ** 2}}
    model["cases"]["separation"] = SHIFT
    model["modalities"] = dict.fromkeys("AB", layer("own case", "own reader"))
    exact = mcsim.predict(config(model)).alpha.values
    found = Auc().covariances(simulated(reads(design), 6000))
    for alpha, contrast in ((exact[0], [1, 0]), (exact[2], [1, -1])):
        estimates = coefficients(found, np.array(contrast))[:7]
        assert mean_errors_off(estimates, alpha) < 4 < mean_errors_off(estimates, 1.05 * alpha)


def numbers(tree, path=""):
    """Every number of an analysis, by its path."""
    if isinstance(tree, dict | list):
        items = tree.items() if isinstance(tree, dict) else enumerate(tree)
        return {k: v for key, item in items for k, v in numbers(item, f"{path}/{key}").items()}
    return {} if isinstance(tree, str | None) else {path: tree}


@st.composite
def gappy_tables(draw):
    seed = draw(st.integers(0, 10**6))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    model = TWO_MODALITIES | {"thresholds": draw(st.sampled_from([None, [0, 1, 2]]))}
    design = draw(st.sampled_from([{}, {"groups": 2}, {"workloads": [1, 0.5]}]))
    table = mcsim.sample(
        config(model, 5, 12, 14, draw(st.integers(1, 2)), design=design, seed=seed)
    )
    kept = rng.random(len(table)) > draw(st.sampled_from([0, 0.05, 0.3]))
    if draw(st.booleans()):
        kept &= (table.reader != 1) | (table.modality != "B")
    table = table[kept]
    readings = table.groupby(list(table.columns.difference(["case", "truth", "score"])))
    assume(readings.truth.nunique().min() == 2)
    return table


@pytest.mark.lengthy
@given(gappy_tables(), st.booleans())
def test_negating_the_scores_changes_no_variance_coefficient_or_test(table, fixed):
    plain_, negated = (
        mcsim.analyze(table.assign(score=sign * table.score), fixed_readers=fixed)
        for sign in (1, -1)
    )
    kept = ("variance", "se", "df", "p_value", "alpha", "beta", "delta", "contributions")
    first, second = (
        {path: x for path, x in numbers(found).items() if set(path.split("/")) & set(kept)}
        for found in (plain_, negated)
    )
    assert second == pytest.approx(first, rel=1e-6, abs=1e-12)
    low, high = plain_["modalities"]["A"]["ci"]
    assert negated["modalities"]["A"]["ci"] == pytest.approx([1 - high, 1 - low])
    for entry in (plain_["modalities"]["A"], plain_["differences"][0]):
        if entry["variance"] is not None:
            assert sum(entry["contributions"]) == pytest.approx(entry["variance"], abs=1e-12)


@pytest.mark.lengthy
@pytest.mark.parametrize("design", [d for d in DESIGNS if d != "one reader in common"])
def test_a_sizing_is_unchanged_by_negating_shuffling_and_renaming(design):
    table = as_table(simulated(reads(design), 1), 0)
    changed = table.assign(score=-3 * table.score, case=99 - table.case, reader=9 - table.reader)
    first = mcsim.size(table, effect=0.1)
    second = mcsim.size(changed.sample(frac=1, random_state=1), effect=0.1, reverse="all")
    assert second.power.values == pytest.approx(first.power.values)
    for name in ("cases_needed", "cases_needed_low", "cases_needed_high"):
        assert second[name].equals(first[name])


@pytest.mark.lengthy
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_a_few_missing_reads_move_the_results_little(seed):
    table = pd.read_csv(ROOT / "examples/pilot.csv")
    whole, gappy = (
        mcsim.analyze(t) for t in (table, table.sample(len(table) - 3, random_state=seed))
    )
    assert gappy["differences"][0]["se"] == pytest.approx(whole["differences"][0]["se"], rel=0.2)
    power = [mcsim.size(a, effect=0.05, readers=8, cases=150).power.item() for a in (whole, gappy)]
    assert power[1] == pytest.approx(power[0], abs=0.15)


def test_one_case_in_common_does_not_swing_the_coefficients():
    table = as_table(simulated(reads("groups with one case in common", 12, 120), 1), 0)
    apart = table[(table.case % 120 != 60) | (table.reader < 6)]
    with_it, without = (mcsim.analyze(t)["modalities"]["A"]["alpha"] for t in (table, apart))
    assert with_it[:2] == pytest.approx(without[:2], rel=0.1)


@pytest.mark.lengthy
@pytest.mark.parametrize("thresholds", [None, [0, 1, 2, 3]])
def test_the_interval_of_one_auc_covers(thresholds):
    model = {"cases": {"variance": 0.5}, "readers": {"variance": 0.08}, "noise": {"variance": 0.5}}
    sizes = model | {"thresholds": thresholds}, [3, 10], [10, 120], 60
    effort = {"axes": {"cases.auc": [0.6, 0.9, 0.98]}, "replicates": 4000}
    result, narrow = (run(*sizes, analysis={"alpha": a}, **effort) for a in (0.05, 0.15))
    assert (result.coverage > 0.935 - 4 * result.coverage_se).all()
    assert (narrow.coverage < 0.935 - 4 * narrow.coverage_se).any()


@pytest.mark.parametrize(("readers", "n", "rate"), [(3, 10, 0.98), (5, 25, 0.95), (12, 60, 0.7)])
def test_the_interval_of_a_rate_covers(readers, n, rate):
    batch = simulated(np.ones((1, readers, 2, n), bool), 4000)
    threshold = SHIFT - stats.norm.ppf(rate) * np.sqrt(sum(sd**2 for sd in SD.values()))
    found = unbiased(Estimates(batch, Sensitivity(threshold=threshold)), np.ones(1))
    low, high = found.interval(0.05)
    covered, misplaced = ((low <= value) & (value <= high) for value in (rate, rate - 0.35))
    assert misplaced.mean() < 0.935 - 4 * stats.sem(misplaced)
    assert covered.mean() > 0.935 - 4 * stats.sem(covered)


@given(
    st.integers(1, 3),
    st.integers(1, 5),
    st.integers(1, 3),
    st.integers(2, 70),
    st.sampled_from([2, 3, 5, 8, 300]),
    st.sampled_from([1, 16]),
)
def test_sums_over_readers_give_what_pairs_of_rows_do(modalities, readers, k, n0, n1, studies):
    layout = Design().layout(Cell(readers, n0, n1, k), "ABC"[:modalities])
    rng = np.random.default_rng(n0)
    batch = Batch(
        layout, *(rng.integers(0, 5, (len(layout.reader), n, studies)) * 1.0 for n in (n0, n1))
    )
    batch.absent[:, 0] = -1  # below every present case, so that its count is the largest
    found = []
    for by_sums in (True, False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("mcsim.stats.estimands.auc.suits_sums", lambda _, choice=by_sums: choice)
            estimates = Estimates(batch, Auc())
            values = []
            for contrast in np.array([[1, 0, 0], [1, -1, 0], [0, 1, -1]])[:modalities, :modalities]:
                tests = [unbiased(estimates, contrast, fixed) for fixed in ((), range(3))]
                values += [*(t.variance for t in tests), *(t.se for t in tests)]
                values += [
                    *coefficients(estimates.covariances, contrast),
                    *estimates.covariances.own_covariances(0, 0),
                ]
            found.append(np.array(values))
    assert found[0] == pytest.approx(found[1], abs=1e-7, nan_ok=True)
