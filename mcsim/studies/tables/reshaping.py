"""From a file a reader, a sheet a modality or a column a reader to one row a read."""

import difflib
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


def _roles(files: Files, options: TableOptions) -> dict[str, str]:
    """What the files, the sheets and the columns of scores stand for, if for anything.

    `each` goes to the outermost of them, and the other role to the next. If there are more of
    them than roles that lack a column, the outer ones only divide the table.
    """
    tables = [table for sheets in files.values() for table in sheets.values()]
    has_sheets = any(len(sheets) > 1 for sheets in files.values())
    several = {"file": len(files) > 1, "sheet": has_sheets, "column": options.scores}
    ways = [way for way, has_several in several.items() if has_several] or ["file"]
    if options.each is None:
        if has_sheets and all("reader" in table.cells or options.scores for table in tables):
            titles = next(sheets for sheets in files.values() if len(sheets) > 1)
            title, table = next(iter(titles.items()))
            name = table.name.removesuffix(f", sheet {title}")
            raise InputError(
                f"{name}: {', '.join(sorted(titles))} each hold a study; choose a "
                f"{keyword('sheet')}, or if each is a modality, use {again_with(each='modality')}"
            )
        if options.scores and "reader" in tables[0].cells:
            raise InputError(
                f"{tables[0].header[0]}: has a column for the reader, so its columns of scores are "
                f"no readers; if they are modalities, use {again_with(each='modality')}"
            )
        return {"column": "reader"} if options.scores else {}
    order = ["reader", "modality"] if options.each == "reader" else ["modality", "reader"]
    roles = [role for role in order if not all(role in table.cells for table in tables)]
    if options.scores and not roles:
        raise InputError(
            f"{tables[0].header[0]}: names the reader and the modality, so it is not wide"
        )
    roles = roles[: len(ways)] if options.each in roles or options.scores else []
    return dict(zip(ways[len(ways) - len(roles) :], roles, strict=True))


def _refuse_lacking_scores(tables: list[Table], options: TableOptions) -> None:
    for name in options.scores or ():
        if not any(name in table.wide for table in tables):
            place, names = tables[0].header
            raise InputError(f"{place}: there is no column '{name}'; {suggestion(name, names)}")
    for table in tables:
        if options.scores and not table.wide:
            raise lacking(table, ["score"], {"score": options.scores[0]})
        for name in (name for name in options.scores or () if name not in table.wide):
            elsewhere = {own for other in tables if name in other.wide for own in other.header[1]}
            new = [own for own in table.unused if own not in elsewhere]
            alike = difflib.get_close_matches(name, new)
            if alike or (alike := [own for own in new if _is_of_numbers(table.unused[own])]):
                raise InputError(
                    f"{table.header[0]}: has no column '{name}' as the others do, but has "
                    f"'{alike[0]}'. If they are one, write them alike; if they are two, list both "
                    f"under {keyword('scores')}; if it holds no scores, remove it"
                )


def _is_of_numbers(column: pd.Series) -> bool:
    return bool(column.map(is_number).mean() > 0.5)


def _checked(table: Table, options: TableOptions, has_truths: bool, has_sheets: bool) -> Table:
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
    """One reader in two files, with nothing to say which modality each holds."""
    if len(tables) < 2 or tables[0].one_modality or any("modality" in t.cells for t in tables):
        return
    readers = [(name, t.name) for t in tables for name in labels(t.cells["reader"]).names]
    found = pd.DataFrame([pair for pair in readers if pair[0] and not is_truth_reader(pair[0])])
    if len(found) and found[0].duplicated().any():
        reader, name = found[found[0].duplicated()].iloc[0]
        raise InputError(
            f"{name}: reader '{reader}' is also in another table, and none names a "
            f"modality. If there "
            f"is only one, give {role_of('', 'modality')}; if each table holds one, use "
            f"{again_with(each='modality')}"
        )


def one_table(name: str, files: Files, options: TableOptions) -> Table:
    _refuse_lacking_scores([t for sheets in files.values() for t in sheets.values()], options)
    roles = _roles(files, options)
    parts = []
    for file, sheets in files.items():
        for sheet, table in sheets.items():
            names = {"file": file, "sheet": sheet}
            parts += _long_parts(table, {role: names.get(way) for way, role in roles.items()})
    has_truths = any(_has_truth_rows(part) for part in parts)
    has_sheets = any(len(sheets) > 1 for sheets in files.values())
    tables = [_checked(part, options, has_truths, has_sheets) for part in parts]
    _refuse_arms_in_files(tables)
    if roles:
        tables = [_without_empty_rows(table) for table in tables]
    joined = Table.joined(name, tables)
    for way in roles.keys() & {"file", "sheet"}:
        refuse_copies(joined, roles[way])
    joined.passed_over += [f"{table.name} has no rows." for table in tables if table.cells.empty]
    return joined


def _long_parts(table: Table, added: dict[str, str | None]) -> list[Table]:
    """One for each column of scores. `added` gives IDs by role, and None for the column's name."""
    parts = []
    for column, scores in table.wide.items() or [("", None)]:
        ids = {role: column if own is None else own for role, own in added.items()}
        part = table.with_columns(**{role: ids[role] for role in ids if role not in table.cells})
        if scores is not None:
            part = replace(part.with_columns(score=scores), name=f"{table.name}, column {column}")
        parts.append(part)
    return parts


def _without_empty_rows(table: Table) -> Table:
    """They no longer look empty, once they have been given a reader or a modality."""
    return table.rows(~(labels(table.cells["case"]).blank & labels(table.cells["score"]).blank))
