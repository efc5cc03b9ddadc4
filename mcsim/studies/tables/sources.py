"""A study's table from any source."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.studies.tables.cells import labels
from mcsim.studies.tables.columns import Columns, names_role, role_of
from mcsim.studies.tables.drawn_marks import holds_marks, marks_frame
from mcsim.studies.tables.findings import by_finding, findings_column
from mcsim.studies.tables.formats import FORMATS
from mcsim.studies.tables.formats.study_file import WORKBOOKS, StudyFile
from mcsim.studies.tables.located_columns import LocatedColumns
from mcsim.studies.tables.mark_table import reads_of_marks
from mcsim.studies.tables.numbering import numbered
from mcsim.studies.tables.outcome_table import for_outcome, without_truths
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import states_truth
from mcsim.studies.tables.reshaping import Files, all_tables, one_table
from mcsim.studies.tables.table_options import UTF_8, TableOptions
from mcsim.studies.tables.truth_table import with_truths

_FRAME = "DataFrame"
_SOURCES = str, os.PathLike, pd.DataFrame
_KEY_ROLES = "case", "truth", "patient"
type _Loaded = pd.DataFrame | tuple[Path, bytes]


def read_table(
    data: Any, options: TableOptions, by: Sequence[str] = (), outcome: str | None = None
) -> tuple[Table, dict[str, str]]:
    """One table with a row for each read, and the SHA-256 of each file that was read.

    One of the columns `by` may name each case's several findings, which then become cases.
    With an `outcome`, that column takes the place of the score.
    """
    if outcome is not None:
        options = for_outcome(options, outcome)
    located, options = LocatedColumns.taken_from(options)
    sources = _named(marks_frame(data) if holds_marks(data) else data)
    columns = _columns_of_reads(options)
    checksums: dict[str, str] = {}
    files: Files = {
        name: _tables(_loaded(source, checksums), columns, options.sheet or (), options.encoding)
        for name, source in sources.items()
    }
    name = _study_name(list(sources.values()))
    _refuse_idle_options(name, list(sources.values()), files, options)
    key = None if options.truth is None else _key(options, checksums)
    if "case" in columns.absent:
        files, key = _with_numbers(files, key)
    marks_and_key = None if outcome else _marks_and_key(name, files, key, located, options)
    if marks_and_key:
        located.refuse_unfound(name, list(marks_and_key))
        return reads_of_marks(*marks_and_key, options, by), checksums
    table = one_table(name, files, options, needs_truth=outcome is None)
    if findings := findings_column(key or table, by):
        table = by_finding(table, findings)
        if key is not None:
            key = by_finding(key, findings)
    if key is not None:
        table = with_truths(table, key, options)
    if outcome is None:
        table = located.given_roles(table, "localised")
    if "weight" in located.mapping:  # a column is never taken for sampling weights unasked
        table = located.given_roles(table, "weight")
    located.refuse_unfound(name, [table])
    return table if outcome is None else without_truths(table), checksums


def _marks_and_key(
    name: str, files: Files, key: Table | None, located: LocatedColumns, options: TableOptions
) -> tuple[Table, Table] | None:
    """The list of marks and the table of lesions, if the study is of that kind."""
    tables = all_tables(files)
    first = tables[0]
    if any(table.key is not None for table in tables):
        if len(tables) > 1 or key is not None or first.key is None:
            raise InputError(f"{name}: a JAFROC workbook of marks is a whole study; give it alone")
        return first, first.key
    if not any(located.heading(table, "lesion") for table in tables):
        if key is not None and located.lists_lesions(key):
            raise InputError(
                f"{first.header.place}: {key.name} lists lesions, so the marks need a column "
                f"'lesion' too, which is blank for a false mark; {role_of('NAME', 'lesion')} maps "
                "another name"
            )
        return None
    if key is None:
        _refuse_marks_alone(first)
        both = located.own_key(one_table(name, files, options))
    else:
        is_of_lesions = located.lists_lesions(key) or located.restates_truth(key, first)
        both = (one_table(name, files, options), key) if is_of_lesions else None
    if both is None:
        return None
    marks, key = both
    return located.given_roles(marks, "lesion"), located.given_roles(key, "lesion", "weight")


def _refuse_marks_alone(table: Table) -> None:
    """Refuse a table with a column of lesions, and no truth that could be meant."""
    has_truth_rows = "reader" in table.cells and states_truth(labels(table.cells["reader"])).any()
    has_columns = {"case", "score"} <= set(table.cells)
    if has_columns and not ("truth" in table.cells or has_truth_rows or len(table.unused) > 1):
        raise InputError(
            f"{table.header.place}: has a column of lesions and none for the truth. If these are "
            f"marks, give the table of every case's lesions as {keyword('truth', 'FILE')}; if that "
            f"column is the truth, give {role_of(next(iter(table.unused)), 'truth')}"
        )


def _study_name(sources: list[Any]) -> str:
    first = _FRAME if isinstance(sources[0], pd.DataFrame) else str(sources[0])
    return f"{first} and {len(sources) - 1} more" if len(sources) > 1 else first


def _columns_of_reads(options: TableOptions) -> Columns:
    needed = ["case"] if options.scores else ["case", "score"]
    if not (options.each or options.scores):
        needed.append("reader")
    mapping = dict(options.columns or {})
    truth_heading = mapping.get("truth")
    if options.truth is not None and truth_heading:
        scores = [str(name).casefold() for name in (mapping.get("score"), *(options.scores or ()))]
        if str(truth_heading).casefold() in scores or names_role(truth_heading, "score"):
            del mapping["truth"]  # it heads the truth only in the table of truths
    return Columns(mapping, needed, options.scores or ())


def _with_numbers(files: Files, key: Table | None) -> tuple[Files, Table | None]:
    """The tables of reads and any table of truths, with their cases numbered by row."""
    tables = all_tables(files)
    if key is not None:
        tables.append(key)
    in_order = iter(numbered(tables))
    files = {file: {sheet: next(in_order) for sheet in sheets} for file, sheets in files.items()}
    return files, next(in_order, None)


def _refuse_idle_options(
    name: str, sources: list[Any], files: Files, options: TableOptions
) -> None:
    """Refuse an option that would do nothing, since the user has some other table in mind."""
    tables = all_tables(files)
    if options.sheet is not None and not any(map(_is_workbook, sources)):
        raise InputError(f"{name}: is no workbook, so it has no {keyword('sheet')} to choose")
    has_text = any(map(_is_text, [*sources, options.truth]))
    if options.encoding != UTF_8 and not has_text:
        raise InputError(f"{name}: is no text file, so it takes no {keyword('encoding')}")
    maps_columns = any((options.columns or {}).values()) and options.truth is None
    if maps_columns and not any(table.header.names for table in tables):
        raise InputError(f"{name}: its format names no columns, so leave {keyword('columns')} out")
    if len(tables) == 1 and not options.scores and options.each in tables[0].cells:
        raise InputError(
            f"{name}: is one table, which names the {options.each} itself, so leave "
            f"{keyword('each')} out"
        )


def _is_workbook(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in WORKBOOKS


def _is_text(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and not _is_workbook(source)


def _are_sources(items: Iterable[Any]) -> bool:
    return all(isinstance(item, _SOURCES) for item in items)


def _named(data: Any) -> dict[str, Any]:
    """Each source under a name of its own, which may become a reader's or a modality's.

    A file is called by its stem, or if stems are repeated by its folder, or else by its path.
    A DataFrame is called by its number in the list.
    """
    if isinstance(data, dict) and data and _are_sources(data.values()):
        return {str(name): source for name, source in data.items()}
    sources = list(data) if isinstance(data, list | tuple) and data else [data]
    if not _are_sources(sources):
        raise InputError(f"this needs a study, as a path or a DataFrame, not {type(data).__name__}")
    paths = [
        Path(str(number) if isinstance(source, pd.DataFrame) else source)
        for number, source in enumerate(sources, 1)
    ]
    stems = [path.stem for path in paths]
    folders = [path.parent.name for path in paths]
    whole_paths = [str(path) for path in paths]
    for names in (stems, folders, whole_paths):
        if len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    raise InputError(f"{max(paths, key=paths.count)}: is named twice")


def _key(options: TableOptions, checksums: dict[str, str]) -> Table:
    """The table of truths that the option `truth` names."""
    (source,) = _named([options.truth]).values()
    loaded = _loaded(source, checksums)
    mapped = {role: name for role, name in (options.columns or {}).items() if role in _KEY_ROLES}
    # The key may call its cases by their usual name, and be one sheet among those of the reads.
    with_usual_case = {role: name for role, name in mapped.items() if role != "case"}
    candidates: list[Table] = []
    for mapping in [mapped, with_usual_case] if "case" in mapped else [mapped]:
        columns = Columns(mapping, ["case", "truth"])
        candidates += _tables(loaded, columns, (), options.encoding, is_key=True).values()
    wants_case = mapped.get("case") != ""

    def drawbacks(table: Table) -> tuple[bool, bool]:
        has_case = "case" in table.cells
        return has_case != wants_case, "score" in table.cells

    return min(candidates, key=drawbacks)


def _loaded(source: Any, checksums: dict[str, str]) -> _Loaded:
    """Read a file's bytes, and add their checksum to `checksums`. A DataFrame is left as it is.

    Nothing else opens the file, since a pipe gives its bytes only once.
    """
    if isinstance(source, pd.DataFrame):
        return source
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{path}: is past the limit of {limits.TABLE_BYTES >> 20} MiB")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    checksums[str(path)] = hashlib.sha256(content).hexdigest()
    return path, content


def _tables(
    source: _Loaded, columns: Columns, sheets: tuple[str, ...], encoding: str, is_key: bool = False
) -> dict[str, Table]:
    """A source's tables by the titles of their sheets. A lone table has an empty title."""
    if isinstance(source, pd.DataFrame):
        return {"": _frame_table(source, columns)}
    path, content = source
    file = StudyFile(path, content, columns, sheets, encoding, is_key)
    file_format = next(kind for kind in FORMATS if kind.recognises(file))
    found = file_format.read(file)
    return found if isinstance(found, dict) else {"": found}


def _frame_table(frame: pd.DataFrame, columns: Columns) -> Table:
    index_holds_columns = any(frame.index.names) and not set(frame.index.names) & set(frame)
    if index_holds_columns:
        frame = frame.reset_index()
    if not frame.index.is_unique:  # rows are found by their labels
        frame = frame.reset_index(drop=True)
    return Table(_FRAME, frame, "row").by_role(list(frame), _FRAME, columns)
