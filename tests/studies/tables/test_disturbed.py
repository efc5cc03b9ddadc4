"""A study in any layout, disturbed as people do, gives the clean result or names a place."""

import random
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import event, given
from hypothesis import strategies as st
from openpyxl.styles import Font
from support import made_up_study

import mcsim

READERS = ["Ana", "Ben", "Cho"]
CLEAN = (
    made_up_study({"aided": 2, "plain": 1}, readers=3, cases=12)
    .assign(
        reader=lambda t: t.reader.map(dict(zip(["R0", "R1", "R2"], READERS, strict=True))),
        score=lambda t: (20 * t.score + 40).round().clip(0, 100).astype(int),
        patient=lambda t: "P" + (t.case // 2).astype(str),
    )[["patient", "case", "truth", "modality", "reader", "score"]]
    .sort_values("case", kind="stable")
)
SCORES = {"score", *READERS, "aided", "plain"}


def wide(table, role):
    others = [name for name in table if name not in (role, "score")]
    return table.pivot(index=others, columns=role, values="score").reset_index()


def split(table, role):
    return {name: own.drop(columns=role) for name, own in table.groupby(role)}


LAYOUTS = {
    "long": ({"reads": CLEAN}, {}),
    "a column a reader": ({"reads": wide(CLEAN, "reader")}, {"scores": READERS}),
    "a column a modality": (
        {"reads": wide(CLEAN, "modality")},
        {"scores": ["aided", "plain"], "each": "modality"},
    ),
    "a sheet a reader": (split(CLEAN, "reader"), {"each": "reader"}),
    "a sheet a modality": (split(CLEAN, "modality"), {"each": "modality"}),
    "sheets of columns": (
        split(wide(CLEAN, "reader"), "modality"),
        {"scores": READERS, "each": "modality"},
    ),
}


def column(sheet, names, rng):
    """The cells below one of these headings, if the sheet still has one."""
    found = [own[1:] for own in sheet.columns if own[0].value in names]
    return rng.choice(found) if found else ()


def runs(cells):
    """The first and last of each run of equal cells."""
    starts = [i for i, cell in enumerate(cells) if not i or cell.value != cells[i - 1].value]
    return [
        (cells[a], cells[b - 1]) for a, b in zip(starts, [*starts[1:], len(cells)], strict=False)
    ]


def reorder(sheet, rng):
    header, *rows = sheet.values
    order = rng.sample(range(len(header)), len(header))
    for number, row in enumerate([header, *rng.sample(rows, len(rows))], 1):
        for place, index in enumerate(order, 1):
            sheet.cell(number, place).value = row[index]


def as_percentages(sheet, rng):
    for own in sheet.parent:
        for cells in (cells for cells in own.columns if cells[0].value in SCORES):
            for cell in cells[1:]:
                cell.value /= 100
                cell.number_format = "0%"


def blank_repeats(sheet, rng):
    cells = column(sheet, {"patient", "truth", "case"}, rng)
    for first, last in runs(cells):
        for row in range(first.row + 1, last.row + 1):
            sheet.cell(row, first.column).value = None


def unsaved_formula(sheet, rng):
    cell = rng.choice(column(sheet, {"patient", "truth", "case", *SCORES}, rng))
    cell.value = "=Z1"


def lose_a_value(sheet, rng):
    cell = rng.choice(column(sheet, {"patient", "truth", "case", *SCORES}, rng))
    cell.value = rng.choice(["#REF!", "#VALUE!", "?"])


def merge(sheet, rng):
    for first, last in runs(column(sheet, {"patient", "case", "truth", "modality"}, rng)):
        if last.row > first.row:
            sheet.merge_cells(f"{first.coordinate}:{last.coordinate}")


def misspell(sheet, rng):
    cell = rng.choice(sheet[1])
    at = rng.randrange(1, len(cell.value) - 1)
    cell.value = cell.value[:at] + cell.value[at + 1] + cell.value[at] + cell.value[at + 2 :]


def hide_a_row(sheet, rng):
    sheet.row_dimensions[rng.randint(2, 20)].hidden = True


def hide_a_column(sheet, rng):
    sheet.column_dimensions[rng.choice("ABCD")].hidden = True


def hidden_backup(sheet, rng):
    sheet.parent.copy_worksheet(sheet).sheet_state = "hidden"


def notes(sheet, rng):
    sheet.cell(1, 9, "comment")
    sheet.cell(rng.randint(2, 20), 9, "blurred")
    sheet.parent.create_sheet("Read me").append(["Scores run from 0 to 100"])


def format_far(sheet, rng):
    sheet.cell(5000, 300).font = Font(bold=True)


DISTURBANCES = [
    reorder,
    as_percentages,
    blank_repeats,
    unsaved_formula,
    lose_a_value,
    merge,
    misspell,
    hide_a_row,
    hide_a_column,
    hidden_backup,
    notes,
    format_far,
]
HARMLESS = {reorder, as_percentages, merge, hide_a_column, hidden_backup, notes, format_far}


@pytest.mark.lengthy
@given(
    st.sampled_from(sorted(LAYOUTS)),
    st.sets(st.sampled_from(DISTURBANCES), min_size=1, max_size=3),
    st.integers(0, 10**6),
)
def test_a_disturbed_workbook_gives_the_clean_result_or_names_the_place(layout, chosen, seed):
    tables, options = LAYOUTS[layout]
    rng = random.Random(seed)
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, table in tables.items():
        sheet = book.create_sheet(title)
        for row in [list(table), *table.itertuples(index=False)]:
            sheet.append(row)
    for disturb in sorted(chosen, key=DISTURBANCES.index):
        disturb(book[rng.choice(list(tables))], rng)
    book.save("book.xlsx")
    try:
        found = mcsim.analyze("book.xlsx", threshold=60, **options)
    except mcsim.InputError as error:
        event("refused")
        assert not chosen <= HARMLESS
        assert re.match(r"book.xlsx, sheet \w+(, column \w+)?, row \d+: ", str(error))
        return
    untold = re.search(r"having no truth \((.*?)\)", " ".join(found.notes))
    assert not untold or blank_repeats in chosen
    kept = CLEAN[~CLEAN.case.astype(str).isin(re.findall(r"\d+", untold[1]) if untold else [])]
    pd.testing.assert_frame_equal(found.to_frame(), mcsim.analyze(kept, threshold=60).to_frame())
