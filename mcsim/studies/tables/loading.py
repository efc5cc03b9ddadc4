"""The steps from a user's tables to a `Study`, in the order in which faults are looked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.errors import InputError, keyword, suggestion
from mcsim.studies.study import Study
from mcsim.studies.tables.cells import Labels, first_row, labels
from mcsim.studies.tables.hidden_roles import (
    refuse_arms_as_readings,
    refuse_hidden_arms,
    refuse_hidden_patients,
    refuse_truth_as_reader,
)
from mcsim.studies.tables.located_study import with_forced_marks, with_listed_marks
from mcsim.studies.tables.lookalikes import refuse_lookalike_patients, refuse_lookalikes
from mcsim.studies.tables.mark_table import ReadsOfMarks
from mcsim.studies.tables.outcome_table import outlier_notes, parsed_outcomes
from mcsim.studies.tables.raw_table import Table
from mcsim.studies.tables.reads import Reads
from mcsim.studies.tables.reversal import with_reversed
from mcsim.studies.tables.sampling_weights import case_weights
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


class Loaded(NamedTuple):
    study: Study
    groups: list[Subgroup]


class _Arms(NamedTuple):
    """Each read's modality and reader, and the numbers of the modalities that are algorithms."""

    modality: Labels
    reader: Labels
    algorithms: frozenset[int]


class _Rows(NamedTuple):
    """The rows of a study's scores. There is one for each reading of a reader in a modality."""

    of_read: np.ndarray
    """[read]: the row that it belongs in."""
    modality: np.ndarray  # [row]
    reader: np.ndarray  # [row]


def load_study(
    data: Any,
    options: TableOptions,
    algorithm: str | None = None,
    by: Sequence[str] = (),
    outcome: str | None = None,
) -> Loaded:
    """Read and check a study, and divide it into subgroups by each of the columns `by`.

    `data` is a path or a DataFrame, or a list or dict of those, and `options` say how to read it.
    `algorithm` names a reader who is to be a modality of its own, and `outcome` a column that
    takes the place of the score and needs no truth.
    """
    table, checksums = read_table(data, options, by, outcome)
    reads = Reads(table, options)
    _check_ids(reads)
    patient = reads.patients()
    parsed = (
        _scores(reads, options, algorithm) if outcome is None else parsed_outcomes(reads, options)
    )
    scores = _drop_missing(reads, parsed.values, options)

    arms = _arms(reads, algorithm)
    rows = _rows(arms, reads.ordered("reading"))
    # Cases go in the order of their names, so that the order of the table's rows decides nothing.
    case_order = np.argsort(reads.ids["case"].names.astype(str))
    case_of_read = np.argsort(case_order)[reads.ids["case"].codes]
    n_rows = len(rows.reader)
    n_cases = len(case_order)

    reads.refuse_repeats(rows.of_read * n_cases + case_of_read)
    refuse_hidden_arms(reads, scores)
    refuse_truth_as_reader(reads, scores, algorithm)
    _refuse_excess(table.name, len(arms.modality.names), n_rows, n_cases)
    _refuse_one_sided_readings(reads, rows)

    matrix = np.full((n_rows, n_cases), np.nan)
    matrix[rows.of_read, case_of_read] = scores
    study = Study(
        name=table.name,
        modalities=list(arms.modality.names),
        readers=list(arms.reader.names),
        modality=rows.modality,
        reader=rows.reader,
        scores=matrix,
        truth=reads.truth[case_order],
        patient=patient[case_order],
        algorithms=arms.algorithms,
        split_from={} if algorithm is None else _origins(arms.modality, reads.ordered("modality")),
        notes=[*reads.account.told(), *_recodings(reads, options, parsed)],
        account=reads.account,
        is_percent=parsed.is_percent,
        levels=parsed.levels,
        is_calls=parsed.is_calls,
        checksums=checksums,
        unworded=parsed.unworded,
        outcome=outcome,
        weights=case_weights(reads)[case_order] if "weight" in reads.cells else None,
        passed_over=_passed_over(reads, by) + _idle_words(table, options),
    )
    if outcome is not None:
        study.passed_over.extend(outlier_notes(reads, scores))
    if isinstance(table, ReadsOfMarks):
        study = with_listed_marks(study, table, rows.of_read, case_of_read, options.reverse or ())
    elif options.reverse:
        study = with_reversed(study, options.reverse)
    if "localised" in reads.cells:
        study = with_forced_marks(study, reads, rows.of_read, case_of_read)
    groups = []
    for column in by:
        groups += subgroups(reads, column, study, rows.of_read, case_of_read)
    return Loaded(study, groups)


def _check_ids(reads: Reads) -> None:
    """Refuse IDs that are too few, that may be misspelt, or that may play another role."""
    reads.refuse_shortfall()
    refuse_lookalikes(reads)
    refuse_arms_as_readings(reads)
    refuse_hidden_patients(reads)
    if "patient" in reads.ids:
        refuse_lookalike_patients(reads)


def _scores(reads: Reads, options: TableOptions, algorithm: str | None) -> Scores:
    """The scores on one scale, or if they fit none, with a scale of its own for each algorithm."""
    if isinstance(reads.table, ReadsOfMarks):  # whose marks have been parsed
        return reads.table.marks.scores._replace(values=reads.cells["score"].to_numpy())
    try:
        return parsed_scores(reads, options)
    except InputError:
        arms = _arms(reads, algorithm)
        if not arms.algorithms:
            raise
    codes, names = arms.modality
    masks = {names[index]: codes == index for index in arms.algorithms}
    return parsed_apart(reads, options, masks)


def _drop_missing(reads: Reads, scores: np.ndarray, options: TableOptions) -> np.ndarray:
    """Drop the reads that have no score, and return the scores of the others."""
    if not options.missing:
        refuse_blanks_as_answers(reads, scores)
    is_missing = np.isnan(scores)
    reads.drop_unscored(is_missing, options.missing or ())
    return scores[~is_missing]


def _arms(reads: Reads, algorithm: str | None) -> _Arms:
    """Find who read in which modality.

    A modality is an algorithm if the user says so, or if it has one reader and another has more.
    """
    modality = reads.ordered("modality")
    reader = reads.ordered("reader")
    if algorithm is not None:
        modality = _with_algorithm(modality, reader, str(algorithm), reads.table.name)
    n_readers = len(reader.names)
    units = pd.unique(modality.codes * n_readers + reader.codes)
    readers_by_modality = np.bincount(units // n_readers)
    is_algorithm = (readers_by_modality == 1) & (readers_by_modality.max() > 1)
    if algorithm is not None:
        is_its_read = reader.where(lambda name: name == str(algorithm))
        is_algorithm[modality.codes[is_its_read]] = True
    return _Arms(modality, reader, frozenset(np.flatnonzero(is_algorithm).tolist()))


def _with_algorithm(modality: Labels, reader: Labels, algorithm: str, source: str) -> Labels:
    """Split each modality in two: the reads of the reader `algorithm`, and those of the others."""
    if algorithm not in reader.names:
        raise InputError(
            f"{source}: has no reader '{algorithm}'; {suggestion(algorithm, reader.names)}"
        )
    if len(reader.names) == 1:
        raise InputError(
            f"{source}: {keyword('algorithm')}: '{algorithm}' is the only reader, so there is "
            f"nobody to compare it with; for its own performance, give {keyword('fixed_readers')}"
        )
    halves = ["readers", f"reader {algorithm}"]
    if len(modality.names) == 1:
        names = halves
    else:
        names = [f"{name} ({half})" for name in modality.names for half in halves]
    is_its_read = reader.where(lambda name: name == algorithm)
    used, codes = np.unique(2 * modality.codes + is_its_read, return_inverse=True)
    return Labels(codes, np.array(names, object)[used])


def _origins(split: Labels, original: Labels) -> dict[str, str]:
    """For each modality that `_with_algorithm` made, the one that it made it from."""
    _, first_reads = np.unique(split.codes, return_index=True)
    origins = original.names[original.codes[first_reads]]
    return dict(zip(split.names, map(str, origins), strict=True))


def _rows(arms: _Arms, reading: Labels) -> _Rows:
    """Give a row to each reading that has reads, in order of modality, reader and reading."""
    ids = [arms.modality, arms.reader, reading]
    shape = [len(own.names) for own in ids]
    key_of_read = np.ravel_multi_index([own.codes for own in ids], shape)
    row_of_read, keys = pd.factorize(key_of_read, sort=True)
    modality, reader, _ = np.unravel_index(keys, shape)
    return _Rows(row_of_read, modality, reader)


def _refuse_excess(name: str, modalities: int, rows: int, cases: int) -> None:
    if fault := limits.excess(
        (modalities, "modalities", limits.STUDY_MODALITIES),
        (rows, "readings (of a reader in a modality)", limits.PAIRED_ROWS),
        (rows * cases, "readings × cases", limits.HELD_VALUES),
        (rows * rows * cases, "readings² × cases", limits.PAIRED_SCORES),
    ):
        raise InputError(f"{name}: {fault}")


def _refuse_one_sided_readings(reads: Reads, rows: _Rows) -> None:
    """Refuse a reading that has no case of one truth, unless the whole study has none."""
    truth_by_read = reads.truth_by_read
    for truth, kind in enumerate(("absent", "present")):
        counts = np.bincount(rows.of_read[truth_by_read == truth], minlength=len(rows.reader))
        row = first_row(counts == 0)
        if row is None or not counts.any():
            continue
        its_reads = np.flatnonzero(rows.of_read == row)
        who = reads.describe(its_reads[0], "reader", "modality", "reading")
        cause = f"{who} scored no signal-{kind} case, and every reading needs both kinds"
        if len(its_reads) == 1:
            cause += "; this is its only read, so check the spelling"
        raise reads.fault(its_reads[0], cause)


def _recodings(reads: Reads, options: TableOptions, parsed: Scores) -> list[str]:
    """Sentences on the truths, scores and cases that were not taken just as they were written."""
    notes = []
    absent = sorted(word for word, truth in reads.truth_words.items() if not truth)
    if options.positive and len(absent) > 1:
        notes.append(f"Truths that were taken as signal absent: {', '.join(absent[:20])}.")
    if parsed.is_percent:
        notes.append("Scores were read as percentages, with all their stored digits.")
    if reads.table.findings:
        notes.append(f"Each {reads.table.findings} of a case was taken as a case of one patient.")
    return notes


def _passed_over(reads: Reads, by: Sequence[str]) -> list[str]:
    """Sentences on the columns, rows and sheets that were not used."""
    used = {column.strip().casefold() for column in by}
    unused = [name for name in reads.table.unused if name.casefold() not in used]
    if not unused:
        return reads.passed_over
    return [f"Columns that were not used: {', '.join(unused)}.", *reads.passed_over]


def _idle_words(table: Table, options: TableOptions) -> list[str]:
    """A sentence on the user's words for a missing value that the table never uses, if any."""
    if not options.missing or isinstance(table, ReadsOfMarks):
        return []
    cells = table.cells.filter(["score", "truth"])
    written = {plain_word(name) for role in cells for name in labels(cells[role]).names}
    idle = [word for word in options.missing if word and plain_word(word) not in written]
    if not idle:
        return []
    return [f"No score or truth is {quoted(idle)}, which would have meant missing."]
