"""Tables that could be taken for another study: each is read rightly, or refused with its cause."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, cli, write

import mcsim

AWKWARD = ROOT / "tests/fixtures/awkward"


def estimates(source, **options):
    return mcsim.analyze(source, **options)["modalities"]


@pytest.fixture
def clean():
    return pd.read_csv(AWKWARD / "clean.csv")


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("arms_as_readings.csv", "--column modality=Reading"),
        ("crossover.csv", "--column modality=condition"),
        ("thousands.csv", "line 3: the score '1.312' may be 1312"),
        ("padded_ids.csv", "line 22: the case '001' differs from '1' (line 2) only in padding"),
        ("cut_short.imrmc", "line 3: NR says 4 readers, but only 3"),
        ("spaced_ids.imrmc", "the reader 'No.0' differs from 'No. 0'"),
    ],
)
def test_the_cause_is_named(file, message):
    outcome = cli("analyze", AWKWARD / file)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_the_advice_settles_it():
    arms, crossover = AWKWARD / "arms_as_readings.csv", AWKWARD / "crossover.csv"
    assert estimates(arms, columns={"modality": "Reading"}) == estimates(AWKWARD / "clean.csv")
    assert estimates(arms, columns={"reading": "Reading"})["1"]["delta"]
    mapped = estimates(crossover, columns={"modality": "condition"})
    assert mapped == estimates(AWKWARD / "crossover_clean.csv")
    assert cli("analyze", crossover, "--column", "modality=").exit_code == 0


@pytest.mark.parametrize(
    "names", [(1, 2), ("R1", "R2"), ("first", "Second"), ("test", "retest"), ("1/2/27", "3/4/27")]
)
def test_numbered_readings_are_repeats(clean, names):
    repeats = clean.assign(reading=np.where(clean.pop("modality") == "plain", *names))
    assert estimates(repeats)["1"]["delta"]


def test_a_column_that_tells_repeated_reads_apart_is_named(clean):
    with pytest.raises(mcsim.InputError, match=r"columns={'modality': 'arm'} for arms"):
        mcsim.analyze(clean.rename(columns={"modality": "arm"}))


def test_columns_that_describe_cases_readers_or_scores_cause_no_refusal(clean):
    table, rng = clean[clean.modality == "plain"], np.random.default_rng(1)
    described = table.assign(
        site=np.where(table.case % 4 < 2, "north", "south"),
        age=40 + table.case,
        experience=np.where(table.reader < "C", "resident", "attending"),
        seconds=rng.integers(5, 90, len(table)),
        recall=np.where(table.score >= 3, "yes", "no"),
        correct=(table.score >= 3) == table.truth,
        comment=np.where(rng.random(len(table)) < 0.2, "blurred", ""),
    )
    described.loc[described.index[0], "site"] = "south"  # a slip in one row
    assert estimates(described) == estimates(table)


def test_lookalikes_that_the_table_tells_apart_are_two(clean):
    expected = mcsim.analyze(clean)["differences"][0]["variance"]
    for renamed in (
        clean.assign(case=[f"{case % 10:0{1 + case // 10}}" for case in clean.case - 1]),
        clean.assign(reader=clean.reader.replace({"Ana": "r 1", "Ben": "r1"})),
    ):
        assert mcsim.analyze(renamed)["differences"][0]["variance"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("role", "lost"), [("case", "NA"), ("case", "n/a"), ("case", "#N/A"), ("reader", "#REF!")]
)
def test_a_lost_id_is_not_taken_for_a_new_case_or_reader(clean, role, lost):
    table = clean.astype({role: object})
    table.loc[3, role] = lost
    table.to_csv("lost.csv", index=False)
    with pytest.raises(mcsim.InputError, match=f"line 5: the {role} is '{lost}'"):
        mcsim.analyze("lost.csv")


def test_na_may_be_initials(clean):
    letters = {
        case: "MNOP"[i // 26] + chr(65 + i % 26) for i, case in enumerate(clean.case.unique())
    }
    table = clean.assign(case=clean.case.map(letters | {1: "NA", 27: "ZZ"}))
    found = mcsim.analyze(table.replace({"reader": {"Ana": "NA"}}))["differences"][0]
    assert found["variance"] == pytest.approx(mcsim.analyze(clean)["differences"][0]["variance"])


def test_no_sheet_is_passed_over_in_silence(clean):
    def workbook(heading):
        with pd.ExcelWriter("book.xlsx") as book:
            for reader, reads in clean.groupby("reader"):
                names = {"score": heading} if reader == "Ben" else {}
                reads = reads.drop(columns="reader").rename(columns=names)
                reads.to_excel(book, sheet_name=reader, index=False)
            pd.DataFrame({"case": [1], "age": [60]}).to_excel(book, sheet_name="Ages", index=False)
        return mcsim.analyze("book.xlsx", each="reader")

    assert workbook("score")["design"]["left_out"] == ["Sheets that hold no reads: Ages."]
    for heading in ("scor", "Confidence"):
        with pytest.raises(mcsim.InputError, match="sheet Ben, row 1: there is no column 'score'"):
            workbook(heading)


def test_full_width_digits_do_not_make_other_cases(clean):
    wide = clean.case.astype(str).str.translate({ord("0") + d: ord("０") + d for d in range(10)})
    with pytest.raises(mcsim.InputError, match="write them alike"):
        mcsim.analyze(clean.assign(case=wide.where(clean.modality == "plain", clean.case)))


@pytest.mark.parametrize("spelling", ["{:03}", "{}.0", "{}\u200b"])
def test_an_id_spelt_otherwise_in_one_arm_is_refused(clean, spelling):
    cases = np.where(
        clean.modality == "plain", clean.case.astype(str), clean.case.map(spelling.format)
    )
    with pytest.raises(mcsim.InputError, match="only in padding or spaces"):
        mcsim.analyze(clean.assign(case=cases))


@pytest.mark.parametrize(
    "scores", ["0.125 1.250 2 3.375 9", "1.125 1.250 2.500 3.375 9.000", "1 2.25 3.125 4 987"]
)
def test_three_decimals_are_decimals_where_that_is_clear(clean, scores):
    written = clean.assign(score=np.array(scores.split())[clean.score.clip(1, 5) - 1])
    assert estimates(written) == estimates(clean.assign(score=clean.score.clip(1, 5)))


@pytest.mark.parametrize("key", ["N0: 10", "N1: 10", "NM: 2"])
def test_any_size_that_the_header_overstates_is_refused(key):
    whole = (AWKWARD / "cut_short.imrmc").read_text().replace("NR: 4", "NR: 3")
    assert estimates(write("whole.imrmc", whole))
    with pytest.raises(mcsim.InputError, match=f"{key[:2]} says .* cut short"):
        mcsim.analyze(write("short.imrmc", whole.replace(key, f"{key}0")))
    with pytest.raises(mcsim.InputError, match="middle of a row"):
        mcsim.analyze(write("short.imrmc", whole[:-6]))
