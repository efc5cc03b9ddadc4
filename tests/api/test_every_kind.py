"""Every verb takes every kind of result, as it was made and as it was saved."""

import functools
import html
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, YAML, cli, config, made_up_study, predict, run, write

import mcsim

STUDY = made_up_study({"new": 2, "old": 1}, readers=3, cases=12)
MAKERS = {
    "run": lambda: run(replicates=200),
    "prediction": predict,
    "analysis": lambda: mcsim.analyze(STUDY),
    "sizing": lambda: mcsim.size(ROOT / "examples/pilot.csv", effect=0.05, readers=[8, 10]),
}
# For each kind: a column of its export, one of its figures, and the start of its page's title.
EXPECTED = {
    "run": ("variance_se", "agreement", "Simulation"),
    "prediction": ("ten_term", "terms", "Prediction"),
    "analysis": ("ci_low", "forest", "Reader study"),
    "sizing": ("power", "power", "Study plan"),
}


@functools.cache
def made(kind):
    return MAKERS[kind]()


def succeeds(*arguments):
    outcome = cli(*arguments)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def check_load(result, column, figure, title):
    loaded = mcsim.load("r.nc")
    assert type(loaded) is type(result)
    assert loaded == result if isinstance(result, dict) else loaded.identical(result)
    mcsim.save(loaded, "r.nc")
    mcsim.save(result, "r.nc")


def check_table(result, column, figure, title):
    text = mcsim.table(result)
    assert len(text.splitlines()) > 10
    assert succeeds("show", "r.nc") == text + "\n"


def check_export(result, column, figure, title):
    mcsim.export(result, "direct.csv")
    succeeds("export", "r.nc")
    assert Path("r.csv").read_bytes() == Path("direct.csv").read_bytes()
    assert pd.read_csv("r.csv")[column].notna().any()


def check_plot(result, column, figure, title):
    drawn = mcsim.plot(result)
    assert figure in drawn
    assert list(mcsim.plot("r.nc")) == list(drawn)


def check_report(result, column, figure, title):
    succeeds("report", "r.nc")
    page = Path("r.html").read_text("utf-8")
    assert f"<h1>{title}: " in page
    assert "<table>" in page and "<img" in page and "Academic Radiology" in page


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("check", [check_load, check_table, check_export, check_plot, check_report])
@pytest.mark.slow
def test_every_verb_takes_every_kind(check, kind):
    mcsim.save(made(kind), "r.nc")
    check(made(kind), *EXPECTED[kind])


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("verb", [mcsim.save, mcsim.export, mcsim.report])
def test_no_verb_replaces_a_users_file(verb, kind):
    with pytest.raises(mcsim.InputError, match="mcsim did not write it"):
        verb(made(kind), write("mine.csv", "mine"))
    assert Path("mine.csv").read_text() == "mine"


@pytest.mark.parametrize("first", MAKERS)
def test_a_saved_result_gives_way_only_to_its_own_kind(first):
    mcsim.save(made(first), "r.nc")
    before = Path("r.nc").read_bytes()
    for second in MAKERS.keys() - {first}:
        if (first, second) == ("prediction", "run"):
            continue
        with pytest.raises(mcsim.InputError, match="another kind of output"):
            mcsim.save(made(second), "r.nc")
    assert Path("r.nc").read_bytes() == before


@pytest.mark.parametrize("kind", ["analysis", "sizing"])
def test_what_needs_a_run_says_what_the_file_holds(kind):
    mcsim.save(made(kind), "r.nc")
    for arguments in (
        ["run", "r.nc", "-o", "other.nc"],
        ["run", write("c.yaml", YAML), "-o", "r.nc"],
        ["show", "r.nc", "--config"],
        ["show", "r.nc", "--fit"],
    ):
        outcome = cli(*arguments)
        assert outcome.exit_code == 2
        assert kind in outcome.stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda sizing: sizing.assign_attrs(note="mine"),
        lambda sizing: sizing.assign(mine=1),
        lambda sizing: sizing.assign(power=sizing.power / 2),
    ],
)
def test_a_changed_sizing_is_the_users(change):
    changed = change(made("sizing"))
    mcsim.save(changed, "s.nc")
    with pytest.raises(mcsim.InputError, match="your changes"):
        mcsim.save(made("sizing"), "s.nc")
    mcsim.save(mcsim.load("s.nc").assign_attrs(more=1), "s.nc")
    with pytest.raises(mcsim.InputError, match="your changes"):
        mcsim.save(changed, "s.nc")
    mcsim.save(made("sizing"), "s.nc", force=True)


def test_analyze_saves_what_show_prints():
    STUDY.to_csv("study.csv", index=False)
    printed = succeeds("analyze", "study.csv", "--save", "a.nc")
    assert "a file each" in cli("analyze", "study.csv", "--save", "x", "--csv", "x").stderr
    assert cli("analyze", "study.csv", "--save", "study.csv").exit_code == 2
    Path("study.csv").unlink()
    assert succeeds("show", "a.nc") == printed
    planned = succeeds("size", "a.nc", "--effect", 0.2, "--readers", 8, "--save", "s.nc")
    assert succeeds("show", "s.nc") == planned


def test_the_page_of_a_run_says_what_was_done_and_runs_no_plug_in():
    code = "open('ran', 'w').close()\ndef gap(a, p): return p.mean(-1) - a.mean(-1)"
    merit = {"kind": f"{write('own.py', code)}:gap"}
    own = mcsim.run(config(merit=merit, replicates=200, name="<b>"), jobs=1, progress=False)
    Path("ran").unlink()
    mcsim.report(own, "own.html")
    page = Path("own.html").read_text("utf-8")
    assert not Path("ran").exists()
    assert "<b>" not in page and str(Path.cwd()) not in page and "own.py:gap" in page
    text = html.unescape(page)
    assert str(mcsim.verdict(own)) in text
    assert (
        f"the variance of the readers' mean gap is {own['variance'].item():.2e} as simulated, and "
        f"{own['ten_term'].item():.2e} as predicted."
    ) in text
    assert "3 readers, 8 signal-absent cases and 6 signal-present cases" in text
    assert "200 studies in one cell, from the seed 1." in text
    assert "separate simulated studies" in text and "closed form" not in text
    assert "empirical" not in text and "Bamber" not in text
