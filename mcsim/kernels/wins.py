"""The Wilcoxon count of many studies at once. Scores are [cases, studies].

Counts are doubled, so that they stay whole: 2 for a pair in the right order and 1 for a tie.
"""

from typing import Any

import numpy as np

from mcsim.kernels import network
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.network import padded, place
from mcsim.kernels.simd import LANES, aligned, convert, full, load, store, view, where
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

MOST_CASES_IN_LANES = 1 << 18
_MOST_THRESHOLDS_TO_COUNT = 12
_NO_PASSES = np.empty((0, 4), np.int64)


def doubled_wins(
    absent: np.ndarray, present: np.ndarray, thresholds: np.ndarray | None = None
) -> np.ndarray:
    """Each study's count, exactly. Thresholds first cut the scores into ratings.

    Both arrays are C-contiguous, of one type, and free of NaN.
    """
    (n0, studies), n1 = absent.shape, len(present)
    in_lanes = studies % LANES == 0 and n0 + n1 <= MOST_CASES_IN_LANES and absent.dtype.char in "fd"
    if thresholds is not None:
        if in_lanes and len(thresholds) <= _MOST_THRESHOLDS_TO_COUNT:
            return _count_ratings(absent, present, thresholds)
        absent, present = rate(absent, thresholds), rate(present, thresholds)
    if not in_lanes:
        return _count_by_study(absent, present)
    few_pairs = n0 * n1 <= (n0 + n1) * max(5, 2 * (n0 + n1).bit_length() - 5)
    wins, doubtful = _count_keys(
        absent, present, _NO_PASSES if few_pairs else network.plan(n0 + n1)
    )
    if doubtful:
        again = np.flatnonzero(wins < 0)
        wins[again] = _count_by_study(absent[:, again], present[:, again])
    return wins


@kernel
def rate(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many thresholds each score reaches."""
    flat = scores.ravel()
    ratings = np.zeros(flat.size, scores.dtype)
    for start in range(0, flat.size, 1024):
        values, counts = flat[start : start + 1024], ratings[start : start + 1024]
        for threshold in thresholds:
            for index in range(len(values)):
                counts[index] += np.float32(values[index] >= threshold)
    return ratings.reshape(scores.shape)


def _count_by_study(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    rows0, rows1 = absent.T.copy(), present.T.copy()
    rows0.sort()
    rows1.sort()
    return _merge_sorted(rows0, rows1)


@kernel
def _merge_sorted(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    wins = np.empty(len(absent), np.int64)
    n0, n1 = absent.shape[1], present.shape[1]
    for study in range(len(absent)):
        # Two branch-free merges at once: one gives ties to each class.
        count = i = j = tied_i = tied_j = 0
        for _ in range(n0 + n1):
            below = (i < n0) & (absent[study, min(i, n0 - 1)] < present[study, min(j, n1 - 1)])
            count += below * (n1 - j)
            i, j = i + below, min(j + 1 - below, n1)
            reached = absent[study, min(tied_i, n0 - 1)] <= present[study, min(tied_j, n1 - 1)]
            reached &= tied_i < n0
            count += reached * (n1 - tied_j)
            tied_i, tied_j = tied_i + reached, min(tied_j + 1 - reached, n1)
        wins[study] = count
    return wins


@helper
def _write_keys(scores: np.ndarray, study: int, keys: np.ndarray, first: int, truth: int) -> Any:
    """Keys order as the scores do, with the truth in the last bit. Returns where that lost bits."""
    lost = full(np.int32(0), WIDTH)
    for case in range(len(scores)):
        score = load(scores, case * scores.shape[1] + study, WIDTH)
        bits = view(convert(score, np.float32), np.int32) & -2
        lost = where(convert(view(bits, np.float32), scores.dtype) == score, lost, 1)
        key = where(bits >= 0, bits + truth, (truth - (1 << 31)) - bits)
        store(keys, place(first + case), key)
    return lost


@helper
def _compare_pairs(keys: np.ndarray, few: Any, many: Any) -> Any:
    """Pairs in which the key from the range `few` is above, and not below, that from `many`."""
    above = reached = full(np.int32(0), WIDTH)
    for i in range(few[0], few[1]):
        floor = load(keys, place(i), WIDTH) & -2
        ceiling = floor | 1
        row_above = row_reached = full(np.int32(0), WIDTH)
        for j in range(many[0], many[1]):
            other = load(keys, place(j), WIDTH)
            row_above = where(floor > other, row_above + 1, row_above)
            row_reached = where(ceiling >= other, row_reached + 1, row_reached)
        above, reached = above + row_above, reached + row_reached
    return convert(above, np.int64), convert(reached, np.int64)


@helper
def _scan_sorted(keys: np.ndarray, length: int) -> Any:
    """Pairs in which the present case is above, and not below, the absent one."""
    above = reached = full(np.int64(0), WIDTH)
    seen = lower = previous = full(np.int32(0), WIDTH)
    for start in range(0, length, 4096):  # short enough for int32 sums
        part_above = part_reached = full(np.int32(0), WIDTH)
        for position in range(start, min(start + 4096, length)):
            key = load(keys, place(position), WIDTH)
            lower = where((key | 1) != previous, seen, lower)
            previous = key | 1
            is_present = key == previous
            part_above = where(is_present, part_above + lower, part_above)
            part_reached = where(is_present, part_reached + seen, part_reached)
            seen = where(is_present, seen, seen + 1)
        above += convert(part_above, np.int64)
        reached += convert(part_reached, np.int64)
    return above, reached


@kernel
def _count_keys(absent: np.ndarray, present: np.ndarray, passes: np.ndarray) -> Any:
    """Counts, with -1 where rounded keys tie; and whether there is any such study."""
    (n0, studies), n1 = absent.shape, len(present)
    length = n0 + n1
    keys = aligned(place(padded(length)) + WIDTH, np.int32)
    wins = np.empty(studies, np.int64)
    for study in range(0, studies, WIDTH):
        lost = _write_keys(absent, study, keys, 0, 0) | _write_keys(present, study, keys, n0, 1)
        if len(passes):
            network.sort(keys, length, passes)
            above, reached = _scan_sorted(keys, length)
        elif n1 <= n0:
            above, reached = _compare_pairs(keys, (n0, length), (0, n0))
        else:
            below, not_above = _compare_pairs(keys, (0, n0), (n0, length))
            above, reached = n0 * n1 - not_above, n0 * n1 - below
        store(wins, study, where((lost != 0) & (above != reached), -1, above + reached))
    signs = 0
    for study in range(studies):
        signs |= wins[study]
    return wins, signs < 0


@helper
def _count_reaching(scores: np.ndarray, study: int, threshold: float) -> Any:
    count = full(np.int32(0), LANES)
    for case in range(len(scores)):
        score = load(scores, case * scores.shape[1] + study, LANES)
        count = where(score >= threshold, count + 1, count)
    return convert(count, np.int64)


@kernel
def _count_ratings(absent: np.ndarray, present: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Twice the trapezoidal area under the ROC points of the thresholds."""
    (n0, studies), n1 = absent.shape, len(present)
    wins = np.empty(studies, np.int64)
    for study in range(0, studies, LANES):
        area = full(np.int64(0), LANES)
        alarms, hits = area + n0, area + n1
        for threshold in thresholds:
            fewer_alarms = _count_reaching(absent, study, threshold)
            fewer_hits = _count_reaching(present, study, threshold)
            area += (alarms - fewer_alarms) * (hits + fewer_hits)
            alarms, hits = fewer_alarms, fewer_hits
        store(wins, study, area + alarms * hits)
    return wins
