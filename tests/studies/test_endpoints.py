"""Patients, yes-or-no reads, subgroups, readers' intervals and the omnibus test."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, TWO_MODALITIES, cli, config

import mcsim
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.estimates import Estimates
from mcsim.stats.methods import METHODS
from mcsim.studies.calls import Counts

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
THREE = pd.concat(
    [PILOT, PILOT[PILOT.modality == "new"].assign(modality="third", score=lambda t: t.score // 2)]
)


def same(first, second, **tolerance):
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), **tolerance)


@pytest.mark.parametrize("method", ["unbiased", "delong", "jackknife", "bootstrap"])
def test_copies_of_a_case_add_no_information(method):
    copies = pd.concat(PILOT.assign(patient=PILOT.case, case=side) for side in ("left", "right"))
    found, expected = (mcsim.analyze(t, method=method, threshold=3) for t in (copies, PILOT))
    assert (found["design"]["n_cases"], found["design"]["n_patients"]) == (160, 80)
    # Counts double, and so does the cap on the trials of a reader's difference in PPV or NPV.
    frames = (own.to_frame().drop(columns=list(Counts._fields)) for own in (found, expected))
    frames = (own[~own.endpoint.isin(["PPV", "NPV"]) | (own.reader == "")] for own in frames)
    pd.testing.assert_frame_equal(*frames, rtol=0.3 if method == "bootstrap" else 1e-9, atol=1e-9)


@pytest.mark.parametrize("method", ["unbiased", "delong", "jackknife"])
@pytest.mark.parametrize(
    "estimand", [Auc(), Sensitivity(threshold=0.7)], ids=["auc", "sensitivity"]
)
@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.slow
def test_intervals_cover_with_uneven_patients_of_mixed_truths(method, estimand, groups):
    rng = np.random.default_rng(7)
    studies = 3000
    layout = Design(groups=groups).layout(Cell(6, 100, 60), "AB")
    patients = tuple(np.sort(rng.integers(50, size=n)) for n in (100, 60))
    patients = tuple(np.split(pd.factorize(np.concatenate(patients))[0], [100]))
    by_patient = 0.5 * rng.normal(size=(1, 50, studies)) + 0.4 * rng.normal(size=(12, 50, studies))
    by_patient += 0.4 * rng.normal(size=(2, 50, studies))[layout.modality]
    scores = [
        np.where(
            read[..., None],
            truth + by_patient[:, own] + 0.6 * rng.normal(size=(12, len(own), studies)),
            np.nan,
        )
        + 0.1 * rng.normal(size=(12, 1, studies))
        for truth, (own, read) in enumerate(zip(patients, layout.read, strict=True))
    ]
    for contrast in np.array([[1.0, 0], [1, -1]]):
        coverage = []
        for units in (patients, None):
            found = METHODS[method](
                Estimates(Batch(layout, *scores, units), estimand), contrast, ()
            )
            low, high = found.interval(0.05)
            coverage.append(
                np.mean((low <= found.estimate.mean()) & (found.estimate.mean() <= high))
            )
        assert 0.935 - 3 * np.sqrt(0.95 * 0.05 / studies) < coverage[0] < 0.985
        if estimand.kind == "sensitivity":  # for the AUC, a patient's two truths partly cancel
            assert coverage[1] < coverage[0] - 0.005


@settings(max_examples=10)
@given(st.randoms(use_true_random=False), st.sampled_from(list(METHODS)))
def test_shuffled_rows_change_nothing(random, method):
    table = PILOT.drop(index=range(0, 800, 37))
    if METHODS[method].takes_complications:
        table = table.assign(patient=table.case % 31)
    shuffled = table.sample(frac=1, random_state=random.randrange(99))
    same(mcsim.analyze(shuffled, method=method), mcsim.analyze(table, method=method), rtol=1e-9)


@pytest.mark.parametrize("words", [("no", "Yes"), ("benign", "malignant"), (0, 1), (False, True)])
def test_yes_or_no_reads_need_no_threshold(words):
    found = mcsim.analyze(PILOT.assign(score=np.array(words)[1 * (PILOT.score >= 3)]), margin=0.1)
    expected = mcsim.analyze(PILOT, threshold=3, margin=0.1)
    for rate in ("sensitivity", "specificity"):
        assert found.differences[0][rate] == expected.differences[0][rate]
    assert "AUC" not in str(found) and found["settings"]["threshold"] is None
    assert (found.modalities["new"]["auc"] is None) == isinstance(words[0], str)


@pytest.mark.parametrize("method", ["unbiased", "jackknife", "delong", "bootstrap"])
@pytest.mark.parametrize("truth, rate", [(0, "specificity"), (1, "sensitivity")])
def test_one_truth_alone_has_its_rate(method, truth, rate):
    table = PILOT[PILOT.truth == truth]
    found, whole = (
        mcsim.analyze(t, threshold=3, method=method).differences[0] for t in (table, PILOT)
    )
    assert found["estimate"] is None and {"sensitivity", "specificity"} & set(found) == {rate}
    assert found[rate]["se"] == pytest.approx(
        whole[rate]["se"], rel=0.1 * (method == "bootstrap") + 1e-9
    )
    with pytest.raises(mcsim.InputError, match=f"for {rate}, give a threshold"):
        mcsim.analyze(table)


@pytest.mark.parametrize("name", ["penedo_dataset08", "ruschin_dataset10", "vandyke", "kundel"])
@pytest.mark.parametrize("method", ["unbiased", "jackknife", "DeLong"])
def test_the_omnibus_test_matches_mrmcaov(reference, name, method):
    theirs = json.loads((reference / "studies.json").read_text())[name]["mrmcaov"][method]
    if "error" in theirs:
        pytest.skip("MRMCaov has no answer")
    found = mcsim.analyze(reference / f"data/{name}.csv", method=method.lower())["omnibus"]
    expected = [theirs["test_equality"][key] for key in ("F", "df1", "df2", "p-value")]
    assert [found[key] for key in ("f", "df1", "df2", "p_value")] == pytest.approx(
        expected, rel=1e-9
    )


def test_the_omnibus_test_of_two_is_the_t_test():
    for fixed in (False, True):
        found = mcsim.analyze(PILOT, fixed_readers=fixed, threshold=3)
        assert found["omnibus"]["p_value"] == pytest.approx(found.differences[0]["p_value"])
        rate = found.differences[0]["specificity"]
        assert found["omnibus"]["specificity"]["f"] == pytest.approx(
            (rate["estimate"] / rate["se"]) ** 2
        )


def test_a_reference_fixes_the_sign_and_the_comparisons():
    every = mcsim.analyze(THREE)
    found = mcsim.analyze(THREE, reference="new")
    assert [d["modalities"] for d in found.differences] == [["standard", "new"], ["third", "new"]]
    for own, other in zip(found.differences, every.differences, strict=False):
        assert own["ci"] == pytest.approx([-end for end in other["ci"][::-1]])
    assert found["omnibus"] == every["omnibus"]
    assert min(d["p_holm"] / d["p_value"] for d in found.differences) <= 2


def test_a_subgroup_is_the_analysis_of_its_rows():
    table = PILOT.assign(Site=np.where(PILOT.case % 3, "north", "south"))
    found = mcsim.analyze(table, by="site", threshold=3)
    same(
        found["groups"]["south"],
        mcsim.analyze(table[table.Site == "south"], threshold=3),
        rtol=1e-9,
    )
    lesions = table.assign(Site=table.Site.where(table.truth == 1))
    rest = table[(table.Site == "south") | (table.truth == 0)]
    same(mcsim.analyze(lesions, by="Site")["groups"]["south"], mcsim.analyze(rest), rtol=1e-9)
    by_truth = mcsim.analyze(table, by="truth")
    assert not by_truth["groups"] and "truth 1 cannot be analysed" in str(by_truth)


@pytest.mark.parametrize("method", ["unbiased", "delong"])
@pytest.mark.parametrize("patients", [False, True])
def test_a_readers_interval_is_that_of_the_reader_alone(method, patients):
    table = PILOT.drop(index=range(0, 800, 41)).assign(
        patient=lambda t: t.case % (37 if patients else 999)
    )
    found = mcsim.analyze(table, method=method, threshold=3)
    alone = mcsim.analyze(table[table.reader == 2], method=method, threshold=3, fixed_readers=True)
    pairs = [(a.modalities["new"], a.differences[0]) for a in (found, alone)]
    for whole, own in zip(*pairs, strict=True):
        assert whole["readers"]["2"]["ci"] == pytest.approx(own["ci"])
        assert whole["readers"]["2"]["specificity_ci"] == pytest.approx(own["specificity"]["ci"])


def test_another_merit_and_a_users_method():
    full = mcsim.analyze(PILOT, merit={"kind": "partial_auc", "max_fpf": 1 - 1e-12}).differences[0]
    assert full["se"] == pytest.approx(
        mcsim.analyze(PILOT, method="jackknife").differences[0]["se"]
    )
    assert (
        "The mean d′ is" in cli("analyze", ROOT / "examples/pilot.csv", "--merit", "d_prime").stdout
    )
    with pytest.raises(mcsim.InputError, match="use jackknife or bootstrap"):
        mcsim.analyze(PILOT, merit="d_prime", method="delong")
    mine = mcsim.analyze(
        PILOT, method=lambda absent, present, contrast: {"variance": 1 / absent.size}
    )
    assert mine.differences[0]["se"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    "design, kind, blocks",
    [
        ({}, "fully crossed", 1),
        ({"groups": 2}, "a split plot of 2 groups", 2),
        ({"paired_readers": False}, "other readers in each modality", 2),
        ({"paired_absent": False, "paired_present": False}, "other cases in each modality", 2),
        ({"workloads": [1, 0.9]}, "crossed, with gaps", 2),
    ],
)
def test_the_design_is_found(design, kind, blocks):
    table = mcsim.sample(config(TWO_MODALITIES, 4, 20, 20, design=design))
    found = mcsim.analyze(table)["design"]
    assert (found["kind"], len(found["blocks"])) == (kind, blocks)
    assert found["n_reads"] == len(table) == 320 - found["missing"]
