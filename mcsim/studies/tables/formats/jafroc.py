"""The workbooks of JAFROC and RJafroc: a sheet of truths, one of false marks, and one of true ones.

The newer layout also names the paradigm, and lists who read what. In an ROC workbook the ratings
show who did, so there the lists only serve as a check.
"""

import itertools
from dataclasses import replace

from mcsim.errors import InputError
from mcsim.studies.tables.cells import cell_text, first_row, labels
from mcsim.studies.tables.columns import HEADER_WITHIN, Columns, plain_name
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.formats.workbook import passed_over, sheet_table
from mcsim.studies.tables.lesion_table import names_no_lesion
from mcsim.studies.tables.located_columns import LocatedColumns
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.who_read import listed_ids

_SHEETS = ("fp", "nl"), ("tp", "ll"), ("truth",)
"""The titles that the sheets of absent cases, of present cases and of truths may have."""
_ONLY_ROC = (
    "an ROC workbook has one rating a case, and a free-response one says FROC under a heading "
    "Paradigm in its sheet of truths"
)
_PARADIGMS = "ROC", "FROC", "LROC"


def _titles(file: StudyFile) -> list[str]:
    """The titles of those of JAFROC's three sheets that the file has, and that are not empty."""
    titles = []
    for names in _SHEETS:
        matches = [title for title in file.sheets if title.strip().casefold() in names]
        if matches and file.sheets[matches[0]].rows:
            titles.append(matches[0])
    return titles


def recognises(file: StudyFile) -> bool:
    return file.is_workbook and not file.chosen_sheets and len(_titles(file)) == len(_SHEETS)


def _sheet(file: StudyFile, title: str, role: str, ending: str, needed: list[str]) -> Table:
    """A sheet's filled rows. The column whose heading has this `ending` plays the `role`."""
    top = itertools.islice(file.sheets[title].rows.values(), HEADER_WITHIN)
    names = [cell for row in top for cell in row.values() if plain_name(cell).endswith(ending)]
    table = sheet_table(file, title, Columns({role: names[0]} if names else None, needed))
    if lacking := [name for name in needed if name not in table.cells]:
        raise InputError(
            f"{table.header.place}: has no column for the {lacking[0]}, as JAFROC's have"
        )
    return table.rows((table.cells != "").any(axis=1))


def read(file: StudyFile) -> Table:
    titles = _titles(file)
    *rating_titles, truth_title = titles
    key = _sheet(file, truth_title, "truth", "lesion", ["case", "truth"])
    needed = ["reader", "modality", "case", "score"]
    sheets = [_sheet(file, title, "score", "rating", needed) for title in rating_titles]
    paradigm = _stated_paradigm(key) or _shown_paradigm(key, *sheets)
    if paradigm == "ROC":
        table = _ratings(file, key, truth_title, sheets)
    else:
        table = _marks(file, key, *sheets)
        table.has_forced_marks = paradigm == "LROC"
    others = [title for title, sheet in file.sheets.items() if sheet.rows and title not in titles]
    table.passed_over += passed_over(file, others)
    return table


def _marks(file: StudyFile, key: Table, false: Table, true: Table) -> Table:
    """The two sheets as one list of marks, with the table of lesions as its `key`."""
    located = LocatedColumns({})
    true = located.given_roles(true, "lesion")
    if "lesion" not in true.cells:
        raise InputError(f"{true.header.place}: has no column for the lesion, as JAFROC's have")
    lesions = labels(true.cells["lesion"])
    if (row := first_row(names_no_lesion(lesions, zero_is_none=True))) is not None:
        raise true.fault(true.cells.index[row], "a mark on this sheet must name its lesion")
    sheets = [replace(sheet, unused={}) for sheet in (false.with_columns(lesion=""), true)]
    marks = Table.joined(str(file.path), sheets)
    key = located.given_roles(key, "weight")
    unused = {name: own for name, own in key.unused.items() if _is_users_own(name)}
    marks.key = replace(key, cells=key.cells.rename(columns={"truth": "lesion"}), unused=unused)
    return marks


def _is_users_own(heading: str) -> bool:
    return plain_name(heading) != "paradigm" and not heading.startswith("column ")


def _ratings(file: StudyFile, key: Table, truth_title: str, sheets: list[Table]) -> Table:
    """The two sheets of an ROC workbook as one table."""
    _refuse_several_lesions(key)
    cases = labels(key.cells["case"]).texts
    lesions = labels(key.cells["truth"]).texts
    listed = set(zip(cases, lesions, strict=True))
    tables = []
    for truth, table in enumerate(sheets):
        for row, case in table.cells["case"].map(cell_text).items():
            if (case, str(truth)) not in listed:
                kind = "diseased" if truth else "non-diseased"
                raise table.fault(
                    row, f"{truth_title} does not list case '{case}' as {kind}; {_ONLY_ROC}"
                )
        table.unused = {}
        tables.append(table.with_columns(truth=truth))
    joined = Table.joined(str(file.path), tables)
    _refuse_unrated(key, joined)
    return joined


def _stated_paradigm(key: Table) -> str | None:
    """It stands in the first row, but a sort may have moved it."""
    for heading, column in key.unused.items():
        if plain_name(heading) != "paradigm":
            continue
        written = column.map(cell_text).str.upper()
        for paradigm in written[written.isin(_PARADIGMS)]:
            return paradigm
        for row, other in written[written != ""].items():
            raise key.fault(row, f"the paradigm is {other}, and mcsim reads ROC, FROC and LROC")
    return None


def _shown_paradigm(key: Table, false: Table, true: Table) -> str:
    """In the older layout. One surplus rating, or missing ones, may be slips in an ROC study."""
    lesions = labels(key.cells["truth"])
    if lesions.where(lambda name: name not in ("0", "1", "")).any():
        return "FROC"
    diseased = labels(key.cells["case"]).texts[lesions.texts == "1"]
    roles = ["reader", "modality", "case"]
    false_reads, true_reads = (sheet.cells[roles].map(cell_text) for sheet in (false, true))
    surplus = (false_reads.duplicated() | false_reads["case"].isin(diseased)).sum()
    return "FROC" if surplus > 1 and len(true_reads) else "ROC"


def _refuse_several_lesions(key: Table) -> None:
    lesions = labels(key.cells["truth"])
    if (row := first_row(lesions.where(lambda name: name not in ("0", "1")))) is not None:
        raise key.fault(key.cells.index[row], f"the LesionID is '{lesions.at(row)}'; {_ONLY_ROC}")


def _refuse_unrated(key: Table, rated: Table) -> None:
    """Refuse a read that the sheet of truths expects, and that has no row.

    In a free-response workbook, no mark means the lowest rating, and not a missing one.
    """
    reads = set(rated.cells[["reader", "modality", "case"]].map(cell_text).itertuples(index=False))
    all_readers = sorted({read.reader for read in reads})
    all_modalities = sorted({read.modality for read in reads})
    for row, cells in key.cells.map(cell_text).iterrows():
        case = cells["case"]
        readers = listed_ids(cells.get("reader", "")) or all_readers
        modalities = listed_ids(cells.get("modality", "")) or all_modalities
        for reader, modality in itertools.product(readers, modalities):
            if (reader, modality, case) not in reads:
                raise key.fault(
                    row,
                    f"reader '{reader}' has no rating in modality '{modality}' of case '{case}'; "
                    f"{_ONLY_ROC}. If the read is missing, give it a row with a blank rating.",
                )
