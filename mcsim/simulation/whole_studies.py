"""The time and memory of a measurement that needs all the scores of a study at once."""

from mcsim.kernels.simd import LANES, odd_vectors
from mcsim.model.model import Model
from mcsim.simulation.measurement import Measurement
from mcsim.stats.design import Cell

# How many numbers the analysis of one batch may hold.
_USUAL_VALUES = 1 << 22
_MOST_VALUES = 1 << 24


def scores_in_study(model: Model, cell: Cell) -> int:
    return model.readings(cell) * (cell.n0 + cell.n1)


def _has_crossed_sums(measurement: Measurement) -> bool:
    return measurement.design.crossed and measurement.estimand.has_crossed_sums


def cost_with_covariances(
    measurement: Measurement, drawing: float, model: Model, cell: Cell
) -> float:
    """Rough nanoseconds to draw a study and estimate its covariances.

    The factors come from timings. They size blocks and rounds, so others would change the numbers.
    """
    rows = model.readings(cell)
    cases = cell.n0 + cell.n1
    pairs = cell.n0 * cell.n1
    by_sorting = 30 * cases * rows**2
    if _has_crossed_sums(measurement):
        by_pairs = 0.03 * rows * pairs
        return drawing + min(by_pairs, by_sorting) + 0.8 * rows * cases + 150
    by_pairs = pairs * rows * (0.05 + 0.002 * rows)
    return drawing + min(by_pairs, by_sorting) + rows**2 * (0.1 * cases + 10) + 500


def studies_in_batch(measurement: Measurement, model: Model, cell: Cell) -> int:
    """How many studies have their covariances estimated together."""
    rows = model.readings(cell)
    scores = scores_in_study(model, cell)
    if _has_crossed_sums(measurement) and model.per_patient == 1:
        values = 2 * scores + 4 * rows
        room = _MOST_VALUES  # the sums need no arrays beside the scores
    else:
        values = 2 * scores + 4 * rows**2
        room = _USUAL_VALUES
    if LANES * values > _MOST_VALUES:
        return 1
    return odd_vectors(room // values)
