"""What an analysis says when it follows iMRMC, or gives the published interval."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, cli, made_up_study

import mcsim
from mcsim.common.text_report import as_text
from mcsim.stats.credits import references
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.methods_text import methods_paragraph
from mcsim.studies.prose.study_summary import main_table

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
WHOLE = made_up_study({"a": 1.5, "b": 1}, readers=4, cases=20)
UNEVEN = WHOLE[(WHOLE.reader != "R0") | (WHOLE.case % 2 == 0)]


def test_the_pooled_estimate_is_shown_and_called_so():
    analysis = mcsim.analyze(UNEVEN, method="imrmc", threshold=0.5)
    entry = analysis.modalities["a"]
    readers = pd.DataFrame(entry["readers"]).T
    pooled = np.average(readers.auc, weights=readers.n0 * readers.n1)
    assert entry["auc"] == pytest.approx(pooled) != readers.auc.mean()
    sensitivity = np.average(readers.sensitivity, weights=readers.n1)
    assert entry["sensitivity"]["estimate"] == pytest.approx(sensitivity)
    assert answer(analysis)[0].startswith(f"The pooled AUC is {pooled:.3f} with a")
    methods = methods_paragraph(analysis)
    assert "number of pairs of an absent and a present case" in methods
    assert "mcsim applied iMRMC's formulas for the AUC to sensitivity and specificity" in methods
    assert "Differences were tested by the t test of iMRMC" in methods
    assert "equal weights" not in methods and "Hillis" not in methods
    assert "Hillis" not in as_text([main_table(analysis)])
    assert "each reader's own" in methods and "not by the method above" in methods
    assert sum("Gallas" in source for source in references(methods)) == 3
    assert entry["hillis_ci"] is analysis.differences[0]["hillis_p_value"] is None
    assert analysis["omnibus"]["f"] is None
    mcsim.save(analysis, "a.nc")
    assert str(mcsim.load("a.nc")) == str(analysis)


def test_equal_workloads_give_the_mean_and_the_default_variance():
    found, usual = (mcsim.analyze(WHOLE, method=method) for method in ("imrmc", None))
    assert found.differences[0]["variance"] == pytest.approx(usual.differences[0]["variance"])
    assert answer(found)[0].startswith("The mean AUC")
    assert "equal weights" in methods_paragraph(found)
    assert "mcsim applied" not in methods_paragraph(found)


def test_a_negative_variance_gives_no_test_and_says_why():
    columns = {"reader": np.repeat([1, 2], 4), "case": [0, 1, 2, 3] * 2, "truth": [0, 0, 1, 1] * 2}
    table = pd.DataFrame(columns | {"score": [1, 3, 2, 4, 3, 1, 4, 2]})
    analysis = mcsim.analyze(table, method="imrmc", threshold=3)
    (entry,) = analysis.modalities.values()
    assert entry["variance"] == pytest.approx(-3 / 16)
    assert entry["ci"] is entry["p_value"] is entry["sensitivity"]["ci"] is None
    assert sum("makes none from a negative variance" in note for note in analysis.notes) == 3


def test_a_reader_with_nearly_all_the_weight_leaves_no_degrees_of_freedom():
    table = WHOLE[(WHOLE.reader == "R1") | ((WHOLE.reader == "R0") & (WHOLE.case % 3 == 0))]
    analysis = mcsim.analyze(table, method="mle")
    assert analysis.differences[0]["variance"] > 0 and analysis.differences[0]["ci"] is None
    assert any("no degrees of freedom" in note for note in analysis.notes)


@pytest.mark.parametrize(
    "table, options, fault",
    [
        (WHOLE.assign(patient=WHOLE.case // 2), {}, "cannot take several cases a patient; use unb"),
        (pd.concat([WHOLE.assign(reading=1), WHOLE.assign(reading=2)]), {}, "repeated readings"),
        (WHOLE, {"fixed_readers": True}, "cannot take fixed readers"),
        (WHOLE, {"algorithm": "R0"}, "cannot take an algorithm"),
        (WHOLE, {"merit": "d_prime"}, "is for a mean of successes"),
    ],
)
def test_what_imrmc_cannot_take_is_refused(table, options, fault):
    with pytest.raises(mcsim.InputError, match=f"mle .*{fault}"):
        mcsim.analyze(table, method="mle", **options)


def test_the_published_interval_changes_single_values_alone():
    options = {"method": "delong", "margin": 0.05, "threshold": 3}
    found, usual = (mcsim.analyze(PILOT, interval=name, **options) for name in ("hillis", None))
    assert found.differences == usual.differences
    entry = found.modalities["new"]
    assert entry["ci"] == usual.modalities["new"]["hillis_ci"] != usual.modalities["new"]["ci"]
    assert entry["sensitivity"]["ci"] == entry["sensitivity"]["hillis_ci"]
    t = (entry["auc"] - 0.5) / entry["se"]
    assert entry["p_value"] == pytest.approx(2 * stats.t.sf(t, entry["df"]), abs=0, rel=1e-9)
    for reader in entry["readers"].values():
        normal = stats.norm.interval(0.95, reader["auc"], reader["variance"] ** 0.5)
        assert reader["ci"] == pytest.approx(normal)
    methods = methods_paragraph(found)
    assert "single modalities came from the t test of Obuchowski" in methods
    assert "had also to pass mcsim's own extension of the score test" in methods
    assert "Korn" not in methods and "Korn" in methods_paragraph(usual)


def test_one_fixed_reader_gets_delongs_normal_interval():
    alone = WHOLE[(WHOLE.reader == "R0") & (WHOLE.modality == "a")]
    alone.to_csv("alone.csv", index=False)
    absent, present = (alone.score[alone.truth == truth].to_numpy() for truth in (0, 1))
    wins = present > absent[:, None]
    se = np.sqrt(sum(wins.mean(axis=axis).var(ddof=1) / 20 for axis in (0, 1)))
    low, high = stats.norm.interval(0.95, wins.mean(), se)
    flags = "--method delong --fixed-readers --interval hillis --save a.nc"
    assert f"interval {low:.3f} to {high:.3f}" in cli("analyze", "alone.csv", *flags.split()).stdout
    assert "modalities came from the normal approximation" in methods_paragraph(mcsim.load("a.nc"))
