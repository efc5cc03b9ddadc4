"""A protocol's questions besides the AUC: goals, predictive values, outcomes and subgroups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import ROOT, cli, made_up_study

import mcsim
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.methods_text import methods_paragraph

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
few_examples = settings(max_examples=8, deadline=None, derandomize=True)


def trial(seed=0, readers=6, cases=60, gain=1.0):
    """The aid finds more, and leaves absent cases alone. Each read has a time."""
    table = made_up_study({"aid": 1.5 + gain, "plain": 1.5}, readers, cases, seed)
    rng = np.random.default_rng(seed)
    return table.assign(
        seconds=np.exp(rng.normal(4, 0.3, len(table))) - 10 * (table.modality == "aid"),
        site=np.where(table.case % 2, "north", "south"),
        grade=np.where(table.reader < "R3", "junior", "senior"),
        weight=np.where(table.case % 3, 1.0, 4.0),
    )


TRIAL = trial()
GAPPED = TRIAL.assign(patient=TRIAL.case // 2).sample(frac=0.85, random_state=1)
ONE = TRIAL[(TRIAL.reader == "R0") & (TRIAL.modality == "plain")]
CO_PRIMARY = {"threshold": 0.75, "reference": "plain"}


def refusal(table=TRIAL, **options):
    with pytest.raises(mcsim.InputError) as caught:
        mcsim.analyze(table, **options)
    return str(caught.value)


def exact(successes, trials):
    return pytest.approx(list(stats.binomtest(successes, trials).proportion_ci()), abs=1e-9)


def test_each_endpoint_has_its_own_margin_and_both_must_pass():
    def analysed(margin):
        return mcsim.analyze(TRIAL, margin={"sensitivity": 0, "specificity": margin}, **CO_PRIMARY)

    wide = analysed(0.15)
    (difference,) = wide.differences
    superior = difference["sensitivity"]["non_inferiority"]["aid"]["p_value"]
    alone = mcsim.analyze(TRIAL, margin=0.15, **CO_PRIMARY).differences[0]["specificity"]
    assert superior == pytest.approx(difference["sensitivity"]["p_value"] / 2)
    assert difference["specificity"] == alone and "non_inferiority" not in difference
    (joint,) = wide["co_primary"]
    assert joint["p_value"] == max(superior, alone["non_inferiority"]["aid"]["p_value"])
    assert joint["is_shown"]
    assert answer(wide)[0].startswith(
        "The co-primary hypotheses for aid against plain (sensitivity superior and specificity "
        "non-inferior within 0.15) are both shown"
    )
    assert "aid is shown to be superior to plain" in answer(wide)[2]
    methods = methods_paragraph(wide)
    assert "Superiority in sensitivity was tested against plain" in methods and "Berger" in methods

    narrow = analysed(0.01)
    assert not narrow["co_primary"][0]["is_shown"]
    assert answer(narrow)[0].endswith("The test fails for specificity.")


def test_co_primary_claims_of_several_modalities_are_adjusted_as_wholes():
    table = made_up_study({"a": 2.5, "b": 2.3, "plain": 1.5})
    found = mcsim.analyze(table, margin="sensitivity=0,specificity=0.15", **CO_PRIMARY)
    least = min(found["co_primary"], key=lambda joint: joint["p_value"])
    assert least["p_holm"] == pytest.approx(2 * least["p_value"])
    assert "after Holm's adjustment" in answer(found)[0]


@pytest.mark.parametrize("table", [TRIAL, GAPPED], ids=["crossed", "gaps and patients"])
@pytest.mark.parametrize("scope", [{}, {"fixed_readers": True}, {"fixed_cases": True}])
def test_a_goal_is_met_just_when_the_interval_lies_above_it(table, scope):
    table = table[table.modality == "aid"]
    low, _ = mcsim.analyze(table, **scope).modalities["aid"]["ci"]
    for goal, verdict in ((low - 1e-3, "It is shown"), (low + 1e-3, "It is not shown")):
        found = mcsim.analyze(table, goal=goal, **scope)
        entry = found.modalities["aid"]
        assert (entry["p_value"] < 0.05) == (entry["goal"]["p_value"] < 0.025) == (goal < low)
        assert f"{verdict} to be above the goal of {goal:g}" in answer(found)[0]


def test_a_value_far_below_its_goal_does_not_meet_it():
    found = mcsim.analyze(TRIAL, goal=0.99)
    plain = found.modalities["plain"]
    assert plain["p_value"] < 0.001 and plain["goal"]["p_value"] > 0.999
    assert "plain is not shown to be above" in answer(found)[0]


def test_one_readers_predictive_values_have_the_exact_binomial_intervals():
    found = mcsim.analyze(ONE, threshold=0.75, fixed_readers=True).modalities["plain"]
    (tn, fp), (fn, tp) = pd.crosstab(ONE.truth, ONE.score >= 0.75).to_numpy().tolist()
    assert list(found["counts"].values()) == [tp, fn, fp, tn]
    assert found["ppv"]["ci"] == exact(tp, tp + fp) and found["npv"]["ci"] == exact(tn, tn + fn)
    assert found["accuracy"]["ci"] == exact(tp + tn, len(ONE))


@pytest.mark.parametrize("weights", [None, {"weight": "weight"}])
def test_predictive_values_are_the_means_of_the_readers_own(weights):
    found = mcsim.analyze(GAPPED, threshold=0.75, columns=weights).modalities["aid"]
    own = GAPPED[GAPPED.modality == "aid"]
    own = own.assign(call=own.score >= 0.75, weight=own.weight if weights else 1)
    own = own.assign(right=own.weight * (own.call == own.truth))
    for key, reads in {"ppv": own[own.call], "npv": own[~own.call], "accuracy": own}.items():
        sums = reads.groupby("reader")[["right", "weight"]].sum()
        assert found[key]["estimate"] == pytest.approx((sums.right / sums.weight).mean())


def test_a_case_without_a_truth_counts_nowhere():
    untold = TRIAL.assign(truth=TRIAL.truth.where(TRIAL.case != 3))
    options = {"columns": {"weight": "weight"}, "by": "site", **CO_PRIMARY}
    found, expected = (mcsim.analyze(own, **options) for own in (untold, untold.dropna()))
    assert found.modalities == expected.modalities and found.differences == expected.differences
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


def test_changed_calls_count_the_pairs_of_reads():
    calls = GAPPED.assign(call=1 * (GAPPED.score >= 0.75))
    pairs = calls.pivot(index=["truth", "reader", "case"], columns="modality", values="call")
    found = mcsim.analyze(GAPPED, **CO_PRIMARY)
    for truth, name in enumerate(["absent", "present"]):
        change = (pairs.aid - pairs.plain).dropna().loc[truth]
        expected = [len(change), sum(change == 1), sum(change == -1)]
        assert list(found.differences[0]["changed_calls"][name].values()) == expected
    line = next(line for line in str(found).splitlines() if line.startswith("from plain to aid"))
    assert line.split()[4] == str(expected[1])


def test_a_stated_prevalence_follows_bayes_and_not_the_studys_mix():
    found = mcsim.analyze(GAPPED, threshold=0.75, prevalence=0.02)
    aid = found.modalities["aid"]
    true = 0.02 * aid["sensitivity"]["estimate"]
    false = 0.98 * (1 - aid["specificity"]["estimate"])
    assert aid["ppv"]["estimate"] == pytest.approx(true / (true + false))
    assert aid["npv"]["estimate"] == pytest.approx((0.98 - false) / (1 - true - false))
    assert aid["accuracy"]["estimate"] == pytest.approx(true + 0.98 - false)
    assert "at a prevalence of 2%" in str(found) and "Bayes" in methods_paragraph(found)


def test_at_a_stated_prevalence_one_readers_limits_are_near_the_logit_ones():
    table = made_up_study({"plain": 1.5}, readers=1, cases=4000)
    found = mcsim.analyze(table, threshold=0.75, prevalence=0.02, fixed_readers=True)
    entry = found.modalities["plain"]
    tp, fn, fp, tn = entry["counts"].values()
    se = np.sqrt(fn / tp / 4000 + tn / fp / 4000)  # of the log odds, as in Mercaldo et al.
    odds = 0.02 * tp / (0.98 * fp) * np.exp([-1.96 * se, 1.96 * se])
    assert entry["ppv"]["ci"] == pytest.approx(odds / (1 + odds), rel=0.003)


def test_a_reader_without_false_calls_leaves_room_for_doubt():
    table = ONE.assign(score=ONE.truth)
    ppv = mcsim.analyze(table, prevalence=0.01, fixed_readers=True).modalities["plain"]["ppv"]
    assert ppv["estimate"] == ppv["ci"][1] == 1 and 0.1 < ppv["ci"][0] < 0.2


def test_a_reader_without_positive_calls_is_named():
    is_shy = (TRIAL.reader == "R2") & (TRIAL.modality == "aid")
    found = mcsim.analyze(TRIAL.assign(score=1 * ((TRIAL.score > 0.75) & ~is_shy)))
    assert found.modalities["aid"]["ppv"]["estimate"] is None
    assert found.modalities["aid"]["npv"]["ci"] is not None
    assert "no PPV with aid, since reader R2 called no case positive" in found.notes[-1]
    whole = mcsim.analyze(TRIAL, threshold=0.75).modalities
    assert found.modalities["plain"]["ppv"] == whole["plain"]["ppv"]
    readers = found.modalities["aid"]["readers"]
    assert (
        readers["R2"]["ppv"] is readers["R2"]["ppv_ci"] is found.differences[0]["ppv"]["ci"] is None
    )
    assert readers["R3"]["ppv_ci"] == pytest.approx(whole["aid"]["readers"]["R3"]["ppv_ci"])


def test_a_lower_prevalence_does_not_make_a_modality_superior():
    table = trial(gain=0, cases=200)
    table = table[(table.modality == "plain") | (table.case < 270)]
    options = {"margin": {"npv": 0}, **CO_PRIMARY}
    found = mcsim.analyze(table, **options)
    assert found.differences[0]["npv"]["p_value"] is None
    assert "(25.9% with aid and 50% with plain)" in answer(found)[-1]
    assert answer(found)[-1].endswith("cannot be compared. Superiority cannot be tested.")
    assert mcsim.analyze(table, prevalence=0.3, **options).differences[0]["npv"]["p_value"] > 0.05


def test_prevalences_that_differ_by_chance_are_compared_unless_the_cases_are_fixed():
    table = trial(gain=0, cases=200)
    of_aid = (table.case % 2 == 0) & (table.case < 360)
    table = table[of_aid == (table.modality == "aid")]
    found = mcsim.analyze(table, **CO_PRIMARY)
    assert found.differences[0]["npv"]["p_value"] > 0.05
    words = " ".join(str(found).split())
    assert "44.4% with aid and 54.5% with plain" in words
    assert "If they were fixed by design, compare at a stated prevalence" in words
    fixed = mcsim.analyze(table, fixed_cases=True, **CO_PRIMARY)
    assert fixed.differences[0]["npv"]["p_value"] is None


def test_what_is_fixed_or_untested_is_said_in_every_conclusion():
    options = {"margin": "sensitivity=0,specificity=0.1", "by": "site", **CO_PRIMARY}
    paragraphs = answer(mcsim.analyze(TRIAL, fixed_readers=True, **options))
    assert all(own.startswith("For these readers, the ") for own in paragraphs)
    found = mcsim.analyze(
        TRIAL[TRIAL.modality == "aid"], algorithm="R0", fixed_cases=True, goal=0.6
    )
    assert "reader R0 cannot be tested" in answer(found)[0] and "not tested" in str(found)
    ranks = TRIAL.assign(grade=TRIAL.grade.where(TRIAL.reader != "R0", "fellow"))
    assert "no interval for fellow" in answer(mcsim.analyze(ranks, by="grade"))[-1]
    lone = ranks[ranks.grade != "junior"]
    assert "cannot be tested for varying with grade" in answer(mcsim.analyze(lone, by="grade"))[-1]


def test_times_and_weights_are_read_as_a_spreadsheet_saves_them():
    table = TRIAL.assign(weight=TRIAL.weight + 0.5, seconds=TRIAL.seconds.round(1))
    text = table.to_csv(index=False, sep=";", decimal=",")
    Path("saved.csv").write_text(f"My trial\n{text}\n;;;;;;;;\n", "utf-8")
    options = {"outcome": "seconds", "columns": {"weight": "weight"}}
    found, expected = (mcsim.analyze(own, **options) for own in ("saved.csv", table))
    assert found.modalities == expected.modalities


def test_odd_times_are_named():
    table = TRIAL.astype({"seconds": object})
    table.loc[7, "seconds"] = "0:43"
    assert "row 7: the outcome '0:43'" in refusal(table, outcome="seconds")
    table.loc[7, "seconds"] = -1
    assert "give missing='-1'" in refusal(table, outcome="seconds")
    table.loc[7, "seconds"] = 7200
    assert "7200 on row 7 lies far" in mcsim.analyze(table, outcome="seconds").notes[-1]
    assert "lies far" not in str(mcsim.analyze(TRIAL, outcome="seconds"))


@pytest.mark.lengthy
@few_examples
@given(st.integers(0, 1000), st.sampled_from([None, 0.1]))
def test_exchanging_the_truths_exchanges_the_predictive_values(seed, prevalence):
    table = trial(seed, readers=3, cases=15)
    turned = table.assign(truth=1 - table.truth, score=-table.score)
    (one,) = mcsim.analyze(table, threshold=0.75, prevalence=prevalence).differences
    mirrored = prevalence and 1 - prevalence
    (other,) = mcsim.analyze(turned, threshold=-0.75, prevalence=mirrored).differences
    assert one["ppv"]["ci"] == pytest.approx(other["npv"]["ci"])
    assert one["accuracy"]["p_value"] == pytest.approx(other["accuracy"]["p_value"])


def test_an_outcome_has_the_variance_of_a_two_way_analysis():
    table = TRIAL.drop(columns=["truth", "score"])
    (found,) = mcsim.analyze(table, outcome="seconds").differences
    wide = table.pivot(index=["reader", "case"], columns="modality", values="seconds")
    gains = (wide.aid - wide.plain).unstack().to_numpy()
    by_reader = gains.mean(axis=1, keepdims=True)
    by_case = gains.mean(axis=0)
    residual = ((gains - by_reader - by_case + gains.mean()) ** 2).sum() / (5 * 119)
    variance = by_reader.var(ddof=1) / 6 + by_case.var(ddof=1) / 120 - residual / 720
    assert (found["estimate"], found["variance"]) == pytest.approx((gains.mean(), variance))


def test_correct_or_not_is_the_accuracy_however_it_is_written():
    is_right = (TRIAL.score >= 0.75) == TRIAL.truth
    expected = mcsim.analyze(TRIAL, threshold=0.75).modalities["aid"]["accuracy"]["ci"]
    for words in ([0, 1], ["no", "yes"], ["Wrong", "Correct"]):
        table = TRIAL.assign(ok=np.take(words, is_right), truth="pending")
        assert mcsim.analyze(table, outcome="ok").modalities["aid"]["ci"] == pytest.approx(expected)


@few_examples
@given(st.floats(0.001, 1000), st.floats(-100, 100))
def test_an_outcome_follows_its_units_and_its_direction(factor, offset):
    options = {"outcome": "seconds", "reference": "plain"}
    found = mcsim.analyze(GAPPED, margin=2, goal=50, better="lower", **options)
    turned = GAPPED.assign(seconds=offset - factor * GAPPED.seconds)
    goal = offset - 50 * factor
    other = mcsim.analyze(turned, margin=2 * factor, goal=goal, better="higher", **options)
    claim, mirrored = (own.differences[0]["non_inferiority"]["aid"] for own in (found, other))
    assert mirrored["p_value"] == pytest.approx(claim["p_value"], rel=1e-3)
    assert mirrored["limit"] == pytest.approx(-factor * claim["limit"])
    met, mirrored = (own.modalities["aid"]["goal"]["p_value"] for own in (found, other))
    assert mirrored == pytest.approx(met, rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"method": "jackknife"}, {"fixed_readers": True}])
@pytest.mark.parametrize("per_patient", [1, 2])
def test_an_outcome_as_large_as_a_time_stamp_keeps_its_variance(options, per_patient):
    table = GAPPED.assign(patient=pd.factorize(GAPPED.case)[0] // per_patient)

    def errors(offset):
        moved = table.assign(seconds=table.seconds + offset)
        return mcsim.analyze(moved, outcome="seconds", **options).to_frame().se.to_numpy(float)

    assert errors(2e9) == pytest.approx(errors(0), rel=1e-5, nan_ok=True)


def test_less_time_is_said_to_be_better_only_if_the_user_says_so():
    options = {"outcome": "seconds", "margin": 0, "goal": 52, "reference": "plain"}
    (sentence,) = answer(mcsim.analyze(TRIAL, better="lower", **options))
    assert "aid is shown to be superior to plain (upper limit -" in sentence
    assert "aid is shown to be below the goal" in sentence and "plain is not shown" in sentence
    assert (
        "aid is not shown to be superior"
        in answer(mcsim.analyze(TRIAL, better="higher", **options))[0]
    )
    assert "which way 'seconds' improves" in refusal(**options)


@pytest.mark.lengthy
@few_examples
@given(st.floats(0.01, 100))
def test_a_weight_counts_as_copies_do_but_adds_no_cases(factor):
    weighted = TRIAL.assign(weight=factor * TRIAL.weight)
    found = mcsim.analyze(weighted, threshold=0.75, columns={"weight": "weight"})
    copies = TRIAL.loc[TRIAL.index.repeat(TRIAL.weight)]
    copies = copies.assign(patient=copies.case, case=copies.groupby(level=0).cumcount())
    expected = mcsim.analyze(copies, threshold=0.75)
    np.testing.assert_allclose(*(own.to_frame()[["estimate", "se"]] for own in (found, expected)))
    curves = [own.to_roc_frame()[["fpf", "tpf"]] for own in (found, expected)]
    np.testing.assert_allclose(*curves, atol=1e-9)
    assert answer(found)[0].startswith("The weighted mean AUC")


def test_weights_are_never_taken_unasked_and_may_stand_in_the_key():
    plain = mcsim.analyze(TRIAL.drop(columns="weight"))
    assert mcsim.analyze(TRIAL).modalities == plain.modalities
    key = TRIAL[["case", "truth", "weight"]].drop_duplicates()
    columns = {"weight": "weight"}
    found = mcsim.analyze(TRIAL.drop(columns=["truth", "weight"]), truth=key, columns=columns)
    assert found.modalities == mcsim.analyze(TRIAL, columns=columns).modalities != plain.modalities


@pytest.mark.parametrize(
    ("cell", "cause"),
    [(0, "above 0, not '0'"), ("heavy", "not 'heavy'"), (9, "belongs to the case")],
)
def test_a_bad_weight_is_named_with_its_row(cell, cause):
    table = TRIAL.astype({"weight": object})
    table.loc[130, "weight"] = cell
    message = refusal(table, columns={"weight": "weight"})
    assert "row 130" in message and cause in message


def test_fixed_cases_make_the_t_tests_of_the_readers_values():
    found = mcsim.analyze(GAPPED, fixed_cases=True, interval="hillis")
    aid, plain = ([r["auc"] for r in m["readers"].values()] for m in found.modalities.values())
    assert found.differences[0]["p_value"] == pytest.approx(
        stats.ttest_rel(aid, plain).pvalue, rel=0.01
    )
    crossed = mcsim.analyze(TRIAL, fixed_cases=True, interval="hillis")
    aid, plain = ([r["auc"] for r in m["readers"].values()] for m in crossed.modalities.values())
    paired = stats.ttest_rel(aid, plain)
    assert crossed.differences[0]["ci"] == pytest.approx(list(paired.confidence_interval()))
    alone = stats.ttest_1samp(aid, 0.5).confidence_interval()
    assert crossed.modalities["aid"]["ci"] == pytest.approx(list(alone))
    assert "Cases were taken as fixed" in methods_paragraph(crossed)
    assert answer(crossed)[0].startswith("On these cases")


def interaction(table, column, endpoint="auc", **options):
    found = mcsim.analyze(table, by=column, **options)
    (entry,) = (
        own
        for own in found["interactions"]
        if own["endpoint"] == endpoint and len(own["modalities"]) == 2
    )
    return entry, found


@pytest.mark.parametrize(("column", "value"), [("site", "north"), ("grade", "junior")])
@pytest.mark.parametrize("table", [TRIAL, GAPPED], ids=["crossed", "gaps and patients"])
def test_an_aid_that_helps_one_subgroup_alone_is_found(table, column, value):
    assert "is not shown to vary" in answer(interaction(table, column)[1])[-1]
    is_harmed = (table[column] == value) & (table.modality == "aid")
    entry, found = interaction(
        table.assign(score=table.score - 2 * is_harmed * table.truth), column
    )
    first, second = (found["groups"][own].differences[0]["estimate"] for own in entry["subgroups"])
    assert entry["estimate"] == pytest.approx(first - second)
    assert entry["p_value"] < 0.05 and entry["ci"][1] < 0
    assert answer(found)[-1].startswith(f"The difference in the AUC varies with {column}")


@pytest.mark.filterwarnings("error")
def test_panels_of_four_are_compared_without_a_warning():
    found = mcsim.analyze(ROOT / "examples/trial.csv", threshold=3, by="experience")
    assert all(0 < own["p_value"] <= 1 for own in found["interactions"])


def test_an_interaction_among_fixed_cases_is_a_t_test_of_the_readers():
    entry, found = interaction(TRIAL, "site", fixed_cases=True)
    north, south = (
        [own["estimate"] for own in group.differences[0]["readers"].values()]
        for group in found["groups"].values()
    )
    assert entry["p_value"] == pytest.approx(stats.ttest_rel(north, south).pvalue, rel=1e-6)


def test_an_interaction_of_large_independent_subgroups_is_a_z_test():
    table = trial(readers=1, cases=3000)
    entry, found = interaction(table, "site", fixed_readers=True)
    se = np.hypot(*(group.differences[0]["se"] for group in found["groups"].values()))
    assert np.ptp(entry["ci"]) == pytest.approx(2 * 1.96 * se, rel=0.01)


def test_subgroups_that_share_their_absent_cases_are_not_compared_in_specificity():
    table = TRIAL.assign(kind=np.where(TRIAL.truth, TRIAL.case % 3, "none"))
    found = mcsim.analyze(table, by="kind", threshold=0.75)["interactions"]
    assert {own["endpoint"] for own in found} == {"auc", "sensitivity"}
    assert all(own["estimate"] is None and len(own["subgroups"]) == 3 for own in found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"margin": "specificity=0.1"}, "there is no endpoint 'specificity'"),
        ({"margin": {"auc": -1}}, "margin: auc: must be 0 or more"),
        ({"goal": "auc=0.7,auc=0.8"}, "given twice"),
        ({"goal": 80}, "must lie between 0 and 1"),
        ({"prevalence": 0.1}, "is for predictive values"),
        ({"fixed_cases": True, "fixed_readers": True}, "nothing would be a sample"),
        ({"fixed_cases": True, "method": "delong"}, "leave method out"),
        ({"outcome": "seconds", "threshold": 1}, "leave threshold out"),
        ({"outcome": "minutes"}, "no column 'minutes'"),
        ({"better": "lower"}, "is for an outcome"),
        ({"columns": {"weight": "wieght"}}, "did you mean 'weight'"),
        ({"columns": {"weight": "weight"}, "merit": "binormal"}, "cannot take"),
    ],
)
def test_what_has_no_meaning_is_refused(options, cause):
    assert cause in refusal(**options)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "flags",
    [
        "--threshold 0.75 --prevalence 0.1 --goal ppv=0.2 --margin specificity=0.1 --by site "
        "--column weight=weight",
        "--outcome seconds --margin 3 --better lower --by grade --fixed-cases",
    ],
)
def test_the_additions_combine_and_are_saved_whole(flags):
    GAPPED.to_csv("trial.csv", index=False)
    files = "--save", "a.nc", "--report", "a.html", "--csv", "a.csv", "--json"
    printed = cli("analyze", "trial.csv", *flags.split(), *files)
    assert printed.exit_code == 0, printed.output
    assert json.loads(mcsim.load("a.nc").to_json()) == json.loads(printed.stdout)
    assert "test of interaction" in Path("a.html").read_text("utf-8")
    assert pd.read_csv("a.csv").group.str.startswith("interaction with").sum() >= 3


def test_sentences_have_their_nouns():
    numbered = PILOT.replace({"new": "1", "standard": "2"})
    found = mcsim.analyze(numbered, threshold=3)
    assert "0.931 with modality 1 and 0.913 with modality 2" in answer(found)[0]
    assert answer(found)[1].startswith("The mean sensitivity (scores of 3 and up are positive)")
    assert "40 without the target condition and 40 with it" in methods_paragraph(found)
    lone = mcsim.analyze(ONE)
    low, high = lone.modalities["plain"]["readers"]["R0"]["ci"]
    assert f"{low:.3f} to {high:.3f}, for this one reader alone" in answer(lone)[0]
