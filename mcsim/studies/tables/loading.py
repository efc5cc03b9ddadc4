"""From a user's tables to a checked study."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.study import Study
from mcsim.studies.tables.cells import Labels, first_row, labels
from mcsim.studies.tables.columns import plain_name
from mcsim.studies.tables.hidden_roles import (
    refuse_arms_as_readings,
    refuse_hidden_arms,
    refuse_hidden_patients,
)
from mcsim.studies.tables.lookalikes import refuse_lookalike_patients, refuse_lookalikes
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import Reads
from mcsim.studies.tables.reversal import with_reversed
from mcsim.studies.tables.scales import (
    Scores,
    parsed_apart,
    parsed_scores,
    refuse_blanks_as_answers,
)
from mcsim.studies.tables.sources import read_table
from mcsim.studies.tables.subgroups import Subgroup, subgroups
from mcsim.studies.tables.table_options import TableOptions
from mcsim.studies.tables.values import plain_word, quoted

_TOO_MANY_FOR_LUCK = 20  # reads
_REFERENCES = re.compile(
    "^(gt|ref|key|label)$|truth|reference|pathology|histolog|biopsy|gold|consensus"
)


class Loaded(NamedTuple):
    study: Study
    groups: list[Subgroup]


def load_study(
    data: Any, options: TableOptions, algorithm: str | None = None, by: Sequence[str] = ()
) -> Loaded:
    table, checksums = read_table(data, options, by)
    reads = Reads(table, options)
    reads.refuse_shortfall()
    refuse_lookalikes(reads)
    refuse_arms_as_readings(reads)
    refuse_hidden_patients(reads)
    if "patient" in reads.ids:
        refuse_lookalike_patients(reads)
    patient = reads.patients()
    parsed = _scores(reads, options, algorithm)
    is_missing = np.isnan(parsed.values)
    if not options.missing:
        refuse_blanks_as_answers(reads, parsed.values)
    reads.drop_unscored(is_missing, options.missing or ())
    scores = parsed.values[~is_missing]

    modality, reader, algorithms = _arms(reads, algorithm)
    reading = reads.ordered("reading")
    shape = [len(part.names) for part in (modality, reader, reading)]
    row, keys = pd.factorize(
        np.ravel_multi_index([modality.codes, reader.codes, reading.codes], shape), sort=True
    )
    # Cases go in the order of their names, so that the order of the rows decides nothing.
    order = np.argsort(reads.ids["case"].names.astype(str))
    case, truth = np.argsort(order)[reads.ids["case"].codes], reads.truth[order]
    reads.refuse_repeats(row * len(truth) + case)
    refuse_hidden_arms(reads, scores)
    _refuse_truth_as_reader(reads, scores, algorithm)
    _refuse_excess(table.name, len(modality.names), len(keys), len(truth))
    matrix = np.full((len(keys), len(truth)), np.nan)
    matrix[row, case] = scores
    _refuse_one_sided_readings(reads, row, truth[case])

    row_modality, row_reader, _ = np.unravel_index(keys, shape)
    study = Study(
        name=table.name,
        modalities=list(modality.names),
        readers=list(reader.names),
        modality=row_modality,
        reader=row_reader,
        scores=matrix,
        truth=truth,
        patient=patient[order],
        algorithms=algorithms,
        notes=[*reads.account.told(), *_recodings(reads, options, parsed)],
        account=reads.account,
        is_percent=parsed.is_percent,
        levels=parsed.levels,
        is_calls=parsed.is_calls,
        checksums=checksums,
        unworded=parsed.unworded,
        passed_over=_passed_over(reads, by) + _idle_words(table, options),
    )
    if options.reverse:
        study = with_reversed(study, options.reverse)
    groups = [group for column in by for group in subgroups(reads, column, study, row, case)]
    return Loaded(study, groups)


def _scores(reads: Reads, options: TableOptions, algorithm: str | None) -> Scores:
    try:
        return parsed_scores(reads, options)
    except InputError:
        modality, _, algorithms = _arms(reads, algorithm)
        if not algorithms:
            raise
    masks = {modality.names[index]: modality.codes == index for index in algorithms}
    return parsed_apart(reads, options, masks)


def _arms(reads: Reads, algorithm: str | None) -> tuple[Labels, Labels, frozenset[int]]:
    """Each read's modality and reader, and the modalities that are algorithms."""
    modality, reader = map(reads.ordered, ("modality", "reader"))
    if algorithm is not None:
        modality = _with_algorithm(modality, reader, str(algorithm), reads.table.name)
    units = pd.unique(modality.codes * len(reader.names) + reader.codes)
    panel_sizes = np.bincount(units // len(reader.names))
    is_algorithm = (panel_sizes == 1) & (panel_sizes.max() > 1)
    if algorithm is not None:
        its_own = modality.codes[(reader.names == str(algorithm))[reader.codes]]
        is_algorithm[its_own] = True
    return modality, reader, frozenset(np.flatnonzero(is_algorithm).tolist())


def _passed_over(reads: Reads, by: Sequence[str]) -> list[str]:
    used = {column.strip().casefold() for column in by}
    unused = [name for name in reads.table.unused if name.casefold() not in used]
    if not unused:
        return reads.passed_over
    return [f"Columns that were not used: {', '.join(unused)}.", *reads.passed_over]


def _idle_words(table: Table, options: TableOptions) -> list[str]:
    if not options.missing:
        return []
    cells = table.cells.filter(["score", "truth"])
    written = {plain_word(name) for role in cells for name in labels(cells[role]).names}
    idle = [word for word in options.missing if word and plain_word(word) not in written]
    return [f"No score or truth is {quoted(idle)}, which would have meant missing."] if idle else []


def _recodings(reads: Reads, options: TableOptions, parsed: Scores) -> list[str]:
    notes = []
    absent = sorted(word for word, truth in reads.truth_words.items() if not truth)
    if options.positive and len(absent) > 1:
        notes.append(f"Truths that were taken as signal absent: {', '.join(absent[:20])}.")
    if parsed.is_percent:
        notes.append("Scores were read as percentages, with all their stored digits.")
    if reads.table.findings:
        notes.append(f"Each {reads.table.findings} of a case was taken as a case of one patient.")
    return notes


def _refuse_truth_as_reader(reads: Reads, scores: np.ndarray, algorithm: str | None) -> None:
    """One "reader" writes the truth itself as 0 and 1. Where all do so, only its name tells it
    from a perfect reader."""
    reader = reads.ids["reader"]
    is_wrong = scores != reads.truth[reads.ids["case"].codes]
    is_truth = np.bincount(reader.codes, is_wrong, len(reader.names)) == 0
    is_truth &= np.bincount(reader.codes, minlength=len(reader.names)) >= _TOO_MANY_FOR_LUCK
    if np.isin(scores, (0, 1)).all():
        is_truth &= [bool(_REFERENCES.search(plain_name(name))) for name in reader.names]
    row = first_row(is_truth[reader.codes])
    if row is not None and reader.at(row) != algorithm and np.ptp(scores[is_truth[reader.codes]]):
        raise reads.fault(
            row,
            f"the scores of reader '{reader.at(row)}' are just the truth. If that is "
            "the reference standard, call it 'truth' or remove it",
        )


def _with_algorithm(modality: Labels, reader: Labels, algorithm: str, source: str) -> Labels:
    """One reader's reads as modalities of their own."""
    if algorithm not in reader.names:
        raise InputError(
            f"{source}: has no reader '{algorithm}'; {suggestion(algorithm, reader.names)}"
        )
    if len(reader.names) == 1:
        raise InputError(
            f"{source}: {keyword('algorithm')}: '{algorithm}' is the only reader, so there is "
            f"nobody to compare it with; for its own performance, give {keyword('fixed_readers')}"
        )
    names = [
        f"{name} ({who})" for name in modality.names for who in ("readers", f"reader {algorithm}")
    ]
    if len(modality.names) == 1:
        names = ["readers", f"reader {algorithm}"]
    codes = 2 * modality.codes + (reader.names == algorithm)[reader.codes]
    used, codes = np.unique(codes, return_inverse=True)
    return Labels(codes, np.array(names, object)[used])


def _refuse_one_sided_readings(reads: Reads, row: np.ndarray, truth: np.ndarray) -> None:
    """Unless the whole study has only that truth."""
    counts = np.bincount(2 * row + truth, minlength=2 * row.max() + 2).reshape(-1, 2)
    for kind, by_row in zip(("absent", "present"), counts.T, strict=True):
        if by_row.any() and (lacking := first_row(by_row == 0)) is not None:
            first = int(np.argmax(row == lacking))
            who = reads.describe(first, "reader", "modality", "reading")
            cause = f"{who} has no AUC, having scored no signal-{kind} case"
            if counts[lacking].sum() == 1:
                cause += "; this is its only read, so check the spelling"
            raise reads.fault(first, cause)


def _refuse_excess(name: str, modalities: int, rows: int, cases: int) -> None:
    if fault := limits.excess(
        (modalities, "modalities", limits.STUDY_MODALITIES),
        (rows, "readings (of a reader in a modality)", limits.PAIRED_ROWS),
        (rows * cases, "readings × cases", limits.HELD_VALUES),
        (rows * rows * cases, "readings² × cases", limits.PAIRED_SCORES),
    ):
        raise InputError(f"{name}: {fault}")
