"""Reads that are missing at random: a fixed cycle of masks, which simulated studies take in turn.

Given its mask, each study is independent of the others, so Monte Carlo errors need no correction.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcsim.stats.case_lists import CaseList, CaseLists, Cases, case_counts

MASKS = 16
FEWEST_KEPT = 3
"""Of each truth in a reading. Every built-in figure of merit can then have a case left out."""


class Mask(NamedTuple):
    """Which reads a study loses."""

    number: int = 0
    """Its place in the cycle."""
    seed: int = 0
    """Another one gives another cycle. Runs keep to this one, so a prediction needs no seed."""


@lru_cache(maxsize=256)
def _cumulative_chances(cases: int, missing: float) -> np.ndarray:
    """[count]: the binomial chance of keeping at most so many, given that enough are kept."""
    counts = np.arange(1, cases + 1)
    odds = (1 - missing) / missing
    logs = np.append(0, np.cumsum(np.log((cases + 1 - counts) / counts * odds)))
    logs[: min(FEWEST_KEPT, cases)] = -np.inf
    totals = np.cumsum(np.exp(logs - logs.max()))
    return totals / totals[-1]


def _kept(cases: Cases, missing: float, quantile: float, rng: np.random.Generator) -> np.ndarray:
    """A random choice of the cases, whose number is this quantile of the numbers kept."""
    (total,) = case_counts([cases]).tolist()
    count = np.searchsorted(_cumulative_chances(total, missing), quantile, side="right")
    chosen = np.sort(rng.permutation(total)[:count])
    return chosen + cases.start if isinstance(cases, slice) else cases[chosen]


def with_missing(lists: CaseLists, missing: float, mask: Mask, modality: int) -> CaseLists:
    """One modality's lists, of which every reading loses cases of its own.

    Over the cycle, a reading's workload comes once from each of MASKS equally likely strata. So the
    cycle's mean is far nearer to that of all masks than the mean of so many plain draws would be.
    """
    rows = sum(map(len, lists.of_reader.values()))
    of_cycle, of_mask = (
        np.random.default_rng([mask.seed, modality, stream]) for stream in (0, 1 + mask.number)
    )
    strata = of_cycle.random((rows, 2, MASKS)).argsort()[..., mask.number]
    quantiles = (strata + of_mask.random((rows, 2))) / MASKS
    distinct: list[CaseList] = []
    of_reader = {}
    for reader, readings in lists.of_reader.items():
        of_reader[reader] = tuple(range(len(distinct), len(distinct) + len(readings)))
        for number in readings:
            by_truth = zip(lists.distinct[number], quantiles[len(distinct)], strict=True)
            distinct.append(CaseList(*(_kept(own, missing, at, of_mask) for own, at in by_truth)))
    return CaseLists(distinct, of_reader)
