"""The Wilcoxon count of many studies at once. Scores are [cases, studies].

Counts are doubled, so that they stay whole: 2 for a pair in the right order and 1 for a tie.
"""

from typing import Any

import numpy as np

from mcsim.kernels import network
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.network import place
from mcsim.kernels.simd import LANES, aligned, convert, full, load, store, sum_lanes, view, where
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

MOST_CASES_IN_LANES = 1 << 18
_MOST_THRESHOLDS_TO_COUNT = 12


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
    if n0 * n1 <= (n0 + n1) * max(7, 2 * (n0 + n1).bit_length() - 5):
        return _count_pairs(absent, present)
    wins, doubtful = _count_sorted(absent, present, network.plan(n0 + n1))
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


@helper
def _merge(absent: np.ndarray, present: np.ndarray, ties: bool) -> int:
    """Pairs in order, in two sorted rows. Each absent case meets one vector of present ones."""
    n0, n1 = len(absent), len(present)
    count, i, within = 0, 0, full(np.int32(0), LANES)
    for start in range(0, n1 - LANES + 1, LANES):
        vector, top, first = load(present, start, LANES), present[start + LANES - 1], i
        while i < n0 and (absent[i] <= top if ties else absent[i] < top):
            within = where(vector >= absent[i] if ties else vector > absent[i], within + 1, within)
            i += 1
        count += (i - first) * (n1 - start - LANES)
    for j in range(n1 & -LANES, n1):
        while i < n0 and (absent[i] <= present[j] if ties else absent[i] < present[j]):
            count, i = count + n1 - j, i + 1
    return count + sum_lanes(convert(within, np.int64))


@kernel
def _merge_sorted(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    wins = np.empty(len(absent), np.int64)
    for study in range(len(absent)):
        rows = absent[study], present[study]
        wins[study] = _merge(rows[0], rows[1], False) + _merge(rows[0], rows[1], True)
    return wins


@helper
def _count_signs(few: np.ndarray, many: np.ndarray, study: int) -> Any:
    """Pairs in which the score of `few` is lower, and whether any pair may be tied.

    The sign bit of a difference is twice as quick as a comparison. Two running sums, so that
    neither waits for the other.
    """
    studies, zero = few.shape[1], full(np.uint32(0), WIDTH)
    even, odd, closest = zero, zero, zero - 1
    for i in range(len(few)):
        score = load(few, i * studies + study, WIDTH) + 0  # so that a tie gives +0, never −0
        closest, other_closest = where(score - score == 0, closest, 0), zero - 1  # ∞ − ∞ is NaN
        for j in range(len(many)):
            gap = view(
                convert(score - load(many, j * studies + study, WIDTH), np.float32), np.uint32
            )
            even, odd = odd, even + (gap >> 31)
            closest, other_closest = other_closest, where(closest > gap, gap, closest)
        closest = where(closest > other_closest, other_closest, closest)
    return even + odd, sum_lanes(where(closest == 0, zero + 1, 0)) > 0


@helper
def _count_ties(few: np.ndarray, many: np.ndarray, study: int) -> Any:
    """The doubled count of pairs in which the score of `few` is lower."""
    studies = few.shape[1]
    below = reached = full(np.uint32(0), WIDTH)
    for i in range(len(few)):
        score = load(few, i * studies + study, WIDTH)
        for j in range(len(many)):
            other = load(many, j * studies + study, WIDTH)
            below = where(other > score, below + 1, below)
            reached = where(other >= score, reached + 1, reached)
    return below + reached


@kernel
def _count_pairs(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    (n0, studies), n1 = absent.shape, len(present)
    few, many = (absent, present) if n0 <= n1 else (present, absent)
    wins = np.empty(studies, np.int64)
    for study in range(0, studies, WIDTH):
        lower, tied = _count_signs(few, many, study)
        total = convert(_count_ties(few, many, study) if tied else lower + lower, np.int64)
        store(wins, study, total if n0 <= n1 else 2 * n0 * n1 - total)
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
def _count_sorted(absent: np.ndarray, present: np.ndarray, passes: np.ndarray) -> Any:
    """Counts, with -1 where rounded keys tie; and whether there is any such study."""
    (n0, studies), n1 = absent.shape, len(present)
    length = n0 + n1
    keys = aligned(network.room(length), np.int32)
    wins = np.empty(studies, np.int64)
    for study in range(0, studies, WIDTH):
        lost = _write_keys(absent, study, keys, 0, 0) | _write_keys(present, study, keys, n0, 1)
        network.sort(keys, length, passes)
        above, reached = _scan_sorted(keys, length)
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
