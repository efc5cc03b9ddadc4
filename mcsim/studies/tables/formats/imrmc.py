"""iMRMC's files: a free header, `BEGIN DATA:`, then reader, case, modality and score."""

import re

from mcsim.errors import InputError
from mcsim.studies.tables.cells import first_row, labels
from mcsim.studies.tables.formats.delimited import TOP, read_fields
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.raw_table import DeclaredSize, Table
from mcsim.studies.tables.reads import states_truth

_BEGIN_DATA = re.compile(r'^[ \t"]*BEGIN DATA\b(.*)$', re.IGNORECASE | re.MULTILINE)
_SIZE = re.compile(r'^[ \t"]*(N[01RM])[ \t]*:[ \t",;]*(\d{1,12})(?:\.0*)?[ \t",;]*$', re.I | re.M)
_MOST_FIELDS = 50
_ROLES = ["reader", "case", "modality", "score"]
_READER = _ROLES.index("reader")
_SCORE = _ROLES.index("score")


def _marker(text: str) -> re.Match[str] | None:
    """The line `BEGIN DATA:`. The last is taken, since the header may begin a sentence so too."""
    lines = _BEGIN_DATA.finditer(text, 0, TOP)
    markers = [line for line in lines if line[1].strip(' \t",;')[:1] in ("", ":")]
    return markers[-1] if markers else None


def recognises(file: StudyFile) -> bool:
    has_words = "begin data" in file.text[:TOP].lower()  # far quicker than the pattern
    return file.path.suffix.lower() == ".imrmc" or (has_words and bool(_marker(file.text)))


def _refuse_decimal_commas(table: Table) -> None:
    """Refuse a fifth field that may hold the decimals of the score, after a decimal comma.

    It may if it is all digits, the rows of truths lack it, and no score has a decimal point.
    """
    fifth = labels(table.cells[_SCORE + 1])
    is_truth = states_truth(labels(table.cells[_READER]))
    has_points = any("." in score for score in labels(table.cells[_SCORE][~is_truth]).names)
    is_digits = all(name.isdigit() for name in fifth.names if name)
    row = first_row(~fifth.blank)
    if row is not None and is_digits and fifth.blank[is_truth].all() and not has_points:
        raise table.fault(
            table.cells.index[row],
            "has more than 4 fields, and the fifth may be the score's decimals; write scores with "
            "a decimal point, or remove that column",
        )


def _line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def read(file: StudyFile) -> Table:
    name = str(file.path)
    text = file.text
    marker = _marker(text)
    if marker is None:
        raise InputError(f"{name}: has no line 'BEGIN DATA:'")
    start = marker.end()
    first_line = text[start:].lstrip().partition("\n")[0]
    delimiter = max(",\t;", key=first_line.count)
    widest = max(line.count(delimiter) + 1 for line in text[start:].split("\n"))
    width = min(max(widest, len(_ROLES)), _MOST_FIELDS)
    table = read_fields(name, text, _line_number(text, start), delimiter, width, varied=[_SCORE])
    if width > len(_ROLES) and delimiter == ",":
        _refuse_decimal_commas(table)

    extra = table.cells.iloc[:, len(_ROLES) :].items()
    table.unused = {f"column {i + 1}": own for i, own in extra if not labels(own).blank.all()}
    table.cells = table.cells.iloc[:, : len(_ROLES)].set_axis(_ROLES, axis=1)
    table.truth_in_rows = True
    for found in _SIZE.finditer(text, 0, start):
        key, size = found.groups()
        table.declared[key.upper()] = DeclaredSize(int(size), _line_number(text, found.start()))

    last_row = text.rpartition("\n")[2]
    if last_row.strip() and last_row.count(delimiter) + 1 < len(_ROLES):
        raise table.fault(
            _line_number(text, len(text)), "ends in the middle of a row; is it cut short?"
        )
    return table
