import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, cli, write

import mcsim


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
