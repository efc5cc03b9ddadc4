"""Areas under part of the empirical ROC curve, in which a tie is a sloping segment."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking import network
from mcsim.kernels.ranking.keys import write_keys
from mcsim.kernels.ranking.network import place
from mcsim.kernels.simd import LANES, convert, full, lane_bits, load, store, where
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

_MOST_CASES_IN_LANES = 1 << 15  # doubled areas then fit an int32


def partial_areas(absent: np.ndarray, present: np.ndarray, max_fpf: float) -> np.ndarray:
    """[study]: the area up to a false-positive fraction, from scores [case, study]."""
    n0, studies = absent.shape
    n1 = len(present)
    areas = np.full(studies, np.nan)
    if studies % LANES == 0 and n0 + n1 <= _MOST_CASES_IN_LANES:
        both = np.ascontiguousarray(absent), np.ascontiguousarray(present)
        areas = _in_lanes(*both, max_fpf * n0, network.plan(n0 + n1))
    again = np.flatnonzero(np.isnan(areas))
    if again.size:
        negated = (np.sort(-scores.T[again]) for scores in (absent, present))
        areas[again] = _by_study(*negated, max_fpf * n0)
    return areas / (n0 * n1)


@helper
def _walk_down(keys: np.ndarray, length: int, limit: float) -> Any:
    """Follow each lane's curve from the top score until it has passed `limit` false alarms.

    Returns the area, and whether an absent and a present case tied on the way.
    """
    zero = full(np.int32(0), WIDTH)
    most_alarms = np.int32(limit)
    alarms = zero
    hits = zero
    doubled_area = zero
    tied = zero
    # The curve's last corner at or before the limit, and its first one past it.
    corner_alarms = zero
    corner_hits = zero
    end_alarms = zero
    end_hits = zero
    key = load(keys, place(length - 1), WIDTH)
    for position in range(length - 1, -1, -1):
        is_present = key & 1
        hits += is_present
        alarms += is_present ^ 1
        # After the lowest key comes any other score, so that the curve ends in a corner.
        following = load(keys, place(position - 1), WIDTH) if position else key ^ 2
        is_corner = (key | 1) != (following | 1)
        tied = where((key ^ following) == 1, 1, tied)
        is_within = is_corner & (most_alarms >= alarms)
        is_past = is_corner & (alarms > most_alarms)
        trapezoid = (alarms - corner_alarms) * (hits + corner_hits)
        doubled_area = where(is_within, doubled_area + trapezoid, doubled_area)
        corner_alarms = where(is_within, alarms, corner_alarms)
        corner_hits = where(is_within, hits, corner_hits)
        is_end = is_past & (end_alarms == 0)
        end_alarms = where(is_end, alarms, end_alarms)
        end_hits = where(is_end, hits, end_hits)
        if position % 8 == 0 and not lane_bits(end_alarms == 0):
            break
        key = following
    width = limit - convert(corner_alarms, np.float64)
    rise = convert(end_hits - corner_hits, np.float64)
    slope = rise / convert(end_alarms - corner_alarms, np.float64)
    rest = width * (convert(corner_hits, np.float64) + slope * width * 0.5)
    return convert(doubled_area, np.float64) * 0.5 + where(end_alarms > 0, rest, 0), tied


@kernel
def _in_lanes(absent: np.ndarray, present: np.ndarray, limit: float, passes: np.ndarray) -> Any:
    """A study in each lane, sorted by the network. NaN where rounded keys tie."""
    n0, studies = absent.shape
    n1 = len(present)
    keys = network.new_keys(n0 + n1)
    areas = np.empty(studies)
    for study in range(0, studies, WIDTH):
        lost = write_keys(absent, present, study, keys)
        network.sort(keys, n0 + n1, passes)
        area, tied = _walk_down(keys, n0 + n1, limit)
        store(areas, study, where((lost & tied) != 0, np.nan, area))
    return areas


@kernel
def _by_study(absent: np.ndarray, present: np.ndarray, limit: float) -> np.ndarray:
    """The area up to `limit` false alarms, from negated scores [study, case] in rising order."""
    n0 = absent.shape[1]
    n1 = present.shape[1]
    areas = np.zeros(len(absent))
    for study in range(len(absent)):
        alarms = 0
        hits = 0
        while alarms < limit:
            score = absent[study, alarms]
            first_alarm = alarms
            while hits < n1 and present[study, hits] < score:
                hits += 1
            first_hit = hits
            while hits < n1 and present[study, hits] == score:
                hits += 1
            while alarms < n0 and absent[study, alarms] == score:
                alarms += 1
            width = min(alarms, limit) - first_alarm
            slope = (hits - first_hit) / (alarms - first_alarm)
            areas[study] += width * (first_hit + slope * width / 2)
    return areas
