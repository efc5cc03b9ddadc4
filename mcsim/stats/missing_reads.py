"""Reads that are missing at random. Masks are drawn independently of each other."""

from functools import lru_cache

import numpy as np

from mcsim.stats.case_lists import CaseList, CaseLists, Cases, case_counts

FEWEST_KEPT = 3
"""Of each truth in a reading. Every built-in figure of merit can then have a case left out."""


type Mask = tuple[int, ...]
"""The key of the random stream that decides which reads a study loses."""

_MASK_STREAM = 0x6D61736B  # which parts it from the streams of the scores


@lru_cache(maxsize=256)
def _cumulative_chances(cases: int, missing: float) -> np.ndarray:
    """[count]: the binomial chance of keeping at most so many, given that enough are kept."""
    counts = np.arange(1, cases + 1)
    odds = (1 - missing) / missing
    logs = np.append(0, np.cumsum(np.log((cases + 1 - counts) / counts * odds)))
    logs[: min(FEWEST_KEPT, cases)] = -np.inf
    totals = np.cumsum(np.exp(logs - logs.max()))
    return totals / totals[-1]


def _mean_kept(cases: int, missing: float, power: int) -> float:
    """The mean of a power of the number that a reading keeps of so many cases."""
    chances = np.diff(_cumulative_chances(cases, missing))
    return float(chances @ np.arange(1.0, cases + 1) ** power)


def mean_lost(cases: int, missing: float) -> float:
    """How many of so many cases of one truth a reading loses, on average."""
    return cases - _mean_kept(cases, missing, power=1)


def pick_factors(cases: int, missing: float) -> tuple[float, float]:
    """For two picks from a reading: by what factor its losses change the chance that they are one
    case, and the chance that they are two. Both are means over all masks."""
    if cases <= FEWEST_KEPT:
        return 1, 1
    same_case = _mean_kept(cases, missing, power=-1)
    return same_case * cases, (1 - same_case) / (1 - 1 / cases)


def _kept(cases: Cases, missing: float, rng: np.random.Generator) -> np.ndarray:
    """A random choice of the cases."""
    (total,) = case_counts([cases]).tolist()
    count = _cumulative_chances(total, missing).searchsorted(rng.random(), side="right")
    chosen = np.sort(rng.permutation(total)[:count])
    return chosen + cases.start if isinstance(cases, slice) else cases[chosen]


def with_missing(lists: CaseLists, missing: float, mask: Mask, modality: int) -> CaseLists:
    """One modality's lists, of which every reading loses cases of its own."""
    rng = np.random.default_rng([_MASK_STREAM, modality, *mask])
    distinct: list[CaseList] = []
    of_reader = {}
    for reader, readings in lists.of_reader.items():
        of_reader[reader] = tuple(range(len(distinct), len(distinct) + len(readings)))
        for number in readings:
            distinct.append(CaseList(*(_kept(own, missing, rng) for own in lists.distinct[number])))
    return CaseLists(distinct, of_reader)
