"""`design: {like: ...}`"""

import re
from pathlib import Path

import numpy as np
import pytest
from support import NORMAL, TWO_MODALITIES, errors_off, made_up_study

import mcsim
from mcsim.errors import InputError
from mcsim.stats.design import Cell, Design


@pytest.fixture
def table():
    """Four readers, each of whom lacks other cases, of 10 absent and 10 present ones."""
    whole = made_up_study({"A": 1, "B": 1}, readers=4, cases=10)
    table = whole[np.random.default_rng(1).random(len(whole)) > 0.35]
    table = table.assign(case=table["case"] + 100, patient=table["case"] % 10)
    table.to_csv("real.csv", index=False)
    return table


def like(model=TWO_MODALITIES, file="real.csv", **top):
    return {"seed": 1, "replicates": 8000, "model": model, "design": {"like": file}, **top}


def design_of(settings):
    return mcsim.load_config(settings).design


def test_a_sample_has_the_reads_of_the_file(table):
    sample = mcsim.sample(like())
    found = zip(sample["modality"], sample["reader"] - 1, sample["case"] + 99, strict=True)
    readers = table["reader"].str[1].astype(int)
    assert {*found} == {*zip(table["modality"], readers, table["case"], strict=True)}
    absent, present = design_of(like()).patients
    assert absent.tolist() == present.tolist() == list(range(10))


def test_the_variance_is_as_predicted_and_a_result_does_without_the_file(table):
    result = mcsim.run(like(analysis=True), jobs=1, progress=False)
    assert errors_off(result.variance, result.ten_term, result.variance_se) < 4
    crossed = mcsim.predict(like(design={}, sweep={"n_readers": 4, "n0": 10, "n1": 10}))
    assert errors_off(result.variance, crossed.ten_term, result.variance_se) > 6
    mcsim.save(result, "result.nc")
    design = design_of(like())
    Path("real.csv").unlink()
    assert {design_of("result.nc"), design} == {design}


def test_the_content_is_the_identity_and_the_name_is_not(table):
    table.to_csv("copy.csv", index=False)
    table[1:].to_csv("other.csv", index=False)
    own, copy, other = (design_of(like(file=f"{name}.csv")) for name in ("real", "copy", "other"))
    assert own.identity() == copy.identity() != other.identity()
    swept = mcsim.predict(like(sweep={"design.like": ["real.csv", "other.csv"]}))
    assert swept["design.like"].values.tolist() == ["real.csv", "other.csv"]
    assert swept.ten_term[0].values.tolist() == mcsim.predict(like()).ten_term.values.tolist()


def test_a_listed_cell_takes_the_sizes_of_its_own_file(table):
    cells = [{"design": {"like": "real.csv"}}, {"design": {"like": "real.csv"}, "n_cases": 40}]
    loaded = mcsim.load_config(like(design={}, sweep={"cells": cells}))
    assert loaded.sweep.cells == [Cell(4, 10, 10), Cell(4, 20, 20)]


def test_a_split_plot_stays_one_at_other_sizes():
    whole = made_up_study({"A": 1, "B": 1}, readers=4, cases=10)
    whole[whole["case"] % 2 == whole["reader"].str[1].astype(int) % 2].to_csv(
        "real.csv", index=False
    )
    sweep = {"n_readers": [2, 6], "n0": [6, 30], "n1": 8, "k": [1, 2]}
    carried = mcsim.predict(like(sweep=sweep))
    split = mcsim.predict(like(design={"groups": 2}, sweep=sweep))
    np.testing.assert_allclose(carried.ten_term, split.ten_term)
    sized = [
        mcsim.size(
            like(design=design, sweep=sweep | {"k": 1, "n0": 8}),
            effect=0.1,
            readers=[20],
            cost=None,
        )
        for design in ({"like": "real.csv"}, {"groups": 2})
    ]
    np.testing.assert_allclose(sized[0].power, sized[1].power)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": "none.csv"}, "design.like: there is no file"),
        ({"file": 3}, "design.like: must name a study's file"),
        ({"file": {"file": "real.csv", "shet": 1}}, "design.like.shet: unknown key"),
        ({"file": {"file": "x", "modalities": ["A"], "table": "AAAA"}}, "not as mcsim wrote it"),
        ({"model": NORMAL}, "real.csv has the modalities A, B"),
        ({"design": {"like": "real.csv", "groups": 2}}, "design.groups: cannot be combined"),
    ],
)
def test_faults_are_named(table, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        mcsim.load_config(like(**changes))


def test_a_design_without_a_study_has_no_patients():
    assert Design().patients is None
