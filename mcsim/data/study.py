"""A reader study as arrays, once its table has been checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcsim.common import limits
from mcsim.data import values
from mcsim.data.arms import refuse_arms_as_readings, refuse_hidden_arms
from mcsim.data.batch import Batch, Layout
from mcsim.data.lookalikes import refuse_lookalikes
from mcsim.data.reads import Reads
from mcsim.data.table import Table
from mcsim.data.values import Labels, first_row
from mcsim.errors import InputError, suggestion


@dataclass(frozen=True)
class Study:
    name: str
    modalities: list[str]
    readers: list[str]
    batch: Batch
    algorithms: frozenset[int]
    """Modalities whose one reader is the thing under test, not a sample."""
    notes: list[str]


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


def build_study(table: Table, algorithm: str | None = None) -> Study:
    reads, notes = Reads(table), []
    truth = reads.truth
    reads.refuse_shortfall()
    refuse_lookalikes(reads)
    refuse_arms_as_readings(reads)
    reads.refuse_clusters()
    scores = values.scores(table, reads.cells["score"])
    if missing := int(np.isnan(scores).sum()):
        notes.append(f"{missing:,} blank or NA scores were left out as missing.")
        reads.keep(~np.isnan(scores))
        scores = scores[~np.isnan(scores)]
    if table.unused:
        notes.append(f"Columns that were not used: {', '.join(table.unused)}.")

    modality, reader, reading = map(reads.ordered, ("modality", "reader", "reading"))
    if algorithm is not None:
        modality = _with_algorithm(modality, reader, str(algorithm), table.name)
    shape = [len(part.names) for part in (modality, reader, reading)]
    row, keys = pd.factorize(
        np.ravel_multi_index([modality.codes, reader.codes, reading.codes], shape), sort=True
    )
    case = reads.ids["case"].codes
    reads.refuse_repeats(row * len(truth) + case)
    refuse_hidden_arms(reads, scores)
    _refuse_excess(table.name, len(modality.names), len(keys), len(truth))
    matrix = np.full((len(keys), len(truth)), np.nan)
    matrix[row, case] = scores
    read = ~np.isnan(matrix)
    classes = [(truth == value) & read.any(axis=0) for value in (0, 1)]
    for kind, members in zip(("absent", "present"), classes, strict=True):
        if (lacking := first_row(~read[:, members].any(axis=1))) is not None:
            first = int(np.argmax(row == lacking))
            who = reads.describe(first, "reader", "modality", "reading")
            cause = f"{who} has no AUC, having scored no signal-{kind} case"
            if np.sum(row == lacking) == 1:
                cause += "; this is its only read, so check the spelling"
            raise reads.fault(first, cause)

    row_modality, row_reader, _ = np.unravel_index(keys, shape)
    absent, present = (matrix[:, members].copy(order="C") for members in classes)
    layout = Layout(row_modality, row_reader, (~np.isnan(absent), ~np.isnan(present)))
    panel_sizes = np.bincount(row_modality[layout.first_row])
    algorithms = frozenset(np.flatnonzero((panel_sizes == 1) & (panel_sizes.max() > 1)).tolist())
    batch = Batch(layout, absent[..., None], present[..., None])
    return Study(table.name, list(modality.names), list(reader.names), batch, algorithms, notes)


def _refuse_excess(name: str, modalities: int, rows: int, cases: int) -> None:
    if fault := limits.excess(
        (modalities, "modalities", limits.STUDY_MODALITIES),
        (rows, "readings (of a reader in a modality)", limits.PAIRED_ROWS),
        (rows * cases, "readings × cases", limits.HELD_VALUES),
        (rows * rows * cases, "readings² × cases", limits.PAIRED_SCORES),
    ):
        raise InputError(f"{name}: {fault}")
