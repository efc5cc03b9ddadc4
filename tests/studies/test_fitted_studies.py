"""What an analysis, a run and a plan say of fitted curves."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mcsim
from mcsim import figures
from mcsim.cli import commands
from mcsim.common import limits
from mcsim.stats.estimands import ESTIMANDS

USUAL = [12, 9, 5, 3, 1], [1, 2, 4, 5, 8]
BETTER = [16, 8, 3, 2, 1], [1, 1, 2, 4, 12]
EIGHT_MISSED = [30, 0, 0, 0, 0], [8, 0, 0, 4, 8]
OWN = {"cases": {"variance": 0.1}, "readers": {"variance": 0.01, "case_interaction": 0.3}}
MODEL = {
    "cases": {"separation": 2.2, "variance": 0.3},
    "readers": {"variance": 0.02, "case_interaction": 0.3},
    "modalities": {"A": OWN, "B": OWN},
    "thresholds": [0, 0.7, 1.4, 2.1],
}


@pytest.fixture
def study():
    rng = np.random.default_rng(1)
    tables = {"old": [USUAL, BETTER, USUAL], "new": [BETTER, EIGHT_MISSED, BETTER]}
    return pd.DataFrame(
        {"modality": modality, "reader": reader, "case": f"{truth}-{case}", "truth": truth}
        | {"score": score, "site": "ab"[case % 2]}
        for modality, by_reader in tables.items()
        for reader, table in zip(("Ann", "Bo", "Cy"), by_reader, strict=True)
        for truth, counts in enumerate(table)
        for case, score in enumerate(rng.permutation(np.repeat([1, 2, 3, 4, 5], counts)))
    )


@pytest.mark.lengthy
@pytest.mark.parametrize("kind", ["binormal", "proper"])
def test_a_degenerate_reader_is_named_wherever_the_number_is(study, kind):
    analysis = mcsim.analyze(study, merit=kind, report="page.html", save="saved.nc")
    readers = analysis.modalities["new"]["readers"]
    assert readers["Bo"]["auc"] == pytest.approx(0.8)
    assert [own["fits"][0]["degenerate"] for own in readers.values()] == [
        None,
        "undetermined",
        None,
    ]
    assert readers["Bo"]["fits"][0]["a"] is None

    named = "for 1 of the 6 curves: reader Bo in modality new."
    text = " ".join(str(analysis).split())
    assert named in text
    assert "reader Bo, new degenerate: 0.800" in text
    note = analysis.notes[-1]
    assert "reader Bo in modality new" in note
    assert "so the empirical one is used" in note
    page = html.unescape(Path("page.html").read_text())
    assert page.count(named) == 2  # in the answer, and in the methods
    assert "by maximum likelihood" in page
    assert "empirical AUC was" not in page
    assert f"{readers['Ann']['fits'][0]['b']:.4f}" in page
    assert analysis.to_frame().dropna(subset="degenerate").reader.tolist() == ["Bo"]
    assert mcsim.load("saved.nc") == analysis


def test_nothing_is_called_degenerate_if_nothing_is(study):
    analysis = mcsim.analyze(study[study.reader != "Bo"], merit="binormal")
    assert "degenerate" not in str(analysis).lower()
    assert "fits" not in mcsim.analyze(study).modalities["new"]["readers"]["Ann"]


def test_only_a_whole_area_is_called_auc(study):
    analysis = mcsim.analyze(study, merit={"kind": "binormal", "specificity": 0.9})
    assert "auc" not in analysis.modalities["new"]
    assert "The mean binormal sensitivity at 90% specificity is" in str(analysis)


def test_the_figure_has_each_readers_curve_and_points(study):
    analysis = mcsim.analyze(study, merit="binormal")
    ann, bo, _ = figures.fits(analysis).axes
    _, curve, points, *_ = ann.lines
    area = np.trapezoid(curve.get_ydata(), curve.get_xdata())
    assert area == pytest.approx(analysis.modalities["new"]["readers"]["Ann"]["auc"], abs=1e-4)
    assert points.get_ydata() == pytest.approx(np.array([12, 16, 18, 19]) / 20)
    assert points.get_xdata() == pytest.approx(np.array([1, 3, 6, 14]) / 30)
    assert [ax.texts[0].get_text() for ax in (ann, bo)] == [
        "reader Ann",
        "reader Bo\n(degenerate: new)",
    ]
    with pytest.raises(mcsim.InputError, match="fitted"):
        figures.fits(mcsim.analyze(study))


def test_exported_points_and_curves_give_the_estimates(study):
    study.to_csv("study.csv", index=False)
    line = "analyze study.csv --merit binormal --by site --roc roc.csv --save saved.nc"
    assert CliRunner().invoke(commands, line).exit_code == 0
    assert CliRunner().invoke(commands, "export saved.nc --roc -o again.csv").exit_code == 0
    assert Path("again.csv").read_text() == Path("roc.csv").read_text()
    roc = pd.read_csv("roc.csv")
    assert set(roc.group.dropna()) == {"a", "b"}
    whole = roc[roc.group.isna() & (roc.modality == "old")]
    points = whole[(whole.part == "point") & (whole.reader == "Ann")]
    assert points.threshold.tolist() == [5, 4, 3, 2, 1]
    assert points.tpf.tolist() == [0.4, 0.65, 0.85, 0.95, 1]
    mean = whole[whole.part == "mean curve"]
    estimate = mcsim.load("saved.nc").modalities["old"]["auc"]
    assert np.trapezoid(mean.tpf, mean.fpf) == pytest.approx(estimate, abs=2e-3)


def test_exported_thresholds_are_as_the_user_wrote_them(study):
    words = ["sure", "likely", "maybe", "unlikely", "no"]
    worded = study.assign(score=[words[score - 1] for score in 6 - study.score])
    for table, options, highest in [
        (worded, {"levels": words[::-1]}, "sure"),
        (worded, {"levels": words, "reverse": "all"}, "sure"),
        (study.assign(score=6 - study.score), {"reverse": "all"}, 1),
    ]:
        roc = mcsim.analyze(table, **options).to_roc_frame()
        first = roc[roc.part == "point"].iloc[0]
        assert (first.threshold, first.tpf) == (highest, 0.6)


@pytest.mark.parametrize(
    ("merit", "message"),
    [
        ({"kind": "proper", "max_fpf": 0.2, "specificity": 0.8}, "or max_fpf, not both"),
        ({"kind": "sensitivity_at", "specificity": 80}, "for 80%, write 0.8"),
        ({"kind": "expected_utility", "slope": 0}, "must be above 0"),
    ],
)
def test_bad_parameters_are_refused(study, merit, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.analyze(study, merit=merit)


def test_too_many_categories_are_refused(study, monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 4)
    with pytest.raises(mcsim.InputError, match=r"5 categories .* past the limit of 4"):
        mcsim.analyze(study, merit="binormal")


@pytest.mark.parametrize("options", [{}, {"analysis": True}, {"design": {"groups": 2}}])
def test_a_run_counts_its_degenerate_studies(options):
    sweep = {"n_readers": 4, "n0": 30, "n1": 30}
    config = {"seed": 2, "replicates": 96, "model": MODEL, "sweep": sweep} | options
    result = mcsim.run(config | {"merit": {"kind": "binormal"}}, jobs=1).squeeze()
    drawn = mcsim.draw(config, 96)
    absent, present = (
        drawn[truth].transpose("modality", ...).values.reshape(2, 96, 4, 30)
        for truth in ("absent", "present")
    )
    is_degenerate = np.zeros((2, 96, 4), bool)
    for at in np.ndindex(is_degenerate.shape):
        read = [own[at][~np.isnan(own[at])] for own in (absent, present)]
        is_degenerate[at] = bool(ESTIMANDS["binormal"]().fit(*read).degenerate)
    expected = [*is_degenerate.any(axis=2).sum(axis=1), is_degenerate.any(axis=(0, 2)).sum()]
    assert 0 < expected[0] < expected[2]
    assert result.degenerate_studies.values.tolist() == expected
    assert result.degenerate_share.values[2] == pytest.approx(is_degenerate.mean())
    assert f"In up to {expected[2]} of a setting's" in " ".join(str(mcsim.table(result)).split())


def test_a_sweep_of_merits_judges_each_against_its_own_true_value():
    merits = [{"kind": "auc"}, {"kind": "binormal"}]
    sweep = {"n_readers": 3, "n0": 50, "n1": 50, "merit": merits}
    config = {"seed": 3, "replicates": 600, "model": MODEL, "analysis": True, "sweep": sweep}
    result = mcsim.run(config, jobs=1)
    assert mcsim.verdict(result)
    empirical, fitted = (result.sel(modality="A").isel(merit=own).squeeze() for own in (0, 1))
    assert fitted.true_value == pytest.approx(0.93734, abs=1e-5)  # Φ(2.2 / √2.06)
    assert abs(fitted.auc_mean - fitted.true_value) < 4 * fitted.auc_mean_se
    assert fitted.true_value - empirical.auc_mean > 10 * empirical.auc_mean_se
    assert empirical.degenerate_studies == 0 < fitted.degenerate_studies


def test_a_fit_is_sized_at_any_prevalence(study):
    plan = {"merit": "binormal", "effect": 0.1, "readers": 10}
    pilot = study[study.reader != "Bo"]
    needs = [mcsim.size(pilot, prevalence=own, **plan).cases_needed.item() for own in (0.5, 0.1)]
    assert needs[0] < needs[1]


def with_reader(study, name, table):
    """The study in which one reader has these ratings in the modality "new"."""
    study = study.copy()
    for truth, counts in enumerate(table):
        rows = (study.reader == name) & (study.modality == "new") & (study.truth == truth)
        study.loc[rows, "score"] = np.repeat([1, 2, 3, 4, 5], counts)
    return study


def test_a_hook_that_takes_much_of_the_area_is_noted(study):
    hooked = with_reader(study, "Cy", ([28, 1, 1, 0, 0], [13, 1, 2, 2, 2]))
    assert "sags well below the empirical one for reader Cy" in " ".join(
        str(mcsim.analyze(hooked, merit="binormal")).split()
    )
    assert "sags" not in str(mcsim.analyze(hooked, merit="proper"))
    assert "sags" not in str(mcsim.analyze(study, merit="binormal"))


@pytest.mark.parametrize("merit", ["proper", {"kind": "sensitivity_at", "specificity": 0.9}])
def test_yes_or_no_has_no_curve(study, merit):
    calls = study.assign(score=(study.score > 3).astype(int))
    with pytest.raises(mcsim.InputError, match="one point and no curve"):
        mcsim.analyze(calls, merit=merit)
    with pytest.raises(mcsim.InputError, match="one point and no curve"):
        mcsim.size(mcsim.analyze(calls), merit=merit, effect=0.05)


def test_a_sensitivity_that_rests_on_one_point_is_noted(study):
    merit = {"kind": "sensitivity_at", "specificity": 0.9}
    coarse = with_reader(study, "Cy", ([20, 0, 0, 0, 10], [4, 0, 0, 0, 16]))
    assert "one operating point for reader Cy" in str(mcsim.analyze(coarse, merit=merit))
    assert "one operating point" not in str(mcsim.analyze(study, merit=merit))


@pytest.mark.lengthy
@pytest.mark.parametrize("method", ["jackknife", "bootstrap"])
def test_only_a_jackknife_is_said_to_be_mcsims_own(study, method):
    merit = {"kind": "sensitivity_at", "specificity": 0.9}
    mcsim.analyze(study, merit=merit, method=method, report="page.html")
    assert ("along a chord" in Path("page.html").read_text()) == (method == "jackknife")


@pytest.mark.lengthy
def test_plans_and_subgroups_name_their_degenerate_readers(study):
    mcsim.size(study, merit="binormal", effect=0.1, readers=20, report="plan.html")
    page = html.unescape(Path("plan.html").read_text())
    assert page.count("The pilot's ratings were degenerate") == 2  # in the protocol too
    mcsim.analyze(study, merit="binormal", by="site", report="page.html")
    assert "In site a, ratings were degenerate" in Path("page.html").read_text()


def test_thresholds_of_one_reversed_modality_are_as_written(study):
    scores = study.score * 1.1 + np.arange(len(study)) / 7000
    written = study.assign(score=scores.where(study.modality == "old", 9 - scores).round(4))
    mcsim.analyze(written, reverse="modality=new", save="saved.nc")
    points = mcsim.load("saved.nc").to_roc_frame().query("part == 'point'")
    for modality, own in written.groupby("modality"):
        assert set(points.threshold[points.modality == modality]) == set(own.score)


def test_a_reader_with_no_point_leaves_the_panels_their_size(study):
    def width(table):
        figure = figures.fits(mcsim.analyze(table, merit="binormal"))
        figure.draw_without_rendering()
        return figure.axes[0].get_position().width

    tied = with_reader(study, "Cy", ([30, 0, 0, 0, 0], [20, 0, 0, 0, 0]))
    assert width(tied) == pytest.approx(width(study), rel=0.05)
