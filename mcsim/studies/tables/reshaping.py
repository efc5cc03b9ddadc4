"""From a file a reader, a sheet a modality or a column a reader to one row a read."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from mcsim.errors import InputError, again_with, keyword, suggestion
from mcsim.studies.tables.cells import is_number, labels
from mcsim.studies.tables.columns import role_of
from mcsim.studies.tables.copies import refuse_copies
from mcsim.studies.tables.diagnosis import lacking
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import is_truth_reader, states_truth
from mcsim.studies.tables.table_options import TableOptions

Files = dict[str, dict[str, Table]]
"""Tables by the names of their files, and then of their sheets."""


def all_tables(files: Files) -> list[Table]:
    return [table for sheets in files.values() for table in sheets.values()]


def _has_sheets(files: Files) -> bool:
    return any(len(sheets) > 1 for sheets in files.values())


def _roles_of_divisions(files: Files, options: TableOptions) -> dict[str, str]:
    """The role, if any, that each "file", each "sheet" and each "column" of scores stands for.

    The role that `each` names goes to the outermost of these divisions, and the other role to the
    next. If there are more divisions than roles that lack a column, the outer ones get no role.
    """
    if options.each is None:
        _refuse_unexplained_divisions(files, options)
        return {"column": "reader"} if options.scores else {}
    tables = all_tables(files)
    order = ["reader", "modality"] if options.each == "reader" else ["modality", "reader"]
    roles = [role for role in order if not all(role in table.cells for table in tables)]
    if options.scores and not roles:
        raise InputError(
            f"{tables[0].header.place}: names the reader and the modality, so it is not wide"
        )
    if options.each not in roles and not options.scores:
        return {}
    several = {"file": len(files) > 1, "sheet": _has_sheets(files), "column": options.scores}
    divisions = [division for division, has_several in several.items() if has_several] or ["file"]
    roles = roles[: len(divisions)]
    innermost = divisions[len(divisions) - len(roles) :]
    return dict(zip(innermost, roles, strict=True))


def _refuse_unexplained_divisions(files: Files, options: TableOptions) -> None:
    """Refuse sheets, or columns of scores, whose meaning is unclear without `each`."""
    tables = all_tables(files)
    are_whole_studies = options.scores or all("reader" in table.cells for table in tables)
    for sheets in files.values():
        if len(sheets) > 1 and are_whole_studies:
            first = next(iter(sheets.values()))
            raise InputError(
                f"{first.workbook or first.name}: {', '.join(sorted(sheets))} each hold a study; "
                f"choose a {keyword('sheet')}, or if each is a modality, use "
                f"{again_with(each='modality')}"
            )
    if options.scores and "reader" in tables[0].cells:
        raise InputError(
            f"{tables[0].header.place}: has a column for the reader, so its columns of scores are "
            f"no readers; if they are modalities, use {again_with(each='modality')}"
        )


def _refuse_lacking_scores(tables: list[Table], headings: Sequence[str]) -> None:
    """Refuse a column of scores that no table has, or that one may have under another heading."""
    for heading in headings:
        if not any(heading in table.wide for table in tables):
            place, names = tables[0].header
            hint = suggestion(heading, names)
            raise InputError(f"{place}: there is no column '{heading}'; {hint}")
    for table in tables:
        if not table.wide:
            raise lacking(table, ["score"], {"score": headings[0]})
        for heading in headings:
            if heading not in table.wide:
                _refuse_renamed_scores(table, heading, tables)


def _refuse_renamed_scores(table: Table, heading: str, tables: list[Table]) -> None:
    """Refuse a table that lacks a column of scores, but has one like it that the others lack."""
    elsewhere = {name for other in tables if heading in other.wide for name in other.header.names}
    new = [name for name in table.unused if name not in elsewhere]
    alike = difflib.get_close_matches(heading, new)
    if not alike:
        alike = [name for name in new if _is_of_numbers(table.unused[name])]
    if alike:
        raise InputError(
            f"{table.header.place}: has no column '{heading}' as the others do, but has "
            f"'{alike[0]}'. If they are one, write them alike; if they are two, list both "
            f"under {keyword('scores')}; if it holds no scores, remove it"
        )


def _is_of_numbers(column: pd.Series) -> bool:
    return bool(column.map(is_number).mean() > 0.5)


def _checked(table: Table, options: TableOptions, has_truths: bool, has_sheets: bool) -> Table:
    """The table, if it has all the columns that it needs.

    `has_truths` says whether some table of the study has rows that state the truth, or none is
    needed.
    """
    mapped = {role: name for role, name in (options.columns or {}).items() if name}
    if "reader" in table.cells and "truth" not in table.cells:
        table = replace(table, truth_in_rows=table.truth_in_rows or _has_truth_rows(table))
    needed = ["case", "score", "reader", *mapped]
    if options.truth is not None:
        needed = [role for role in needed if role not in ("truth", "patient")]
    elif not (has_truths or table.truth_in_rows):
        needed.append("truth")
    if lacks := [role for role in dict.fromkeys(needed) if role not in table.cells]:
        raise lacking(table, lacks, mapped, has_sheets)
    return table


def _has_truth_rows(table: Table) -> bool:
    return "reader" in table.cells and bool(states_truth(labels(table.cells["reader"])).any())


def _refuse_arms_in_files(tables: list[Table]) -> None:
    """Refuse one reader in two tables, if nothing says which modality each table holds."""
    if len(tables) < 2 or tables[0].one_modality:
        return
    if any("modality" in table.cells for table in tables):
        return
    seen = set()
    for table in tables:
        for reader in labels(table.cells["reader"]).names:
            if reader in seen:
                raise InputError(
                    f"{table.name}: reader '{reader}' is also in another table, and none names a "
                    f"modality. If there is only one, give {role_of('', 'modality')}; if each "
                    f"table holds one, use {again_with(each='modality')}"
                )
            if reader and not is_truth_reader(reader):
                seen.add(reader)


def one_table(name: str, files: Files, options: TableOptions, needs_truth: bool = True) -> Table:
    """All the tables of a study as one, called `name`, that has a row for each read."""
    if options.scores:
        _refuse_lacking_scores(all_tables(files), options.scores)
    roles = _roles_of_divisions(files, options)
    parts = []
    for file, sheets in files.items():
        for sheet, table in sheets.items():
            parts += _long_parts(table, file, sheet, roles)
    has_truths = not needs_truth or any(_has_truth_rows(part) for part in parts)
    has_sheets = _has_sheets(files)
    tables = [_checked(part, options, has_truths, has_sheets) for part in parts]
    _refuse_arms_in_files(tables)
    if roles:
        tables = [_without_empty_rows(table) for table in tables]
    joined = Table.joined(name, tables)
    for division in ("file", "sheet"):
        if division in roles:
            refuse_copies(joined, roles[division])
    joined.passed_over += [f"{table.name} has no rows." for table in tables if table.cells.empty]
    return joined


def _long_parts(table: Table, file: str, sheet: str, roles: dict[str, str]) -> list[Table]:
    """A table for each column of scores, with the IDs that its file, sheet and column stand for."""

    def with_ids(column: str) -> Table:
        names = {"file": file, "sheet": sheet, "column": column}
        ids = {role: names[division] for division, role in roles.items() if role not in table.cells}
        return table.with_columns(**ids)

    if not table.wide:
        return [with_ids("")]
    return [
        replace(with_ids(column).with_columns(score=scores), name=f"{table.name}, column {column}")
        for column, scores in table.wide.items()
    ]


def _without_empty_rows(table: Table) -> Table:
    """Drop the rows that were empty before they were given a reader or a modality."""
    is_empty = labels(table.cells["case"]).blank & labels(table.cells["score"]).blank
    return table.rows(~is_empty)
