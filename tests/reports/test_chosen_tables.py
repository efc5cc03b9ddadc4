"""Tables of chosen measures: their numbers, layout, rounding and notes."""

import functools
import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, TWO_MODALITIES, cli, run

import mcsim
from mcsim.reports.chosen_table import Choice, chosen_table
from mcsim.reports.rounding import Rounding
from mcsim.reports.run_page import run_methods
from mcsim.runs.results.chosen_measures import Measure, Words, offered

METHODS = ["unbiased", "jackknife"]


@functools.cache
def compared():
    """One reader is too few for an analysis."""
    return run(TWO_MODALITIES, [1, 3, 4], [8, 12], analysis={"methods": METHODS}, replicates=400)


def test_the_default_is_one_short_table_of_the_difference():
    result = compared()
    table = chosen_table(result, Choice())
    assert table.headings[:2] == [("", "readers"), ("", "absent cases")]
    assert table.headings[-3:] == [("jackknife", name) for name in ("bias", "coverage", "rejected")]
    last = result.sel(modality="A - B", n_readers=4, n0=12, estimator="jackknife").squeeze()
    expected = [last.estimator_bias / last.true_variance, last.coverage, last.rejection_rate]
    assert table.body[-1][:2] == ["4", "12"]
    assert np.array(table.body[-1][-3:], float) == pytest.approx(100 * np.array(expected), abs=0.5)
    assert table.body[0][2:] == ["–"] * 6
    for words in (
        "the difference A - B in the AUC, with 6 present cases.",
        "had 400 simulated studies",
        "against 0, two-sided at the level 0.05",
        "a study that cannot exist: the number of readers must be at least 2",
    ):
        assert words in table.note
    short, whole = mcsim.table(result), mcsim.table(result, rows=None)
    assert len(short.splitlines()) < 35 and "rows=None" in short
    assert "too_low_share" in whole and "nan" not in short + whole


@pytest.mark.parametrize(
    ("rows", "columns"),
    [(["estimator", "n0"], ["n_readers"]), (["measure"], ["n0", "estimator"]), ([], ["measure"])],
)
def test_every_layout_has_the_same_numbers(rows, columns):
    def numbers(**layout):
        mcsim.export(compared(), "t.csv", measures=["coverage", "interval_width"], **layout)
        return np.sort(pd.read_csv("t.csv").filter(like="[").values, axis=None)

    usual = numbers()
    assert np.isfinite(usual).sum() == 4 * 2 * 2 * 2
    np.testing.assert_array_equal(numbers(rows=rows, columns=columns), usual)


def test_a_number_lies_under_its_own_headings():
    mcsim.save(compared(), "r.nc")
    flags = "--measures", "coverage", "--rows", "method", "--columns", "n_readers"
    flags += "--where", "modality=B", "--where", "n_readers=4,3"
    assert cli("export", "r.nc", *flags).exit_code == 0
    frame = pd.read_csv("r.csv").set_index(["n0", "estimator"])
    own = compared().sel(modality="B", n_readers=3, n0=12, estimator="jackknife")
    for name in ("coverage", "coverage_se"):
        assert frame.loc[(12, "jackknife"), f"{name}[n_readers=3]"] == pytest.approx(
            own[name].item()
        )

    cli("export", "r.nc", "-o", "r.tex", *flags)
    latex = Path("r.tex").read_text("utf-8")
    assert "\\multicolumn{2}{c}{coverage (\\%)} \\\\\n\\cmidrule(lr){3-4}" in latex
    assert r"absent cases & method & 4 readers & 3 readers \\" in latex
    assert "Results for the AUC of B" in latex
    assert "4 readers  3 readers" in cli("show", "r.nc", *flags).stdout


def test_every_declared_measure_can_be_chosen():
    cell = compared().sel(n_readers=[3], n0=[8])
    names = list(offered(cell))
    table = chosen_table(cell, Choice(tuple(names), where={"modality": "A"}, errors=True))
    assert {"relative_rmse", "alpha", "or_covariance", "replicates"} < set(names)
    assert not re.search(r"\b(nan|inf)\b", table.as_plain_text() + table.note)


@settings(max_examples=25)
@given(st.floats(-1e3, 1e3), st.floats(1e-7, 0.9), st.integers(-6, 0))
def test_a_value_ends_at_the_first_digit_of_its_error(z, se, power):
    se *= 10.0**power
    value = z * se
    measure = Measure("x", xr.DataArray([value]), xr.DataArray([se]), Words("x"), is_count=False)
    rounding = Rounding.of(measure)
    text = rounding.text(value, se).replace(",", "")
    error = se * rounding.factor
    last_digit = 10.0 ** -len(text.partition(".")[2])
    assert abs(float(text) - value * rounding.factor) <= 0.501 * error
    assert last_digit > error / 10.01 or last_digit == 1
    assert float(rounding.error_bound().replace(",", "")) >= error * 0.999


def test_an_error_is_never_rounded_to_nothing():
    errors = xr.DataArray([0.004, 0.02, 0.03])
    rounding = Rounding.of(Measure("x", 0.27 + 0 * errors, errors, Words("x"), is_count=False))
    texts = [rounding.text(0.271, se, with_error=True) for se in (0.02, 0.004, 0)]
    assert texts == ["0.27 (0.02)", "0.271 (0.004)", "0.27 (0)"]


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"measures": "coverage_se"}, "is a standard error"),
        ({"measures": "paired_difference"}, "is no measure that a table can show"),
        ({"measures": "coverge"}, "did you mean 'coverage'"),
        ({"rows": "readers"}, "did you mean 'n_readers'"),
        ({"rows": "n0", "columns": "n0"}, "an axis has one place"),
        ({"where": {"n0": 9}}, "n0 is never '9'; it has 8, 12"),
        ({"columns": 3}, "a name or a list of names"),
        ({"rows": 3, "measures": "coverage"}, "rows are axes"),
    ],
)
def test_refusals(choice, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.table(compared(), **choice)


def test_only_a_run_takes_a_choice():
    sizing = mcsim.load(ROOT / "tests/fixtures/format_2_sizing.nc")
    with pytest.raises(mcsim.InputError, match="measures is only for a run"):
        mcsim.export(sizing, "t.tex", measures="power")


def test_the_short_table_still_shows_the_cells_that_disagree():
    wrong = compared().assign(variance=compared()["variance"] + 1)
    assert "The cells that disagree most" in mcsim.table(wrong)
    assert "The cells that disagree most" not in mcsim.table(compared())


def test_the_methods_count_only_the_cells_that_exist():
    methods = run_methods(compared())
    assert "Studies had 3 to 4 readers" in methods
    assert "simulated 400 studies at each of 4 points" in methods
    assert "left out: the number of readers must be at least 2" in methods


@pytest.mark.slow
def test_the_page_of_named_cells_has_no_nan():
    cells = [{"n_readers": n, "design": {"groups": 3}, "label": f"<{n}>"} for n in (6, 2)]
    config = {"model": TWO_MODALITIES, "sweep": {"cells": cells, "n0": 9, "n1": 9}}
    options = {"analysis": True, "quantiles": True, "decompose": True, "replicates": 100, "seed": 1}
    mcsim.report(mcsim.run(config | options, jobs=1), "r.html")
    page = Path("r.html").read_text("utf-8")
    words = html.unescape(re.sub(r"<[^>]*>", " ", page))
    assert not re.search(r"\bnan\b", words, re.IGNORECASE)
    assert "<2>" in words and "<2>" not in page
    assert "Studies had 6 readers" in words and "a split plot of 3 groups" in words
