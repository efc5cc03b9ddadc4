import shutil
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, cli, run, write

import mcsim
from mcsim.common.seals import blank_seal, seal


@pytest.mark.lengthy
def test_tables_and_reports_replace_only_their_own_kind():
    shutil.copy(ROOT / "examples/pilot.csv", "pilot.csv")
    for _ in range(2):
        assert cli("analyze", "pilot.csv", "--csv", "t.csv", "--report", "r.html").exit_code == 0
    table = pd.read_csv("t.csv")
    difference = table[(table.modality == "new - standard") & table.reader.isna()].iloc[0]
    assert [difference.ci_low, difference.ci_high] == pytest.approx(
        mcsim.analyze("pilot.csv").differences[0]["ci"]
    )
    assert len(table) == 18
    for flags in (["--csv", "pilot.csv"], ["--report", write("mine.html", "mine")]):
        assert cli("analyze", "pilot.csv", *flags).exit_code == 2
    assert Path("mine.html").read_text() == "mine" and len(pd.read_csv("pilot.csv")) == 800


PILOT = ROOT / "examples/pilot.csv"
ANALYZE = ["analyze", PILOT]
SIZE = ["size", PILOT, "--effect", 0.05, "--readers", 10]
SAME_FILE = {
    "report": [[*ANALYZE, "--report"], [*SIZE, "--report"]],
    "table": [[*ANALYZE, "--csv"], [*SIZE, "--csv"], ["export", "r.nc", "-o"]],
}


@pytest.mark.parametrize(
    ("first", "second"), [pair for same in SAME_FILE.values() for pair in permutations(same, 2)]
)
@pytest.mark.slow
def test_the_output_of_one_kind_of_result_does_not_replace_that_of_another(first, second):
    mcsim.save(run(), "r.nc")
    assert cli(*first, "out.csv").exit_code == 0
    before = Path("out.csv").read_bytes()
    refused = cli(*second, "out.csv")
    assert refused.exit_code == 2
    assert "another kind of output" in refused.stderr
    assert Path("out.csv").read_bytes() == before
    assert cli(*second, "out.csv", "--force").exit_code == 0


def test_a_report_of_an_earlier_version_is_not_taken_for_either_kind():
    seal(Path(write("old.html", blank_seal("report"))), "report")
    assert "an earlier version's report" in cli(*ANALYZE, "--report", "old.html").stderr


@pytest.mark.parametrize("name", ["numbers", "numbers.tex", "numbers.txt"])
def test_csv_is_written_whatever_the_ending_and_onto_an_empty_file(name):
    assert cli(*ANALYZE, "--csv", write(name, "")).exit_code == 0
    assert len(pd.read_csv(name)) == 18


def test_a_report_and_a_table_cannot_share_a_file():
    assert "a file each" in cli(*ANALYZE, "--csv", "x", "--report", "x", "--force").stderr
