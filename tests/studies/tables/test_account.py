"""Every cell is used or accounted for, and what could be a mistake is settled by the user."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, cli, made_up_study, write

import mcsim

PILOT = pd.read_csv(ROOT / "examples/pilot.csv")
CALLS = PILOT.assign(score=np.where(PILOT.score >= 3, "yes", "no"))
NEW = PILOT[PILOT.modality == "new"].drop(columns="modality")


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


def refused(message, table, **options):
    with pytest.raises(mcsim.InputError, match=message) as error:
        mcsim.analyze(table, **options)
    return str(error.value)


def with_cell(table, column, value, rows=5):
    changed = table.astype({column: object})
    changed.loc[rows, column] = value
    return changed


@pytest.mark.lengthy
def test_the_counts_add_up_and_every_command_gives_them():
    table = with_cell(PILOT, "truth", "", PILOT.case == 7)
    unscored = (PILOT.case == 9) | (PILOT.reader == 2) | (PILOT.index == 0)
    with_cell(table, "score", "NA", unscored).to_csv("t.csv", index=False)
    account = mcsim.analyze("t.csv")["design"]["account"]
    assert account == {
        "found": {"cases": 80, "reads": 800},
        "left_out": [
            {"why": "no truth", "cases": 1, "reads": 10},
            {"why": "no score", "cases": 1, "reads": 167},
        ],
        "used": {"cases": 78, "reads": 623},
    }
    outputs = [
        cli("analyze", "t.csv", "--report", "a.html").stdout,
        cli("size", "t.csv", "--effect", 0.1, "--report", "s.html").stdout,
        cli("calibrate", "t.csv", "-o", "m.yaml").stdout,
        *(Path(name).read_text("utf-8") for name in ("a.html", "s.html", "m.yaml")),
    ]
    for output in outputs:
        text = " ".join(output.replace("#", "").split())
        for words in (
            "4 readers read 78 cases",
            "623 reads",
            "there were 80 cases and 800 reads",
            "1 case was left out for having no truth (7), with 10 reads",
            "167 blank or NA scores",
            "1 case was left out for having no score (9)",
            "1 reader was left out for having no score (2)",
        ):
            assert words in text


def test_a_keys_cases_that_nobody_read_are_counted():
    key = PILOT[["case", "truth"]].drop_duplicates()
    found = mcsim.analyze(PILOT[PILOT.case > 2].drop(columns="truth"), truth=key)
    assert found["design"]["account"]["found"]["cases"] == 80
    assert "2 cases were left out for having no score (1 and 2)." in found.notes


@pytest.mark.parametrize("lost", ["", "NA", "none", "-", '"', "#REF!", "#BEZUG!"])
def test_a_case_without_a_patient_beside_named_ones_is_refused(lost):
    table = with_cell(PILOT.assign(patient=PILOT.case // 2), "patient", lost, PILOT.case == 5)
    refused("row 4: .*(has no patient|ID is missing)", table)
    assert_same(mcsim.analyze(table, columns={"patient": ""}), mcsim.analyze(PILOT))


@pytest.mark.parametrize("heading", ["pateint", "Pat_ID", "MRN", "patient name"])
def test_patients_under_another_heading_are_not_passed_over(heading):
    refused("joins cases as patients would", PILOT.assign(**{heading: PILOT.case // 2}))
    described = PILOT.assign(**{heading: PILOT.case, "patient age": 40 + PILOT.case // 2})
    assert_same(mcsim.analyze(described), mcsim.analyze(PILOT))


@pytest.mark.parametrize(("yes", "no"), [("cancer", "none"), ("+", "-"), ("yes", "–")])
def test_nothing_found_is_a_call(yes, no):
    table = CALLS.assign(score=CALLS.score.map({"yes": yes, "no": no}))
    assert_same(mcsim.analyze(table), mcsim.analyze(CALLS))


@pytest.mark.parametrize("word", ["none", "-", "unreadable"])
@pytest.mark.parametrize("table", [PILOT, CALLS], ids=["ratings", "calls"])
def test_a_word_among_scores_is_missing_only_if_the_user_says_so(table, word):
    changed = with_cell(table, "score", word)
    assert "levels=" not in refused(f"row 5: .*missing='{word}'", changed)
    assert_same(mcsim.analyze(changed, missing=word), mcsim.analyze(table.drop(5)))


def test_none_is_offered_as_the_lowest_level_and_never_dropped():
    levels = ["none", "slight", "mild", "moderate", "severe"]
    table = PILOT.assign(score=np.array(levels)[PILOT.score.clip(1, 5) - 1])
    refused(re.escape(f"levels={levels}"), table)
    refused("the score 'none' is no level", table, levels=levels[1:])


def test_a_blank_that_is_the_other_answer_is_refused():
    refused("every one that is not says 'yes'", CALLS.replace("no", ""))
    refused("truth is missing for 40 of the 80", PILOT.assign(truth=PILOT.truth.replace(0, np.nan)))


@pytest.mark.parametrize(
    ("word", "message"),
    [("#REF!", "has been lost"), ("pending", "missing='pending'"), ("bleeed", "nearly 'bleed'")],
)
def test_with_positive_not_every_other_word_means_absent(word, message):
    table = PILOT.assign(truth=np.where(PILOT.truth, "bleed", "no bleed"))
    assert_same(mcsim.analyze(table, positive="bleed"), mcsim.analyze(PILOT))
    refused(message, with_cell(table, "truth", word, PILOT.case == 6), positive="bleed")


def test_a_truth_need_not_be_on_every_row_of_its_case():
    table = PILOT.assign(truth=PILOT.truth.where(~PILOT.case.duplicated()))
    assert_same(mcsim.analyze(table), mcsim.analyze(PILOT))


@pytest.mark.parametrize("name", ["truth", "Ground Truth", "-1", "reference standard"])
def test_rows_of_the_truth_are_no_reader(name):
    rows = PILOT[PILOT.reader == 1].assign(reader=name, score=lambda t: t.truth)
    assert_same(mcsim.analyze(pd.concat([PILOT, rows])), mcsim.analyze(PILOT))
    refused("has the other truth", pd.concat([PILOT, rows.assign(score=1 - rows.truth)]))
    refused("'GT' are just the truth", pd.concat([PILOT, rows.assign(reader="GT")]))


@pytest.mark.parametrize("heading", ["Reading", "Replicate", "replicate_no"])
def test_arms_are_not_pooled_as_repeats(heading):
    refused("may be modalities", PILOT.rename(columns={"modality": heading}))


@pytest.mark.parametrize(
    "stored",
    [
        lambda scores: scores.astype("float32"),
        lambda scores: scores.astype("float32").astype(float).map(repr),
        lambda scores: np.nextafter(scores, 0),
    ],
)
def test_a_score_reaches_the_threshold_that_it_was_written_as(stored):
    table = PILOT.assign(score=stored((PILOT.score + 4) / 10))
    assert_same(mcsim.analyze(table, threshold=0.7), mcsim.analyze(PILOT, threshold=3))


def test_a_read_above_the_header_is_refused_and_a_title_is_named():
    header, first, *rest = PILOT.to_csv(index=False).splitlines()
    refused("line 1: looks like a read", write("t.csv", "\n".join([first, header, *rest])))
    found = mcsim.analyze(write("t.csv", "\n".join(["Pilot 2", "", header, first, *rest])))
    assert found.notes == ["Lines above the header, which were not read: 1."]


def test_a_reader_misspelt_in_one_wide_table_is_not_lost():
    named = PILOT.assign(reader=np.array(["Ana", "Ben", "Cho", "Dev", "Eva"])[PILOT.reader - 1])
    wide = named.pivot(index=["modality", "case", "truth"], columns="reader", values="score")
    tables = {name: wide.loc[name].reset_index() for name in ("new", "standard")}
    tables["new"] = tables["new"].rename(columns={"Ana": "Anna"})
    refused("no column 'Ana' as the others do", tables, scores=list(wide), each="modality")


def test_all_the_columns_that_need_mapping_are_named_at_once():
    headings = {"reader": "Radiologist", "case": "Image", "truth": "Pathology", "score": "BIRADS"}
    headings["modality"] = "Condition"
    described = PILOT.assign(Age=30 + PILOT.case % 47, Pixel_size=0.05 + PILOT.index % 3 / 100)
    described.rename(columns=headings).to_csv("t.csv", index=False)
    command = cli("analyze", "t.csv").stderr.partition("if so, use mcsim ")[2].split()
    assert sorted(command[3::2]) == sorted(f"{role}={name}" for role, name in headings.items())
    assert cli(*command).exit_code == 0


def test_columns_on_other_scales_are_not_offered_as_readers():
    rng = np.random.default_rng(0)
    table = NEW[NEW.reader == 1].drop(columns="reader").rename(columns={"score": "BIRADS"})
    table = table.assign(Pixel_size=rng.random(80) / 10, Age=rng.integers(30, 80, 80))
    message = refused("no column 'score' or 'reader'", table)
    assert "scores=" not in message and "{'score': 'BIRADS'}" in message


@pytest.mark.parametrize("truths", [np.linspace(0, 1, 80), np.resize(["left", "right", ""], 80)])
def test_no_label_is_offered_as_positive_at_a_guess(truths):
    assert "positive=" not in refused("must be 0", PILOT.assign(truth=truths[PILOT.case - 1]))


def findings():
    nodule = made_up_study({"a": 2}, 3, 20, seed=1).drop(columns="modality")
    effusion = made_up_study({"a": 1}, 3, 20, seed=2).drop(columns="modality")
    return nodule, effusion.assign(case=(effusion.case + 7) % 40).sort_values(["reader", "case"])


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_key_may_have_the_readers_heading_and_cases_no_ids(has_ids):
    nodule, _ = findings()
    kept = ["case"] if has_ids else []
    files = {name: own[kept].assign(nodule=own.score) for name, own in nodule.groupby("reader")}
    first = nodule[nodule.reader == "R0"]
    columns = {"score": "nodule", "truth": "nodule"} | ({} if has_ids else {"case": ""})
    options = {
        "each": "reader",
        "truth": first[kept].assign(nodule=first.truth),
        "columns": columns,
    }
    assert_same(mcsim.analyze(files, **options), mcsim.analyze(nodule))
    if not has_ids:
        refused("has 39 rows, and .* has 40", files | {"R1": files["R1"][1:]}, **options)


def test_a_long_table_without_ids_is_numbered_within_each_reading():
    table = PILOT.drop(columns="case")
    assert_same(mcsim.analyze(table, columns={"case": ""}), mcsim.analyze(PILOT))
    refused("paired by their order", table.drop(100), columns={"case": ""})


@pytest.mark.parametrize("has_key", [False, True])
def test_each_finding_gets_its_own_analysis(has_key):
    parts = dict(zip(["nodule", "effusion"], findings(), strict=True))
    table = pd.concat(own.assign(finding=name) for name, own in parts.items())
    refused("by='finding'", table)
    key = table[["case", "finding", "truth"]].drop_duplicates() if has_key else None
    found = mcsim.analyze(
        table.drop(columns="truth") if has_key else table, truth=key, by="finding"
    )
    assert (found["design"]["n_cases"], found["design"]["n_patients"]) == (80, 40)
    for name, own in parts.items():
        assert_same(found["groups"][name], mcsim.analyze(own))


def test_arms_are_not_taken_for_findings():
    refused("tells them apart", PILOT.rename(columns={"modality": "arm"}), by="arm")


@pytest.mark.parametrize("normal", ["none", "", "-", "normal"])
def test_each_kind_of_lesion_is_set_against_all_the_normal_cases(normal):
    kinds = np.where(PILOT.case % 3, "mass", "calc")
    table = PILOT.assign(lesion=np.where(PILOT.truth, kinds, normal))
    groups = mcsim.analyze(table, by="lesion")["groups"]
    assert list(groups) == ["calc", "mass"]
    assert_same(groups["mass"], mcsim.analyze(PILOT[table.lesion != "calc"]))


def imrmc(header, fifth="", truth_fifth="", decimals=""):
    truths = (
        f"-1,{c},truth,{t}{truth_fifth}" for c, t in PILOT.groupby("case").truth.max().items()
    )
    reads = (
        f"{row.reader},{row.case},{row.modality},{row.score}{decimals}{fifth}"
        for row in PILOT.itertuples()
    )
    return write("t.imrmc", "\n".join([header, "BEGIN DATA:", *truths, *reads]))


def test_an_imrmc_file_may_have_more_columns_and_any_header():
    for options in ({"fifth": ",site A"}, {"fifth": ",7", "truth_fifth": ",7"}, {}):
        path = imrmc("Begin data collection in May\nBEGIN DATA: 2019", **options)
        assert_same(mcsim.analyze(path), mcsim.analyze(PILOT))
    refused("may be the score's decimals", imrmc("", decimals=",5"))


@pytest.mark.parametrize("code", [99, -999, 9999])
def test_a_code_among_ratings_is_missing_however_it_is_written(code):
    with_cell(PILOT.astype({"score": float}), "score", float(code)).to_csv("t.csv", index=False)
    refused(f"line 7: the score {code} lies far", "t.csv")
    found = mcsim.analyze("t.csv", missing=[code, "zzz"])
    assert_same(found, mcsim.analyze(PILOT.drop(5)))
    assert "No score or truth is 'zzz'" in str(found) and f"'{code}'" in str(found)


@pytest.mark.parametrize(("word", "truths"), [("0", ["0", "1"]), ("-", ["-", "+"])])
def test_a_word_for_missing_scores_deletes_no_truth(word, truths):
    table = PILOT.assign(truth=np.array(truths)[PILOT.truth], score=PILOT.score + 1)
    found = mcsim.analyze(with_cell(table, "score", word), missing=word)
    assert_same(found, mcsim.analyze(PILOT.drop(5)))


def test_blanks_on_absent_cases_may_mean_that_nothing_was_found():
    table = PILOT.assign(score=PILOT.score.where(PILOT.score >= 2))
    refused("for signal-absent cases and .* nothing was found", table)
    assert_same(mcsim.analyze(table, missing=""), mcsim.analyze(table.dropna()))


def test_a_stray_quotation_mark_swallows_no_read():
    lines = [f"{line}," for line in PILOT.to_csv(index=False).splitlines()]
    lines[0] += "comment"
    lines[3] += '"big'
    refused(
        "line 4: a quotation mark opens",
        write("t.csv", "\n".join([*lines[:7], lines[7] + '2"', *lines[8:]])),
    )
    lines[3] += '\nand, round"'
    assert_same(mcsim.analyze(write("t.csv", "\n".join(lines))), mcsim.analyze(PILOT))


@pytest.mark.parametrize("arms", [("2D", "3D"), ("T1", "T2"), ("Dose 100", "Dose 25"), (100, 25)])
def test_arms_with_digits_are_no_repeats(arms):
    table = PILOT.assign(reading=np.where(PILOT.modality == "new", *arms))
    refused("may be modalities", table.drop(columns="modality"))


def test_the_reference_standard_is_no_perfect_reader_of_calls():
    rows = CALLS[CALLS.reader == 1].assign(score=lambda t: np.where(t.truth, "yes", "no"))
    refused("are just the truth", pd.concat([CALLS, rows.assign(reader="Pathology")]))
    assert mcsim.analyze(pd.concat([CALLS, rows.assign(reader="Eve")]))["design"]["n_readers"] == 6


def test_levels_are_offered_only_where_the_words_settle_their_order():
    scale = ["definitely absent", "probably absent", "unsure", "probably present", "present"]
    places = PILOT.score.clip(1, 5) - 1
    refused(re.escape(f"levels={scale}"), PILOT.assign(score=np.array(scale)[places]))
    colours = np.array(["red", "green", "amber", "blue", "grey"])
    assert "levels=" not in refused("lowest first", PILOT.assign(score=colours[places]))


def test_neither_summaries_nor_arms_are_offered_as_readers():
    named = PILOT.assign(reader="R" + PILOT.reader.astype(str))
    wide = named.pivot(index=["modality", "case", "truth"], columns="reader", values="score")
    with_mean = wide.assign(Mean=wide.mean(axis=1)).reset_index()
    assert refused("scores=", with_mean).endswith(f"scores={list(wide)}")
    refused("the reader is 'Mean', which sums up", with_mean, scores=[*wide, "Mean"])
    both = wide.unstack("modality")
    both.columns = both.columns.map("_".join)
    assert "scores=" not in refused("no column 'score'", both.reset_index())
