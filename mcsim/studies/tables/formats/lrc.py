"""LABMRMC's .lrc files.

After a title, each reader has a line with a name, the absent cases, `*`, the present cases and `*`.
A case is a line with a score for each modality. Below the first name stand the modalities' names in
quotes, and for each an L or an S: whether large or small scores speak for a signal. `#` ends it.
"""

import re

import pandas as pd

from mcsim.errors import InputError
from mcsim.studies.tables.formats.study_file import StudyFile
from mcsim.studies.tables.raw_table import Table


def recognises(file: StudyFile) -> bool:
    return file.path.suffix.lower() == ".lrc"


def read(file: StudyFile) -> Table:
    name = str(file.path)
    lines = [(n, line.strip()) for n, line in enumerate(file.text.splitlines(), 1) if line.strip()]
    start = next((i for i, (_, line) in enumerate(lines[:-1]) if i and line.startswith('"')), None)
    if start is None:
        raise InputError(f"{name}: has no line with the modalities' names in double quotes")
    modalities, (number, line) = re.findall('"([^"]*)"', lines[start][1]), lines[start + 1]
    signs = [{"L": 1, "S": -1}.get(word[0].upper(), 0) for word in line.split()]
    if len(signs) != len(modalities) or 0 in signs:
        raise InputError(f"{name}, line {number}: needs an L or an S for each of the modalities")
    body = [lines[start - 1], *lines[start + 2 :]]
    reads = pd.DataFrame(
        _reads(name, body, len(signs)), columns=["line", "reader", "case", "truth", "scores"]
    )
    reads = reads.set_index("line")
    tables = []
    for index, (modality, sign) in enumerate(zip(modalities, signs, strict=True)):
        scores = [sign * own[index] for own in reads["scores"]]
        tables.append(
            Table(name, reads.drop(columns="scores").assign(modality=modality, score=scores))
        )
    return Table.joined(name, tables)


def _reads(name: str, lines: list[tuple[int, str]], modalities: int) -> list[tuple[object, ...]]:
    reads: list[tuple[object, ...]] = []
    reader, truth, count, counts = None, 0, 0, dict[int, int]()
    for number, line in lines:
        place = f"{name}, line {number}"
        if reader is None and line.startswith("#"):
            return reads
        if reader is None:
            reader = line
        elif line.startswith("*"):
            if counts.setdefault(truth, count) != count:
                raise InputError(
                    f"{place}: reader '{reader}' has {count} cases above this, and the first had "
                    f"{counts[truth]}; cases are paired by their order"
                )
            reader, truth, count = None if truth else reader, 1 - truth, 0
        else:
            try:
                scores = [float(line.split()[index]) for index in range(modalities)]
            except ValueError, IndexError:
                raise InputError(
                    f"{place}: should begin with {modalities} scores, or be *"
                ) from None
            count += 1
            reads.append((number, reader, f"{('absent', 'present')[truth]} {count}", truth, scores))
    raise InputError(f"{name}: does not end with * and #; is it cut short?")
