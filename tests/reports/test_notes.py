"""What a table's note and a run's Methods say of its design, tests and failures."""

import functools

import pytest
import xarray as xr
from support import NORMAL, TWO_MODALITIES, predict, run

import mcsim
from mcsim.reports.chosen_table import Choice, chosen_table
from mcsim.reports.run_page import run_methods
from mcsim.runs.results.chosen_measures import measure, offered

OWN_READERS = {
    "cases": NORMAL["cases"],
    "modalities": {"A": {"readers": NORMAL["readers"]}, "B": {}},
}


def note(result, *measures):
    return chosen_table(result, Choice(measures)).note


@functools.cache
def swept_tests():
    axes = {"analysis.alpha": [0.05, 0.1], "analysis.margin": [None, 0.1]}
    analysis = {"methods": ["unbiased", "jackknife"], "interval": "hillis"}
    return run(TWO_MODALITIES, analysis=analysis, axes=axes, replicates=32)


def test_a_swept_level_leaves_the_test_in_the_note():
    with_margin = note(swept_tests().isel({"analysis.margin": [1]}))
    for words in (
        "nominal coverage of 90% or 95%.",
        "A difference is tested for non-inferiority within 0.1, one-sided at the level 0.025 or "
        "0.05, which is half the significance level. A rejection then finds the first modality "
        "non-inferior",
        "Readers are taken as random.",
        "are the published ones of Hillis (2007)",
    ):
        assert words in with_margin
    assert "against 0" not in with_margin and "margin 0.1" not in with_margin
    assert "Without a margin, a difference is tested against 0" in note(swept_tests())
    assert "With a margin, it is tested for non-inferiority" in note(swept_tests())


def test_failures_get_a_column_and_their_method_a_mention():
    result = swept_tests().copy(deep=True)
    result["failure_share"][:] = 0
    result["failure_share"].loc[{"estimator": "jackknife", "modality": "A"}] = 0.5
    assert "failed" not in note(result) and "no interval" not in note(result)
    result["failure_share"].loc[{"estimator": "jackknife"}] = 0.35
    table = chosen_table(result, Choice())
    assert table.headings[-1] == ("jackknife", "failed") and float(table.body[0][-1]) == 35
    assert (
        "The method jackknife gave no interval in up to 35% of a setting's studies." in table.note
    )
    result["failure_share"].loc[{"estimator": "unbiased"}] = 0.001
    assert "in up to 0.1% of a setting's studies and jackknife in up to 35%." in note(result)


def test_a_stated_true_value_is_given():
    result = swept_tests()
    states = result["estimator"] == "jackknife"
    stated = result.assign(
        states_true_value=states, true_value=xr.where(states, 0.02, result["true_value"])
    )
    words = "of jackknife are judged against the true value stated for that method (0.02 for A - B)"
    assert words in note(stated) and "of unbiased are" not in note(stated)


@pytest.mark.parametrize(
    ("design", "axes", "words"),
    [
        ({}, {}, "fully crossed."),
        ({"missing": 0.2}, {}, "crossed, with 20% of reads missing at random."),
        ({}, {"design.groups": [2, 3]}, "a split plot of 2 or 3 groups."),
        ({"paired_readers": False}, {}, "unpaired, with other readers in each modality."),
        ({"workloads": [1, 0.5]}, {}, "crossed, with workloads of 100% and 50% of the cases."),
        ({"algorithm": "B"}, {}, "crossed, with an algorithm that reads every case of B."),
    ],
)
def test_the_design_is_described(design, axes, words):
    result = predict(OWN_READERS, 4, 20, 20, design=design, axes=axes)
    assert f"The design is {words}" in note(result)
    assert f"The design was {words}" in run_methods(result)


def test_a_cells_own_design_is_described_while_it_is_shown():
    cells = [{"label": "plain"}, {"design": {"algorithm": "B"}, "label": "AI"}]
    result = run(OWN_READERS, axes={"cells": cells}, analysis=True, replicates=32)
    methods = run_methods(result)
    assert "fully crossed (“plain”); crossed, with an algorithm" in methods
    assert "The one reader of B was taken as fixed, where it was an algorithm." in methods
    assert "The one reader of B is taken as fixed." in note(result.sel(cell=["AI"]))
    assert "algorithm" not in note(result.sel(cell=["plain"]))


def test_the_share_of_reads_that_are_really_missing_is_given():
    result = predict(n0=5, n1=5, axes={"design.missing": [0.1, 0.9]})
    real = xr.DataArray([0.095, 0.39], dims="design.missing").broadcast_like(result["ten_term"])
    result = result.assign(missing_share=real)
    for text in (note(result), run_methods(result), " ".join(mcsim.table(result).split())):
        assert " 39% for a nominal 90%." in text and "nominal 10%" not in text
    assert "with nominally 10% or 90% of reads missing" in note(result)
    assert "nominal" not in note(result.isel({"design.missing": [0]}))
    assert "missing_share" in offered(result)


def test_patients_are_described_and_every_variable_can_be_shown():
    patients = {"kind": "clustered", "correlation": 0.5, "per_patient": [1, 3], "both_truths": 0.4}
    result = predict(NORMAL | {"cases": NORMAL["cases"] | patients})
    assert (
        "Patients are simulated with 1 and 3 cases of a truth in turn, and 40% of them with both "
        "truths. The correlation of the case effects within a patient is 0.5."
    ) in note(result, "clustered_mean")
    mixed = predict(axes={"model.cases": [NORMAL["cases"], NORMAL["cases"] | patients]})
    assert "Cases are clustered in only some of the models." in note(mixed)
    assert "Patients" not in note(mixed.isel(cases=[0]))
    for own, others in ((result, set()), (swept_tests(), {"paired_difference"})):
        assert {name for name in own if not name.endswith("_se")} - set(offered(own)) == others


def test_the_measures_of_tests_have_words():
    assert measure(swept_tests(), "constrained_bias").words.heading.endswith("constrained variance")
    assert "constrained" in measure(swept_tests(), "relative_constrained_bias").words.label


def test_the_number_of_cases_is_said_once():
    sweep = {"n_readers": [2, 3], "n_cases": 100}
    result = mcsim.predict({"model": NORMAL, "sweep": sweep}, jobs=1, progress=False)
    assert "the AUC, with 50 absent cases and 50 present cases." in note(result)
