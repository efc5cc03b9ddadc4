"""The best binormal or proper curve for each of many rating tables.

Tables are [table, category, truth], with the lowest rating first. Curves are [table, field].
"""

import math

import numpy as np

from mcsim.kernels.fitting.degenerate import FIELDS, LOG_LIKELIHOOD, REGULAR, RULE, A, B, classify
from mcsim.kernels.fitting.models import FIRST_THRESHOLD, a_and_b
from mcsim.kernels.fitting.peaks import (
    MIRRORED,
    PLAIN,
    Peaks,
    Room,
    climb,
    find_binormal_peak,
    find_proper_peaks,
    is_in_its_model,
    new_peaks,
    new_room,
)
from mcsim.kernels.jit import helper, kernel, step

MOST_RESCANNED = 64
"""With more categories than this, one patient all but never makes a new proper peak the best."""
_NEARLY_ONE = 0.93


@step
def _merge(counts: np.ndarray, table: np.ndarray, ends: np.ndarray) -> int:
    """Drop the empty categories, and join neighbours that hold one truth alone.

    Returns how many are left. `ends` gets the last of the old categories that each one holds.
    """
    size = 0
    for k in range(len(counts)):
        absent = counts[k, 0]
        present = counts[k, 1]
        if absent == 0 and present == 0:
            continue
        if size and absent + table[size - 1, 0] == 0:
            table[size - 1, 1] += present
        elif size and present + table[size - 1, 1] == 0:
            table[size - 1, 0] += absent
        else:
            table[size, 0] = absent
            table[size, 1] = present
            size += 1
        ends[size - 1] = k
    return size


@step
def _fill_sides(counts: np.ndarray, sides: np.ndarray, ends: np.ndarray) -> int:
    """The merged table, and its mirror: with the truths exchanged and the ratings reversed."""
    size = _merge(counts, sides[0], ends)
    for k in range(size):
        for truth in range(2):
            sides[1, k, truth] = sides[0, size - 1 - k, 1 - truth]
    return size


@helper
def _log_likelihood_at_chance(table: np.ndarray) -> float:
    cases = 0.0
    total = 0.0
    for k in range(len(table)):
        both = table[k, 0] + table[k, 1]
        cases += both
        total += both * math.log(both)
    return total - cases * math.log(cases)


@step
def _write_best(
    is_proper: bool, table: np.ndarray, peaks: Peaks, found: int, curve: np.ndarray
) -> None:
    curve[A] = 0.0
    curve[B] = 1.0
    curve[LOG_LIKELIHOOD] = _log_likelihood_at_chance(table) if is_proper else -math.inf
    for peak in range(found):
        model = peaks.models[peak]
        is_below_chance = is_proper and peaks.points[peak, 0] <= 0
        if is_below_chance or not peaks.heights[peak] > curve[LOG_LIKELIHOOD]:
            continue
        a, b = a_and_b(model != PLAIN, peaks.points[peak])
        if is_proper:  # whose curve is the same at −a
            a = abs(a)
        curve[A] = a / b if model == MIRRORED else a
        curve[B] = 1 / b if model == MIRRORED else b
        curve[LOG_LIKELIHOOD] = peaks.heights[peak]


@step
def _find_peaks(is_proper: bool, sides: np.ndarray, size: int, peaks: Peaks, room: Room) -> int:
    if is_proper:
        return find_proper_peaks(sides, size, peaks, room)
    return find_binormal_peak(sides, size, peaks, room)


@step
def _carry_over(
    old: Peaks, old_size: int, peak: int, ends: np.ndarray, size: int, new: Peaks
) -> None:
    """Copy a peak, with those of its thresholds that still part two categories."""
    new.models[peak] = old.models[peak]
    for place in range(FIRST_THRESHOLD):
        new.points[peak, place] = old.points[peak, place]
    if old.models[peak] != PLAIN:  # at a = 0 there is no slope to follow
        new.points[peak, 1] = min(old.points[peak, 1], _NEARLY_ONE)
    for k in range(size - 1):
        source = ends[k]
        target = k
        if old.models[peak] == MIRRORED:
            source = old_size - 2 - source
            target = size - 2 - target
        new.points[peak, FIRST_THRESHOLD + target] = old.points[peak, FIRST_THRESHOLD + source]


@kernel
def fitted_curves(
    is_proper: bool, tables: np.ndarray, wholes: np.ndarray, whole_of: np.ndarray
) -> np.ndarray:
    """A table may be one of the merged `wholes` less a patient. It then starts at that one's peaks.

    `whole_of` gives its number there, or −1. The tables of one whole should lie together.
    """
    count, most, _ = tables.shape
    curves = np.empty((count, FIELDS))
    sides = np.empty((2, most, 2))
    ends = np.empty(most, np.int64)
    room = new_room(most)
    peaks = new_peaks(most)
    whole_peaks = new_peaks(most)
    whole = -1
    whole_size = 0
    carried = 0
    for index in range(count):
        curve = curves[index]
        if whole_of[index] != whole:
            whole = whole_of[index]
            carried = 0
            if whole >= 0:
                whole_size = _fill_sides(wholes[whole], sides, ends)
                classify(is_proper, sides[0, :whole_size], curve)
                if curve[RULE] == REGULAR and (whole_size > MOST_RESCANNED or not is_proper):
                    carried = _find_peaks(is_proper, sides, whole_size, whole_peaks, room)
        size = _fill_sides(tables[index], sides, ends)
        classify(is_proper, sides[0, :size], curve)
        if curve[RULE] != REGULAR:
            continue
        found = carried
        for peak in range(carried):
            _carry_over(whole_peaks, whole_size, peak, ends, size, peaks)
            climb(sides, size, peaks, peak, room.scratch)
            if is_proper and not is_in_its_model(peaks, peak):
                found = 0
        if not found:
            found = _find_peaks(is_proper, sides, size, peaks, room)
        _write_best(is_proper, sides[0, :size], peaks, found, curve)
    return curves


@kernel
def rules(is_proper: bool, tables: np.ndarray) -> np.ndarray:
    """The RULE of each curve, without fitting any."""
    count, most, _ = tables.shape
    found = np.empty(count, np.int64)
    table = np.empty((most, 2))
    ends = np.empty(most, np.int64)
    curve = np.empty(FIELDS)
    for index in range(count):
        classify(is_proper, table[: _merge(tables[index], table, ends)], curve)
        found[index] = curve[RULE]
    return found
