"""Covariances of AUCs in a fully crossed study, where sums over readers are all that is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

from mcsim.kernels.ranking.crossed_sums import crossed_sums
from mcsim.kernels.simd import LANES
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER, SAME_READING, CaseTerms

_MOST_PAIRS = 1 << 24  # of cases, so that counts fit an int32
_MOST_WORDS = 1 << 21  # of bits in each lane: 128 MB in all
_MOST_DIGITS = 12  # allowed for in a modality's binary total


def suits_sums(batch: Batch) -> bool:
    """Whether comparing every pair of cases beats sorting every pair of rows."""
    rows, n0, studies = batch.absent.shape
    n1 = batch.present.shape[1]
    readings = batch.layout.crossed_readings
    if not readings or not batch.has_plain_cases or min(n0, n1) < 2 or n0 * n1 > _MOST_PAIRS:
        return False
    bits_a_pair = batch.layout.n_modalities * (2 * readings + _MOST_DIGITS)
    if bits_a_pair * math.ceil(n0 / 32) * n1 > _MOST_WORDS:
        return False
    cost_of_comparing = rows * n0 * n1 * math.ceil(studies / LANES)
    cost_of_sorting = 10 * rows**2 * (n0 + n1) * studies
    return cost_of_comparing < cost_of_sorting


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
        layout = batch.layout
        absent = batch.absent
        present = batch.present
        if batch.studies % LANES:
            padding = [(0, 0), (0, 0), (0, -batch.studies % LANES)]
            absent = np.pad(absent, padding)
            present = np.pad(present, padding)
        sums = crossed_sums(absent, present, layout.n_modalities, layout.crossed_readings)
        totals, *products = (part[..., : batch.studies] for part in sums)
        aucs = totals / (2 * batch.absent.shape[1] * batch.present.shape[1])
        return cls(batch, terms, layout.by_unit(aucs), *products)

    @property
    def _sizes(self) -> tuple[int, int]:
        return self.layout.read[0].shape[1], self.layout.read[1].shape[1]

    @property
    def _overlap(self) -> np.ndarray:
        n0, n1 = self._sizes
        return np.array([[1 / n0], [1 / n1], [1 / (n0 * n1)]])

    def _same_reader(self, a: int, b: int) -> np.ndarray:
        """[reader, product, study]: the sum over all ordered pairs of the reader's rows."""
        return 2 * self.apart[a, a] + self.itself[a] if a == b else self.apart[a, b]

    @cached_property
    def _same_readers(self) -> dict[tuple[int, int], np.ndarray]:
        """For each pair of modalities, the sum of `_same_reader` over readers."""
        pairs = combinations_with_replacement(range(self.layout.n_modalities), 2)
        return {pair: self._same_reader(*pair).sum(axis=0) for pair in pairs}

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
        return self.terms_of(sums, *self._sizes) / (pairs or np.nan)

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
        return self._overlap * self.terms_of(sums, *self._sizes) / k**2

    def mean_overlap(self, a: int, b: int) -> np.ndarray:
        return self._overlap

    def own_covariances(self, a: int, b: int) -> np.ndarray:
        terms = self._overlap * self.terms_of(self._same_reader(a, b), *self._sizes)
        return without_rounding(terms.sum(axis=1) / self.layout.crossed_readings**2)
