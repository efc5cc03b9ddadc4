"""A study's table from any source."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.studies.tables.columns import Columns, names_role
from mcsim.studies.tables.findings import by_finding, findings_column
from mcsim.studies.tables.formats import FORMATS
from mcsim.studies.tables.formats.study_file import WORKBOOKS, StudyFile
from mcsim.studies.tables.numbering import numbered
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reshaping import Files, one_table
from mcsim.studies.tables.table_options import UTF_8, TableOptions
from mcsim.studies.tables.truth_table import with_truths

_FRAME = "DataFrame"
_SOURCES = str, os.PathLike, pd.DataFrame
type _Loaded = pd.DataFrame | tuple[Path, bytes]


def read_table(
    data: Any, options: TableOptions, by: Sequence[str] = ()
) -> tuple[Table, dict[str, str]]:
    """One table with a row a read, and the SHA-256 of each file. A column of `by` may name a
    case's several findings."""
    sources = _named(data)
    columns = _columns_of_reads(options)
    checksums: dict[str, str] = {}
    files: Files = {
        name: _tables(_loaded(source, checksums), columns, options.sheet or (), options.encoding)
        for name, source in sources.items()
    }
    names = [
        _FRAME if isinstance(source, pd.DataFrame) else str(source) for source in sources.values()
    ]
    name = names[0] + f" and {len(names) - 1} more" * (len(names) > 1)
    _refuse_idle_options(name, list(sources.values()), files, options)
    key = None if options.truth is None else _key(options, checksums)
    if "case" in columns.absent:
        files, key = _with_numbers(files, key)
    table = one_table(name, files, options)
    if findings := findings_column(key or table, by):
        table = by_finding(table, findings)
        key = key and by_finding(key, findings)
    if key is not None:
        table = with_truths(table, key, options)
    return table, checksums


def _columns_of_reads(options: TableOptions) -> Columns:
    needed = ["case"] if options.scores else ["case", "score"]
    if not (options.each or options.scores):
        needed.append("reader")
    mapping = dict(options.columns or {})
    if options.truth is not None and (heading := mapping.get("truth")):
        scores = [str(name).casefold() for name in (mapping.get("score"), *(options.scores or ()))]
        if str(heading).casefold() in scores or names_role(heading, "score"):
            del mapping["truth"]  # it is the heading of the truth in its own table alone
    return Columns(mapping, needed, options.scores or ())


def _with_numbers(files: Files, key: Table | None) -> tuple[Files, Table | None]:
    tables = [table for sheets in files.values() for table in sheets.values()]
    found = iter(numbered(tables if key is None else [*tables, key]))
    files = {file: {sheet: next(found) for sheet in sheets} for file, sheets in files.items()}
    return files, next(found, None)


def _refuse_idle_options(
    name: str, sources: list[Any], files: Files, options: TableOptions
) -> None:
    """An option that would do nothing shows that the user has some other table in mind."""
    tables = [table for sheets in files.values() for table in sheets.values()]
    if options.sheet is not None and not any(map(_is_workbook, sources)):
        raise InputError(f"{name}: is no workbook, so it has no {keyword('sheet')} to choose")
    has_text = any(map(_is_text, [*sources, options.truth]))
    if options.encoding != UTF_8 and not has_text:
        raise InputError(f"{name}: is no text file, so it takes no {keyword('encoding')}")
    maps_columns = any((options.columns or {}).values()) and options.truth is None
    if maps_columns and not any(table.header[1] for table in tables):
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


def _named(data: Any) -> dict[str, Any]:
    """A file is called by its name without the ending, or by its folder if those are alike."""
    if isinstance(data, dict) and data and all(isinstance(v, _SOURCES) for v in data.values()):
        return {str(name): source for name, source in data.items()}
    sources = list(data) if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(source, _SOURCES) for source in sources):
        raise InputError(f"this needs a study, as a path or a DataFrame, not {type(data).__name__}")
    paths = [Path(str(i) if isinstance(s, pd.DataFrame) else s) for i, s in enumerate(sources, 1)]
    for names in ([p.stem for p in paths], [p.parent.name for p in paths], [*map(str, paths)]):
        if len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    raise InputError(f"{max(paths, key=paths.count)}: is named twice")


def _key(options: TableOptions, checksums: dict[str, str]) -> Table:
    (source,) = _named([options.truth]).values()
    loaded = _loaded(source, checksums)
    mapped = {r: n for r, n in (options.columns or {}).items() if r in ("case", "truth", "patient")}
    attempts = (
        _tables(loaded, Columns(mapping, ["case", "truth"]), (), options.encoding, is_key=True)
        for mapping in (mapped, {role: name for role, name in mapped.items() if role != "case"})
    )
    # The key may call its cases by their usual name, and be one sheet among those of the reads.
    keys = [key for tables in attempts for key in tables.values()]
    wants_case = mapped.get("case") != ""
    return min(keys, key=lambda key: (("case" in key.cells) != wants_case, "score" in key.cells))


def _loaded(source: Any, checksums: dict[str, str]) -> _Loaded:
    """A file's bytes are read here alone, since a pipe gives them only once."""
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
    if isinstance(source, pd.DataFrame):
        named_index = any(source.index.names) and not set(source.index.names) & set(source)
        frame = source.reset_index() if named_index else source
        frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
        return {"": Table(_FRAME, frame, "row").by_role(list(frame), _FRAME, columns)}
    path, content = source
    file = StudyFile(path, content, columns, sheets, encoding, is_key)
    found = next(kind for kind in FORMATS if kind.recognises(file)).read(file)
    return found if isinstance(found, dict) else {"": found}
