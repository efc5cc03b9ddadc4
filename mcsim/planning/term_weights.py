"""The weights of a design's terms, for any numbers of cases at once."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from mcsim.stats.design import Cell, Design
from mcsim.stats.inference.expected import variance_weights
from mcsim.stats.theory import expansion
from mcsim.stats.theory.terms import SAME_CASE, Terms, terms_for

_PATIENTS_A_GROUP = 1000  # so many that the rounding of a workload hardly matters


def fixed_pairs(names: tuple[str, ...], algorithm: str | None, everyone: bool) -> np.ndarray:
    """[pair of modalities]: whether the readers of either are fixed."""
    is_fixed = np.array([everyone or name == algorithm for name in names])
    a, b = np.triu_indices(len(names))
    return is_fixed[a] | is_fixed[b]


@lru_cache(maxsize=1024)
def weights_without_cases(
    design: Design, names: tuple[str, ...], n_readers: int, k: int, per_patient: int
) -> np.ndarray:
    """[pair of modalities, term]: the weights, before the division by the numbers of cases."""
    # So many cases divide evenly among the groups and the modalities.
    cases = _PATIENTS_A_GROUP * design.groups * len(names) * per_patient
    complete = design.model_copy(update={"missing": 0})
    if complete.crossed:
        pairs = math.comb(len(names) + 1, 2)
        weights = np.tile(expansion.weights(n_readers, cases, cases, k, per_patient), (pairs, 1))
    else:
        layout = complete.layout(Cell(n_readers, cases, cases, k), names)
        weights = expansion.layout_weights(layout, per_patient)
    terms = terms_for(per_patient)
    if design.missing:
        weights = weights + _added_by_missing(weights, terms, design, names)
    return weights / by_cases(cases, cases, terms)


def _added_by_missing(
    weights: np.ndarray, terms: Terms, design: Design, names: tuple[str, ...]
) -> np.ndarray:
    """[pair of modalities, term]: what missing reads add on average, with many cases.

    Two readings overlap as much as before. Within one, two picks are more often the same case.
    """
    of_noise = {term.pattern: at for at, term in enumerate(terms.members) if terms.noise[at]}
    added = np.zeros_like(weights)
    for at, term in enumerate(terms.members):
        if same_cases := term.pattern.count(SAME_CASE):
            within_readings = weights[:, of_noise[term.pattern]]
            added[:, at] = within_readings * ((1 - design.missing) ** -same_cases - 1)
    a, b = np.triu_indices(len(names))
    loses_reads = np.array([name != design.algorithm for name in names])
    return added * ((a == b) & loses_reads[a])[:, None]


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
    """[part of a `Variance`, pair of modalities, term]: the weights, as a test divides them.

    Its method counts the terms for pairs of cases `pair_terms` times.
    """
    whole = weights_without_cases(design, names, n_readers, k, per_patient)
    terms = terms_for(per_patient)
    parts = variance_weights(whole, terms, fixed_pairs(names, design.algorithm, fixed_readers))
    is_for_pairs = terms.divided_by.all(axis=0)
    excess = np.where(is_for_pairs, parts.cases * (pair_terms - 1), 0)
    return np.array([parts.readers, parts.interaction, parts.cases + excess, -excess])


def by_cases(n0: Any, n1: Any, terms: Terms) -> np.ndarray:
    """[..., term]: the factor for the numbers of cases, which is 1, 1/N0, 1/N1 or 1/(N0·N1)."""
    n0 = np.asarray(n0, float)[..., None]
    n1 = np.asarray(n1, float)[..., None]
    by_absent, by_present = terms.divided_by
    return np.where(by_absent, 1 / n0, 1) * np.where(by_present, 1 / n1, 1)
