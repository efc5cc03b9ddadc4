"""The baseline with t or logistic noise, as a good numerical programmer writes it by hand.

It follows the quickest program of baseline.py at small sizes: compiled draws and a pair count.
"""

import time

import numpy as np
from baseline import CASE, READER, READER_CASE, SEPARATION
from numba import njit


@njit(cache=True)
def _scores(rng, case, shift, is_t, out):
    shift += np.sqrt(READER) * rng.standard_normal()
    for i in range(case.size):
        noise = rng.standard_t(3) if is_t else rng.logistic(0, 0.4)
        out[i] = shift + case[i] + np.sqrt(READER_CASE) * rng.standard_normal() + noise


@njit(cache=True)
def aucs(rng, studies, readers, n0, n1, is_t):
    auc, absent, present = np.empty(studies), np.empty(n0), np.empty(n1)
    for study in range(studies):
        c0, c1 = np.sqrt(CASE) * rng.standard_normal(n0), np.sqrt(CASE) * rng.standard_normal(n1)
        wins = 0
        for _ in range(readers):
            _scores(rng, c0, 0.0, is_t, absent)
            _scores(rng, c1, SEPARATION, is_t, present)
            for i in range(n0):
                for j in range(n1):
                    wins += present[j] > absent[i]
        auc[study] = wins / (readers * n0 * n1)
    return auc


def studies_per_second(noise, readers, n0, n1, studies=30_000):
    """The best of three runs, after one that compiles."""
    rng, times = np.random.Generator(np.random.SFC64(1)), []
    for _ in range(4):
        start = time.perf_counter()
        aucs(rng, studies, readers, n0, n1, noise == "t")
        times.append(time.perf_counter() - start)
    return studies / min(times)
