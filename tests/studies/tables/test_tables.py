from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import cli, write

import mcsim

CLEAN = """\
reader,modality,case,truth,score
Ann,CT,1,0,0.5
Ann,CT,2,0,2.25
Ann,CT,3,1,2.25
Ann,CT,4,1,3
Bob,CT,1,0,-1
Bob,CT,2,0,2
Bob,CT,3,1,1.5
Bob,CT,4,1,4
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]
IMRMC = "Any text\nN0: 2\nBEGIN DATA:\n{truths}" + "".join(
    f"{r},{c},{m},{s}\n" for r, m, c, _, s in ROWS[1:]
)


def imrmc(marker):
    return IMRMC.format(
        truths="".join(f"{marker},{case},truth,{int(case > 2)}\n" for case in range(1, 5))
    )


def estimates(source, **options):
    return mcsim.analyze(source, **options)["modalities"]


@pytest.fixture
def expected():
    found = estimates(write("clean.csv", CLEAN))
    assert found["CT"]["auc"] == (3.5 / 4 + 3 / 4) / 2
    return found


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , ").replace("-1", "−1"),
        'My "study", 2027\n\n' + CLEAN.replace("Bob,CT,1", ",,,,\n\nBob,CT,1") + ",,,,\n",
        CLEAN.replace("\n", ",\n"),
        "".join(",".join(f'"{cell}"' for cell in row[::-1]) + "\n" for row in ROWS),
        CLEAN.replace(
            "reader,modality,case,truth,score", "Reader ID,Treatment,case_no,TRUTH,Rating"
        ),
        CLEAN.replace("1,0,", "1,FALSE,").replace("2,0,", "2,0.0,").replace("3,1,", "3,Yes,"),
        CLEAN + "Ann,CT,5,1,\nBob,CT,5,1,NA\nCy,CT,1,0,n/a\n",
        "".join(
            f"{line},{'patient' if i == 0 else 'p' + ROWS[i][2]}\n"
            for i, line in enumerate(CLEAN.splitlines())
        ),
        CLEAN.replace("score", "score,patient"),
        imrmc("truth"),
        imrmc("-1"),
    ],
)
def test_other_ways_to_write_a_table(text, expected):
    Path("other.txt").write_bytes(text.encode())
    assert estimates("other.txt") == expected


def test_encodings_are_named_not_guessed(expected):
    Path("wide.csv").write_text(CLEAN, "utf-16")
    assert "--encoding" in cli("analyze", "wide.csv").stderr
    assert estimates("wide.csv", encoding="utf-16") == expected


def test_columns_can_be_mapped(expected):
    path = write("mapped.csv", CLEAN.replace("reader", "who").replace("case", "Patient"))
    message = cli("analyze", path).stderr
    assert "--column reader=NAME" in message and message.endswith("--column case=Patient\n")
    assert cli("analyze", path, "--column", "reader=who", "--column", "case=Patient").exit_code == 0
    assert estimates(path, columns={"reader": "who", "case": "Patient"}) == expected


def test_dataframes(expected):
    frame = pd.read_csv("clean.csv")
    forms = (
        frame.convert_dtypes(),
        frame.astype({"case": float, "truth": bool, "reader": "category"}),
    )
    for other in (frame, *forms, frame.set_index(["reader", "case"]), frame.astype(str)):
        assert estimates(other) == expected


def test_workbooks(expected):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("Reads")
    for row in [["Title"], [], ROWS[0], *pd.read_csv("clean.csv").values.tolist()]:
        sheet.append(row)
    book.save("study.xlsx")
    assert estimates("study.xlsx") == expected
    copy = book.copy_worksheet(sheet)
    book.save("study.xlsx")
    assert "choose a --sheet" in cli("analyze", "study.xlsx").stderr
    copy["E4"] = "=1+1"
    book.save("study.xlsx")
    assert estimates("study.xlsx", sheet="Reads") == expected
    assert (
        "row 4: the score is a formula"
        in cli("analyze", "study.xlsx", "--sheet", "Reads Copy").stderr
    )
    assert "not an .xlsx" in cli("analyze", write("text.xlsx", CLEAN)).stderr


FAULTS = [
    (CLEAN + "Ann,CT,2,0,1\n", "line 10: reader 'Ann', modality 'CT', case '2' is also on line 3"),
    (CLEAN.replace("Bob,CT,2,0", "Bob,CT,2,1"), "line 7: case '2' has the other truth on line 3"),
    (CLEAN + "Cy,CT,1,0,1\n", "line 10: reader 'Cy', modality 'CT' scored no signal-present case"),
    (
        CLEAN.replace("1,0,-1", "1,2,-1"),
        "line 6: the truth must be 0 (absent) or 1 (present), not '2'",
    ),
    (CLEAN.replace("1.5", "high"), "line 8: the score 'high' is not clearly a number"),
    (CLEAN.replace("1.5", '"1,500"'), "line 8: the score '1,500'"),
    (CLEAN.replace("1.5", "1,5"), "line 8: has more than 5 fields"),
    (CLEAN.replace("1.5", "1" + ",5" * 20), "line 8: has too many fields"),
    (CLEAN.replace("1.5", '"1.5'), "line 8: a quotation mark is never closed"),
    pytest.param(
        CLEAN.replace("1.5", '"1.5') + CLEAN * 1000,
        "line 8: a quotation mark is never closed",
        id="an open quotation mark in a long file",
    ),
    (CLEAN.replace("1.5", "1" + ",5" * 20) + '"', "line 8: has too many fields"),
    (CLEAN.replace("1.5", "5," * 20 + '"'), "line 8: a quotation mark is never closed"),
    (CLEAN.replace("Bob,CT,2", ",CT,2"), "line 7: the reader is blank"),
    (
        CLEAN.replace("Bob,CT,2", "bob,CT,2"),
        "line 7: the reader 'bob' differs from 'Bob' only in capitals",
    ),
    (CLEAN.replace("truth", "site"), "line 1: there is no column 'truth'"),
    (CLEAN.replace("modality", "Score"), "'Score' and 'score' could both be the score"),
    (
        CLEAN.replace("modality", "patient").replace("Bob,CT,2", "Bob,MR,2"),
        "line 7: case '2' is of patient 'MR'",
    ),
    (imrmc("truth").replace("truth,4,truth,1\n", ""), "line 10: case '4' has no truth row"),
    (CLEAN.splitlines()[0], "holds no scores"),
    ("", "is empty"),
    (CLEAN + "".join(f"r{i},CT,1,0,1\n" for i in range(2500)), "past the limit of 2,000"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_is_named_with_its_place(text, message):
    outcome = cli("analyze", write("bad.csv", text))
    assert outcome.exit_code == 2
    assert outcome.stderr.startswith("Error: bad.csv")
    assert message in outcome.stderr


def test_a_reading_column_tells_repeats_apart(expected):
    frame = pd.read_csv("clean.csv")
    twice = estimates(pd.concat([frame.assign(reading=1), frame.assign(reading=2)]))["CT"]
    assert (twice["auc"], twice["delta"]) == (expected["CT"]["auc"], [0, 0, 0])
    assert twice["variance"] == pytest.approx(expected["CT"]["variance"])
