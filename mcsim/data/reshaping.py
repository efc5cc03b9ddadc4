"""From a file a reader, a sheet a modality or a column a reader to one row a read."""

from dataclasses import replace

import pandas as pd

from mcsim.data.cells import labels
from mcsim.data.columns import role_of
from mcsim.data.diagnosis import lacking
from mcsim.data.options import TableOptions
from mcsim.data.reads import TRUTH_READERS, states_truth
from mcsim.data.table import Table
from mcsim.errors import InputError, again_with, keyword, suggestion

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
            raise lacking(table, "score", options.scores[0])


def _checked(table: Table, options: TableOptions, has_sheets: bool) -> Table:
    mapped = {role: name for role, name in (options.columns or {}).items() if name}
    for role in ("case", "score", "reader", *mapped):
        is_in_key = options.truth is not None and role in ("truth", "patient")
        if role not in table.cells and not is_in_key:
            raise lacking(table, role, str(mapped.get(role, role)), has_sheets)
    if "truth" in table.cells or table.truth_in_rows:
        return table
    if states_truth(labels(table.cells["reader"])).any():
        return replace(table, truth_in_rows=True)
    return table


def _refuse_arms_in_files(tables: list[Table]) -> None:
    """One reader in two files, with nothing to say which modality each holds."""
    if len(tables) < 2 or tables[0].one_modality or any("modality" in t.cells for t in tables):
        return
    readers = [(name, t.name) for t in tables for name in labels(t.cells["reader"]).names]
    found = pd.DataFrame([pair for pair in readers if pair[0] not in ("", *TRUTH_READERS)])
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
    roles, tables = _roles(files, options), []
    for file, sheets in files.items():
        for sheet, table in sheets.items():
            for column, scores in table.wide.items() or [("", None)]:
                names = {"file": file, "sheet": sheet, "column": column}
                added = {role: names[way] for way, role in roles.items() if role not in table.cells}
                part = table.with_columns(**added) if added else table
                if scores is not None:
                    part = replace(
                        part.with_columns(score=scores), name=f"{table.name}, column {column}"
                    )
                tables.append(_checked(part, options, len(sheets) > 1))
    untold = [table for table in tables if "truth" not in table.cells]
    if untold and options.truth is None and not any(table.truth_in_rows for table in tables):
        raise lacking(untold[0], "truth", "truth")
    _refuse_arms_in_files(tables)
    return Table.joined(name, [_without_empty_rows(t) for t in tables] if roles else tables)


def _without_empty_rows(table: Table) -> Table:
    """They no longer look empty, once they have been given a reader or a modality."""
    return table.rows(~(labels(table.cells["case"]).blank & labels(table.cells["score"]).blank))
