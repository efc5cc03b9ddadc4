"""Real studies of marks: their values, their tables, and plans from them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, cli

import mcsim
from mcsim import figures
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.located import FalseMarks
from mcsim.stats.estimates import Estimates
from mcsim.stats.methods import METHODS

MARKS = pd.read_csv(ROOT / "examples/marks.csv", dtype={"lesion": "Int64"})
LESIONS = pd.read_csv(ROOT / "examples/lesions.csv", dtype={"lesion": "Int64"})
READ = ["reader", "modality", "case"]
RJAFROC = {
    "wAFROC": "wafroc",
    "AFROC": "afroc",
    "wAFROC1": "wafroc1",
    "AFROC1": "afroc1",
    "HrAuc": "highest_rating",
    "Wilcoxon": "highest_rating",
    "ALROC": {"kind": "lroc", "max_fpf": 0.2},
    "PCL": {"kind": "lroc", "fpf": 0.2},
    "ALROC_to_fpf_1": "lroc",
}


def numbers(analysis):
    rows = *analysis.modalities.values(), *analysis.differences
    return np.array([[row["estimate"], *row["ci"]] for row in rows])


def largest_gap(analysis, values):
    return max(
        abs(analysis.modalities[modality]["readers"][reader]["estimate"] - value)
        for modality, by_reader in values.items()
        for reader, value in by_reader.items()
    )


def with_unmarked_reads():
    ids = [MARKS.reader.unique(), MARKS.modality.unique(), LESIONS.case.unique()]
    every_read = pd.MultiIndex.from_product(ids, names=READ).to_frame(index=False)
    return every_read.merge(MARKS, how="left")


def test_public_studies_match_rjafroc(reference):
    known = json.loads((reference / "located.json").read_text())
    for study in *known["froc"].values(), *known["lroc"].values():
        marks, *lesions = (reference / name for name in study["files"])
        for name, values in study["fom"].items():
            options = {"truth": next(iter(lesions), None), "merit": RJAFROC[name]}
            analysis = mcsim.analyze(marks, method="jackknife", **options)
            assert largest_gap(analysis, values) < 1e-9
            if test := study.get("tests", {}).get(name):
                p_value = test["random"]["overall"]["p"]
                assert analysis["omnibus"]["hillis_p_value"] == pytest.approx(p_value, abs=1e-9)
            if test := study.get("cad_vs_readers", {}).get(name):
                against = mcsim.analyze(marks, method="jackknife", algorithm="1", **options)
                p_value = test["random"]["p"]
                assert against.differences[0]["hillis_p_value"] == pytest.approx(p_value, abs=1e-9)


def test_workbooks_match_rjafroc(reference):
    known = json.loads((reference / "located.json").read_text())["workbooks"]
    compared = 0
    for name, read in known.items():
        values = read.get("new_reader", {}).get("fom") or read.get("old_reader", {}).get("fom")
        if values and name not in ("bad/frocCrNonCharInReaderID.xlsx", "lroc1.xlsx", "lroc2.xlsx"):
            merit = next(iter(values))
            analysis = mcsim.analyze(reference / "located/workbooks" / name, merit=RJAFROC[merit])
            assert largest_gap(analysis, values[merit]) < 1e-9, name
            compared += 1
    assert compared >= 15


@pytest.mark.parametrize(
    ("merit", "value"),
    [
        ("wafroc", (0.75 * 2 + 0.25 * 0.5 + 1.5) / 4),
        ("afroc", (2 + 0.5 + 1.5) / 6),
        ("wafroc1", (0.75 * 3 + 0.25 * 1 + 2.5) / 8),
        ("afroc1", (3 + 1 + 2.5) / 12),
        ("highest_rating", 3.5 / 4),
    ],
)
def test_a_study_that_can_be_worked_by_hand(merit, value):
    lesions = pd.DataFrame(
        {"case": [*"abccd"], "lesion": [None, None, 1, 2, 1], "weight": [None, None, 0.75, 0.25, 1]}
    )
    rows = [["a", None, 1], ["a", None, 3], ["c", 1, 4], ["c", None, 5], ["d", 1, 3]]
    marks = pd.DataFrame(rows, columns=["case", "lesion", "score"]).assign(reader="R")
    (found,) = mcsim.analyze(marks, truth=lesions, merit=merit).modalities.values()
    assert found["estimate"] == pytest.approx(value)


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.sampled_from(["wafroc", "afroc", "wafroc1", "afroc1"]))
def test_order_names_and_scale_do_not_matter(seed, merit):
    rng = np.random.default_rng(seed)
    names = dict(zip(LESIONS.case.unique(), rng.permutation(1000), strict=False))
    marks, lesions = (
        own.assign(case=own.case.map(names), lesion=10 - own.lesion).sample(
            frac=1, random_state=rng
        )
        for own in (MARKS, LESIONS)
    )
    changed = mcsim.analyze(marks.assign(score=marks.score**3 - 40), truth=lesions, merit=merit)
    assert numbers(changed) == pytest.approx(
        numbers(mcsim.analyze(MARKS, truth=LESIONS, merit=merit))
    )


def test_every_way_to_write_an_unmarked_read_is_the_same():
    expected = numbers(mcsim.analyze(MARKS, truth=LESIONS))
    listed = with_unmarked_reads()
    in_one_table = pd.concat([LESIONS.assign(reader="truth"), MARKS])
    assert numbers(mcsim.analyze(listed, truth=LESIONS)) == pytest.approx(expected)
    assert numbers(mcsim.analyze(in_one_table)) == pytest.approx(expected)


def test_an_unread_case_is_not_an_unmarked_one():
    listed = with_unmarked_reads()
    is_read = (listed.case % 2 == 0) == listed.reader.isin(["R1", "R2"])
    said = listed.assign(score=listed.score.astype(object).where(is_read, "unread"))
    said = said[said.score.notna()].drop_duplicates()
    readers = np.where(LESIONS.case % 2 == 0, "R1, R2", "R3, R4, R5")
    marks = listed[is_read].dropna(subset="score")
    analyses = [
        mcsim.analyze(listed[is_read], truth=LESIONS),
        mcsim.analyze(pd.concat([marks, said[said.score == "unread"]]), truth=LESIONS),
        mcsim.analyze(marks, truth=LESIONS.assign(reader=readers)),
    ]
    for analysis in analyses:
        assert analysis["design"]["n_groups"] == 2
        assert numbers(analysis) == pytest.approx(numbers(analyses[0]))
    with pytest.raises(mcsim.InputError, match="may be unmarked or unread"):
        mcsim.analyze(marks, truth=LESIONS)


def with_mark(**cells):
    return pd.concat([MARKS, MARKS.iloc[:1].assign(**cells)], ignore_index=True)


@pytest.mark.parametrize(
    ("marks", "lesions", "message"),
    [
        (with_mark(case=999), LESIONS, "case '999' is not in"),
        (with_mark(modality="aded"), LESIONS, "'aded' has rows for only 1 case"),
        (with_mark(reader="R11"), LESIONS, "'R11' in modality 'aided' has rows for only 1 case"),
        (with_mark(lesion=None, score=99), LESIONS, "99 lies far from the others"),
        (with_mark(lesion=None, score="NA"), LESIONS, "'NA' may mean unmarked or unread"),
        (with_unmarked_reads().fillna({"score": 0}), LESIONS, "seems to say that nothing was"),
        (MARKS, LESIONS.astype(object).fillna("benign"), "30 cases have only the lesion 'benign'"),
        (
            pd.concat([MARKS.assign(reading=1), MARKS[MARKS.case < 120].assign(reading=2)]),
            LESIONS,
            "in reading '2', so a case with no row may be",
        ),
        (
            MARKS[((MARKS.case < 132) == MARKS.reader.isin(["R1", "R2"])) | (MARKS.case < 104)],
            LESIONS,
            "as in a split plot",
        ),
        (with_mark(lesion=7), LESIONS, "case '102' has no lesion '7'"),
        (with_mark(score=1), LESIONS, "marked lesion '1' of case '102' twice"),
        (MARKS, LESIONS.assign(weight=LESIONS.lesion * 0 + 1), "'102' add up to 2"),
        (MARKS, pd.concat([LESIONS, LESIONS.iloc[1:2]]), "lesion '1' of case '102' is also on"),
        (MARKS, None, "lesion"),
    ],
)
def test_faults_are_named(marks, lesions, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.analyze(marks, truth=lesions)


def test_without_normal_cases_the_forms_of_all_cases_work():
    lesions = LESIONS.dropna()
    marks = MARKS[MARKS.case.isin(lesions.case)]
    assert "wAFROC1 area is" in str(mcsim.analyze(marks, truth=lesions))
    with pytest.raises(mcsim.InputError):
        mcsim.analyze(marks, truth=lesions, merit="wafroc")


def test_a_threshold_adds_the_rates_of_lesions():
    aided = mcsim.analyze(MARKS, truth=LESIONS, threshold=3).modalities["aided"]
    reaching = MARKS.query("modality == 'aided' and score >= 3")
    assert aided["lesion_sensitivity"]["estimate"] == pytest.approx(reaching.lesion.count() / 215)
    false_marks = reaching.lesion.isna().sum()
    assert aided["false_marks_per_case"]["estimate"] == pytest.approx(false_marks / 300)


def test_an_lroc_study_counts_only_what_was_localised():
    pilot = pd.read_csv(ROOT / "examples/pilot.csv")
    localised = (pilot.truth == 1) & (np.arange(len(pilot)) % 5 > 0)
    analysis = mcsim.analyze(pilot.assign(localised=localised.astype(int)))
    for (modality, reader), own in pilot.assign(found=localised).groupby(["modality", "reader"]):
        absent = own.score[own.truth == 0].to_numpy()[:, None]
        found = own.score[own.found & (own.score > absent.min())].to_numpy()
        area = ((found > absent) + (found == absent) / 2).sum() / len(absent) / own.truth.sum()
        estimate = analysis.modalities[modality]["readers"][str(reader)]["estimate"]
        assert estimate == pytest.approx(area)


@pytest.mark.lengthy
def test_every_output_works_and_a_saved_analysis_opens_whole():
    lesions = LESIONS.assign(site=np.where(LESIONS.case % 2, "north", "south"))
    options = {
        "threshold": 3,
        "margin": 0.05,
        "by": "site",
        "roc": "roc.csv",
        "report": "page.html",
    }
    analysis = mcsim.analyze(MARKS, truth=lesions, save="saved.nc", **options)
    opened = mcsim.load("saved.nc")
    assert opened == analysis
    pd.testing.assert_frame_equal(opened.to_roc_frame(), analysis.to_roc_frame())
    assert "highest false mark" in Path("page.html").read_text()
    assert "false marks" in figures.froc(opened).axes[0].get_xlabel()
    curve = pd.read_csv("roc.csv").query("part == 'mean curve' and modality == 'aided'")
    whole = curve[curve.group.isna()]
    area = np.trapezoid(whole.tpf, whole.fpf)
    assert area == pytest.approx(analysis.modalities["aided"]["estimate"], abs=0.005)


def test_a_sampled_study_can_be_analysed():
    assert cli("sample", ROOT / "configs/free_response.yaml", "-o", "marks.csv").exit_code == 0
    assert "wAFROC area is" in cli("analyze", "marks.csv").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merit": "wafroc1"}, "cannot be sized"),
        ({"threshold": 3}, "not for the rates"),
        ({"per_patient": 2}, "cannot be assumed for marks"),
    ],
)
def test_what_cannot_be_planned_is_refused(options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.size(MARKS, truth=LESIONS, effect=0.05, **options)


@pytest.mark.slow
@pytest.mark.parametrize("merit", ["wafroc", "afroc"])
def test_simulation_confirms_a_plan(merit):
    options = {"truth": LESIONS, "merit": merit, "effect": 0.08, "readers": 8}
    plan = mcsim.size(MARKS, simulate=True, jobs=1, **options).squeeze("n_readers")
    formula = mcsim.size(MARKS, cases=int(plan.cases_needed), **options).power
    assert abs(plan.simulated_power.item() - formula.item()) < 0.03


@pytest.mark.slow
def test_a_calibrated_model_has_marks_and_the_pilots_areas():
    config = mcsim.calibrate(MARKS, truth=LESIONS)
    result = mcsim.run(config | {"replicates": 4000, "seed": 1}, jobs=1).squeeze()
    pilot = mcsim.analyze(MARKS, truth=LESIONS)
    assert config["model"]["marks"]["lesions"] == [0.567, 0.433]
    assert result.auc_mean.values == pytest.approx(numbers(pilot)[:, 0], abs=0.003)
    assert result["variance"][-1] == pytest.approx(pilot.differences[0]["variance"], rel=0.15)


def test_tables_as_people_save_them_give_the_same_result():
    expected = numbers(mcsim.analyze(MARKS, truth=LESIONS))
    with pd.ExcelWriter("both.xlsx") as book:
        MARKS.to_excel(book, sheet_name="marks", index=False)
        LESIONS.to_excel(book, sheet_name="lesions", index=False)
    MARKS.astype({"lesion": float}).to_csv("floats.csv", index=False)
    words = ["none", "a", "b", "c", "d", "e"]
    worded = with_unmarked_reads()
    worded["score"] = np.array(words)[worded.score.fillna(0).astype(int)]
    analyses = [
        mcsim.analyze("both.xlsx", truth="both.xlsx"),
        mcsim.analyze("floats.csv", truth=LESIONS),
        mcsim.analyze(MARKS, truth=LESIONS.astype(object).fillna("Normal")),
        mcsim.analyze(MARKS, truth=LESIONS.assign(truth=LESIONS.lesion.notna().astype(int))),
        mcsim.analyze(worded, truth=LESIONS, levels=words),
    ]
    for analysis in analyses:
        assert numbers(analysis) == pytest.approx(expected)


def test_marks_on_another_scale_or_the_wrong_way_up_are_noticed():
    is_aided = MARKS.modality == "aided"
    turned = MARKS.assign(score=MARKS.score.mask(is_aided, 6 - MARKS.score))
    assert "scores of aided look reversed" in str(mcsim.analyze(turned, truth=LESIONS))
    scaled = MARKS.assign(score=MARKS.score.mask(is_aided, 20 * MARKS.score))
    with pytest.raises(mcsim.InputError, match="another scale"):
        mcsim.analyze(scaled, truth=LESIONS, threshold=3)


@pytest.mark.parametrize("method", ["unbiased", "jackknife"])
def test_rounding_never_parts_two_perfect_modalities(method):
    rng = np.random.default_rng(1)
    for _ in range(8):
        counts = np.append([0] * 5, rng.choice([1, 3, 6, 7], 5))
        rows = [[case, own + 1] for case, count in enumerate(counts) for own in range(count)]
        found = pd.DataFrame(rows, columns=["case", "lesion"])
        lesions = pd.concat([pd.DataFrame({"case": range(5)}), found])
        marks = pd.concat(
            found.assign(reader=reader, modality=modality, score=rng.random(len(found)))
            for reader in "abc"
            for modality in "AB"
        )
        assert mcsim.analyze(marks, truth=lesions, method=method).differences[0]["p_value"] > 0.99


def test_the_interval_of_false_marks_holds_on_each_side():
    rng = np.random.default_rng(1)
    studies, cases, mean = 4000, 30, 0.2
    sites = rng.poisson(rng.gamma(0.5, 4 * mean, (cases, studies)))  # far more varied than Poisson
    counts = rng.binomial(sites, 0.5, (4, cases, studies)).astype(float)
    batch = Batch(Design().layout(Cell(4, cases, 1), [""]), counts, np.zeros((4, 1, studies)))
    found = METHODS["unbiased"].infer(Estimates(batch, FalseMarks()), np.ones(1), ())
    low, high = found.interval(0.05)
    allowed = 0.025 + 3 * (0.025 / studies) ** 0.5
    assert (low > mean).mean() < allowed
    assert (high < mean).mean() < allowed
    assert np.median(high - low) < 2 * 3.92 * found.estimate.std()
    assert (found.hillis_interval(0.05)[1] < mean).mean() > 0.1


def test_a_readers_sheet_with_a_misspelt_score_is_not_taken_for_the_lesions():
    with pd.ExcelWriter("readers.xlsx") as book:
        for reader, own in MARKS.groupby("reader"):
            heading = "scoer" if reader == "R3" else "score"
            own = own.drop(columns="reader").rename(columns={"score": heading})
            own.to_excel(book, sheet_name=reader, index=False)
    with pytest.raises(mcsim.InputError, match=r"sheet R3.*no column 'score'"):
        mcsim.analyze("readers.xlsx", truth=LESIONS, each="reader")
