"""A workbook means what it shows, and costs what it holds."""

import tracemalloc

import openpyxl
import pandas as pd
import pytest
from support import ROOT

import mcsim

CLEAN = pd.read_csv(ROOT / "tests/fixtures/awkward/clean.csv")
PATIENTS = CLEAN.assign(patient=(CLEAN.case - 1) // 4).sort_values(["patient", "case"])


def book(**tables):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for title, table in tables.items():
        sheet = made.create_sheet(title)
        for row in [list(table), *table.itertuples(index=False)]:
            sheet.append(row)
    return made


def split_by_reader():
    return {name: own.drop(columns="reader") for name, own in CLEAN.groupby("reader")}


def by_reader():
    return book(**split_by_reader())


def analysed(made, **options):
    made.save("book.xlsx")
    return mcsim.analyze("book.xlsx", **options)


def assert_same(found, clean=CLEAN, **options):
    pd.testing.assert_frame_equal(found.to_frame(), mcsim.analyze(clean, **options).to_frame())


def test_merged_cells_belong_to_all_their_rows():
    index = ["patient", "case", "truth", "modality", "reader"]
    PATIENTS.set_index(index).sort_index().to_excel("merged.xlsx")
    assert openpyxl.load_workbook("merged.xlsx").active.merged_cells
    found = mcsim.analyze("merged.xlsx")
    assert found["design"]["n_patients"] == 5
    assert_same(found, PATIENTS)


def test_a_score_merged_across_readers_is_each_ones():
    wide = CLEAN.pivot(index=["modality", "case", "truth"], columns="reader", values="score")
    wide.iloc[0] = 3
    made = book(reads=wide.reset_index())
    made.active.merge_cells("D2:G2")
    assert_same(analysed(made, scores=list(wide)), wide.reset_index(), scores=list(wide))


@pytest.mark.parametrize("role", ["patient", "score", "truth", "case"])
def test_a_formula_without_its_value_is_no_blank(role):
    made = book(reads=PATIENTS)
    made.active.cell(7, 1 + list(PATIENTS).index(role), '=IF(A1="","",1)')
    with pytest.raises(mcsim.InputError, match=f"row 7: the {role} is a formula without a value"):
        analysed(made)


def test_a_formula_in_an_unused_column_matters_only_once_it_is_used():
    made = book(reads=CLEAN.assign(site="=1+1"))
    assert_same(analysed(made))
    with pytest.raises(mcsim.InputError, match="row 2: the site is a formula's error, or one with"):
        analysed(made, by="site")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_named_and_read_only_if_chosen(state):
    made = by_reader()
    made.copy_worksheet(made["Ana"]).title = "Spare"
    made["Spare"].sheet_state = state
    found = analysed(made, each="reader")
    assert_same(found)
    assert found.notes == ["Hidden sheets, which were not read: Spare."]
    chosen = analysed(made, each="reader", sheet=["Ben", "Spare"])
    assert chosen.study.readers == ["Ben", "Spare"]
    assert chosen.notes[0] == "Sheets that were not chosen: Ana, Cho, Dev."


@pytest.mark.parametrize("title", ["Ana (2)", "Ana old", "Copy of Ana", "Ana - Copy", "Sheet1"])
def test_a_copy_of_a_sheet_is_no_reader(title):
    made = by_reader()
    made.copy_worksheet(made["Ana"]).title = title
    with pytest.raises(mcsim.InputError, match="looks like a copy of 'Ana'"):
        analysed(made, each="reader")


@pytest.mark.parametrize(
    "header",
    [
        ["modality", "case", "truth", "scroe", "comment"],
        ["modality", "csae", "truth", "score"],
        ["Arm", "Fall", "Wahrheit", "Urteil"],
        None,
    ],
)
def test_a_sheet_that_is_built_like_the_others_is_never_passed_over(header):
    made = by_reader()
    for column, name in enumerate(header or (), 1):
        made["Cho"].cell(1, column, name)
    if header is None:
        made["Cho"].delete_rows(1)
    for read in (mcsim.analyze, mcsim.size, mcsim.calibrate):
        made.save("book.xlsx")
        with pytest.raises(mcsim.InputError, match=r"sheet Cho, row 1: .*looks like the sheet Ana"):
            read("book.xlsx", each="reader")


@pytest.mark.parametrize("layout", ["wide", "transposed", "bare"])
def test_a_readers_sheet_in_another_layout_is_not_passed_over(layout):
    own = CLEAN[CLEAN.reader == "Dev"].pivot(index="case", columns="modality", values="score")
    tables = {"wide": own, "transposed": own.T, "bare": own[["aided"]].rename_axis("No.")}
    others = split_by_reader() | {"Dev": tables[layout].reset_index()}
    with pytest.raises(mcsim.InputError, match="sheet Dev, row 1"):
        analysed(book(**others), each="reader")


def test_a_sheet_that_describes_the_cases_is_passed_over():
    cases = CLEAN[["case", "truth"]].drop_duplicates().assign(age=lambda t: 40 + t.case)
    assert_same(analysed(book(**split_by_reader(), Cases=cases[["case", "age"]]), each="reader"))


def test_an_arm_may_be_called_old():
    names = {"aided": "CAD", "plain": "CAD old"}
    arms = {names[name]: own.drop(columns="modality") for name, own in CLEAN.groupby("modality")}
    assert list(analysed(book(**arms), each="modality").modalities) == ["CAD", "CAD old"]


def test_a_struck_score_is_not_used_unasked():
    made = book(reads=CLEAN)
    made.active["E4"].font = openpyxl.styles.Font(strike=True)
    with pytest.raises(mcsim.InputError, match=r"row 4: .*struck through"):
        analysed(made)


def test_filtered_rows_are_neither_dropped_nor_kept_unasked():
    made = book(reads=CLEAN)
    made.active.row_dimensions[9].hidden = True
    with pytest.raises(mcsim.InputError, match="row 9: 1 row was hidden, filtered out"):
        analysed(made)


def test_percentages_are_what_the_cells_show():
    made = book(reads=CLEAN.assign(score=(CLEAN.score - 1) * 0.19))
    for cell in made.active["E"][1:]:
        cell.number_format = "0%"
    for threshold in (57, "57%"):
        assert_same(analysed(made, threshold=threshold), threshold=4)
    with pytest.raises(mcsim.InputError, match="give 57% or"):
        analysed(made, threshold=0.57)


def test_a_percent_sign_that_is_only_typed_in_the_format_scales_nothing():
    made = book(reads=CLEAN)
    for cell in made.active["E"][1:]:
        cell.number_format = '0"%"'
    assert_same(analysed(made, threshold=4), threshold=4)


@pytest.mark.parametrize("value", [None, "a note"])
def test_far_cells_cost_nothing(value):
    made = book(reads=CLEAN, other=CLEAN[["case"]].head(1))
    for sheet in made:
        sheet.cell(1_048_576, 16_384, value).number_format = "0.00"
    made.save("far.xlsx")
    mcsim.analyze(CLEAN)
    tracemalloc.start()
    found = mcsim.analyze("far.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert_same(found)
    assert ("column XFD" in str(found)) == bool(value)
