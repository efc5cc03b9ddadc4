"""Options that could make a study into another: thresholds, reversed scores and subgroups."""

import numpy as np
import pandas as pd
import pytest
from support import cli, made_up_study

import mcsim
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.methods_text import methods_paragraph

RATED = made_up_study({"aided": 2, "plain": 1.5}).assign(
    score=lambda t: (t.score + 2).round().clip(1, 5),
    site=lambda t: np.where(t.case % 2, "north", "south"),
    sex=lambda t: np.where(t.case % 3, "f", "m"),
)
ONE = RATED[RATED.modality == "plain"]
PROBABILITIES = ONE[ONE.reader == "R0"].assign(
    reader="AI", score=lambda t: 0.4 * t.truth + 0.6 * np.random.default_rng(0).random(len(t))
)
WITH_AI = pd.concat([ONE, PROBABILITIES])


def test_an_algorithm_has_a_threshold_of_its_own():
    with pytest.raises(mcsim.InputError, match="give its own as algorithm_threshold"):
        mcsim.analyze(WITH_AI, algorithm="AI", threshold=3)
    analysis = mcsim.analyze(WITH_AI, algorithm="AI", threshold=3, algorithm_threshold=0.5)
    readers, algorithm = analysis.modalities.values()
    for entry, table, cut in ((readers, ONE, 3), (algorithm, PROBABILITIES, 0.5)):
        called = (table.score >= cut).groupby(table.truth).mean()
        rates = entry["specificity"]["estimate"], entry["sensitivity"]["estimate"]
        assert rates == pytest.approx((1 - called[0], called[1]))
    assert "and of 0.5 and up with" in methods_paragraph(analysis)
    without = mcsim.analyze(WITH_AI, algorithm="AI")
    assert analysis.differences[0]["estimate"] == without.differences[0]["estimate"]


def test_an_algorithms_threshold_is_sized_as_its_calls_would_be():
    calls = pd.concat([ONE, PROBABILITIES.assign(score=lambda t: 1 + 4 * (t.score >= 0.5))])
    plan = {"algorithm": "AI", "threshold": 3, "effect": 0.15, "readers": 8}
    found = mcsim.size(WITH_AI, algorithm_threshold=0.5, **plan)
    assert found.power.values == pytest.approx(mcsim.size(calls, **plan).power.values)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (ONE, {"margin": 0.1}, "has one modality, and margin is for comparing two"),
        (ONE, {"reference": "plain"}, "has one modality"),
        (RATED, {"algorithm_threshold": 1, "threshold": 3}, "there is no algorithm"),
        (RATED, {"threshold": 60}, "would call no case positive"),
        (RATED, {"sheet": "a"}, "is no workbook"),
        (RATED, {"by": "score"}, "that is the score"),
        (RATED.assign(seen=RATED.score > 2), {"by": "seen"}, "may be part of the answer"),
        (RATED, {"reverse": "reader=R9"}, "names none of its scores"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(table, options, message):
    with pytest.raises(mcsim.InputError, match=message):
        mcsim.analyze(table, **options)


def test_each_of_several_columns_gets_its_subgroups():
    RATED.to_csv("t.csv", index=False)
    groups = mcsim.analyze("t.csv", by=["site", "sex"])["groups"]
    assert list(groups) == ["site=north", "site=south", "sex=f", "sex=m"]
    alone = mcsim.analyze(RATED[RATED.sex == "m"])
    assert groups["sex=m"].differences[0]["ci"] == pytest.approx(alone.differences[0]["ci"])
    printed = cli("analyze", "t.csv", "--by", "site", "--by", "sex").stdout
    assert "By site and sex" in printed and "site=north" in printed and "sex=m" in printed


@pytest.mark.parametrize(
    ("rows", "which"),
    [
        (RATED.score > 0, "all"),
        (RATED.modality == "aided", "modality=aided"),
        (RATED.reader == "R2", "reader=R2"),
        ((RATED.reader == "R2") & (RATED.modality == "plain"), "modality=plain,reader=R2"),
    ],
)
def test_reversed_scores_get_no_conclusion_but_the_way_to_read_them(rows, which):
    table = RATED.assign(score=RATED.score.where(~rows, 6 - RATED.score))
    table.to_csv("t.csv", index=False)
    printed = " ".join(cli("analyze", "t.csv").stdout.split())
    assert "look reversed" in printed and f"give --reverse {which}." in printed
    assert "higher with" not in printed
    assert answer(mcsim.analyze(table, reverse=which)) == answer(mcsim.analyze(RATED))
    assert "The mean AUC is" in answer(mcsim.analyze(table, reverse="none"))[0]
    with pytest.raises(mcsim.InputError, match="look reversed"):
        mcsim.size(table, effect=0.05)


def test_a_reversed_scales_threshold_is_its_highest_positive_score():
    found = mcsim.analyze(RATED.assign(score=6 - RATED.score), reverse="all", threshold=2)
    expected = answer(mcsim.analyze(RATED, threshold=4))
    assert answer(found) == [own.replace("4 and up", "2 and below") for own in expected]
    assert "Scores of 2 and below were called positive" in methods_paragraph(found)


@pytest.mark.lengthy
def test_readers_who_guess_are_seldom_called_reversed():
    tables = (made_up_study({"a": 0, "b": 0}, 3, 10, seed) for seed in range(60))
    assert sum(mcsim.analyze(table)["looks_reversed"] is not None for table in tables) <= 3


def test_a_threshold_needs_the_ends_of_a_scale_that_is_reversed_in_part():
    clean = RATED.assign(score=RATED.score.clip(upper=4).astype(int))
    table = clean.assign(score=clean.score.where(clean.modality == "plain", 5 - clean.score))
    options = {"reverse": "modality=aided", "threshold": 3}
    with pytest.raises(mcsim.InputError, match="ends of the scale are not known"):
        mcsim.analyze(table, **options)
    found = mcsim.analyze(table, levels=[1, 2, 3, 4], **options)
    assert answer(found) == answer(mcsim.analyze(clean, threshold=3))
    assert "the scores of aided were turned round" in methods_paragraph(found)


@pytest.mark.parametrize(
    "table",
    [WITH_AI, RATED.assign(score=RATED.score.where(RATED.modality == "plain", 20 * RATED.score))],
)
def test_a_threshold_is_not_applied_to_another_scale(table):
    with pytest.raises(mcsim.InputError, match="seem to be on another scale"):
        mcsim.analyze(table, threshold=3)


def test_a_reader_who_calls_nothing_positive_is_on_the_scale():
    shy = RATED.assign(score=RATED.score.where(RATED.reader != "R0", RATED.score.clip(upper=3)))
    assert mcsim.analyze(shy, threshold=4).modalities["plain"]["readers"]["R0"]["sensitivity"] == 0


def test_a_subgroup_that_looks_reversed_withholds_every_verdict():
    rows = (RATED.site == "north") & (RATED.modality == "aided")
    table = RATED.assign(score=RATED.score.where(~rows, 6 - RATED.score))
    printed = " ".join(str(mcsim.analyze(table, by="site", margin=0.05)).split())
    assert "In site north, the scores of aided look reversed" in printed
    assert "higher with" not in printed and "shown" not in printed
