"""The search for every peak of one table's likelihood.

The binormal likelihood has one. The proper one has several, so its shapes are scanned from a = 0 to
equal variances, once for b < 1 and once for b > 1, and each peak that shows is climbed.
"""

import math
from typing import NamedTuple

import numpy as np

from mcsim.kernels.fitting.ascent import Scratch, ascend, copy, new_scratch
from mcsim.kernels.fitting.likelihood import fill_direction
from mcsim.kernels.fitting.models import a_and_b, fill_start, move_to_no_separation
from mcsim.kernels.jit import helper, step

PLAIN, FOLDED, MIRRORED = range(3)
"""The model of a peak. Proper curves with b > 1 are the folded ones of the mirrored table."""

_SHAPES = 14
_SHAPE_STEP = 0.075
_SCAN_TOLERANCE = 1e-3
_TOLERANCE = 2e-5
_FLAT_TOLERANCE = 1e-10  # near a = 0 the likelihood is flat to the fourth order
_LONGEST_PLAIN_STEP = 1.0
_ALL_BUT_ONE = 0.02  # a shape that only creeps towards a = 0, whose curve is within 1e-6 of it
_FAR_FOLD = 8.0  # standard deviations


class Peaks(NamedTuple):
    models: np.ndarray
    points: np.ndarray
    heights: np.ndarray
    """Their log-likelihoods."""


@helper
def new_peaks(categories: int) -> Peaks:
    most = 2 * _SHAPES + 1
    return Peaks(np.empty(most, np.int64), np.empty((most, categories + 1)), np.empty(most))


class Room(NamedTuple):
    """The working space of a search."""

    scratch: Scratch
    points: np.ndarray
    """[shape, ...]: the best point of each shape."""
    heights: np.ndarray
    slopes: np.ndarray


@helper
def new_room(categories: int) -> Room:
    points = np.empty((_SHAPES, categories + 1))
    return Room(new_scratch(categories), points, np.empty(_SHAPES), np.empty(_SHAPES))


@step
def climb(sides: np.ndarray, size: int, peaks: Peaks, peak: int, scratch: Scratch) -> None:
    """Take a point to its peak. `sides` holds a table of `size` categories, and its mirror."""
    model = peaks.models[peak]
    table = sides[1 if model == MIRRORED else 0, :size]
    point = peaks.points[peak, : size + 1]
    longest = _LONGEST_PLAIN_STEP
    tolerance = min(_TOLERANCE, 1e-8 * size**2)  # a small table's curve moves further for it
    if model != PLAIN:
        longest = min(_SHAPE_STEP, point[1] / 4)
        tolerance = _FLAT_TOLERANCE
    local = ascend(model != PLAIN, table, point, longest, tolerance, scratch)
    if model != PLAIN and abs(point[1] - 1) < _ALL_BUT_ONE:
        move_to_no_separation(point)
        local = ascend(True, table, point, 0.0, tolerance, scratch)
    peaks.heights[peak] = local.log_likelihood


@helper
def is_in_its_model(peaks: Peaks, peak: int) -> bool:
    """Whether a proper peak that has moved still lies where its own model describes it."""
    if peaks.models[peak] != PLAIN:
        return peaks.points[peak, 1] > _SHAPE_STEP / 8
    a, b = a_and_b(False, peaks.points[peak])
    return a * min(b, 1) > _FAR_FOLD * abs(1 - b * b)


@step
def find_binormal_peak(sides: np.ndarray, size: int, peaks: Peaks, room: Room) -> int:
    peaks.models[0] = PLAIN
    fill_start(False, sides[0, :size], peaks.points[0])
    climb(sides, size, peaks, 0, room.scratch)
    return 1


@step
def _scan(table: np.ndarray, room: Room) -> None:
    length = len(table) + 1
    direction = room.scratch.direction[:length]
    fill_start(True, table, room.points[0])
    local = ascend(True, table, room.points[0, :length], 0.0, _TOLERANCE, room.scratch)
    room.heights[0] = local.log_likelihood
    for shape in range(1, _SHAPES):
        before = room.points[shape - 1, :length]
        point = room.points[shape, :length]
        fill_direction(local, room.scratch.system, -_SHAPE_STEP, False, direction)
        for place in range(length):
            point[place] = before[place] + direction[place]
        local = ascend(True, table, point, 0.0, _SCAN_TOLERANCE, room.scratch)
        if local.log_likelihood == -math.inf:  # the ridge bends too sharply to follow
            copy(before, point)
            point[1] -= _SHAPE_STEP
            local = ascend(True, table, point, 0.0, _SCAN_TOLERANCE, room.scratch)
        room.heights[shape] = local.log_likelihood
        room.slopes[shape] = local.slope


@helper
def _is_near_a_peak(room: Room, shape: int) -> bool:
    """Whether the likelihood rises from this shape towards a neighbour that is lower, or a = 0."""
    if room.points[shape, 0] <= 0:  # the best curve of this shape is below chance
        return False
    neighbour = shape - 1 if room.slopes[shape] > 0 else shape + 1
    if neighbour == 0:
        return True
    return neighbour < _SHAPES and room.heights[neighbour] <= room.heights[shape]


@step
def find_proper_peaks(sides: np.ndarray, size: int, peaks: Peaks, room: Room) -> int:
    """Returns how many there are."""
    found = 0
    rises_to_middle = True
    for side in range(1, -1, -1):
        _scan(sides[side, :size], room)
        rises_to_middle &= room.slopes[-1] < 0
        for shape in range(1, _SHAPES):
            if _is_near_a_peak(room, shape):
                peaks.models[found] = FOLDED + side
                copy(room.points[shape, : size + 1], peaks.points[found])
                climb(sides, size, peaks, found, room.scratch)
                found += 1
    last = room.points[-1, : size + 1]
    if rises_to_middle and last[0] > 0:  # where the fold is so far off that the models are the same
        a, b = a_and_b(True, last)
        peaks.models[found] = PLAIN
        copy(last, peaks.points[found])
        peaks.points[found, 0] = a
        peaks.points[found, 1] = math.log(b)
        climb(sides, size, peaks, found, room.scratch)
        found += 1
    return found
