"""Pairs of rows: how they are related, and what the cases that they share are worth."""

from typing import NamedTuple

import numpy as np

from mcsim.stats.batch import ABSENT, PRESENT, Batch

OTHER_READER, SAME_READER, SAME_READING = range(3)
"""How two rows are related. SAME_READER is for two different readings by one reader."""

CaseTerms = tuple[tuple[int, ...], ...]
"""For each term of a covariance, the truths whose cases two comparisons have in common."""
AUC_TERMS: CaseTerms = ((ABSENT,), (PRESENT,), (ABSENT, PRESENT))


class Pairs(NamedTuple):
    """Every pair of a row of one modality with a row of another, or of the same one."""

    number: np.ndarray  # [pair]: its place among all pairs of rows, in `np.triu_indices`
    first: np.ndarray  # [pair]: the unit of its first row
    second: np.ndarray  # [pair]: the unit of its second row
    relation: np.ndarray  # [pair]
    weight: np.ndarray  # [pair]: its weight in a sum over ordered pairs of units
    overlap: np.ndarray  # [term, pair]: m/(n·n′), which multiplies the term in a covariance
    information: np.ndarray  # [term, pair]: degrees of freedom of the term's estimate


def pairs_between(batch: Batch, terms: CaseTerms, a: int, b: int) -> Pairs:
    """The pairs of rows of modalities a ≤ b. Within one modality, each pair is listed once."""
    layout = batch.layout
    rows_a = layout.rows_of(a)
    rows_b = layout.rows_of(b)
    in_a, in_b = np.nonzero(rows_a[:, None] <= rows_b)
    first = rows_a[in_a]
    second = rows_b[in_b]
    by_truth = batch.overlap[:, first, second]
    freedom = (batch.shared_patients[:, first, second] - 1).clip(0)
    overlap = np.array([by_truth[list(truths)].prod(axis=0) for truths in terms])
    information = np.array([freedom[list(truths)].prod(axis=0) for truths in terms])
    for truth in set().union(*terms):
        # If both rows have the same single patient of a truth, no term can be told from another.
        information[:, by_truth[truth] == 1] = 0
    relation = np.where(layout.reader[first] == layout.reader[second], SAME_READER, OTHER_READER)
    relation[first == second] = SAME_READING
    orders = np.where((a == b) & (first != second), 2, 1)  # in which the pair's rows can come
    return Pairs(
        number=first * (2 * len(layout.reader) - first - 1) // 2 + second,
        first=layout.unit[first],
        second=layout.unit[second],
        relation=relation,
        weight=layout.share[first] * layout.share[second] * orders,
        overlap=overlap,
        information=information,
    )
