"""Products of two rows' successes over pairs of patients, with a study in each lane.

Within a block of pair_blocks.py, each row has read as many cases of one patient as of any other. So
the sums of 2s are multiplied as whole numbers, and centred once for each tile of the block.
"""

from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.pair_blocks import Blocks
from mcsim.kernels.simd import LANES, add_to, aligned, convert, full, load, store, where
from mcsim.kernels.simd import REGISTER_LANES as WIDTH

MOST_COMPARISONS = 1024
"""Between two patients, so that a tile's sums fit an int32."""
_TILE0 = 8  # absent patients
_TILE1 = 32  # present patients
_TILE = _TILE0 * _TILE1


class ByPatient(NamedTuple):
    """One truth's cases, in twos. Those of a patient are together, and its odd one is with −1."""

    scores: np.ndarray  # [row, case, study]
    cases: np.ndarray  # [place]
    starts: np.ndarray  # [patient + 1]: where each one's places begin
    counts: np.ndarray  # [row, patient]: how many of its cases the row read


@helper
def _gather_lanes(own: ByPatient, study: int, out: np.ndarray) -> None:
    rows, size, studies = own.scores.shape
    for row in range(rows):
        for place in range(len(own.cases)):
            if own.cases[place] >= 0:
                score = load(own.scores, (row * size + own.cases[place]) * studies + study, WIDTH)
                store(out, (row * len(own.cases) + place) * WIDTH, score)


@helper
def _doubled(absent: Any, present: Any, total: Any) -> Any:
    total = where(present > absent, total + 1, total)
    return where(present >= absent, total + 1, total)


@helper
def fill_wins(absent: Any, present: Any, patients: int, wins: np.ndarray) -> Any:
    """The sum of 2s between one absent patient and each present one. Returns their total.

    Each patient has an even number of scores, of which the last may be NaN.
    """
    zero = full(np.int32(0), WIDTH)
    total = zero
    step = len(present) // patients
    for i in range(0, len(absent), 2 * WIDTH):
        first = load(absent, i, WIDTH)
        second = load(absent, i + WIDTH, WIDTH)
        for j in range(0, step, 2 * WIDTH):
            for patient in range(patients):
                score = load(present, patient * step + j, WIDTH)
                other = load(present, patient * step + j + WIDTH, WIDTH)
                found = _doubled(first, score, _doubled(second, score, zero))
                found = _doubled(first, other, _doubled(second, other, found))
                total += found
                if i or j:
                    found += load(wins, patient * WIDTH, WIDTH)
                store(wins, patient * WIDTH, found)
    return total


@helper
def _four_products(wins: np.ndarray, a: int, b: int, size: int) -> Any:
    """The inner products of two neighbouring rows with two others, which halves the loads."""
    s0 = full(np.int32(0), WIDTH)
    s1 = s0
    s2 = s0
    s3 = s0
    length = wins.shape[1]
    for at in range(0, size * WIDTH, WIDTH):
        a0 = load(wins, a * length + at, WIDTH)
        a1 = load(wins, (a + 1) * length + at, WIDTH)
        b0 = load(wins, b * length + at, WIDTH)
        b1 = load(wins, (b + 1) * length + at, WIDTH)
        s0 += a0 * b0
        s1 += a0 * b1
        s2 += a1 * b0
        s3 += a1 * b1
    return s0, s1, s2, s3


@helper
def _add_products(tile: Any, active: Any, size: int, weight: float, products: Any) -> None:
    """Add the centred products of every two active rows, over `size` pairs of patients."""
    wins, totals, expected = tile
    for a in range(0, len(active), 2):
        for b in range(a, len(active), 2):
            sums = _four_products(wins, a, b, size)
            for corner in range(4):
                first = a + corner // 2
                second = b + corner % 2
                if first <= second < len(active):
                    mean = load(expected, first * WIDTH, WIDTH)
                    other_mean = load(expected, second * WIDTH, WIDTH)
                    excess = load(totals, first * WIDTH, WIDTH) - mean * size
                    centred = convert(sums[corner], np.float64) - excess * other_mean
                    centred -= mean * load(totals, second * WIDTH, WIDTH)
                    at = (active[first] * len(products) + active[second]) * WIDTH
                    add_to(products, at, centred * weight)


@kernel
def centred_products(
    absent: ByPatient, present: ByPatient, blocks: Blocks, aucs: np.ndarray
) -> np.ndarray:
    """[pair of rows, study]: the sum, over absent patients p and present patients q, of the product
    of two rows' excesses. An excess is the sum of 2s between p and q, less what the row's AUC would
    give so many comparisons. Studies are filled up to whole vectors."""
    rows, _, studies = absent.scores.shape
    padded = studies + -studies % LANES
    scores0 = aligned(rows * len(absent.cases) * WIDTH, absent.scores.dtype).reshape(rows, -1)
    scores1 = aligned(rows * len(present.cases) * WIDTH, present.scores.dtype).reshape(rows, -1)
    scores0[:] = np.nan
    scores1[:] = np.nan
    # An odd row out meets a spare one, and the gap keeps rows in different cache sets.
    wins = aligned((rows + 1) * (_TILE + 2) * WIDTH, np.int32).reshape(rows + 1, -1)
    totals = aligned(rows * WIDTH, np.float64)
    expected = aligned(rows * WIDTH, np.float64)
    products = aligned(rows * rows * WIDTH, np.float64).reshape(rows, -1)
    active = np.empty(rows, np.int64)
    out = np.empty((rows * (rows + 1) // 2, padded))
    for study in range(0, studies, WIDTH):
        _gather_lanes(absent, study, scores0)
        _gather_lanes(present, study, scores1)
        products[:] = 0
        for block in range(len(blocks.bounds)):
            start0, stop0, start1, stop1 = blocks.bounds[block]
            count = 0
            for row in range(rows):
                trials = 2 * absent.counts[row, start0] * present.counts[row, start1]
                store(expected, count * WIDTH, load(aucs, row * studies + study, WIDTH) * trials)
                active[count] = row
                count += trials > 0
            for q in range(start1, stop1, _TILE1):
                width = min(_TILE1, stop1 - q)
                first1 = present.starts[q] * WIDTH
                last1 = present.starts[q + width] * WIDTH
                for p in range(start0, stop0, _TILE0):
                    height = min(_TILE0, stop0 - p)
                    for index in range(count):
                        row = active[index]
                        total = full(np.int32(0), WIDTH)
                        for line in range(height):
                            first0 = absent.starts[p + line] * WIDTH
                            last0 = absent.starts[p + line + 1] * WIDTH
                            total += fill_wins(
                                scores0[row, first0:last0],
                                scores1[row, first1:last1],
                                width,
                                wins[index, line * width * WIDTH :],
                            )
                        store(totals, index * WIDTH, convert(total, np.float64))
                    tile = wins, totals, expected
                    weight = blocks.weights[block]
                    _add_products(tile, active[:count], height * width, weight, products)
        pair = 0
        for a in range(rows):
            for b in range(a, rows):
                store(out, pair * padded + study, load(products, (a * rows + b) * WIDTH, WIDTH))
                pair += 1
    return out
