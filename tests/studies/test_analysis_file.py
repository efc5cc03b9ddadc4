"""A saved analysis is whole, and holds no code."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import ROOT, made_up_study, write

import mcsim
from mcsim.runs.results import storage
from mcsim.runs.results.kinds import ANALYSIS
from mcsim.stats.estimands import ESTIMANDS
from mcsim.studies.prose.methods_text import methods_paragraph
from mcsim.studies.views import as_dictionary

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
THREE = made_up_study({"a": 2, "b": 1, "c": 1.5}, readers=3, cases=12)
WORDS = ["none at all", "unlikely", "maybe", "likely", "sure"]
ROBOT = PILOT[PILOT.modality == "new"].assign(
    score=lambda t: t.score / np.where(t.reader == 1, 7, 1)
)
OWN_CODE = """
open("ran", "w").close()
def gap(absent, present, scale=1):
    return scale * (present.mean(-1) - absent.mean(-1))
def flat(absent, present, contrast, variance):
    return {"variance": variance}
"""
STUDIES = {
    "patients and subgroups": (
        THREE.assign(patient=THREE.case // 2, site=THREE.case % 2, few=THREE.case.isin([0, 23])),
        {"by": ["site", "few"], "merit": "d_prime", "margin": 0.5, "reference": "b"},
    ),
    "ratings in words": (
        PILOT.assign(score=np.array(WORDS)[PILOT.score - 1]),
        {"levels": WORDS, "threshold": "maybe", "margin": 0.05},
    ),
    "a p that Holm caps": (made_up_study(dict.fromkeys("abcd", 1), readers=3, cases=12), {}),
    "calls": (PILOT.assign(score=np.where(PILOT.score > 2, "yes", "no")), {}),
    "an algorithm": (
        ROBOT,
        {"algorithm": 1, "threshold": np.int64(3), "algorithm_threshold": 0.4},
    ),
    "reversed": (PILOT, {"reverse": "all", "threshold": 3, "fixed_readers": True}),
    "one truth": (PILOT[PILOT.truth == 1], {"merit": {"kind": "sensitivity", "threshold": 3}}),
    "incomplete": (THREE.sample(frac=0.8, random_state=1), {"method": "delong"}),
}


def reloaded(analysis):
    mcsim.save(analysis, "a.nc")
    return mcsim.load("a.nc")


def assert_alike(loaded, analysis):
    assert loaded == analysis
    assert loaded.to_json() == analysis.to_json()
    assert loaded.to_frame().equals(analysis.to_frame())
    assert str(loaded) == str(analysis)
    assert methods_paragraph(loaded) == methods_paragraph(analysis)
    assert loaded.thresholds == analysis.thresholds
    for name, value in vars(analysis.study).items():
        if name not in ("account", "batch"):
            np.testing.assert_equal(getattr(loaded.study, name), value)


@pytest.mark.parametrize("name", STUDIES)
def test_a_loaded_analysis_is_the_same(name):
    table, options = STUDIES[name]
    analysis = mcsim.analyze(table, **options)
    loaded = reloaded(analysis)
    assert_alike(loaded, analysis)
    assert loaded.request == analysis.request
    for key, group in analysis.get("groups", {}).items():
        assert_alike(loaded["groups"][key], group)
        assert_alike(reloaded(group), group)


@pytest.mark.slow
def test_without_its_data_it_gives_the_same_page_and_the_same_sizing():
    PILOT.to_csv("pilot.csv", index=False)
    analysis = mcsim.analyze("pilot.csv", margin=0.05, report="before.html", save="a.nc")
    Path("pilot.csv").unlink()
    loaded = mcsim.load("a.nc")
    mcsim.report(loaded, "after.html")
    assert Path("after.html").read_bytes() == Path("before.html").read_bytes()
    assert mcsim.size(loaded, readers=8).identical(mcsim.size(analysis, readers=8))


def test_users_functions_are_kept_by_name_and_never_run():
    write("own.py", OWN_CODE)
    merit = {"kind": "own.py:gap", "scale": 2}
    method = {"kind": "own.py:flat", "variance": 0.01}
    analysis = mcsim.analyze(THREE, merit=merit, method=method)
    Path("ran").unlink()
    loaded = reloaded(analysis)
    assert_alike(loaded, analysis)
    assert_alike(reloaded(loaded), analysis)
    assert "forest" in mcsim.plot(loaded)
    with pytest.raises(mcsim.InputError):
        mcsim.size(loaded, effect=0.1, modalities=["a", "b"])
    with pytest.raises(mcsim.InputError, match="and not its code"):
        loaded.estimand.of_rows(loaded.study.batch)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "asked",
    [
        {"merit": {"kind": "own.py:gap"}},
        {"method": "own.py:flat"},
    ],
)
def test_a_file_that_names_code_where_a_built_in_belongs_is_refused(asked):
    write("own.py", OWN_CODE)
    mcsim.save(mcsim.analyze(THREE), "a.nc")
    arrays, groups = storage.read("a.nc")
    record = json.loads(groups["analysis"])
    record["request"] = {"options": asked, **asked}
    storage.write(arrays, ANALYSIS, {"analysis": json.dumps(record).encode()}, "b.nc", force=False)
    with pytest.raises(mcsim.InputError, match=r"b\.nc: was analysed with .* 'own\.py:"):
        mcsim.load("b.nc")
    assert not Path("ran").exists()


def test_an_estimand_that_this_version_lacks_is_named(monkeypatch):
    mcsim.save(mcsim.analyze(THREE, merit="d_prime"), "a.nc")
    monkeypatch.delitem(ESTIMANDS, "d_prime")
    with pytest.raises(mcsim.InputError, match="figure of merit 'd_prime', which this mcsim lacks"):
        mcsim.load("a.nc")


def test_its_arrays_alone_are_no_analysis():
    mcsim.save(mcsim.analyze(THREE), "a.nc")
    arrays = xr.load_dataset("a.nc")
    assert arrays["scores"].shape == (9, 24)
    with pytest.raises(mcsim.InputError, match=r"which mcsim\.load opens"):
        mcsim.table(arrays)


def test_changes_to_the_dictionary_are_not_silently_dropped():
    analysis = mcsim.analyze(THREE.assign(site=THREE.case % 2), by="site")
    for changed in (analysis, analysis["groups"]["0"]):
        changed["modalities"]["a"]["ci"][0] = 0
        with pytest.raises(mcsim.InputError, match="has been changed"):
            mcsim.save(analysis, "a.nc")
        changed.update(as_dictionary(changed))


def test_an_analysis_can_be_copied_and_sent_to_another_process():
    analysis = mcsim.analyze(THREE.assign(site=THREE.case % 2), by="site")
    assert_alike(copy.deepcopy(analysis), analysis)
    assert_alike(pickle.loads(pickle.dumps(analysis)), analysis)
