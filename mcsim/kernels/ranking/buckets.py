"""The Wilcoxon count of large studies, in linear time.

One truth's cases are dealt into buckets by a rising function of the score, a few to a bucket. A
score of the other truth beats all in the lower buckets, and meets its own bucket in one vector
comparison. Whatever else that vector holds comes from higher buckets, and so does not count.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, aligned, convert, full, load, store, sum_lanes, view, where

_PER_BUCKET = 5  # on average; the fullest usually get twice that
_FULLEST_BUCKET = 256
_TILE = 1024  # scores whose buckets are found at once
_WHOLE = 2.0**23  # adding it to a float32 leaves the nearest whole number in the low bits


def count_bucketed(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """The doubled count of pairs in which the score of `few` is lower, for rows [study, case].

    Each has LANES cases or more. The count is -1 for a study whose scores crowd into some
    bucket, as atoms do.
    """
    sample = np.sort(few[:, :: max(1, few.shape[1] // 128)])
    low, middle, high = (sample[:, sample.shape[1] * share // 4] for share in (1, 2, 3))
    with np.errstate(all="ignore"):
        return _count_rows(few, many, middle, 1 / (high - low))


@helper
def _count_tiles(scores: np.ndarray) -> int:
    return max(1, len(scores) // _TILE)


@helper
def _tile(scores: np.ndarray, number: int, spacing: Any, found: np.ndarray) -> np.ndarray:
    """A part of the scores, whose buckets are then in `found`. The last part takes all the rest.

    1 / (1 + |z|) spreads light and heavy tails alike, and each step keeps the order as it rounds.
    """
    middle, scale, last = spacing
    stop = len(scores) if number + 1 == _count_tiles(scores) else (number + 1) * _TILE
    tile = scores[number * _TILE : stop]
    for start in range(0, len(tile), LANES):
        at = min(start, len(tile) - LANES)
        z = convert((load(tile, at, LANES) - middle) * scale, np.float32)
        size = view(view(z, np.int32) & 0x7FFFFFFF, np.float32)  # |z|
        from_end = (last / 2) / (size + 1)
        bucket = where(z > 0, last - from_end, from_end) + _WHOLE
        store(found, at, view(bucket, np.uint32) & 0x7FFFFF)
    return tile


@helper
def _deal(scores: np.ndarray, spacing: Any, found: Any, starts: Any, dealt: Any) -> bool:
    """Sort the scores by bucket into `dealt`, by counting. False if some bucket is too full."""
    starts[:] = 0
    for number in range(_count_tiles(scores)):
        for i in range(len(_tile(scores, number, spacing, found))):
            starts[found[i]] += 1
    total = np.uint32(0)
    fullest = np.uint32(0)
    for bucket in range(len(starts)):
        total += starts[bucket]
        fullest = max(fullest, starts[bucket])
        starts[bucket] = total
    if fullest > _FULLEST_BUCKET:
        return False
    for number in range(_count_tiles(scores)):
        tile = _tile(scores, number, spacing, found)
        for i in range(len(tile)):
            at = np.uint32(starts[found[i]] - 1)
            starts[found[i]] = at
            dealt[at] = tile[i]
    return True


@helper
def _look_up(tile: np.ndarray, found: Any, starts: Any, dealt: Any) -> Any:
    """The doubled count of pairs in which a dealt score is lower than one of the tile."""
    lower = np.int64(0)
    below = full(np.int32(0), LANES)
    reached = below
    for i in range(len(tile)):
        at = np.int64(starts[found[i]])
        stop = np.int64(starts[found[i] + np.uint32(1)])
        lower += at
        while True:
            held = load(dealt, at, LANES)
            below = where(tile[i] > held, below + 1, below)
            reached = where(tile[i] >= held, reached + 1, reached)
            at += LANES
            if at >= stop:
                break
    return 2 * lower + sum_lanes(below + reached)


@kernel
def _count_rows(few: np.ndarray, many: np.ndarray, middles: Any, scales: Any) -> np.ndarray:
    studies, size = few.shape
    wins = np.full(len(few), -1)
    last = min(size // _PER_BUCKET, 1 << 22)
    starts = np.empty(last + 2, np.uint32)
    found = aligned(2 * _TILE, np.uint32)
    dealt = np.empty(size + LANES, few.dtype)
    dealt[size:] = np.nan  # no comparison counts it
    for study in range(studies):
        spacing = middles[study], scales[study], last
        if 0 < scales[study] < np.inf and _deal(few[study], spacing, found, starts, dealt):
            wins[study] = 0
            for number in range(_count_tiles(many[study])):
                tile = _tile(many[study], number, spacing, found)
                wins[study] += _look_up(tile, found, starts, dealt)
    return wins
