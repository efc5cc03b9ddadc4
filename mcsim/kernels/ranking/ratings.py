"""Ordinal ratings, and their Wilcoxon count without making them."""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel, step
from mcsim.kernels.simd import LANES, convert, full, load, store, where


@kernel
def rate(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many thresholds each score reaches."""
    flat = scores.ravel()
    ratings = np.zeros(flat.size, scores.dtype)
    for start in range(0, flat.size, 1024):
        values = flat[start : start + 1024]
        counts = ratings[start : start + 1024]
        for threshold in thresholds:
            for index in range(len(values)):
                counts[index] += np.float32(values[index] >= threshold)
    return ratings.reshape(scores.shape)


@helper
def _count_reaching(scores: np.ndarray, study: int, threshold: float) -> Any:
    count = full(np.int32(0), LANES)
    for case in range(len(scores)):
        score = load(scores, case * scores.shape[1] + study, LANES)
        count = where(score >= threshold, count + 1, count)
    return convert(count, np.int64)


@step
def count_ratings(absent: Any, present: Any, thresholds: np.ndarray, wins: np.ndarray) -> None:
    """Fill `wins` with twice the trapezoidal area under the ROC points of the thresholds."""
    n0, studies = absent.shape
    n1 = len(present)
    for study in range(0, studies, LANES):
        area = full(np.int64(0), LANES)
        alarms = area + n0
        hits = area + n1
        for threshold in thresholds:
            fewer_alarms = _count_reaching(absent, study, threshold)
            fewer_hits = _count_reaching(present, study, threshold)
            area += (alarms - fewer_alarms) * (hits + fewer_hits)
            alarms = fewer_alarms
            hits = fewer_hits
        store(wins, study, area + alarms * hits)


@kernel
def count_reaching(scores: np.ndarray, threshold: float) -> np.ndarray:
    """For a multiple of LANES studies, and a threshold of the scores' own type."""
    counts = np.empty(scores.shape[1], np.int64)
    for study in range(0, len(counts), LANES):
        store(counts, study, _count_reaching(scores, study, threshold))
    return counts
