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

_MOST = 0.9


def recognises(file: StudyFile) -> bool:
    return file.is_workbook


def read(file: StudyFile) -> dict[str, Table]:
    """The chosen sheets; or those whose headers name all that is needed; or else the nearest."""
    columns = file.columns
    for title in file.chosen_sheets:
        if title not in file.sheets:
            hint = suggestion(title, file.sheets)
            raise InputError(f"{file.path}: has no sheet '{title}'; {hint}")
        if not file.sheets[title].rows:
            raise InputError(f"{file.path}, sheet {title}: is empty")
    headers = {
        title: list(sheet.rows[_header_row(sheet, columns)].values())
        for title, sheet in file.sheets.items()
        if sheet.rows
    }
    if not headers:
        raise InputError(f"{file.path}: is empty")
    shown = [title for title in headers if not file.sheets[title].is_hidden]
    titles = list(file.chosen_sheets)
    if not titles:
        eligible = list(headers) if file.is_key or not shown else shown
        eligible.sort(key=lambda title: title not in shown)
        best = max(columns.likeness(headers[title]) for title in eligible)
        titles = [title for title in eligible if columns.is_header(headers[title])]
        titles = titles or [title for title in eligible if columns.likeness(headers[title]) == best]
    tables = {title: sheet_table(file, title, columns) for title in titles}
    others = [title for title in headers if title not in titles]
    if columns.is_header(headers[titles[0]]) and not (file.chosen_sheets or file.is_key):
        for title in (title for title in others if title in shown):
            _refuse_lost_reads(file, title, headers[title], tables)
    tables[titles[0]].passed_over += passed_over(file, others)
    return tables


def passed_over(file: StudyFile, titles: list[str]) -> list[str]:
    """Sentences on these sheets, which were not read."""
    hidden = [title for title in titles if file.sheets[title].is_hidden]
    shown = [title for title in titles if title not in hidden]
    why = "were not chosen" if file.chosen_sheets else "hold no reads"
    kinds = {f"Sheets that {why}": shown, "Hidden sheets, which were not read": hidden}
    return [f"{kind}: {', '.join(names)}." for kind, names in kinds.items() if names]


def _header_row(sheet: Sheet, columns: Columns) -> int:
    top = heapq.nsmallest(HEADER_WITHIN, sheet.rows)
    return max(top, key=lambda number: columns.likeness(list(sheet.rows[number].values())))


def _refuse_lost_reads(
    file: StudyFile, title: str, header: list[Any], tables: dict[str, Table]
) -> None:
    """A sheet that is built like the others must not cost the study a reader or a modality."""
    model_title, model = next(iter(tables.items()))
    wanted = [name for name in model.header[1] if name not in model.unused]
    roles = file.columns.candidates(header)
    if "truth" in roles and "truth" not in model.cells:  # it is their key
        return
    names = [plain_name(name) for name in header]
    unlike = [name for name in wanted if not difflib.get_close_matches(plain_name(name), names)]
    has_headings = len(unlike) <= 1 < len(wanted) - len(unlike) and len(names) >= len(wanted)
    if not (has_headings or (len(tables) > 1 and _has_scored_cases(file.sheets[title], model))):
        return
    lacking = [role for role in file.columns.needed if role not in roles] or ["score"]
    raise InputError(
        f"{file.path}, sheet {title}, row {_header_row(file.sheets[title], file.columns)}: there "
        f"is no column '{lacking[0]}' among {', '.join(map(cell_text, header))[:200]}, yet it "
        f"looks like the sheet {model_title}. If it holds reads, give it the same headings; if "
        f"not, choose the others with {keyword('sheet', list(tables))}"
    )


def _has_scored_cases(sheet: Sheet, model: Table) -> bool:
    """Whether it lists the model's cases with values like its scores, in any layout."""
    scores = [model.cells["score"]] if "score" in model.cells else list(model.wide.values())
    if "case" not in model.cells or not scores or model.cells.empty:
        return False
    cases = set(labels(model.cells["case"]).names) - {""}
    known = set(labels(pd.concat(scores)).names) - {""}
    numbers = pd.to_numeric(pd.Series([*known]), errors="coerce")
    columns: dict[int, list[str]] = {}
    for row in sheet.rows.values():
        for column, value in row.items():
            columns.setdefault(column, []).append(cell_text(value))
    rows = [[*map(cell_text, row.values())] for row in sheet.rows.values()]
    lines = [line for line in (*columns.values(), *rows) if len(line) > len(cases) / 2]
    of_cases = [line for line in lines if len(cases.intersection(line)) >= _MOST * len(cases)]

    def is_like_scores(line: list[str]) -> bool:
        values = pd.Series(line[1:])
        is_within = pd.to_numeric(values, errors="coerce").between(numbers.min(), numbers.max())
        is_other_role = any(names_role(line[0], role) for role in ("truth", "patient"))
        return not is_other_role and (is_within | values.isin(known)).mean() >= _MOST

    return bool(of_cases) and any(is_like_scores(line) for line in lines if line is not of_cases[0])


def sheet_table(file: StudyFile, title: str, columns: Columns) -> Table:
    sheet = file.sheets[title]
    name = f"{file.path}, sheet {title}"
    number = _header_row(sheet, columns)
    used = sorted({column for row in sheet.rows.values() for column in row})
    if fault := limits.excess((len(sheet.rows) * len(used), "cells", limits.HELD_VALUES)):
        raise InputError(f"{name}: {fault}")
    numbers = sorted(sheet.rows)
    values = [[sheet.rows[row].get(column, "") for column in used] for row in numbers]
    cells = pd.DataFrame(values, numbers, used, dtype=object)
    for span in sheet.merged:  # one that spans headings or a title is left as it is
        if span.max_col > span.min_col and span.min_row > number and span.min_col in cells:
            block = cells.loc[span.min_row : span.max_row]
            for column in block.loc[:, span.min_col + 1 : span.max_col]:
                cells.loc[block.index, column] = block[span.min_col]
    table = Table(name, cells.loc[number + 1 :], "row").by_role(
        list(cells.loc[number]),
        f"{name}, row {number}",
        columns,
        above=cells.loc[: number - 1],
        header_row=number,
        positions=[*map(get_column_letter, used)],
    )
    _refuse_what_is_not_shown(table, sheet)
    return table


def _refuse_what_is_not_shown(table: Table, sheet: Sheet) -> None:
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
