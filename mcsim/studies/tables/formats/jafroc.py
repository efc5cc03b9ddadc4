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
_ONLY_ROC = "mcsim reads ROC workbooks, with one rating a case, and not FROC, LROC or ROI ones"


def _titles(file: StudyFile) -> list[str]:
    found = [[t for t in file.sheets if t.strip().casefold() in names] for names in _SHEETS]
    return [titles[0] for titles in found if titles and file.sheets[titles[0]].rows]


def recognises(file: StudyFile) -> bool:
    return file.is_workbook and not file.chosen_sheets and len(_titles(file)) == len(_SHEETS)


def _sheet(file: StudyFile, title: str, role: str, ending: str, needed: list[str]) -> Table:
    """With the column whose name has this ending in that role."""
    top = itertools.islice(file.sheets[title].rows.values(), HEADER_WITHIN)
    names = [cell for row in top for cell in row.values() if plain_name(cell).endswith(ending)]
    table = sheet_table(file, title, Columns({role: names[0]} if names else None, needed))
    if lacking := [name for name in needed if name not in table.cells]:
        raise InputError(f"{table.header[0]}: has no column for the {lacking[0]}, as JAFROC's have")
    return table.rows((table.cells != "").any(axis=1))


def read(file: StudyFile) -> Table:
    *rated, stated = _titles(file)
    key = _sheet(file, stated, "truth", "lesion", ["case", "truth"])
    for row, paradigm in key.unused.get("Paradigm", pd.Series()).head(1).items():
        if cell_text(paradigm).upper() not in ("ROC", ""):
            raise key.fault(row, f"the paradigm is {paradigm}; {_ONLY_ROC}")
    cases, lesions = labels(key.cells["case"]), labels(key.cells["truth"])
    if (
        row := first_row(~pd.Series(lesions.names).isin(["0", "1"]).to_numpy()[lesions.codes])
    ) is not None:
        raise key.fault(key.cells.index[row], f"the LesionID is '{lesions.at(row)}'; {_ONLY_ROC}")
    truths = set(zip(cases.names[cases.codes], lesions.names[lesions.codes], strict=True))
    tables = []
    for truth, title in enumerate(rated):
        table = _sheet(file, title, "score", "rating", ["reader", "modality", "case", "score"])
        for row, case in table.cells["case"].map(cell_text).items():
            if (case, str(truth)) not in truths:
                kind = "diseased" if truth else "non-diseased"
                raise table.fault(
                    row, f"{stated} does not list case '{case}' as {kind}; {_ONLY_ROC}"
                )
        table.unused = {}
        tables.append(table.with_columns(truth=truth))
    joined = Table.joined(str(file.path), tables)
    _refuse_unrated(key, joined)
    others = [title for title, sheet in file.sheets.items() if sheet.rows]
    joined.passed_over += passed_over(file, [t for t in others if t not in (*rated, stated)])
    return joined


def _refuse_unrated(key: Table, rated: Table) -> None:
    """In a free-response workbook, no mark means the lowest rating, and not a missing one."""
    reads = set(rated.cells[["reader", "modality", "case"]].map(cell_text).itertuples(index=False))
    everyone = [sorted({read[index] for read in reads}) for index in (0, 1)]
    for row, cells in key.cells.map(cell_text).iterrows():
        readers, modalities = (
            [name.strip() for name in re.sub(r"[()\[\]]", "", cells[role]).split(",")]
            if cells.get(role)
            else names
            for role, names in zip(("reader", "modality"), everyone, strict=True)
        )
        for read in itertools.product(readers, modalities, [cells["case"]]):
            if read not in reads:
                raise key.fault(
                    row,
                    "reader '{}' has no rating in modality '{}' of case '{}'".format(*read)
                    + f"; {_ONLY_ROC}. If the read is missing, give it a row with a blank rating.",
                )
