"""The partial area under a reading's ROC curve without each patient, from one sort of its scores.

The curve is hits against false alarms, with a segment for each run of tied scores. Leaving out a
patient shortens the segments that hold the patient's cases, and moves the limit. So the area is the
whole study's up to the segment in which the limit now falls, less what those cases added to it.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel

_ALARMS, _HITS, _AREA = range(3)
_NONE = (1 << 32) - 1  # indices are unsigned, which spares numba its check for negative ones


@helper
def _trace(
    scores: Any, order: Any, steps: Any, farthest: float, corners: Any, segment_of: Any
) -> tuple[int, int]:
    """Fill corners[segment] with where each starts, from the top score to the `farthest` alarm.

    Returns the number of a last segment, which is empty, and how many cases were not reached.
    """
    unreached = 0
    segment = -1
    alarms = 0.0
    hits = 0.0
    previous = np.nan
    for place in range(len(order) - 1, -1, -1):
        case = np.uint32(order[place])
        is_corner = scores[case] != previous
        if is_corner & (alarms > farthest):
            unreached = place + 1
            break
        segment += is_corner
        previous = scores[case]
        segment_of[case] = segment
        alarms += steps[case, _ALARMS]
        hits += steps[case, _HITS]
        corners[segment + 1, _ALARMS] = alarms
        corners[segment + 1, _HITS] = hits
    last = segment + 1
    corners[last + 1, _ALARMS] = alarms
    corners[last + 1, _HITS] = hits
    area = 0.0
    for segment in range(last):
        width = corners[segment + 1, _ALARMS] - corners[segment, _ALARMS]
        area += width * (corners[segment, _HITS] + corners[segment + 1, _HITS]) / 2
        corners[segment + 1, _AREA] = area
    return last, unreached


@helper
def _segment_reaching(corners: Any, alarms: float, first: int, last: int, guess: int) -> int:
    """The last segment of a range that starts short of so many alarms, or else its first."""
    if first <= guess <= last and corners[guess, _ALARMS] < alarms <= corners[guess + 1, _ALARMS]:
        return guess
    count = last - first + 1
    while count > 1:
        half = count >> 1
        first += half * (corners[first + half, _ALARMS] < alarms)
        count -= half
    return first


@kernel
def left_out_areas(
    scores: np.ndarray,
    orders: np.ndarray,
    steps: np.ndarray,
    patient_of: np.ndarray,
    limits: np.ndarray,
) -> np.ndarray:
    """[study, patient]: the area without the patient, up to limits[patient] false alarms.

    `orders` sorts scores[study, case]. steps[case] is the false alarms and the hits that it adds.
    """
    studies, cases = scores.shape
    areas = np.empty((studies, len(limits)))
    corners = np.zeros((cases + 2, 3))
    segment_of = np.empty(cases, np.uint32)
    top_case = np.empty(len(limits), np.uint32)
    next_case = np.empty(cases, np.uint32)  # of the same patient, going down
    reaches = limits.copy()
    for case in range(cases):
        reaches[patient_of[case]] += steps[case, _ALARMS]
    farthest = reaches.max()
    for study in range(studies):
        order = orders[study]
        last, unreached = _trace(scores[study], order, steps, farthest, corners, segment_of)
        top_case[:] = _NONE
        for place in range(unreached, cases):
            higher = np.uint32(order[place])
            owner = np.uint32(patient_of[higher])
            next_case[higher] = top_case[owner]
            top_case[owner] = higher
        guess = 0
        for patient in range(len(limits)):
            reach = limits[patient]  # as the whole study counts alarms
            lost_hits = 0.0
            lost_area = 0.0  # but for that of the lost hits, over all alarms up to the limit
            own_alarms = 0.0  # in the segment that holds the limit
            own_hits = 0.0
            first = 0
            end = -1
            case = top_case[patient]
            while case != _NONE and corners[segment_of[case], _ALARMS] < reach:
                segment = segment_of[case]
                alarms = 0.0
                hits = 0.0
                while case != _NONE and segment_of[case] == segment:
                    alarms += steps[case, _ALARMS]
                    hits += steps[case, _HITS]
                    case = next_case[case]
                if corners[segment + 1, _ALARMS] - alarms >= reach:
                    own_alarms = alarms
                    own_hits = hits
                    end = segment
                    break
                middle_alarms = (corners[segment, _ALARMS] + corners[segment + 1, _ALARMS]) / 2
                middle_hits = (corners[segment, _HITS] + corners[segment + 1, _HITS]) / 2
                lost_area += alarms * (middle_hits - lost_hits - hits / 2) - hits * middle_alarms
                lost_hits += hits
                reach += alarms
                first = segment + 1
            if end < 0:
                guess = _segment_reaching(corners, reach, first, last, guess)
                end = guess
            start = corners[end, _ALARMS]
            run = corners[end + 1, _ALARMS] - own_alarms - start
            rise = corners[end + 1, _HITS] - own_hits - corners[end, _HITS]
            width = reach - start
            slope = rise / run if run > 0 else 0.0
            before = corners[end, _AREA] - lost_area - lost_hits * start
            height = corners[end, _HITS] - lost_hits + slope * width / 2
            areas[study, patient] = before + width * height
    return areas
