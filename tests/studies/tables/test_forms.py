"""Tables in every form that people keep them give the analysis of the one long table."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, cli, write

import mcsim

AWKWARD = ROOT / "tests/fixtures/awkward"
CLEAN = pd.read_csv(AWKWARD / "clean.csv")
READERS = ["Ana", "Ben", "Cho", "Dev"]
BY_READER = " ".join(f"by_reader/{name}.csv" for name in READERS)


def numbers(data, **options):
    return mcsim.analyze(data, **options).to_frame()


def assert_as_clean(data, clean=CLEAN, **options):
    pd.testing.assert_frame_equal(numbers(data, **options), numbers(clean), rtol=1e-12)


@pytest.fixture(autouse=True)
def _files():
    shutil.copytree(AWKWARD, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    "data, flags",
    [
        ("wide_readers.csv", "--scores Ana,Ben,Cho,Dev"),
        ("wide_modalities.csv", "--scores aided,plain --each modality"),
        ("a_sheet_a_modality.xlsx", "--each modality"),
        (BY_READER, "--each reader"),
        ("blinded.csv", "--truth key.csv"),
        ("truth_rows.csv", ""),
        ("malignant.csv", ""),
        ("own_words.csv", "--positive bleed"),
        ("levels.csv", "--levels 1,2,3,4a,4b,4c,5"),
    ],
)
def test_each_form_is_read_and_a_refusal_gives_its_command(data, flags):
    found = cli("analyze", *shlex.split(f"{data} {flags}"))
    assert found.stdout.split("\n\n")[1:] == cli("analyze", "clean.csv").stdout.split("\n\n")[1:]
    if flags:
        refusal = cli("analyze", *data.split())
        command = f"mcsim analyze {data} {flags.replace('key.csv', 'FILE')}"
        assert refusal.exit_code == 2 and refusal.stderr.strip().endswith(command)


def save(tables, name):
    with pd.ExcelWriter(name) as book:
        for title, table in tables.items():
            table.to_excel(book, sheet_name=title, index=False)
    return name


def split(table, role):
    return {name: part.drop(columns=role) for name, part in table.groupby(role)}


def wide(table, role):
    others = [name for name in table if name not in (role, "score")]
    return table.pivot(index=others, columns=role, values="score").reset_index()


@pytest.mark.lengthy
@settings(max_examples=25)
@given(
    st.sampled_from(["sheets of wide", "files of wide", "files of sheets", "halves of wide"]),
    st.permutations(["reader", "modality"]),
    st.booleans(),
    st.booleans(),
    st.sets(st.integers(0, 159), max_size=5),
)
def test_the_forms_combine(form, roles, blinded, worded, missing):
    (outer, inner), clean = roles, CLEAN.drop(index=list(missing))
    table, options = clean, {"each": outer}
    if worded:
        table = table.assign(
            score=np.array(list("gfedcba"))[table.score],
            truth=table.truth.map({0: "clear", 1: "bleed"}),
        )
        options |= {"levels": list("gfedcba"), "positive": "BLEED"}
    if blinded:
        options["truth"] = table[["case", "truth"]].drop_duplicates()
        table = table.drop(columns="truth")
    if form.endswith("wide"):
        options["scores"], table = sorted(set(table[inner])), wide(table, inner)
    if form == "halves of wide":
        data, options["each"] = [table[::2], table[1::2]], inner
    elif form == "files of sheets":
        data = [
            save(split(part, inner), f"{name}.xlsx") for name, part in split(table, outer).items()
        ]
    else:
        data = (
            split(table, outer) if form == "files of wide" else save(split(table, outer), "b.xlsx")
        )
    assert_as_clean(data, clean, **options)


def test_the_example_workbook_holds_the_example_pilot():
    options = {"scores": [*READERS, "Eva"], "each": "modality"}
    found, expected = (
        numbers(ROOT / "examples/pilot.xlsx", **options),
        numbers(ROOT / "examples/pilot.csv"),
    )
    pd.testing.assert_frame_equal(found.drop(columns="reader"), expected.drop(columns="reader"))


def test_an_ordered_categorical_needs_no_levels_and_its_threshold_is_a_level():
    levels = ["1", "2", "3", "4a", "4b", "4c", "5"]
    table = pd.read_csv("levels.csv").astype({"score": pd.CategoricalDtype(levels, ordered=True)})
    pd.testing.assert_frame_equal(numbers(table, threshold="4B"), numbers(CLEAN, threshold=4))
    pd.testing.assert_frame_equal(numbers(table, threshold=5), numbers(CLEAN, threshold=6))
    with pytest.raises(mcsim.InputError, match="none of the levels"):
        numbers(table, threshold=4)


def test_a_key_brings_its_patients_and_subgroups_and_may_be_a_sheet():
    key = pd.read_csv("key.csv").assign(patient=lambda k: k.case // 3, site=lambda k: k.case > 10)
    book = save({"reads": CLEAN.drop(columns="truth"), "key": key}, "book.xlsx")
    pd.testing.assert_frame_equal(
        numbers(book, truth=book, by="site"), numbers(CLEAN.merge(key), by="site")
    )


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
@pytest.mark.parametrize("case", ["case", "image"])
def test_a_key_may_come_through_a_pipe(case):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(Path("key.csv").read_bytes())
    reads = pd.read_csv("blinded.csv").rename(columns={"case": case})
    with os.fdopen(reading):
        assert_as_clean(reads, truth=f"/dev/fd/{reading}", columns={"case": case})


def jafroc(table, **key_columns):
    names = {"reader": "ReaderID", "modality": "ModalityID", "case": "CaseID", "truth": "LesionID"}
    table = table.rename(columns=names)
    absent, present = (table[table.LesionID == truth] for truth in (0, 1))
    key = table[["CaseID", "LesionID"]].drop_duplicates().assign(Weight=0, **key_columns)
    sheets = {"TP": present.rename(columns={"score": "TP_Rating"}), "Truth": key}
    return save(
        sheets | {"NL": absent.drop(columns="LesionID").rename(columns={"score": "NLRating"})},
        "j.xlsx",
    )


def lrc(table, signs="L L"):
    lines = ["title"]
    for index, (reader, own) in enumerate(wide(table, "modality").groupby("reader")):
        lines += [reader, *['"aided" "plain"', signs] * (index == 0)]
        for _, cases in own.groupby("truth"):
            lines += [*(f"{row.aided} {row.plain} a case" for row in cases.itertuples()), "*"]
    return "\n".join([*lines, "#"])


def test_workbooks_of_jafroc_and_files_of_labmrmc():
    assert_as_clean(jafroc(CLEAN))
    assert_as_clean(
        jafroc(CLEAN, ReaderID=", ".join(READERS), ModalityID="(aided,plain)", Paradigm="ROC")
    )
    assert_as_clean(write("a.lrc", lrc(CLEAN)))
    reversed_plain = CLEAN.assign(score=CLEAN.score.where(CLEAN.modality == "aided", -CLEAN.score))
    assert_as_clean(write("a.lrc", lrc(reversed_plain, "L S")))


ONE_MODALITY = list(split(CLEAN, "modality").values())
FAULTS = [
    (
        lambda: jafroc(CLEAN[1:]),
        {},
        "Truth, row .*'Ana' has no rating in modality 'plain' of case '1'",
    ),
    (lambda: write("a.lrc", lrc(CLEAN)[:-40]), {}, "a.lrc.*(cut short|should begin)"),
    (
        lambda: write("a.lrc", lrc(CLEAN[(CLEAN.case != 3) | (CLEAN.reader != "Ben")])),
        {},
        "'Ben' has 9 cases",
    ),
    (lambda: ONE_MODALITY, {}, "also in another table.*each='modality'"),
    (lambda: "wide_readers.csv", {"scores": ["Ana", "Benn"]}, "did you mean 'Ben'"),
    (
        lambda: "wide_readers.csv",
        {"scores": READERS, "levels": ["1", "2"]},
        "column Ana, line 3: the score '4' is no level",
    ),
    (lambda: "wide_modalities.csv", {"scores": ["aided", "plain"]}, "each='modality'"),
    (lambda: "own_words.csv", {"positive": "bled"}, "did you mean 'bleed'"),
    (
        lambda: "blinded.csv",
        {"truth": pd.read_csv(AWKWARD / "key.csv")[1:]},
        "line 2: case '1' is not in",
    ),
    (
        lambda: "clean.csv",
        {"truth": CLEAN.assign(truth=1 - CLEAN.truth)},
        "line 2: .* the other truth",
    ),
    (lambda: "blinded.csv", {"truth": "blinded.csv"}, "no column 'truth'"),
    (lambda: ["clean.csv", "clean.csv"], {}, "named twice"),
    (
        lambda: ["clean.csv", "malignant.csv"],
        {},
        "malignant.csv, line 2: .* also on clean.csv, line 2",
    ),
    (
        lambda: CLEAN.assign(patient=CLEAN.case.map("P{}".format).replace("P2", "p01")),
        {},
        "'p01' differs from 'P1'",
    ),
]


@pytest.mark.parametrize("data, options, words", FAULTS)
def test_faults_are_named_with_their_place(data, options, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.analyze(data(), **options)


@pytest.mark.parametrize("name", ["VanDyke.xlsx", "Roc.xlsx", "RocData.lrc", "dataset02.lrc"])
def test_the_public_copies_of_one_study(reference, name):
    found, expected = (
        numbers(reference / "data" / path) for path in (f"native/RJafroc/{name}", "vandyke.csv")
    )
    assert found[["estimate", "ci_low"]].values == pytest.approx(
        expected[["estimate", "ci_low"]].values, nan_ok=True
    )


def test_public_split_plot_workbooks(reference):
    folder = reference / "data/native/RJafroc"
    kinds = [
        mcsim.analyze(folder / f"rocSp{name}.xlsx")["design"]["kind"] for name in ("A", "CVaryK")
    ]
    assert kinds == ["other readers in each modality", "a split plot of 3 groups"]
