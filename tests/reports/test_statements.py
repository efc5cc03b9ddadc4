"""What the text, the page and the tables say was estimated and tested."""

from pathlib import Path

import pandas as pd
import pytest
from support import TWO_MODALITIES, made_up_study, predict, run, write

import mcsim
from mcsim.reports.run_page import run_methods
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.methods_text import methods_paragraph

STUDY = made_up_study({"a": 2, "b": 1}, readers=3, cases=12)
PARTIAL = {"kind": "partial_auc", "max_fpf": 0.2}
IN_FULL = "partial AUC up to a false-positive fraction of 0.2"
OWN_CODE = """
open("ran", "w").close()
def gap(absent, present, scale=1):
    return scale * (present.mean(-1) - absent.mean(-1))
def flat(absent, present, contrast):
    return {"variance": 0.01}
"""


def exported(result):
    mcsim.export(result, "table.csv", force=True)
    return pd.read_csv("table.csv", keep_default_na=False)


def test_an_analysis_states_the_range_of_its_partial_auc():
    analysis = mcsim.analyze(STUDY, merit=PARTIAL, threshold=1)
    assert answer(analysis)[0].startswith(f"The mean {IN_FULL} is 0.")
    assert IN_FULL in " ".join(str(analysis).split())
    assert f"empirical {IN_FULL}," in methods_paragraph(analysis)
    stated = exported(analysis).groupby("endpoint")["merit_in_full"].agg(set).to_dict()
    assert stated.pop("partial AUC") == {IN_FULL} and set().union(*stated.values()) == {""}
    assert "merit_in_full" not in exported(mcsim.analyze(STUDY, threshold=1))


def test_a_rate_as_the_merit_states_its_threshold_in_the_studys_words():
    worded = STUDY.assign(score=pd.cut(STUDY.score, 3, labels=["low", "mid", "top"]).astype(str))
    merit = {"kind": "specificity", "threshold": 2}
    analysis = mcsim.analyze(worded, levels=["low", "mid", "top"], merit=merit)
    (stated,) = set(exported(analysis)["merit_in_full"])
    assert "mid" in stated and "2" not in stated
    assert stated in answer(analysis)[0]


def test_a_run_states_the_range_of_each_cell():
    result = predict(n0=[10, 20], merit=PARTIAL, axes={"merit.max_fpf": [0.2, 0.5]}, replicates=99)
    table = exported(result)
    ranges = [float(name.split()[-1]) for name in table["merit_in_full"]]
    assert ranges == table["merit.max_fpf"].tolist()
    one_range = result.sel({"merit.max_fpf": 0.2})
    assert f"mean {IN_FULL};" in " ".join(mcsim.table(one_range).split())
    assert f"empirical {IN_FULL} was averaged" in run_methods(one_range)
    assert "merit_in_full" not in exported(predict())


def test_a_prediction_shows_the_mean_that_its_key_explains():
    result = predict(merit={"kind": "d_prime"}, replicates=99)
    text = mcsim.table(result)
    assert "auc_mean" not in text and "mu is the predicted mean d′" in text
    assert f"{result['mu'].item():.5f}" in text


def test_a_runs_methods_count_its_studies_and_state_its_test():
    analysis = {"margin": 0.1, "alpha": 0.1, "fixed_readers": True}
    methods = run_methods(run(TWO_MODALITIES, n0=[8, 9], analysis=analysis, replicates=32))
    for words in (
        "32 studies at each of 2 points of the sweep,",
        "by the method unbiased.",
        "Readers were taken as fixed.",
        "with 90% confidence",
        "against chance were two-sided at the level 0.1.",
        "within 0.1 was tested for the first modality of a difference against the second, "
        "one-sided at 0.05.",
    ):
        assert words in methods
    assert "no difference" not in methods


@pytest.mark.lengthy
def test_swept_tests_are_stated_as_selected_and_no_code_is_loaded():
    write("own.py", OWN_CODE)
    result = run(
        TWO_MODALITIES,
        merit={"kind": "own.py:gap", "scale": 2},
        analysis={"methods": ["bootstrap", "own.py:flat"], "resamples": 20},
        axes={"analysis.margin": [None, 0.1, 0.2]},
        replicates=32,
    )
    Path("ran").unlink()
    methods = run_methods(result)
    for words in ("gap (scale = 2)", "drew 20 resamples", "within 0.1 or 0.2 ", "no difference"):
        assert words in methods
    assert "against chance" not in methods and not Path("ran").exists()
    methods = run_methods(result.isel({"analysis.margin": [2]}))
    assert "within 0.2 was" in methods and "no difference" not in methods


@pytest.mark.parametrize(("modalities", "words"), [("abc", "3 modalities"), ("a", "1 modality")])
def test_an_algorithm_adds_nothing_to_the_modalities_that_were_read(modalities, words):
    study = made_up_study(dict.fromkeys(modalities, 1), readers=3, cases=12)
    analysis = mcsim.analyze(study, algorithm="R0")
    assert f" in {words}: " in methods_paragraph(analysis)
    assert f"makes {2 * len(modalities)} modalities in the analysis" in methods_paragraph(analysis)
    assert "6 modalities" not in answer(analysis)[0]
