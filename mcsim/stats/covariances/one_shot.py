"""The one-shot estimates of the expansion's coefficients, from the covariances of AUCs."""

import itertools

import numpy as np

from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.pairs import AUC_TERMS, OTHER_READER, SAME_READER, SAME_READING
from mcsim.stats.layout import Layout
from mcsim.stats.theory.terms import THIRTEEN


def modality_pairs(contrast: np.ndarray) -> list[tuple[int, int, float]]:
    """(a, b, factor) for a ≤ b: how often each covariance enters the contrast's variance."""
    pairs = itertools.combinations_with_replacement(np.flatnonzero(contrast).tolist(), 2)
    return [(a, b, contrast[a] * contrast[b] * (1 if a == b else 2)) for a, b in pairs]


def pooled_terms(
    found: Covariances, a: int, b: int, relation: int, units: np.ndarray
) -> np.ndarray:
    """[term, study]: the absent, present and pair terms. Those that a rate lacks are 0."""
    terms = np.zeros((len(AUC_TERMS), found.values.shape[1]))
    places = [AUC_TERMS.index(term) for term in found.terms]
    terms[places] = found.pooled(a, b, relation, units)
    return terms


def pair_coefficients(found: Covariances, a: int, b: int, readers: np.ndarray) -> np.ndarray:
    """[term, study]: the THIRTEEN of the covariance of modalities a ≤ b, from some readers."""
    chosen = np.isin(found.layout.unit_reader, readers)
    case = pooled_terms(found, a, b, OTHER_READER, chosen)
    lasting = pooled_terms(found, a, b, SAME_READER, chosen)
    one_reading = pooled_terms(found, a, b, SAME_READING, chosen) if a == b else lasting
    reader = _reader_term(found, a, b, readers)[None]
    beta = lasting - case
    delta = one_reading - lasting
    return np.concatenate([case, reader, one_reading - case, beta, delta])


def _reader_term(found: Covariances, a: int, b: int, readers: np.ndarray) -> np.ndarray:
    """α4: the covariance of readers' AUCs, less the part that cases and noise explain."""
    units_a = found.layout.units_of(a)
    units_b = found.layout.units_of(b)
    readers_a = found.layout.unit_reader[units_a]
    readers_b = found.layout.unit_reader[units_b]
    both = np.intersect1d(np.intersect1d(readers_a, readers_b), readers)
    if len(both) < 2:
        return np.full(found.values.shape[1], np.nan)
    in_a = np.isin(readers_a, both)
    in_b = np.isin(readers_b, both)
    first = found.values[units_a[in_a]]
    second = found.values[units_b[in_b]]
    products = (first - first.mean(axis=0)) * (second - second.mean(axis=0))
    centring = np.zeros((len(units_a), len(units_b)))
    centring[np.ix_(in_a, in_b)] = np.eye(len(both)) - 1 / len(both)
    explained = found.weighted(a, b, centring).sum(axis=0)
    return (products.sum(axis=0) - explained) / (len(both) - 1)


def common_readers(layout: Layout, contrast: np.ndarray) -> np.ndarray:
    """The readers who read in every modality of a contrast."""
    units = np.concatenate([layout.units_of(m) for m in np.flatnonzero(contrast).tolist()])
    return np.flatnonzero(np.bincount(layout.unit_reader[units]) == np.count_nonzero(contrast))


def coefficients(found: Covariances, contrast: np.ndarray) -> np.ndarray:
    """[term, study]: the THIRTEEN of a modality or a difference. NaN where a study cannot tell.

    A difference's coefficients are small remainders of large ones, so all parts come from the
    same readers: those who read both modalities. Others fill in only what those cannot tell.
    """

    def among(readers: np.ndarray) -> np.ndarray:
        pairs = modality_pairs(contrast)
        return np.sum([f * pair_coefficients(found, a, b, readers) for a, b, f in pairs], axis=0)

    values = among(common_readers(found.layout, contrast))
    if np.isnan(values[THIRTEEN.case]).any():
        values = np.where(np.isnan(values), among(found.layout.unit_reader), values)
    return without_rounding(values)


def contributions(found: Covariances, contrast: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """[term, study]: what α1..α7 each add to the `variance` of this study, as it was designed."""
    layout = found.layout
    everyone = np.ones(len(found.values), bool)
    by_cases = np.zeros((len(AUC_TERMS), len(variance)))
    these_readers = np.zeros_like(by_cases)  # the variance over cases, were the readers fixed
    for a, b, factor in modality_pairs(contrast):
        shape = len(layout.units_of(a)), len(layout.units_of(b))
        weight = factor / np.prod(shape)
        between = np.nan_to_num(found.pooled(a, b, OTHER_READER, everyone))
        by_cases += factor * found.mean_overlap(a, b) * between
        these_readers += found.weighted(a, b, np.full(shape, weight))
    reader = variance - these_readers.sum(axis=0)
    return without_rounding(np.concatenate([by_cases, reader[None], these_readers - by_cases]))
