"""Every concluding sentence, column and plotted value, in both directions."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TWO_MODALITIES, made_up_study, run

import mcsim
from mcsim import figures
from mcsim.common.wording import rounded_apart
from mcsim.figures import expansion_terms
from mcsim.studies.prose.answer import answer
from mcsim.studies.prose.methods_text import methods_paragraph

ORDERS = pytest.mark.parametrize(("good", "poor"), [("alpha", "zeta"), ("zeta", "alpha")])
FIVE = {"a": 2.5, "b": 2.5, "c": 2.5, "d": 2.5, "e": 1}


def unequal(good, poor, **options):
    return mcsim.analyze(made_up_study({good: 2.5, poor: 1}), **options)


def lines_of(analysis):
    return [" ".join(line.split()) for line in str(analysis).splitlines()]


@ORDERS
def test_the_better_modality_is_named(good, poor):
    analysis = unequal(good, poor, threshold=1)
    auc, sensitivity, specificity = answer(analysis)
    for sentence in (auc, sensitivity):
        assert sentence.endswith(f"so it is higher with {good}.")
    assert specificity.endswith("which does not show that they differ.")
    for name in (good, poor):
        assert f"{analysis.modalities[name]['auc']:.3f} with {name}" in auc
    (difference,) = analysis.differences
    assert (difference["estimate"] > 0) == (good == "alpha")
    low, high = difference["ci"]
    assert f"of {difference['estimate']:.3f} (95% interval {low:.3f} to {high:.3f}; p <" in auc


@ORDERS
def test_without_a_reference_a_margin_is_judged_both_ways(good, poor):
    analysis = unequal(good, poor, margin=0.05)
    (sentence,) = answer(analysis)
    passed = sentence.index(f"{good} is shown to be non-inferior to {poor} (lower limit 0.")
    failed = sentence.index(f"{poor} is not shown to be non-inferior to {good} (lower limit -0.")
    assert failed < passed
    rows = {line.split()[1]: line for line in lines_of(analysis) if " against " in line}
    assert rows[poor].endswith(" not shown")
    assert re.search(r"\d shown$", rows[good])


@ORDERS
@pytest.mark.parametrize("is_shown", [True, False])
def test_with_a_reference_the_other_modality_is_judged(good, poor, is_shown):
    tested, reference = (good, poor) if is_shown else (poor, good)
    analysis = unequal(good, poor, margin=0.05, reference=reference)
    (sentence,) = answer(analysis)
    verb = "is shown" if is_shown else "is not shown"
    assert f"0.05, {tested} {verb} to be non-inferior to {reference}" in sentence
    assert sentence.count("non-inferior") == 1
    row = analysis.to_frame().set_index(["modality", "reader"]).loc[f"{tested} - {reference}", ""]
    assert (row.p_non_inferior < 0.025) == (row.ci_low > -0.05) == (row.estimate > 0) == is_shown
    assert "p_second_non_inferior" not in row
    assert [row.ci_low, row.ci_high] == analysis.differences[0]["ci"]


@ORDERS
def test_the_table_has_both_directions_of_a_margin(good, poor):
    frame = unequal(good, poor, margin=0.05).to_frame().set_index(["modality", "reader"])
    row = frame.loc["alpha - zeta", ""]
    assert (row.p_non_inferior < 0.025) == (good == "alpha")
    assert (row.p_second_non_inferior < 0.025) == (good == "zeta")


@pytest.mark.parametrize("options", [{}, {"fixed_readers": True}, {"merit": "d_prime"}])
@pytest.mark.parametrize("side", [1, -1])
def test_the_printed_limit_agrees_with_the_verdict_at_the_very_edge(options, side):
    table = made_up_study({"new": 3, "old": 3}, cases=30)
    options = options | {"reference": "old"}
    edge = -mcsim.analyze(table, margin=0.5, **options).differences[0]["ci"][0]
    margin = float(f"{edge + side * 1e-5:.6f}")
    (sentence,) = answer(mcsim.analyze(table, margin=margin, **options))
    assert ("new is shown" in sentence) == (side > 0)
    for words in ("interval", "lower limit"):
        assert (float(re.search(rf"{words} (-[\d.]+\d)", sentence)[1]) > -margin) == (side > 0)
    assert (float(re.search(r"one-sided p = ([\d.]+)\)", sentence)[1]) < 0.025) == (side > 0)


def test_a_number_is_never_rounded_across_what_it_is_compared_with():
    assert rounded_apart(0.04996, [0.05], 2, "g") == "0.04996"
    assert rounded_apart(0.0432, [0.05], 2, "g") == "0.043"
    assert rounded_apart(-0.0002, [0], 3) == "-0.0002"


@pytest.mark.parametrize("fixed", [True, False])
def test_fixed_and_random_readers_are_said_as_they_were_taken(fixed):
    analysis = unequal("a", "b", fixed_readers=fixed)
    word, other = ("fixed", "random") if fixed else ("random", "fixed")
    methods = methods_paragraph(analysis)
    assert f"readers as {word}" in methods and f"readers as {other}" not in methods
    assert f"{word.title()} readers and" in str(analysis)
    assert ("Hillis" in methods) == ("Hillis" in str(analysis)) == (not fixed)
    assert ("Farrington" in methods) == fixed


@pytest.mark.parametrize(("readers", "cases"), [(2, 60), (6, 9)])
def test_hillis_is_not_credited_where_his_test_was_not_used(readers, cases):
    analysis = mcsim.analyze(made_up_study({"a": 2, "b": 1}, readers, cases))
    (difference,) = analysis.differences
    assert difference["test"] == "score" and difference["p_value"] > difference["hillis_p_value"]
    assert "Hillis" not in methods_paragraph(analysis) and " df" not in str(analysis)


def test_the_methods_name_each_test_where_there_are_several():
    table = made_up_study({"a": 2, "b": 1, "robot": 2})
    table = table[(table.modality != "robot") | (table.reader == "R0")]
    methods = methods_paragraph(mcsim.analyze(table))
    assert "Differences for a - b were tested by the t test of Obuchowski" in methods
    assert "Differences for a - robot and b - robot were tested by mcsim's own" in methods
    assert "all modalities are equal was tested by Bonferroni's bound" in methods


@pytest.mark.parametrize("method", ["unbiased", "delong", "bootstrap"])
def test_the_methods_credit_only_what_was_used(method):
    table = made_up_study({"a": 2, "b": 1}).assign(patient=lambda t: t.case // 2)
    methods = methods_paragraph(mcsim.analyze(table, method=method))
    assert ("Obuchowski (1997)" in methods) == (method == "delong")
    assert ("Hillis" in methods) == (method != "bootstrap")
    assert "Patients were taken as random" in methods
    assert "all modalities" not in methods and "Holm" not in methods and "left out" not in methods


def test_the_methods_give_the_omnibus_test_and_the_exclusions():
    table = made_up_study(FIVE)
    table.loc[table.case == 0, "score"] = np.nan
    methods = methods_paragraph(mcsim.analyze(table))
    assert "30 blank or NA scores were left out" in methods
    assert "1 case was left out for having no score" in methods
    assert "are equal was tested by the F test of Hillis (2007)" in methods and "Holm" in methods


@pytest.mark.parametrize(("last", "verdict"), [(1, "differ"), (2.5, "are not shown to differ")])
@pytest.mark.parametrize("fixed", [True, False])
def test_the_omnibus_verdict(last, verdict, fixed):
    analysis = mcsim.analyze(made_up_study(FIVE | {"e": last}), fixed_readers=fixed)
    (sentence,) = answer(analysis)
    assert f"the 5 modalities {verdict} ({'by Bonferroni' if fixed else 'F = '}" in sentence
    row = analysis.to_frame().set_index("modality").loc["all equal"]
    assert (row.p_value < 0.05) == (verdict == "differ")


def test_several_modalities_against_a_reference():
    (sentence,) = answer(mcsim.analyze(made_up_study(FIVE), margin=0.1, reference="b"))
    assert sentence.endswith(
        "a, c and d are shown to be non-inferior to b, and e is not shown to be non-inferior to b."
    )
    (sentence,) = answer(mcsim.analyze(made_up_study(FIVE), margin=0.1))
    assert "non-inferiority is shown in 16 of the 20 comparisons" in sentence


@pytest.mark.lengthy
@settings(max_examples=8)
@given(st.permutations("abcd"), st.booleans())
def test_no_margins_p_depends_on_the_names(names, fixed):
    def by_claim(names):
        table = made_up_study(dict(zip(names, [2, 2.1, 1.9, 1.5], strict=True)), cases=20)
        found = {}
        for difference in mcsim.analyze(table, margin=0.1, fixed_readers=fixed).differences:
            for pair in (difference["modalities"], difference["modalities"][::-1]):
                found[tuple(map(names.index, pair))] = difference["non_inferiority"][pair[0]]
        return [list(found[claim].values()) for claim in sorted(found)]

    assert np.array(by_claim(names)) == pytest.approx(np.array(by_claim(list("abcd"))), rel=1e-6)


def drawn(ax):
    """The x of each point and the ends of each bar, from the top down."""
    points = {}
    bars = {}
    for line in ax.lines:
        if line.get_transform() is not ax.transData:
            continue
        if line.get_linestyle() == "None":
            points |= {y: x for x, y in line.get_xydata()}
        else:
            bars |= {
                y: [low, high] for (low, y), (high, _), _ in line.get_xydata().reshape(-1, 3, 2)
            }
    return [points[y] for y in sorted(points)], [bars[y] for y in sorted(bars)]


@ORDERS
def test_the_forest_draws_each_value_with_its_sign(good, poor):
    analysis = unequal(good, poor, margin=0.05, reference=poor)
    left, right = figures.forest(analysis).axes
    (difference,) = analysis.differences
    for ax, entries in ((left, analysis.modalities.values()), (right, [difference])):
        by_reader = [entry["readers"][f"R{r}"] for r in range(6) for entry in entries]
        rows = [*by_reader, *entries]
        assert drawn(ax) == ([row["estimate"] for row in rows], [row["ci"] for row in rows])
    assert min(drawn(right)[0]) > 0
    assert [line.get_xdata()[0] for line in right.lines if line.get_linestyle() == "--"] == [-0.05]


def test_the_forest_draws_every_difference_of_many_modalities():
    analysis = mcsim.analyze(made_up_study(FIVE | {"f": 1, "g": 2}, readers=3, cases=15))
    for ax, entries in zip(
        figures.forest(analysis).axes,
        (analysis.modalities.values(), analysis.differences),
        strict=True,
    ):
        assert drawn(ax) == ([e["estimate"] for e in entries], [e["ci"] for e in entries])
    names = [" - ".join(entry["modalities"]) for entry in analysis.differences]
    assert [label.get_text() for label in ax.get_yticklabels()] == names and len(names) == 21


def test_joined_bars_show_what_parted_ones_do(monkeypatch):
    analysis = mcsim.analyze(made_up_study(FIVE, readers=3, cases=15))
    (parted,) = figures.study_variance(analysis).axes
    monkeypatch.setattr(expansion_terms, "_MOST_PARTED_BARS", 5)
    (joined,) = figures.study_variance(analysis).axes
    for bars, steps in zip(parted.containers, joined.patches, strict=True):
        tops, edges, bases = steps.get_data()
        shown = np.transpose([edges[:-1] + 0.5, bases, tops - bases])
        expected = [[bar.get_center()[0], bar.get_y(), bar.get_height()] for bar in bars]
        assert shown == pytest.approx(np.array(expected))
        assert steps.get_facecolor() == bars[0].get_facecolor()


@pytest.mark.lengthy
@ORDERS
def test_the_page_concludes_as_the_text_does(good, poor):
    analysis = unequal(good, poor, margin=0.05, report="r.html")
    assert answer(analysis)[0].replace("<", "&lt;") in Path("r.html").read_text("utf-8")


def test_a_subgroup_that_cannot_be_analysed_is_given_its_whole_cause():
    table = made_up_study({"a; b": 2}, readers=2, cases=10)
    table["site"] = np.where(table.case.isin([0, 1, 18, 19]), "flat", "other")
    table.loc[table.site == "flat", "score"] = 1.0 * table.truth
    assert mcsim.analyze(table, by="site", merit="d_prime").notes == [
        "The subgroup site flat cannot be analysed: for reader 'R0' in modality 'a; b', d′ is "
        "infinite, since the scores are equal within each truth."
    ]


def median_of_readers(absent, present, contrast):
    aucs = mcsim.wilcoxon(absent, present)[..., 0]
    return {"estimate": np.median(aucs, axis=2) @ contrast, "variance": 1e-4}


def test_a_methods_own_estimate_is_not_called_a_mean():
    analysis = mcsim.analyze(made_up_study(FIVE), method=median_of_readers)
    assert answer(analysis)[0].startswith("The estimated AUC runs from")
    methods = methods_paragraph(analysis)
    assert "averaged" not in methods and "are equal was tested by an F test" in methods


@settings(max_examples=10)
@given(st.permutations(range(5)), st.sampled_from([0.1, 0.2, 0.3]))
def test_rounding_in_a_perfect_arm_decides_nothing(order, max_fpf):
    table = made_up_study({"a": 50, "b": 2}, readers=5, cases=14)
    renamed = table.assign(reader=table.reader.map({f"R{i}": n for i, n in enumerate(order)}))
    options = {"merit": {"kind": "partial_auc", "max_fpf": max_fpf}, "fixed_readers": True}
    found, expected = (mcsim.analyze(t, **options).differences[0] for t in (renamed, table))
    assert found["ci"] == pytest.approx(expected["ci"], abs=1e-9)


def test_a_margin_is_refused_for_a_merit_of_which_less_is_better():
    def error_rate(absent, present):
        return 1 - mcsim.wilcoxon(absent, present)

    with pytest.raises(mcsim.InputError, match=r"margin.*falls as readers get better"):
        unequal("new", "old", merit=error_rate, margin=0.03)
    with pytest.raises(mcsim.InputError, match=r"analysis\.margin.*falls as readers get better"):
        run(TWO_MODALITIES, merit=error_rate, analysis={"margin": 0.03})
    assert "so it is higher with old" in answer(unequal("new", "old", merit=error_rate))[0]
