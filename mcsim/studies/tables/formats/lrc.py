"""LABMRMC's .lrc files.

After a title, each reader has a line with a name, the absent cases, `*`, the present cases and `*`.
A case is a line with a score for each modality. Below the first name stand the modalities' names in
quotes, and for each an L or an S: whether large or small scores speak for a signal. `#` ends it.
"""

import re
from typing import NamedTuple

import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.raw_table import Table

_SIGNS = {"L": 1, "S": -1}
_TRUTHS = "absent", "present"


class _Line(NamedTuple):
    number: int
    text: str


class _Case(NamedTuple):
    """One reader's scores of one case, with one score for each modality."""

    line: int
    reader: str
    case: str
    truth: int
    scores: list[float]


def recognises(file: StudyFile) -> bool:
    return file.path.suffix.lower() == ".lrc"


def read(file: StudyFile) -> Table:
    name = str(file.path)
    stripped = (text.strip() for text in file.text.splitlines())
    lines = [_Line(number, text) for number, text in enumerate(stripped, 1) if text]
    quoted = [index for index in range(1, len(lines) - 1) if lines[index].text.startswith('"')]
    if not quoted:
        raise InputError(f"{name}: has no line with the modalities' names in double quotes")
    first_reader, names_line, signs_line, *rest = lines[quoted[0] - 1 :]
    modalities = re.findall('"([^"]*)"', names_line.text)
    letters = [word[0].upper() for word in signs_line.text.split()]
    if len(letters) != len(modalities) or not set(letters) <= _SIGNS.keys():
        raise InputError(
            f"{name}, line {signs_line.number}: needs an L or an S for each of the modalities"
        )
    cases = _cases(name, [first_reader, *rest], len(modalities))
    ids = pd.DataFrame(cases, columns=_Case._fields).set_index("line").drop(columns="scores")
    tables = []
    for index, (modality, letter) in enumerate(zip(modalities, letters, strict=True)):
        scores = [_SIGNS[letter] * case.scores[index] for case in cases]
        tables.append(Table(name, ids.assign(modality=modality, score=scores)))
    return Table.joined(name, tables)


def _cases(name: str, lines: list[_Line], n_modalities: int) -> list[_Case]:
    """Parse the readers' blocks. Cases are named by their truth and their place in the block."""
    cases: list[_Case] = []
    first_counts: dict[int, int] = {}  # the first reader's number of cases, by truth
    reader = None
    truth = 0
    count = 0
    for number, text in lines:
        place = f"{name}, line {number}"
        if reader is None and text.startswith("#"):
            return cases
        if reader is None:
            reader = text
        elif text.startswith("*"):
            if first_counts.setdefault(truth, count) != count:
                raise InputError(
                    f"{place}: reader '{reader}' has {count} cases above this, and the first had "
                    f"{first_counts[truth]}; cases are paired by their order"
                )
            if truth == 1:  # the present cases end a reader's block
                reader = None
            truth = 1 - truth
            count = 0
        else:
            count += 1
            scores = _scores(text, n_modalities, place)
            cases.append(_Case(number, reader, f"{_TRUTHS[truth]} {count}", truth, scores))
    raise InputError(f"{name}: does not end with * and #; is it cut short?")


def _scores(text: str, n_modalities: int, place: str) -> list[float]:
    words = text.split()
    try:
        return [float(words[index]) for index in range(n_modalities)]
    except ValueError, IndexError:
        raise InputError(f"{place}: should begin with {n_modalities} scores, or be *") from None
