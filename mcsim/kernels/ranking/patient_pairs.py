"""Products of two rows' successes over pairs of patients, for many studies, one in each lane.

A few pairs of patients are taken at a time, so that their sums stay in the first-level cache
while every two rows are multiplied. Rows that read none of them are passed over.
"""

from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import add_to, aligned, convert, full, load, multiply_add, store, where

_TILE = 12  # present patients that meet one absent patient


class ByPatient(NamedTuple):
    """One truth's cases, sorted by patient."""

    scores: np.ndarray  # [row, case, study]
    starts: np.ndarray  # [patient + 1]: where each one's cases begin
    counts: np.ndarray  # [row, patient]: how many of them the row read


@helper
def _doubled_wins(absent: Any, first: int, stop: int, score: Any) -> Any:
    """The sum of 2s of one present score against a range of absent cases."""
    total = full(np.int32(0), WIDTH)
    for case in range(first, stop):
        other = load(absent, case * WIDTH, WIDTH)
        total = where(score > other, total + 1, total)
        total = where(score >= other, total + 1, total)
    return total


@helper
def _add_products(centred: Any, active: Any, count: int, size: int, products: Any) -> None:
    """Add the products of every two of the `count` active rows, over `size` pairs of patients.

    Two rows meet two at a time, which halves the loads. An odd row out is paired with a spare one.
    """
    rows = len(products)
    for a in range(0, count, 2):
        for b in range(a, count, 2):
            s0 = full(0.0, WIDTH)
            s1 = full(0.0, WIDTH)
            s2 = full(0.0, WIDTH)
            s3 = full(0.0, WIDTH)
            for pair in range(size):
                a0 = load(centred, (a * _TILE + pair) * WIDTH, WIDTH)
                a1 = load(centred, ((a + 1) * _TILE + pair) * WIDTH, WIDTH)
                b0 = load(centred, (b * _TILE + pair) * WIDTH, WIDTH)
                b1 = load(centred, ((b + 1) * _TILE + pair) * WIDTH, WIDTH)
                s0 = multiply_add(a0, b0, s0)
                s1 = multiply_add(a0, b1, s1)
                s2 = multiply_add(a1, b0, s2)
                s3 = multiply_add(a1, b1, s3)
            sums = (s0, s1, s2, s3)
            for corner in range(4):
                at = (active[a + corner // 2] * rows + active[b + corner % 2]) * WIDTH
                add_to(products, at, sums[corner])


@helper
def _gather_lanes(scores: np.ndarray, study: int, out: np.ndarray) -> None:
    for case in range(len(out) // WIDTH):
        store(out, case * WIDTH, load(scores, case * scores.shape[2] + study, WIDTH))


@kernel
def centred_products(absent: ByPatient, present: ByPatient, aucs: np.ndarray) -> np.ndarray:
    """[row, row, study]: the sum, over absent patients p and present patients q, of the product of
    two rows' excesses. An excess is the sum of 2s between p and q, less what the row's AUC would
    give so many comparisons."""
    rows, n0, studies = absent.scores.shape
    n1 = present.scores.shape[1]
    scores0 = aligned(rows * n0 * WIDTH, absent.scores.dtype)
    scores1 = aligned(rows * n1 * WIDTH, present.scores.dtype)
    centred = aligned((rows + 1) * _TILE * WIDTH, np.float64)
    products = aligned((rows + 1) ** 2 * WIDTH, np.float64).reshape(rows + 1, -1)
    active = np.empty(rows + 1, np.int64)
    out = np.zeros((rows, rows, studies))
    centred[:] = 0
    for study in range(0, studies, WIDTH):
        _gather_lanes(absent.scores, study, scores0)
        _gather_lanes(present.scores, study, scores1)
        products[:] = 0
        for first in range(0, present.counts.shape[1], _TILE):
            size = min(_TILE, present.counts.shape[1] - first)
            reading = [r for r in range(rows) if present.counts[r, first : first + size].any()]
            for p in range(absent.counts.shape[1]):
                count = 0
                for row in reading:
                    if not absent.counts[row, p]:
                        continue
                    start = row * n0 + absent.starts[p]
                    stop = row * n0 + absent.starts[p + 1]
                    auc = load(aucs, row * studies + study, WIDTH)
                    expected = auc * (2 * absent.counts[row, p])  # of each present case
                    for q in range(first, first + size):
                        wins = full(np.int32(0), WIDTH)
                        for case in range(present.starts[q], present.starts[q + 1]):
                            score = load(scores1, (row * n1 + case) * WIDTH, WIDTH)
                            wins += _doubled_wins(scores0, start, stop, score)
                        excess = convert(wins, np.float64) - expected * present.counts[row, q]
                        store(centred, (count * _TILE + q - first) * WIDTH, excess)
                    active[count] = row
                    count += 1
                active[count] = rows  # the spare row
                _add_products(centred, active, count, size, products)
        for a, b in np.ndindex(rows, rows):
            at = (min(a, b) * (rows + 1) + max(a, b)) * WIDTH
            store(out, (a * rows + b) * studies + study, load(products, at, WIDTH))
    return out
