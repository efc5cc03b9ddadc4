"""The sums of crossed_sums.py for patients, who have equally many neighbouring cases of one truth.

A pair of patients stands for a pair of cases, and the sum of 2s between them for its 2s.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.ranking.crossed_sums import add_products, add_to_modality, new_sums
from mcsim.kernels.ranking.patient_pairs import fill_wins
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import add_to, aligned, convert, full, load, store

LARGEST_SUM = 1 << 15
"""Of 2s between two patients over a modality's rows, so that its square fits an int32."""


@helper
def _new_scores(like: np.ndarray, patients: int) -> np.ndarray:
    """[patient, case and lane], with room for an even number of cases."""
    size = like.shape[1] // patients
    scores = aligned(patients * (size + size % 2) * WIDTH, like.dtype)
    scores[:] = np.nan
    return scores.reshape(patients, -1)


@helper
def _gather_lanes(scores: np.ndarray, study: int, out: np.ndarray) -> None:
    cases, studies = scores.shape
    size = cases // len(out)
    for member in range(size):
        for patient in range(len(out)):
            score = load(scores, (patient * size + member) * studies + study, WIDTH)
            store(out, patient * out.shape[1] + member * WIDTH, score)


@helper
def _inner_product(first: np.ndarray, second: np.ndarray, largest: int) -> Any:
    total = full(0.0, WIDTH)
    step = ((1 << 31) - 1) // (largest * largest) * WIDTH  # so many products fit an int32
    for start in range(0, len(first), step):
        part = full(np.int32(0), WIDTH)
        for at in range(start, min(start + step, len(first)), WIDTH):
            part += load(first, at, WIDTH) * load(second, at, WIDTH)
        total += convert(part, np.float64)
    return total


@helper
def _fill_row(absent: Any, present: Any, wins: Any, placed: Any, all_wins: Any) -> None:
    """Fill one row's wins[absent patient, present patient] and placements, and add the former."""
    n0 = len(absent)
    n1 = len(present)
    others = present.reshape(-1)
    placed[:] = 0
    for p in range(n0):
        first = p * n1 * WIDTH
        store(placed, p * WIDTH, fill_wins(absent[p], others, n1, wins[first:]))
        for q in range(n1):
            found = load(wins, first + q * WIDTH, WIDTH)
            add_to(placed, (n0 + q) * WIDTH, found)
            add_to(all_wins, first + q * WIDTH, found)


@kernel
def crossed_patient_sums(
    absent: np.ndarray, present: np.ndarray, modalities: int, readings: int, n0: int, n1: int
) -> Any:
    """What `crossed_sums` gives, for n0 absent and n1 present patients. Studies fill the lanes."""
    rows, _, studies = absent.shape
    readers = rows // modalities // readings
    own_rows = modalities * readings  # of one reader
    largest = 2 * (absent.shape[1] // n0) * (present.shape[1] // n1)
    scores0 = _new_scores(absent, n0)
    scores1 = _new_scores(present, n1)
    wins = aligned(own_rows * n0 * n1 * WIDTH, np.int32).reshape(own_rows, -1)
    placed = aligned(own_rows * (n0 + n1) * WIDTH, np.int32).reshape(own_rows, -1)
    all_wins = aligned(modalities * n0 * n1 * WIDTH, np.int32).reshape(modalities, -1)
    all_placed = aligned(modalities * (n0 + n1) * WIDTH, np.int32).reshape(modalities, -1)
    totals, everyone, apart, itself = new_sums(modalities, readers, readings, studies)
    for study in range(0, studies, WIDTH):
        all_wins[:] = 0
        all_placed[:] = 0
        for reader in range(readers):
            for index in range(own_rows):
                a, reading = divmod(index, readings)
                row = (a * readers + reader) * readings + reading
                _gather_lanes(absent[row], study, scores0)
                _gather_lanes(present[row], study, scores1)
                _fill_row(scores0, scores1, wins[index], placed[index], all_wins[a])
                store(totals[row], study, add_to_modality(placed[index], all_placed[a]))
                for other in range(index + 1):
                    b = other // readings
                    out = itself[a, reader] if other == index else apart[b, a, reader]
                    by_pair = _inner_product(wins[other], wins[index], largest)
                    add_products(placed[other], placed[index], n0, by_pair, out, study)
        for a in range(modalities):
            for b in range(a, modalities):
                by_pair = _inner_product(all_wins[a], all_wins[b], largest * readers * readings)
                add_products(all_placed[a], all_placed[b], n0, by_pair, everyone[a, b], study)
    return totals, everyone, apart, itself
