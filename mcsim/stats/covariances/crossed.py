"""Covariances of AUCs in a fully crossed study, where sums over readers are all that is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

from mcsim.kernels.ranking.crossed_patients import LARGEST_SUM, crossed_patient_sums
from mcsim.kernels.ranking.crossed_sums import crossed_sums
from mcsim.kernels.ranking.pair_blocks import has_many_pairs, pair_blocks
from mcsim.kernels.ranking.patient_pairs import MOST_COMPARISONS
from mcsim.kernels.ranking.placements import Placements
from mcsim.kernels.ranking.study_lanes import with_spare_lanes
from mcsim.kernels.simd import LANES
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER, SAME_READING, CaseTerms
from mcsim.stats.covariances.patients import MOST_PATIENT_PAIRS

_MOST_PAIRS = 1 << 24  # of cases, so that counts fit an int32
_MOST_WORDS = 1 << 21  # of bits in each lane: 128 MB in all
_MOST_DIGITS = 12  # allowed for in a modality's binary total
_NO_PLACEMENTS = Placements(*np.empty((2, 0, 0, 0), np.int32))


def suits_sums(batch: Batch) -> bool:
    """Whether sums over readers beat a sum for every pair of rows."""
    rows, n0, studies = batch.absent.shape
    n1 = batch.present.shape[1]
    readings = batch.layout.crossed_readings
    if not readings or not batch.has_plain_cases or min(n0, n1) < 2:
        return False
    bits_a_pair = batch.layout.n_modalities * (2 * readings + _MOST_DIGITS)
    if batch.thins_pairs_of_cases:
        return bits_a_pair * max(n0, n1) <= _MOST_WORDS
    if n0 * n1 > _MOST_PAIRS or bits_a_pair * math.ceil(n0 / 32) * n1 > _MOST_WORDS:
        return False
    cost_of_comparing = rows * n0 * n1 * math.ceil(studies / LANES)
    cost_of_sorting = 10 * rows**2 * (n0 + n1) * studies
    return cost_of_comparing < cost_of_sorting


def suits_patient_sums(batch: Batch) -> bool:
    """The same, where each patient has as many neighbouring cases as any other of its truth."""
    layout = batch.layout
    if batch.patients is None or batch.is_weighted or not layout.crossed_readings:
        return False
    n0, n1 = batch.patient_counts
    if batch.studies % LANES or min(n0, n1) < 2 or has_many_pairs(n0, n1):
        return False
    rows, cases0, _ = batch.absent.shape
    cases1 = batch.present.shape[1]
    size0 = cases0 // n0
    size1 = cases1 // n1
    in_turn = np.repeat(np.arange(n0 + n1), [size0] * n0 + [size1] * n1)
    return (
        np.array_equal(np.concatenate(batch.patients), in_turn)
        and n0 * n1 <= MOST_PATIENT_PAIRS
        and n0 * n1 * layout.n_modalities * (layout.crossed_readings + 1) <= _MOST_WORDS
        and size0 * size1 <= MOST_COMPARISONS
        and 2 * size0 * size1 * rows // layout.n_modalities <= LARGEST_SUM
    )


def _case_sums(batch: Batch) -> list[np.ndarray]:
    absent = with_spare_lanes(batch.absent)
    present = with_spare_lanes(batch.present)
    shape = batch.layout.n_modalities, batch.layout.crossed_readings
    blocks = pair_blocks((0, absent.shape[1]), (0, present.shape[1]), batch.may_thin_pairs)
    given = _NO_PLACEMENTS
    if batch.thins_pairs_of_cases:
        given = Placements(*map(with_spare_lanes, batch.placements))
    sums = crossed_sums(absent, present, *shape, blocks, given)
    return [part[..., : batch.studies] for part in sums]


def _patient_sums(batch: Batch) -> list[np.ndarray]:
    """With the mean of 2s between two patients in the place of a pair of cases' own."""
    n0, n1 = batch.patient_counts
    shape = batch.layout.n_modalities, batch.layout.crossed_readings
    totals, *products = crossed_patient_sums(batch.absent, batch.present, *shape, n0, n1)
    comparisons = batch.absent.shape[1] * batch.present.shape[1] // (n0 * n1)
    return [totals / comparisons, *(part / comparisons**2 for part in products)]


def _unbiased_terms(sums: np.ndarray, n0: int, n1: int) -> np.ndarray:
    """The absent, present and pair terms [..., term, study], from the kernel's inner products."""
    by_absent, by_present, by_pair, totals = np.moveaxis(sums, -2, 0) / 4  # they are sums of 2s
    pair = (by_pair - by_absent / n1 - by_present / n0 + totals / (n0 * n1)) / ((n0 - 1) * (n1 - 1))
    absent = ((by_absent - totals / n0) / ((n0 - 1) * n1) - pair) / n1
    present = ((by_present - totals / n1) / ((n1 - 1) * n0) - pair) / n0
    return np.stack([absent, present, pair], axis=-2)


def placement_terms(sums: np.ndarray, n0: int, n1: int, factors: tuple[float, float]) -> Any:
    """The terms of a method that multiplies the sample covariance of each truth's placements by a
    factor, and has no pair term."""
    by_absent, by_present, _, totals = np.moveaxis(sums, -2, 0) / 4
    absent = (by_absent - totals / n0) * (factors[0] / ((n0 - 1) * n1**2))
    present = (by_present - totals / n1) * (factors[1] / ((n1 - 1) * n0**2))
    return np.stack([absent, present, np.zeros_like(absent)], axis=-2)


@dataclass(frozen=True)
class CrossedCovariances(Covariances):
    """Covariances from the inner products of `crossed_sums`, with all pairs of rows alike."""

    everyone: np.ndarray  # [a, b, product, study]: of all rows with all
    apart: np.ndarray  # [a, b, reader, product, study]: of a reader's different rows
    itself: np.ndarray  # [a, reader, product, study]: of each of a reader's rows with itself
    terms_of: Callable[[np.ndarray, int, int], np.ndarray] = _unbiased_terms

    @classmethod
    def of(cls, batch: Batch, terms: CaseTerms) -> Self:
        sums = _case_sums(batch) if batch.patients is None else _patient_sums(batch)
        totals, everyone, apart, itself = sums
        aucs = totals / (2 * math.prod(batch.patient_counts))
        return cls(batch, terms, batch.layout.by_unit(aucs), everyone, apart, itself)

    @property
    def _overlap(self) -> np.ndarray:
        n0, n1 = self.batch.patient_counts
        return np.array([[1 / n0], [1 / n1], [1 / (n0 * n1)]])

    def _same_reader(self, a: int, b: int) -> np.ndarray:
        """[reader, product, study]: the sum over all ordered pairs of the reader's rows."""
        return 2 * self.apart[a, a] + self.itself[a] if a == b else self.apart[a, b]

    @cached_property
    def _same_readers(self) -> dict[tuple[int, int], np.ndarray]:
        """For each pair of modalities, the sum of `_same_reader` over readers."""
        pairs = combinations_with_replacement(range(self.layout.n_modalities), 2)
        return {pair: self._same_reader(*pair).sum(axis=0) for pair in pairs}

    def inner_products(self, a: int, b: int) -> np.ndarray:
        """[one reader or any two, product, study]: the sums over all ordered pairs of rows."""
        return np.array([self._same_readers[a, b], self.everyone[a, b]])

    def pooled(self, a: int, b: int, relation: int, units: np.ndarray) -> np.ndarray:
        readers = self.itself.shape[1]
        k = self.layout.crossed_readings
        if relation == OTHER_READER:
            sums = self.everyone[a, b] - self._same_readers[a, b]
            pairs = readers * (readers - 1) * k**2
        elif relation == SAME_READER:
            sums = self.apart[a, b].sum(axis=0)
            pairs = readers * (math.comb(k, 2) if a == b else k**2)
        else:
            assert relation == SAME_READING
            sums = self.itself[a].sum(axis=0)
            pairs = readers * k
        return self.terms_of(sums, *self.batch.patient_counts) / (pairs or np.nan)

    def weighted(self, a: int, b: int, weights: np.ndarray) -> np.ndarray:
        """Weights must treat readers alike, as those of any crossed analysis do."""
        readers = len(weights)
        same = np.trace(weights)
        other = weights.sum() - same if readers > 1 else 0
        return self.weighted_alike(a, b, same, other)

    def weighted_alike(self, a: int, b: int, same: float, other: float) -> np.ndarray:
        """As `weighted`, from the total weights on pairs of one reader and on pairs of two."""
        readers = self.itself.shape[1]
        k = self.layout.crossed_readings
        own = self._same_readers[a, b]
        sums = same / readers * own
        if other:
            sums += other / (readers * (readers - 1)) * (self.everyone[a, b] - own)
        return self._overlap * self.terms_of(sums, *self.batch.patient_counts) / k**2

    def mean_overlap(self, a: int, b: int) -> np.ndarray:
        return self._overlap

    def own_covariances(self, a: int, b: int) -> np.ndarray:
        terms = self._overlap * self.terms_of(self._same_reader(a, b), *self.batch.patient_counts)
        return without_rounding(terms.sum(axis=1) / self.layout.crossed_readings**2)
