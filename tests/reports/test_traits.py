"""The report and the figures read what an estimand or a method declares of itself."""

import html
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pytest
from support import made_up_study

import mcsim
from mcsim import figures
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods import METHODS
from mcsim.stats.methods.method import Method
from mcsim.studies.prose.methods_text import methods_paragraph

STUDY = made_up_study({"a": 2, "b": 1}, readers=3, cases=12)


class Top(BuiltInEstimand):
    title: ClassVar[str] = "top share"
    sources: ClassVar[dict[str, str]] = {"Top (2027)": "Top A. Above them all."}
    result_key: ClassVar[str] = "top"
    curve_name: ClassVar[str] = "square-root curve"

    kind: Literal["top"] = "top"

    @property
    def fpf_range(self):
        return 0.1, 0.3

    def values(self, absent, present):
        return (present > absent.max(axis=0)).mean(axis=0)

    def curve(self, absent, present, fpf):
        return np.sqrt(fpf)


def flat(estimates, contrast, fixed):
    mean = estimates.of(contrast)
    return Inference(mean, 0 * mean + 0.01, 0 * mean, 9)


@pytest.fixture
def analysis(monkeypatch):
    method = Method(flat, "the rule of Flat (2027)", {"Flat (2027)": "Flat B. One will do."})
    monkeypatch.setitem(ESTIMANDS, "top", Top)
    monkeypatch.setitem(METHODS, "flat", method)
    return mcsim.analyze(STUDY, merit="top", method="flat", margin=0.1)


def test_a_new_estimand_and_a_new_method_are_rightly_described(analysis):
    entry = analysis.modalities["a"]
    assert entry["top"] == entry["estimate"] and "auc" not in entry
    mcsim.save(analysis, "a.nc")
    mcsim.report(mcsim.load("a.nc"), "page.html")
    page = html.unescape(Path("page.html").read_text("utf-8"))
    for words in (
        "Each reader's top share was averaged",
        "The top share was defined as in Top (2027).",
        "Top A. Above them all.",
        "Variances came from the rule of Flat (2027).",
        "Flat B. One will do.",
        "Each modality's mean square-root curve",
        "from 0.1 to 0.3",
    ):
        assert words in page
    prose = "".join(line for line in page.splitlines() if "base64" not in line)
    for word in ("AUC", "empirical", "Hillis", "α1", "had also to pass"):
        assert word not in prose


def test_the_roc_figure_draws_the_estimands_curve_value_and_range(analysis):
    (ax,) = figures.roc(analysis).axes
    label = f"a: top share {analysis.modalities['a']['estimate']:.3f}"
    (mean,) = (line for line in ax.lines if line.get_label() == label)
    assert mean.get_ydata() == pytest.approx(np.sqrt(mean.get_xdata()))
    (shade,) = ax.patches
    assert [shade.get_x(), shade.get_width()] == pytest.approx([0.1, 0.2])
    assert not figures.roc(mcsim.analyze(STUDY)).axes[0].patches


def test_a_users_merit_is_not_taken_for_the_auc_by_its_name():
    def AUC(absent, present):
        return present.mean(-1) - absent.mean(-1)

    analysis = mcsim.analyze(STUDY, merit=AUC)
    assert "coefficients" not in str(analysis) and "Bamber" not in methods_paragraph(analysis)
    assert "coefficients" in str(mcsim.analyze(STUDY))


def test_a_rate_as_the_merit_has_curves_and_no_key_to_absent_points():
    calls = STUDY.assign(score=1 * (STUDY.score > 1))
    (ax,) = figures.roc(mcsim.analyze(calls, merit={"kind": "sensitivity", "threshold": 1})).axes
    labels = ax.get_legend_handles_labels()[1]
    assert labels[0].startswith("a: sensitivity 0.") and "mean operating point" not in labels
