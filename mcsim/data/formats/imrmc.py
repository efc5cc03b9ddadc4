"""iMRMC's files: a free header, `BEGIN DATA:`, then reader, case, modality and score."""

import re

from mcsim.data.formats.delimited import TOP, read_fields
from mcsim.data.formats.file import StudyFile
from mcsim.data.table import Table
from mcsim.errors import InputError

_BEGIN_DATA = re.compile(r'^[ \t"]*BEGIN DATA.*$', re.IGNORECASE | re.MULTILINE)
_SIZE = re.compile(r'^[ \t"]*(N[01RM])[ \t]*:[ \t",;]*(\d{1,12})(?:\.0*)?[ \t",;]*$', re.I | re.M)


def recognises(file: StudyFile) -> bool:
    has_words = "begin data" in file.text[:TOP].lower()  # far quicker than the pattern
    return file.path.suffix.lower() == ".imrmc" or (
        has_words and bool(_BEGIN_DATA.search(file.text, 0, TOP))
    )


def read(file: StudyFile) -> Table:
    name, text = str(file.path), file.text
    if not (marker := _BEGIN_DATA.search(text, 0, TOP)):
        raise InputError(f"{name}: has no line 'BEGIN DATA:'")
    start = marker.end()
    first_row = text[start:].lstrip().partition("\n")[0]
    delimiter = max(",\t;", key=first_row.count)
    table = read_fields(name, text, text.count("\n", 0, start) + 1, delimiter, 4, [3])
    table.cells.columns, table.truth_in_rows = ["reader", "case", "modality", "score"], True
    for size in _SIZE.finditer(text, 0, start):
        table.declared[size[1].upper()] = int(size[2]), text.count("\n", 0, size.start()) + 1
    last_row = text.rpartition("\n")[2]
    if last_row.strip() and last_row.count(delimiter) < 3:
        raise table.fault(text.count("\n") + 1, "ends in the middle of a row; is it cut short?")
    return table
