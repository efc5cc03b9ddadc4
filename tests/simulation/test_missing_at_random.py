"""`design: {missing: ...}`"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom
from support import NORMAL, TWO_MODALITIES, config, errors_off, predict, run

import mcsim
from mcsim.simulation.variables import FOLDS
from mcsim.stats.design import Cell, Design
from mcsim.stats.missing_reads import FEWEST_KEPT
from mcsim.stats.theory.expansion import layout_weights, weights
from mcsim.stats.theory.linked_truths import WITH_LINKS, link_weights
from mcsim.stats.theory.over_masks import mean_weights
from mcsim.stats.theory.terms import TEN

HALF = {"missing": 0.5}


def off_prediction(result, predicted, name="ten_term"):
    se = np.hypot(result.variance_se, predicted[f"{name}_se"])
    return errors_off(result.variance, predicted[name], se)


@settings(max_examples=15)
@given(st.integers(2, 4), st.integers(2, 14), st.floats(0.01, 0.95), st.integers(1, 2))
def test_masks_only_take_reads_away_and_leave_enough(readers, cases, missing, groups):
    cell = Cell(readers, cases, cases + 3, 2)
    whole = Design(groups=groups, algorithm="B").layout(cell, "AB")
    for mask in range(4):
        layout = Design(groups=groups, algorithm="B", missing=missing).layout(cell, "AB", (mask,))
        assert all(
            (own <= planned).all() for own, planned in zip(layout.read, whole.read, strict=True)
        )
        assert (layout.workload >= np.minimum(whole.workload, FEWEST_KEPT)).all()
        of_algorithm = layout.rows_of(1)
        assert (layout.workload == whole.workload)[:, of_algorithm].all()


def test_the_prediction_is_over_all_masks():
    """Over all masks, two readings have the chance 1/N of one case, and one has the mean of 1/n."""
    readers, n0, n1 = 5, 50, 30
    of_one = []
    for cases in (n0, n1):
        counts = np.arange(FEWEST_KEPT, cases + 1)
        of_one.append(np.average(1 / counts, weights=binom.pmf(counts, cases, 0.7)))
    own = np.array([*of_one, np.prod(of_one)])
    others = np.array([1 / n0, 1 / n1, 1 / (n0 * n1)])
    exact = np.concatenate([own / readers + others * (1 - 1 / readers), own / readers])
    sizes = {"n_readers": readers, "n0": n0, "n1": n1}
    ratios = predict(**sizes, design={"missing": 0.3}).contribution / predict(**sizes).contribution
    chosen = TEN.case | TEN.interaction
    found = ratios.values.ravel() * weights(readers, n0, n1)
    np.testing.assert_allclose(found[chosen], exact, rtol=1e-9)
    assert (weights(readers, n0, n1)[chosen] < 0.95 * exact).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": TWO_MODALITIES, "k": 2, "design": HALF | {"groups": 2}},
        {
            "model": NORMAL
            | {
                "cases": NORMAL["cases"]
                | {"kind": "clustered", "per_patient": 2, "correlation": 0.5}
            }
        },
        {"merit": {"kind": "partial_auc", "max_fpf": 0.5}, "k": 3},
    ],
)
def test_the_variance_is_as_predicted(settings):
    settings = {"n_readers": 2, "n0": 16, "n1": 14, "design": HALF, "replicates": 8000} | settings
    result = run(**settings)
    name = "clustered_variance" if "clustered_variance" in result else "ten_term"
    assert off_prediction(result, result, name) < 4
    assert mcsim.verdict(result)
    complete = predict(**settings | {"design": settings["design"] | {"missing": 0}})
    assert off_prediction(result, complete, name) > 6


def test_the_parts_of_the_variance_are_as_predicted():
    result = run(n_readers=2, n0=12, n1=10, k=2, design=HALF, decompose=True, replicates=8000)
    measured = result.measured_component, result.measured_component_se
    assert errors_off(measured[0], result.predicted_component, measured[1]) < 4
    complete = predict(n_readers=2, n0=12, n1=10, k=2)
    assert errors_off(measured[0], complete.predicted_component, measured[1]) > 6
    once = predict(n_readers=2, n0=12, n1=10, design=HALF)
    assert result.seven_term.item() == once.ten_term.item()


def test_draw_gives_the_studies_that_every_measurement_gets():
    studies = 2 * FOLDS + 5
    settings = config(n0=20, n1=16, design=HALF, replicates=studies, analysis=True, quantiles=True)
    drawn = mcsim.draw(settings)
    is_read = drawn.absent.notnull().values.reshape(studies, -1)
    assert len(np.unique(is_read[:FOLDS], axis=0)) == FOLDS
    assert (is_read[FOLDS:] == is_read[:-FOLDS]).all()
    assert abs(is_read[:FOLDS].mean() - 0.5) < 0.025
    assert mcsim.draw(settings, 7).equals(drawn.isel(replicate=slice(7)))
    is_compared = drawn.absent.notnull() & drawn.present.notnull()
    wins = (drawn.absent < drawn.present).where(is_compared)
    aucs = wins.mean(["absent_case", "present_case"]).mean(["modality", "reader", "reading"])
    result = mcsim.run(settings, jobs=1, progress=False)
    assert result.variance.item() == pytest.approx(aucs.var(ddof=1).item())
    assert result.auc_mean.item() == pytest.approx(aucs.mean().item())


def test_the_exact_weights_are_the_mean_of_masks_with_patients_of_both_truths():
    cell = Cell(3, 8, 7, 2)
    design = Design(workloads=[1, 0.8], missing=0.5)
    patients = np.array([0, 0, 1, 2, 2, 2, 3, 4]), np.array([0, 0, 2, 2, 3, 5, 5])

    def weights_of(layout):
        return np.hstack([layout_weights(layout, patients), link_weights(layout, patients)])

    planned = design.planned_layout(cell, [""])
    exact = mean_weights(weights_of, WITH_LINKS, planned, (8, 7), [0.5])
    drawn = np.array([weights_of(design.layout(cell, [""], (mask,))) for mask in range(150)])
    se = drawn.std(axis=0) / len(drawn) ** 0.5 + 1e-12
    assert errors_off(drawn.mean(axis=0), exact, se) < 4
    assert errors_off(drawn.mean(axis=0), weights_of(planned), se) > 12


def test_masks_change_with_the_seed_and_as_the_run_goes_on():
    def masks(seed, studies):
        drawn = mcsim.draw(config(n_readers=1, n0=1200, n1=1200, design=HALF, seed=seed), studies)
        return {row.tobytes() for row in drawn.absent.notnull().values}

    assert masks(1, FOLDS).isdisjoint(masks(2, FOLDS))
    assert len(masks(1, 1200)) == 2 * FOLDS


def test_errors_hold_the_error_between_masks():
    """Two modalities that are alike differ only by their masks, and by chance."""
    model = NORMAL | {"modalities": {"A": {}, "B": {}}}
    analysis = {"methods": ["mle", "unbiased"]}
    result = run(model, 2, 10, 10, design=HALF, analysis=analysis, replicates=16_000).squeeze()
    of_mle = result.sel(estimator="mle", modality=["A", "B"])
    share = of_mle.failure_share
    se = of_mle.failure_share_se
    binomial = np.sqrt(share * (1 - share) / 16_000)
    assert errors_off(share[0], share[1], np.hypot(*se.values)) < 4
    assert (se > 2 * binomial).all()
    paired = of_mle.paired_difference_se.sel(measure="failure_share", versus="unbiased")
    np.testing.assert_allclose(paired, se, rtol=0.05)  # since `unbiased` hardly fails


def test_a_longer_run_carries_on_from_a_shorter_one():
    def run_to(replicates, output=None):
        settings = config(
            n_readers=1, n0=1200, n1=1200, design=HALF, quantiles=True, replicates=replicates
        )
        return mcsim.run(settings, output, jobs=1, progress=False)

    run_to(1100, "a.nc")
    assert run_to(1300, "a.nc").equals(run_to(1300))


def test_the_share_that_is_really_missing():
    result = predict(n0=5, n1=5, axes={"design.missing": [0, 0.9]})
    kept = np.arange(FEWEST_KEPT, 6)
    expected = 1 - np.average(kept, weights=binom.pmf(kept, 5, 0.1)) / 5
    assert result.missing_share.values.ravel() == pytest.approx([0, expected])
    assert "missing_share" not in predict()


def test_scattered_reads_are_known_so_that_their_pairs_are_thinned_in_their_own_way():
    cell = Cell(4, 30, 30)
    assert Design(missing=0.2).layout(cell, "AB").is_scattered
    assert not Design(groups=2, workloads=[1, 0.5]).layout(cell, "AB").is_scattered


def test_a_sample_has_a_mask_of_its_seed():
    first, second = (mcsim.sample(config(n0=30, n1=30, design=HALF, seed=seed)) for seed in (1, 2))
    assert 60 < len(first) < 120
    assert not first[["reader", "case"]].equals(second[["reader", "case"]])


def test_it_may_be_an_axis_or_a_cells_own():
    swept = predict(axes={"design.missing": [0, 0.5]}).ten_term.squeeze()
    listed = predict(axes={"cells": [{"design": {}}, {"design": HALF}]}).ten_term.squeeze()
    assert swept.values.tolist() == listed.values.tolist()
    assert swept[0] == predict().ten_term.item() < swept[1]
    assert "missing" not in Design().identity()  # so that earlier runs still resume
