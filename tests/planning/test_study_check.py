"""`analyze(check=True)`: its error rates are those of the study's own design and analysis."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, errors_off, made_up_study

import mcsim
from mcsim.planning.study_check.checked_study import _questions
from mcsim.planning.study_check.layout_draws import Frame
from mcsim.stats.theory.normal_moments import NormalForm
from mcsim.studies.long_table import MERIT
from mcsim.studies.prose.answer import answer

PILOT = ROOT / "examples/pilot.csv"


def rates(analysis, error):
    return [rate for rate in analysis["check"]["rates"] if rate["error"] == error]


def test_each_effect_is_shared_by_just_those_who_should():
    table = made_up_study({"a": 1, "b": 1}, readers=2, cases=4)
    table = pd.concat(table.assign(patient=table.case // 2, reading=n) for n in (1, 2))
    frame = Frame.of(mcsim.analyze(table).study.batch, [0, 1], [0])
    shared = np.repeat([[1.0], [2], [3], [0], [4]], 2, axis=1)  # case, reader, both, noise, patient
    own = np.broadcast_to([[0.5], [0.25], [1.5], [2.5], [0.75]], (2, 5, 2))
    scores = frame.drawn(NormalForm(np.zeros(2), shared, own), 0, 100_000, 1, fixed_cases=False)
    # By row (modality, reader, reading) and case, the covariance with the first of both.
    expected = {(0, 0): 15.5, (1, 0): 13, (2, 0): 6.25, (4, 0): 10, (6, 1): 4, (0, 2): 2.25}
    for place, covariance in expected.items():
        products = scores[0, 0] * scores[place]
        se = products.std() / len(products) ** 0.5
        assert errors_off(products.mean(), covariance, se) < 4
        assert errors_off(products.mean(), covariance + 0.5, se) > 4


@pytest.mark.lengthy
def test_it_finds_the_errors_that_a_run_of_the_calibrated_model_does():
    found = mcsim.analyze(PILOT, interval="hillis", check=True)
    config = dict(mcsim.calibrate(PILOT), replicates=20_000, analysis={"interval": "hillis"})
    result = mcsim.run(config | {"seed": 1}, jobs=1, progress=False).squeeze()
    for rate in rates(found, "interval"):
        own = result.sel(modality=" - ".join(rate["modalities"]))
        se = np.hypot(rate["se"], own.coverage_se)
        assert errors_off(rate["rate"], 1 - own.coverage, se) < 4
        assert errors_off(rate["too_high"], own.too_high_share, se) < 4
    assert errors_off(rate["too_high"], own.too_low_share, se) > 4


def test_it_says_where_an_interval_fails_and_not_where_it_holds():
    table = made_up_study({"a": 3.2}, readers=3, cases=20)
    published = mcsim.analyze(table, interval="hillis", goal=0.98, check=True)
    assert [rate["verdict"] for rate in published["check"]["rates"]] == ["too often"] * 2
    assert "errors were too common in the interval of AUC" in answer(published)[-1]
    assert "too high in" in answer(published)[-1]
    default = mcsim.analyze(table, goal=0.98, check=True)
    assert "erred much more" in answer(default)[-1] and "too often" not in str(default)


def test_a_merit_with_narrow_bounds_is_checked_at_the_studys_own_values():
    analysis = mcsim.analyze(PILOT, merit={"kind": "partial_auc", "max_fpf": 0.002})
    (row,) = analysis.table.differences(MERIT)
    first, *_ = _questions(analysis, row, [*analysis.modalities], analysis.estimand.bounds)
    assert first.means == tuple(own["estimate"] for own in analysis.modalities.values())


def test_a_margin_is_simulated_on_the_side_where_it_is_worse():
    table = made_up_study({"a": 1, "b": 1}, readers=5, cases=20)
    table = table.assign(time=np.exp(table.score / 3), patient=table.case // 2)
    options = {"outcome": "time", "margin": 0.2, "reference": "b", "check": True}
    for better, tail in {"lower": "too_low", "higher": "too_high"}.items():
        (rate,) = rates(mcsim.analyze(table, better=better, **options), "margin")
        assert rate["rate"] == rate[tail] and errors_off(rate["rate"], 0.025, rate["se"]) < 5


@pytest.mark.parametrize(
    ("options", "caveat"),
    [
        ({"fixed_cases": True}, "These very cases"),
        ({"fixed_readers": True}, "How these readers differ"),
        ({"algorithm": "R0", "reference": "a (readers)"}, "How much readers really differ"),
        ({"columns": {"weight": "weight"}}, "a case's weight"),
    ],
)
def test_its_model_has_the_studys_standard_error_in_any_design(options, caveat):
    table = made_up_study({"a": 1.5, "b": 1.5}, readers=5, cases=16)
    table = table.assign(score=1 * (table.score > 0.7), weight=1 + table.case % 2)
    table = table[table.truth == 0].sample(frac=0.9, random_state=0)
    check = mcsim.analyze(table, check=True, **options)["check"]
    assert not check["unlike"] and any(caveat in own for own in check["not_captured"])
    assert all(rate["rate"] < 0.1 for rate in check["rates"]) and len(check["rates"]) >= 4


@pytest.mark.lengthy
def test_what_cannot_be_checked_is_named_and_a_check_is_saved_and_shown():
    table = made_up_study({"a": 1}, readers=1, cases=20)
    assert "it has no interval" in mcsim.analyze(table, check=True)["check"]["unchecked"][0]
    found = mcsim.analyze(table, threshold=0.5, fixed_readers=True, check=True, report="a.html")
    assert "predictive values" in found["check"]["unchecked"][0]
    named = mcsim.analyze(table, threshold=0.5, fixed_readers=True, goal="ppv=0.5", check=True)
    assert answer(named)[-1].startswith("The check by simulation does not cover the PPV.")
    assert "What the model does not capture" in Path("a.html").read_text("utf-8")
    mcsim.save(found, "a.nc")
    assert json.loads(mcsim.load("a.nc").to_json())["check"] == found["check"]
