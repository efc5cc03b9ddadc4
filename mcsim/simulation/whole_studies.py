"""The time and memory of a measurement that needs all the scores of a study at once."""

import math

from mcsim.kernels.ranking.pair_blocks import has_many_pairs
from mcsim.kernels.simd import LANES, odd_vectors
from mcsim.model.model import Model
from mcsim.simulation.measurement import Measurement
from mcsim.stats.design import Cell

# How many numbers the analysis of one batch holds.
_USUAL_VALUES = 1 << 22
_MOST_VALUES = 1 << 27  # a single vector of studies may, since it is four times as quick as one


def scores_in_study(model: Model, cell: Cell) -> int:
    return model.readings(cell) * model.scores_in_reading(cell)


def _has_crossed_sums(measurement: Measurement, model: Model, cell: Cell) -> bool:
    if not (measurement.design.crossed and measurement.estimand.has_crossed_sums):
        return False
    if not model.has_even_patients(measurement.design):
        return False
    absent, absent_left = divmod(cell.n0, model.per_patient)
    present, present_left = divmod(cell.n1, model.per_patient)
    suits_patients = not (absent_left or present_left or has_many_pairs(absent, present))
    return model.per_patient == model.scores_a_present_case == 1 or suits_patients


def cost_with_covariances(
    measurement: Measurement, drawing: float, model: Model, cell: Cell
) -> float:
    """Rough nanoseconds to draw a study and estimate its covariances, from timings."""
    rows = model.readings(cell)
    cases = model.scores_in_reading(cell)
    if has_many_pairs(cell.n0, cell.n1):
        a_score = 0.3 * math.log2(cases) + 2
    else:
        a_score = 0.08 * cell.n0 * cell.n1 / cases + 0.8
    if studies_in_batch(measurement, model, cell) == 1:
        a_score += 30  # no other study shares the vectors
    if _has_crossed_sums(measurement, model, cell):
        return drawing + a_score * rows * cases + 150
    return drawing + a_score * rows * cases + rows**2 * (0.15 * cases + 10) + 500


def studies_in_batch(measurement: Measurement, model: Model, cell: Cell) -> int:
    """How many studies have their covariances estimated together."""
    rows = model.readings(cell)
    scores = scores_in_study(model, cell)
    if _has_crossed_sums(measurement, model, cell):
        values = 2 * scores + 4 * rows
        room = 2 * _USUAL_VALUES  # the sums need no arrays beside the scores and their placements
    else:
        values = 2 * scores + 4 * rows**2
        room = _USUAL_VALUES
    if LANES * values > _MOST_VALUES:
        return 1
    return odd_vectors(room // values)
