"""Unbiased covariances of two rows over cases, for every pair of rows.

Pairs are listed as `np.triu_indices` lists them. Every sum is centred over the cases that the two
rows share, so a constant added to either row changes nothing, whatever else each row read.
docs/covariances.md has the formulas.
"""

from typing import Any

import numpy as np

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import REGISTER_LANES as WIDTH
from mcsim.kernels.simd import add_to, aligned, convert, full, load, store

_STUDIES_IN_CACHE = 16


@helper
def _inner_product(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    if len(out) == 1:  # a real study: the cases make the long loop
        total = 0.0
        for case in range(len(first)):
            total += np.float64(first[case, 0]) * second[case, 0]
        out[0] = total
        return
    for case in range(len(first)):
        for study in range(len(out)):
            out[study] += np.float64(first[case, study]) * second[case, study]


@helper
def _total(values: np.ndarray, read: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for case in range(len(values)):
        if read[case]:
            for study in range(len(out)):
                out[study] += values[case, study]


def shared_products(values: np.ndarray, read: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """[2, pair, study]: the sum of products over shared cases, and the product of the two sums.

    `values` is [row, case, study], and 0 where the mask `read` is false. `shared[row, row]` counts
    the cases that both read.
    """
    if values.shape[2] % WIDTH == 0:
        return _products_in_lanes(values, read)
    return _products_of_few(values, read, shared)


@kernel
def _products_in_lanes(values: np.ndarray, read: np.ndarray) -> np.ndarray:
    rows, cases, studies = values.shape
    out = np.zeros((2, rows * (rows + 1) // 2, studies))
    starts = np.empty(cases + 1, np.int64)  # of the shared cases, within a row
    pair = -1
    for a in range(rows):
        for b in range(a, rows):
            pair += 1
            count = 0
            for case in range(cases):
                starts[count] = case * studies
                count += read[a, case] & read[b, case]
            for study in range(0, studies if count else 0, WIDTH):
                products = full(0.0, WIDTH)
                first_total = products
                second_total = products
                for place in range(count):
                    at = starts[place] + study
                    first = convert(load(values, a * cases * studies + at, WIDTH), np.float64)
                    second = convert(load(values, b * cases * studies + at, WIDTH), np.float64)
                    products += first * second
                    first_total += first
                    second_total += second
                store(out, pair * studies + study, products)
                store(out, (out.shape[1] + pair) * studies + study, first_total * second_total)
    return out


@kernel
def _products_of_few(values: np.ndarray, read: np.ndarray, shared: np.ndarray) -> np.ndarray:
    rows, _, studies = values.shape
    out = np.zeros((2, rows * (rows + 1) // 2, studies))
    totals = np.empty((rows, studies))
    partial = np.empty((2, studies))
    for row in range(rows):
        _total(values[row], read[row], totals[row])
    pair = -1
    for a in range(rows):
        for b in range(a, rows):
            pair += 1
            if not shared[a, b]:
                continue
            _inner_product(values[a], values[b], out[0, pair])
            first = totals[a]
            second = totals[b]
            if shared[a, b] < shared[a, a]:
                first = partial[0]
                _total(values[a], read[b], first)
            if shared[a, b] < shared[b, b]:
                second = partial[1]
                _total(values[b], read[a], second)
            for study in range(studies):
                out[1, pair, study] = first[study] * second[study]
    return out


@kernel
def listed_products(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """[pair, study]: the inner products of values[row, case, study], for pairs[pair, 2] of rows."""
    out = np.empty((len(pairs), values.shape[2]))
    for pair in range(len(pairs)):
        _inner_product(values[pairs[pair, 0]], values[pairs[pair, 1]], out[pair])
    return out


@kernel
def auc_terms(
    by_absent: np.ndarray,
    by_present: np.ndarray,
    concordance: np.ndarray,
    shared: np.ndarray,
    partial_pairs: np.ndarray,
    overlaps: np.ndarray,
) -> np.ndarray:
    """[3, pair, study]: the absent, present and pair terms of s. 0 where a pair cannot tell.

    `by_absent` and `by_present` are the `shared_products` of the placements. `overlaps` holds the
    `table_products` of the `partial_pairs`. For the other pairs those are the placements' own, or
    there is no shared block.
    """
    rows, _, studies = concordance.shape
    terms = np.zeros((3, by_absent.shape[1], studies))
    pair = -1
    listed = 0
    for a in range(rows):
        for b in range(a, rows):
            pair += 1
            m0 = shared[0, a, b]
            m1 = shared[1, a, b]
            # The sums within the block of shared cases.
            block0 = by_absent[0, pair]
            block1 = by_present[0, pair]
            totals = by_absent[1, pair]
            if listed < len(partial_pairs) and partial_pairs[listed] == pair:
                block0 = overlaps[listed, 0]
                block1 = overlaps[listed, 1]
                totals = overlaps[listed, 2]
                listed += 1
            # How many products take one shared case, and different cases of the other truth.
            apart0 = (m0 - 1) * (shared[1, a, a] * shared[1, b, b] - m1)
            apart1 = (m1 - 1) * (shared[0, a, a] * shared[0, b, b] - m0)
            scale0 = 0.25 / apart0 if apart0 > 0 else 0.0  # a quarter, as the sums are of 2s
            scale1 = 0.25 / apart1 if apart1 > 0 else 0.0
            scale2 = 0.25 / ((m0 - 1) * (m1 - 1)) if min(m0, m1) > 1 else 0.0
            per0 = 1 / max(m0, 1)
            per1 = 1 / max(m1, 1)
            has_block = 1.0 if m0 and m1 else 0.0
            for study in range(studies):
                # The products in which both rows take the same case of the other truth too.
                both = concordance[a, b, study]
                same_present = has_block * (both - block1[study] * per0)
                same_absent = has_block * (both - block0[study] * per1)
                centred0 = by_absent[0, pair, study] - by_absent[1, pair, study] * per0
                centred1 = by_present[0, pair, study] - by_present[1, pair, study] * per1
                terms[0, pair, study] = scale0 * (centred0 - same_present)
                terms[1, pair, study] = scale1 * (centred1 - same_absent)
                centred_block = same_present + same_absent - both + totals[study] * per0 * per1
                terms[2, pair, study] = scale2 * centred_block
    return terms


@kernel
def weighted_sums(terms: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[term, study]: the sum over some `pairs` of terms[term, pair, study], with their weights."""
    sums = np.zeros((len(terms), terms.shape[2]))
    for term in range(len(terms)):
        for index in range(len(pairs)):
            weight = weights[term, index]
            pair = pairs[index]
            if weight:
                for study in range(terms.shape[2]):
                    sums[term, study] += weight * terms[term, pair, study]
    return sums


@kernel
def add_excess(
    values: np.ndarray,
    expected: np.ndarray,
    weights: np.ndarray,
    patient: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to out[study, row, patient] how far the values[row, case, study] of the patient's cases
    exceed expected[row, study], times weights[row, case] and scale[row, patient].

    The weights may be a mask of the cases read. The one pass also transposes.
    """
    rows, cases, studies = values.shape
    for first in range(0, studies, _STUDIES_IN_CACHE):
        for row in range(rows):
            for case in range(cases):
                if weights[row, case]:
                    own = patient[case]
                    factor = weights[row, case] * scale[row, own]
                    for study in range(first, min(first + _STUDIES_IN_CACHE, studies)):
                        excess = values[row, case, study] - expected[row, study]
                        out[study, row, own] += excess * factor


@kernel
def excess_products(
    values: np.ndarray, weights: np.ndarray, patient: np.ndarray, shares: np.ndarray, means: Any
) -> np.ndarray:
    """[pair, study]: the sum over patients of the product of two rows' excesses.

    An excess is the sum of weights[row, case] times values[row, case, study] over the patient's
    cases, less shares[row, patient] of means[row, study]. The studies fill the lanes.
    """
    rows, cases, studies = values.shape
    patients = shares.shape[1]
    out = np.empty((rows * (rows + 1) // 2, studies))
    excess = aligned(rows * patients * WIDTH, np.float64)
    for study in range(0, studies, WIDTH):
        for row in range(rows):
            mean = load(means, row * studies + study, WIDTH)
            for own in range(patients):
                store(excess, (row * patients + own) * WIDTH, mean * -shares[row, own])
            for case in range(cases):
                value = load(values, (row * cases + case) * studies + study, WIDTH)
                weighted = convert(value, np.float64) * weights[row, case]
                add_to(excess, (row * patients + patient[case]) * WIDTH, weighted)
        pair = 0
        for a in range(rows):
            for b in range(a, rows):
                total = full(0.0, WIDTH)
                for own in range(patients):
                    first = load(excess, (a * patients + own) * WIDTH, WIDTH)
                    total += first * load(excess, (b * patients + own) * WIDTH, WIDTH)
                store(out, pair * studies + study, total)
                pair += 1
    return out
