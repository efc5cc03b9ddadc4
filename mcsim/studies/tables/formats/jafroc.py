"""The ROC workbooks of JAFROC and RJafroc: a sheet of truths, and one of ratings for each truth.

The newer layout also lists who read what. The ratings show that, so it only serves as a check.
"""

import itertools
import re

import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.cells import cell_text, first_row, labels
from mcsim.studies.tables.columns import HEADER_WITHIN, Columns, plain_name
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.formats.workbook import passed_over, sheet_table
from mcsim.studies.tables.raw_table import Table

_SHEETS = ("fp", "nl"), ("tp", "ll"), ("truth",)
"""The titles that the sheets of absent cases, of present cases and of truths may have."""
_ONLY_ROC = "mcsim reads ROC workbooks, with one rating a case, and not FROC, LROC or ROI ones"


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
    _refuse_other_paradigms(key)
    cases = labels(key.cells["case"]).texts
    lesions = labels(key.cells["truth"]).texts
    listed = set(zip(cases, lesions, strict=True))
    tables = []
    for truth, title in enumerate(rating_titles):
        table = _sheet(file, title, "score", "rating", ["reader", "modality", "case", "score"])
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
    others = [title for title, sheet in file.sheets.items() if sheet.rows and title not in titles]
    joined.passed_over += passed_over(file, others)
    return joined


def _refuse_other_paradigms(key: Table) -> None:
    """Refuse a sheet of truths that names another paradigm, or has several lesions in a case."""
    for row, paradigm in key.unused.get("Paradigm", pd.Series()).head(1).items():
        if cell_text(paradigm).upper() not in ("ROC", ""):
            raise key.fault(row, f"the paradigm is {paradigm}; {_ONLY_ROC}")
    lesions = labels(key.cells["truth"])
    if (row := first_row(lesions.where(lambda name: name not in ("0", "1")))) is not None:
        raise key.fault(key.cells.index[row], f"the LesionID is '{lesions.at(row)}'; {_ONLY_ROC}")


def _listed_ids(cell: str | None, everyone: list[str]) -> list[str]:
    """The IDs in a cell such as "(1, 2, 3)". A blank cell, or none, stands for `everyone`."""
    if not cell:
        return everyone
    return [name.strip() for name in re.sub(r"[()\[\]]", "", cell).split(",")]


def _refuse_unrated(key: Table, rated: Table) -> None:
    """Refuse a read that the sheet of truths expects, and that has no row.

    In a free-response workbook, no mark means the lowest rating, and not a missing one.
    """
    reads = set(rated.cells[["reader", "modality", "case"]].map(cell_text).itertuples(index=False))
    all_readers = sorted({read.reader for read in reads})
    all_modalities = sorted({read.modality for read in reads})
    for row, cells in key.cells.map(cell_text).iterrows():
        case = cells["case"]
        readers = _listed_ids(cells.get("reader"), all_readers)
        modalities = _listed_ids(cells.get("modality"), all_modalities)
        for reader, modality in itertools.product(readers, modalities):
            if (reader, modality, case) not in reads:
                raise key.fault(
                    row,
                    f"reader '{reader}' has no rating in modality '{modality}' of case '{case}'; "
                    f"{_ONLY_ROC}. If the read is missing, give it a row with a blank rating.",
                )
