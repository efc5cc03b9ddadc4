import hashlib
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import mcsim

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")


def page(data, **options):
    mcsim.analyze(data, report="r.html", **options)
    return Path("r.html").read_text("utf-8")


@pytest.mark.lengthy
def test_the_page_holds_the_whole_analysis_and_needs_nothing_else():
    path = ROOT / "examples/pilot.csv"
    html = page(path, threshold=3, margin=0.05)
    (difference,) = mcsim.analyze(path, margin=0.05).differences
    assert "{:.4f} to {:.4f}".format(*difference["ci"]) in html
    assert hashlib.sha256(path.read_bytes()).hexdigest() in html and str(ROOT) not in html
    assert html.count("Hillis SL.") == 1 and "DeLong" not in html
    assert set(re.findall(r'(?:src|href)="(\w+)', html)) == {"data"} and html.count("<img") == 6


@pytest.mark.parametrize(
    "table, options",
    [
        (PILOT[PILOT.truth == 1], {"threshold": 3}),
        (PILOT.assign(score=np.where(PILOT.score > 2, "yes", "no")), {"algorithm": "1"}),
        (PILOT[(PILOT.reader == 1) & (PILOT.modality == "new")], {}),
        (
            PILOT.assign(score=5 * PILOT.truth, patient=PILOT.case % 30, site=PILOT.case % 2),
            {"by": "site"},
        ),
        (PILOT, {"merit": "d_prime"}),
    ],
)
@pytest.mark.slow
def test_every_kind_of_study_has_a_page(table, options):
    text = re.sub(r'src="[^"]*"', "", page(table, **options))
    assert "<h2>Methods</h2>" in text and not re.search(r"\b(nan|None)\b", text)


@pytest.mark.parametrize("write_page", [mcsim.analyze, partial(mcsim.size, effect=0.05)])
@pytest.mark.slow
def test_files_of_one_name_each_keep_their_checksum(write_page):
    paths = [Path(modality, "scores.csv") for modality in ("new", "standard")]
    for path in paths:
        path.parent.mkdir()
        PILOT[PILOT.modality == path.parent.name].to_csv(path, index=False)
    write_page(paths, report="r.html")
    html = Path("r.html").read_text("utf-8")
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() in html for path in paths)
