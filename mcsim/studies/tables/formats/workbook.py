"""A study's tables from an .xlsx workbook."""

import difflib
import heapq
from typing import Any

import pandas as pd
lazy from openpyxl.utils import get_column_letter

from mcsim.common import limits
from mcsim.common.wording import listed, were
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.tables.cells import UNSAVED, cell_text, first_row, labels
from mcsim.studies.tables.columns import HEADER_WITHIN, Columns, names_role, plain_name
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.raw_table import Table
lazy from mcsim.studies.tables.formats.sheets import Sheet

_NEARLY_ALL = 0.9


def recognises(file: StudyFile) -> bool:
    return file.is_workbook


def read(file: StudyFile) -> dict[str, Table]:
    """A table for each sheet that the user chose, or else for each that seems to hold reads."""
    _check_chosen_sheets(file)
    headers = {
        title: list(sheet.rows[_header_row(sheet, file.columns)].values())
        for title, sheet in file.sheets.items()
        if sheet.rows
    }
    if not headers:
        raise InputError(f"{file.path}: is empty")
    titles = list(file.chosen_sheets) or _likely_titles(file, headers)
    tables = {title: sheet_table(file, title, file.columns) for title in titles}
    others = [title for title in headers if title not in titles]
    if file.columns.is_header(headers[titles[0]]) and not (file.chosen_sheets or file.is_key):
        for title in others:
            if not file.sheets[title].is_hidden:
                _refuse_lost_reads(file, title, headers[title], tables)
    tables[titles[0]].passed_over += passed_over(file, others)
    return tables


def _check_chosen_sheets(file: StudyFile) -> None:
    for title in file.chosen_sheets:
        if title not in file.sheets:
            hint = suggestion(title, file.sheets)
            raise InputError(f"{file.path}: has no sheet '{title}'; {hint}")
        if not file.sheets[title].rows:
            raise InputError(f"{file.path}, sheet {title}: is empty")


def _likely_titles(file: StudyFile, headers: dict[str, list[Any]]) -> list[str]:
    """The sheets whose headers name all that is needed, or else those that come nearest.

    Hidden sheets count only when the truth is sought, or when no other sheet holds anything.
    """
    shown, hidden = _shown_and_hidden(file, list(headers))
    eligible = shown + hidden if file.is_key or not shown else shown
    complete = [title for title in eligible if file.columns.is_header(headers[title])]
    if file.is_key and not complete:  # a table of lesions needs no column for the truth
        complete = [title for title in eligible if _lists_lesions(file, headers[title])]
    if complete:
        return complete
    likeness = {title: file.columns.likeness(headers[title]) for title in eligible}
    best = max(likeness.values())
    return [title for title in eligible if likeness[title] == best]


def _lists_lesions(file: StudyFile, header: list[Any]) -> bool:
    roles = file.columns.candidates(header)
    return "lesion" in map(plain_name, header) and "case" in roles and "score" not in roles


def _shown_and_hidden(file: StudyFile, titles: list[str]) -> tuple[list[str], list[str]]:
    shown = [title for title in titles if not file.sheets[title].is_hidden]
    hidden = [title for title in titles if file.sheets[title].is_hidden]
    return shown, hidden


def passed_over(file: StudyFile, titles: list[str]) -> list[str]:
    """Sentences that say why the sheets with these titles were not read."""
    shown, hidden = _shown_and_hidden(file, titles)
    sentences = []
    if shown:
        why = "were not chosen" if file.chosen_sheets else "hold no reads"
        sentences.append(f"Sheets that {why}: {', '.join(shown)}.")
    if hidden:
        sentences.append(f"Hidden sheets, which were not read: {', '.join(hidden)}.")
    return sentences


def _header_row(sheet: Sheet, columns: Columns) -> int:
    top = heapq.nsmallest(HEADER_WITHIN, sheet.rows)
    return max(top, key=lambda number: columns.likeness(list(sheet.rows[number].values())))


def _refuse_lost_reads(
    file: StudyFile, title: str, header: list[Any], tables: dict[str, Table]
) -> None:
    """Refuse to pass over a sheet that is built like those that were read as `tables`.

    The study might lose a reader or a modality with it.
    """
    sheet = file.sheets[title]
    example_title, example = next(iter(tables.items()))
    roles = file.columns.candidates(header)
    is_key = "truth" in roles and "truth" not in example.cells
    if is_key:
        return
    is_alike = _has_like_headings(header, example) or (
        len(tables) > 1 and _has_scored_cases(sheet, example)
    )
    if not is_alike:
        return
    lacking = [role for role in file.columns.needed if role not in roles] or ["score"]
    raise InputError(
        f"{file.path}, sheet {title}, row {_header_row(sheet, file.columns)}: there "
        f"is no column '{lacking[0]}' among {', '.join(map(cell_text, header))[:200]}, yet it "
        f"looks like the sheet {example_title}. If it holds reads, give it the same headings; if "
        f"not, choose the others with {keyword('sheet', list(tables))}"
    )


def _has_like_headings(header: list[Any], example: Table) -> bool:
    """Whether a header has headings like those that the example uses, all but one at most."""
    wanted = [name for name in example.header.names if name not in example.unused]
    names = [plain_name(name) for name in header]
    matched = sum(bool(difflib.get_close_matches(plain_name(name), names)) for name in wanted)
    return matched >= max(2, len(wanted) - 1) and len(names) >= len(wanted)


def _columns_and_rows(sheet: Sheet) -> list[list[str]]:
    """The texts of the filled cells of each column, and then those of each row."""
    columns: dict[int, list[str]] = {}
    for row in sheet.rows.values():
        for column, value in row.items():
            columns.setdefault(column, []).append(cell_text(value))
    rows = [[*map(cell_text, row.values())] for row in sheet.rows.values()]
    return [*columns.values(), *rows]


def _has_scored_cases(sheet: Sheet, example: Table) -> bool:
    """Whether a sheet lists the example's cases, with values like its scores, in any layout."""
    scores = [example.cells["score"]] if "score" in example.cells else list(example.wide.values())
    if "case" not in example.cells or not scores or example.cells.empty:
        return False
    cases = set(labels(example.cells["case"]).names) - {""}
    known = set(labels(pd.concat(scores)).names) - {""}
    numbers = pd.to_numeric(pd.Series([*known]), errors="coerce")

    def lists_cases(line: list[str]) -> bool:
        return len(cases.intersection(line)) >= _NEARLY_ALL * len(cases)

    def is_like_scores(line: list[str]) -> bool:
        heading, *cells = line
        if names_role(heading, "truth") or names_role(heading, "patient"):
            return False
        values = pd.Series(cells)
        is_within = pd.to_numeric(values, errors="coerce").between(numbers.min(), numbers.max())
        return (is_within | values.isin(known)).mean() >= _NEARLY_ALL

    lines = [line for line in _columns_and_rows(sheet) if len(line) > len(cases) / 2]
    line_of_cases = next(filter(lists_cases, lines), None)
    if line_of_cases is None:
        return False
    return any(is_like_scores(line) for line in lines if line is not line_of_cases)


def sheet_table(file: StudyFile, title: str, columns: Columns) -> Table:
    """The rows below a sheet's header, with their columns named by role."""
    sheet = file.sheets[title]
    name = f"{file.path}, sheet {title}"
    header_row = _header_row(sheet, columns)
    cells = _grid(sheet, name, header_row)
    table = Table(name, cells.loc[header_row + 1 :], "row", workbook=str(file.path)).by_role(
        list(cells.loc[header_row]),
        f"{name}, row {header_row}",
        columns,
        above=cells.loc[: header_row - 1],
        header_row=header_row,
        positions=[*map(get_column_letter, cells.columns)],
    )
    _refuse_what_is_not_shown(table, sheet)
    return table


def _grid(sheet: Sheet, name: str, header_row: int) -> pd.DataFrame:
    """The rows and columns that hold anything, by their numbers in the sheet.

    Below the header, a merged cell's value is copied to each of its columns.
    """
    rows = sorted(sheet.rows)
    columns = sorted({column for row in sheet.rows.values() for column in row})
    if fault := limits.excess((len(rows) * len(columns), "cells", limits.HELD_VALUES)):
        raise InputError(f"{name}: {fault}")
    values = [[sheet.rows[row].get(column, "") for column in columns] for row in rows]
    cells = pd.DataFrame(values, rows, columns, dtype=object)
    for span in sheet.merged:
        if span.max_col > span.min_col and span.min_row > header_row and span.min_col in cells:
            block = cells.loc[span.min_row : span.max_row]
            for column in block.loc[:, span.min_col + 1 : span.max_col]:
                cells.loc[block.index, column] = block[span.min_col]
    return cells


def _refuse_what_is_not_shown(table: Table, sheet: Sheet) -> None:
    """Refuse formulas that have no saved value, and reads in rows that the user cannot see."""
    used = pd.DataFrame({**dict(table.cells.items()), **table.wide}, table.cells.index)
    for role, column in used.items():
        if (row := first_row((column == UNSAVED).to_numpy())) is not None:
            what = "score" if role in table.wide else role
            cause = f"the {what} is a formula without a value; recalculate and save"
            raise table.fault(used.index[row], cause)
    hidden = used.index[(used != "").any(axis=1) & used.index.isin(sheet.hidden_rows)]
    if len(hidden):
        raise table.fault(
            hidden[0],
            f"{were(len(hidden), 'row')} hidden, filtered out or struck through "
            f"({listed([*map(str, hidden)])}); restore them if they belong to the study, or else "
            "delete them",
        )
