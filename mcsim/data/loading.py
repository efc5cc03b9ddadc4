"""From a user's tables to a checked study."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.data import values
from mcsim.data.arms import refuse_arms_as_readings, refuse_hidden_arms
from mcsim.data.cells import Labels, cell_text, first_row, in_natural_order, labels
from mcsim.data.lookalikes import refuse_lookalike_patients, refuse_lookalikes
from mcsim.data.options import TableOptions
from mcsim.data.reads import Reads
from mcsim.data.sources import read_table
from mcsim.data.study import Study
from mcsim.errors import InputError, keyword, suggestion


class Loaded(NamedTuple):
    study: Study
    groups: dict[str, np.ndarray]
    """For each value of a column, the mask [row, case] of its reads."""


def load_study(
    data: Any, options: TableOptions, algorithm: str | None = None, by: str | None = None
) -> Loaded:
    table, checksums = read_table(data, options)
    reads = Reads(table, options.positive)
    reads.refuse_shortfall()
    refuse_lookalikes(reads)
    refuse_arms_as_readings(reads)
    if "patient" in reads.ids:
        refuse_lookalike_patients(reads)
    patient, levels = reads.patients(), options.levels or _own_levels(reads.cells["score"])
    calls = (
        None if levels else values.calls(reads.cells["score"], options.positive, reads.truth_words)
    )
    if levels:
        scores = values.ratings(table, reads.cells["score"], levels)
    else:
        scores = values.scores(table, reads.cells["score"]) if calls is None else calls
    notes = _notes(reads, options, int(np.isnan(scores).sum()), by)
    reads.keep(~np.isnan(scores))
    scores = scores[~np.isnan(scores)]

    modality, reader, reading = map(reads.ordered, ("modality", "reader", "reading"))
    if algorithm is not None:
        modality = _with_algorithm(modality, reader, str(algorithm), table.name)
    shape = [len(part.names) for part in (modality, reader, reading)]
    row, keys = pd.factorize(
        np.ravel_multi_index([modality.codes, reader.codes, reading.codes], shape), sort=True
    )
    # Cases go in the order of their names, so that the order of the rows decides nothing.
    order = np.argsort(reads.ids["case"].names.astype(str))
    case, truth = np.argsort(order)[reads.ids["case"].codes], reads.truth[order]
    reads.refuse_repeats(row * len(truth) + case)
    refuse_hidden_arms(reads, scores)
    _refuse_excess(table.name, len(modality.names), len(keys), len(truth))
    matrix = np.full((len(keys), len(truth)), np.nan)
    matrix[row, case] = scores
    _refuse_one_sided_readings(reads, row, truth[case])

    row_modality, row_reader, _ = np.unravel_index(keys, shape)
    panel_sizes = np.bincount(np.unique([row_modality, row_reader], axis=1)[0])
    algorithms = frozenset(np.flatnonzero((panel_sizes == 1) & (panel_sizes.max() > 1)).tolist())
    arrays = row_modality, row_reader, matrix, truth, patient[order]
    names = table.name, list(modality.names), list(reader.names)
    study = Study(*names, *arrays, algorithms, notes, levels, calls is not None, checksums)
    return Loaded(study, {} if by is None else _groups(reads, str(by), study, row, case))


def _own_levels(column: pd.Series) -> tuple[str, ...]:
    """Those of an ordered Categorical, unless they are rising numbers."""
    if not getattr(column.dtype, "ordered", False):
        return ()
    names = column.dtype.categories
    return (
        ()
        if names.dtype.kind in "biuf" and names.is_monotonic_increasing
        else tuple(map(cell_text, names))
    )


def _notes(reads: Reads, options: TableOptions, missing: int, by: str | None) -> list[str]:
    notes = [f"{missing:,} blank or NA scores were left out as missing."] * bool(missing)
    if unused := [name for name in reads.table.unused if name.casefold() != str(by).casefold()]:
        notes.append(f"Columns that were not used: {', '.join(unused)}.")
    if reads.table.unused_sheets:
        notes.append(f"Sheets that hold no reads: {', '.join(reads.table.unused_sheets)}.")
    present = [label.casefold() for label in options.positive or ()]
    if len(absent := [word for word in reads.truth_words if word.casefold() not in present]) > 1:
        notes.append(f"Truths that were taken as signal absent: {', '.join(sorted(absent)[:20])}.")
    return notes


def _with_algorithm(modality: Labels, reader: Labels, algorithm: str, source: str) -> Labels:
    """One reader's reads as modalities of their own."""
    if algorithm not in reader.names:
        raise InputError(
            f"{source}: has no reader '{algorithm}'; {suggestion(algorithm, reader.names)}"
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


def _groups(
    reads: Reads, by: str, study: Study, row: np.ndarray, case: np.ndarray
) -> dict[str, np.ndarray]:
    """If one truth has no values, as with the kind of a lesion, every group has its cases."""
    table = reads.table
    columns = {
        name: reads.cells[role] for role, name in table.guessed.items() if role in reads.cells
    }
    columns |= {**dict(reads.cells.items()), **table.unused}
    named = {name.casefold(): column for name, column in columns.items()}
    if (column := named.get(by.strip().casefold())) is None:
        raise InputError(
            f"{table.name}: {keyword('by')}: has no column '{by}'; {suggestion(by, columns)}"
        )
    found = in_natural_order(labels(column.loc[reads.cells.index]))
    if fault := limits.excess((len(found.names), f"values of '{by}'", limits.SUBGROUPS)):
        raise InputError(f"{table.name}: {fault}")
    if (twice := first_row(pd.Index(map(str.casefold, found.names)).duplicated())) is not None:
        cause = f"the {by} '{found.names[twice]}' differs from another only in capitals"
        raise reads.fault(int(np.argmax(found.codes == twice)), cause)
    is_blank = np.array([name.casefold() in values.MISSING - {"none"} for name in found.names])
    if is_blank.all():
        raise InputError(f"{table.name}: the column '{by}' is blank")
    codes, blank, truth = np.full(study.scores.shape, -1), is_blank[found.codes], study.truth[case]
    codes[row, case] = found.codes
    shared = [value for value in study.truths if blank[truth == value].all()]
    for value in shared:
        kind = ("absent", "present")[value]
        study.notes.append(f"No signal-{kind} case has a {by}, so every subgroup has them all.")
    if unplaced := int(np.sum(blank & ~np.isin(truth, shared))):
        study.notes.append(f"{unplaced:,} reads have no {by}, and are in no subgroup.")
    everywhere = np.isin(study.truth, shared)
    return {
        name: (codes == i) | everywhere for i, name in enumerate(found.names) if not is_blank[i]
    }
