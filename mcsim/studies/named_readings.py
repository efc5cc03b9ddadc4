"""Each reading of a study on its own, with its names and the scores that it gave."""

from typing import NamedTuple

import numpy as np

from mcsim.stats.batch import Batch
from mcsim.stats.estimands.estimand import CaseWeights, Estimand, Fit
from mcsim.studies.study import Study


class NamedReading(NamedTuple):
    modality: str
    reader: str
    number: int | None
    """Which of the reader's readings it is, from 1. None if there is only one."""
    absent: np.ndarray
    """The scores of the cases that it read."""
    present: np.ndarray
    weights: CaseWeights


def readings_of(study: Study, batch: Batch) -> list[NamedReading]:
    """One for each row of one of the study's batches."""
    layout = batch.layout
    readings = []
    for row, unit in enumerate(layout.unit):
        number = int(row - layout.first_row[unit]) + 1
        absent, present = (own[row] for own in batch.read_weights)
        reading = NamedReading(
            modality=study.modalities[study.modality[row]],
            reader=study.readers[study.reader[row]],
            number=number if layout.readings[unit] > 1 else None,
            absent=batch.absent[row, layout.read[0][row], 0],
            present=batch.present[row, layout.read[1][row], 0],
            weights=(absent[absent > 0], present[present > 0]) if batch.is_weighted else None,
        )
        readings.append(reading)
    return readings


type Fits = list[tuple[NamedReading, Fit]]


def with_fits(readings: list[NamedReading], estimand: Estimand) -> Fits:
    """Each reading with the model behind its value. It is empty if the estimand has none."""
    fits = [(own, estimand.fit(own.absent, own.present)) for own in readings]
    return [(reading, fit) for reading, fit in fits if fit]
