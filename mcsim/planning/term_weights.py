"""The weights of a design's terms, for any numbers of cases at once."""

from functools import lru_cache
from typing import Any

import numpy as np

from mcsim.stats.design import Cell, Design
from mcsim.stats.inference.expected import variance_weights
from mcsim.stats.theory import expansion

TEN_OF_TERM = np.array([*range(10), 0, 1, 2, 2, 2, 4, 5, 6, 6, 6, 7, 8, 9, 9, 9])
"""The one of the ten terms that each term shrinks like."""

EXCHANGED = np.array(
    [1, 0, 2, 3, 5, 4, 6, 8, 7, 9, *(np.add.outer([10, 15, 20], [1, 0, 3, 2, 4]).flat)]
)
"""The terms, if the truths change places."""

_BY_ABSENT = np.isin(TEN_OF_TERM, [0, 2, 4, 6, 7, 9])
_BY_PRESENT = np.isin(TEN_OF_TERM, [1, 2, 5, 6, 8, 9])
_CASES_A_PART = 1000


def fixed_pairs(names: tuple[str, ...], algorithm: str | None, everyone: bool) -> np.ndarray:
    """[pair of modalities]: whether the readers of either are fixed."""
    is_fixed = np.array([everyone or name == algorithm for name in names])
    return is_fixed[np.array(np.triu_indices(len(names)))].max(axis=0)


@lru_cache(maxsize=1024)
def unit_weights(
    design: Design, names: tuple[str, ...], n_readers: int, k: int, per_patient: int
) -> np.ndarray:
    """[pair of modalities, term], before the division by the numbers of cases."""
    cases = _CASES_A_PART * design.groups * len(names) * per_patient  # which divide evenly
    a, b = np.triu_indices(len(names))
    if design.crossed:
        weights = np.tile(expansion.weights(n_readers, cases, cases, k, per_patient), (len(a), 1))
    else:
        spans = design.spans(Cell(n_readers, cases, cases, k), names)
        weights = expansion.design_weights(spans, k, per_patient)[a, b]
    return weights / by_cases(cases, cases, weights.shape[-1])


@lru_cache(maxsize=1024)
def part_weights(
    design: Design,
    names: tuple[str, ...],
    n_readers: int,
    k: int,
    per_patient: int,
    fixed_readers: bool,
    pair_terms: int,
) -> np.ndarray:
    """[part of a `Variance`, pair of modalities, term]: `unit_weights`, as a test divides them.

    Its method counts the terms for pairs of cases `pair_terms` times.
    """
    whole = unit_weights(design, names, n_readers, k, per_patient)
    parts = variance_weights(whole, fixed_pairs(names, design.algorithm, fixed_readers))
    is_for_pairs = (_BY_ABSENT & _BY_PRESENT)[: whole.shape[-1]]
    excess = np.where(is_for_pairs, parts.cases * (pair_terms - 1), 0)
    return np.array([parts.readers, parts.interaction, parts.cases + excess, -excess])


def by_cases(n0: Any, n1: Any, terms: int) -> np.ndarray:
    """[..., term]: 1, 1/N0, 1/N1 or their product."""
    n0, n1 = (np.asarray(n, float)[..., None] for n in (n0, n1))
    return np.where(_BY_ABSENT[:terms], 1 / n0, 1) * np.where(_BY_PRESENT[:terms], 1 / n1, 1)
