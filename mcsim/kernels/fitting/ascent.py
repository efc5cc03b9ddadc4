"""Newton's method, from a point to the nearest maximum of the likelihood."""

import math
from typing import NamedTuple

import numpy as np

from mcsim.kernels.fitting.likelihood import COLUMNS, Local, fill_direction, local_likelihood
from mcsim.kernels.fitting.models import FIRST_THRESHOLD
from mcsim.kernels.jit import helper, step

_MOST_STEPS = 200
_MOST_HALVINGS = 30
_LONGEST_ACCURACY_STEP = 2.0
_LEAST_BEND = 1e-12


class Scratch(NamedTuple):
    system: np.ndarray
    direction: np.ndarray
    trial: np.ndarray


@helper
def new_scratch(categories: int) -> Scratch:
    """For tables of up to so many categories."""
    rows = categories + 1
    return Scratch(np.empty((rows, COLUMNS)), np.empty(rows), np.empty(rows))


@helper
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@helper
def _move(point: np.ndarray, direction: np.ndarray, length: float, moved: np.ndarray) -> None:
    """Go along a direction, but let no gap between two thresholds close.

    A category's likelihood goes as the log of its gap, so a straight step would shrink it too far.
    """
    for place in range(len(point)):
        moved[place] = point[place] + length * direction[place]
    widening = 0.0
    for place in range(FIRST_THRESHOLD + 1, len(point)):
        change = length * (direction[place] - direction[place - 1])
        if change < 0:
            widening += change * change / (point[place] - point[place - 1] - change)
        moved[place] += widening


@step
def ascend(
    is_folded: bool,
    table: np.ndarray,
    point: np.ndarray,
    longest_shape_step: float,
    tolerance: float,
    scratch: Scratch,
) -> Local:
    """Move the point until a step would gain under half the tolerance, and then take that step."""
    direction = scratch.direction[: len(point)]
    trial = scratch.trial[: len(point)]
    local = local_likelihood(is_folded, table, point, scratch.system)
    if local.log_likelihood == -math.inf:
        return local
    for _ in range(_MOST_STEPS):
        shape_step = local.slope / max(abs(local.bend), _LEAST_BEND)
        shape_step = min(max(shape_step, -longest_shape_step), longest_shape_step)
        fill_direction(local, scratch.system, shape_step, True, direction)
        gain = local.gain + local.slope * shape_step
        if gain < tolerance:
            for place in range(len(point)):
                point[place] += direction[place]
            return Local(local.log_likelihood + gain / 2, 0.0, 0.0, *local[3:])
        length = min(1.0, _LONGEST_ACCURACY_STEP / abs(direction[0]))
        found = local
        for _ in range(_MOST_HALVINGS):
            _move(point, direction, length, trial)
            found = local_likelihood(is_folded, table, trial, scratch.system)
            if found.log_likelihood > local.log_likelihood + 0.05 * length * gain:
                break
            length /= 2
        if not found.log_likelihood > local.log_likelihood:  # all that is left is rounding
            return local_likelihood(is_folded, table, point, scratch.system)
        copy(trial, point)
        local = found
    return local
