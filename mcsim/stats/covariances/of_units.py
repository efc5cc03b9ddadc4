"""Each reader's estimate, and how the estimates covary over cases and noise."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mcsim.kernels.moments.pair_terms import weighted_sums
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.pairs import (
    OTHER_READER,
    SAME_READING,
    CaseTerms,
    Pairs,
    pairs_between,
)
from mcsim.stats.layout import Layout

_ROUNDING = 1e-15


def without_rounding(values: np.ndarray) -> np.ndarray:
    """The values, with 0 for those that are only the rounding error of a difference of moments."""
    return np.where(np.abs(values) < _ROUNDING, 0.0, values)


@dataclass(frozen=True)
class Covariances:
    """The units' estimates and their covariances, which methods work from.

    Arguments a and b are modalities, with a ≤ b. What the layout cannot tell is NaN.
    """

    batch: Batch
    terms: CaseTerms
    values: np.ndarray  # [unit, study]

    @property
    def layout(self) -> Layout:
        return self.batch.layout

    @property
    def truths(self) -> list[int]:
        """The truths whose cases the estimate depends on."""
        return sorted(set().union(*self.terms))

    def mean(self, modality: int) -> np.ndarray:
        """[study]: a modality's estimate, with every reader weighed equally."""
        return self.values[self.layout.units_of(modality)].mean(axis=0)

    def unit_bias(self, units: np.ndarray) -> np.ndarray:
        """[unit, study]: an estimate of the bias of some units' values."""
        return np.zeros((len(units), 1))

    def pooled(self, a: int, b: int, relation: int, units: np.ndarray) -> np.ndarray:
        """[term, study]: the mean over pairs of rows of one relation, among a mask of `units`."""
        raise NotImplementedError

    def weighted(self, a: int, b: int, weights: np.ndarray) -> np.ndarray:
        """[term, study]: the sum of weights[unit of a, unit of b] times those units' covariance."""
        raise NotImplementedError

    def mean_overlap(self, a: int, b: int) -> np.ndarray:
        """[term, 1]: what multiplies each term, on average over pairs of units."""
        raise NotImplementedError

    def own_covariances(self, a: int, b: int) -> np.ndarray:
        """[reader, study]: the covariance of a reader's two estimates, for each who has both."""
        raise NotImplementedError


@dataclass(frozen=True)
class PairCovariances(Covariances):
    """Covariances for any layout, from an estimate of each term for every pair of rows."""

    estimates: np.ndarray  # [term, pair of rows, study]
    concordance: np.ndarray | None = None
    """[row, row, study], upper triangle: for AUCs, the sum over pairs of cases of 2s·2s′."""
    _pairs: dict[tuple[int, int], Pairs] = field(default_factory=dict)

    def pairs(self, a: int, b: int) -> Pairs:
        if (a, b) not in self._pairs:
            self._pairs[a, b] = pairs_between(self.batch, self.terms, a, b)
        return self._pairs[a, b]

    def pooled(self, a: int, b: int, relation: int, units: np.ndarray) -> np.ndarray:
        pairs = self.pairs(a, b)
        chosen = (pairs.relation == relation) & units[pairs.first] & units[pairs.second]
        weights = pairs.information.compress(chosen, axis=1) * pairs.weight[chosen]
        with np.errstate(invalid="ignore"):
            sums = weighted_sums(self.estimates, pairs.number[chosen], weights)
            return sums / weights.sum(axis=1, keepdims=True)

    def weighted(self, a: int, b: int, weights: np.ndarray) -> np.ndarray:
        """A pair that shares a single case takes the term of the pairs that share more. If there
        are none, the term is dropped: one case among many adds next to nothing. Only
        where every reading has a single case is the sum unknown.
        """
        pairs = self.pairs(a, b)
        layout = self.layout
        first = pairs.first - layout.units_of(a)[0]
        second = pairs.second - layout.units_of(b)[0]
        factors = pairs.overlap * (pairs.weight * weights[first, second])
        sums = weighted_sums(self.estimates, pairs.number, factors)
        cannot_tell = (pairs.information == 0) & (factors != 0)  # [term, pair]
        everyone = np.ones(len(self.values), bool)
        for relation in np.unique(pairs.relation[cannot_tell.any(axis=0)]):
            borrowing = cannot_tell & (pairs.relation == relation)
            factor = (factors * borrowing).sum(axis=1, keepdims=True)
            sums += factor * np.nan_to_num(self.pooled(a, b, relation, everyone))
        if cannot_tell.any() and any(self._has_single_cases(m).all() for m in (a, b)):
            sums[:] = np.nan
        return sums

    def mean_overlap(self, a: int, b: int) -> np.ndarray:
        pairs = self.pairs(a, b)
        return (pairs.overlap @ pairs.weight)[:, None] / pairs.weight.sum()

    def own_covariances(self, a: int, b: int) -> np.ndarray:
        pairs = self.pairs(a, b)
        own = pairs.relation != OTHER_READER
        factors = pairs.overlap[:, own] * pairs.weight[own]
        by_pair = np.einsum("tp,tps->ps", factors, self.estimates[:, pairs.number[own]])
        unknown = (pairs.relation == SAME_READING) & ~pairs.information.all(axis=0)
        by_pair[unknown[own]] = np.nan
        if not own.any():
            return by_pair
        starts = np.flatnonzero(np.diff(pairs.first[own], prepend=-1))
        return without_rounding(np.add.reduceat(by_pair, starts))

    def _has_single_cases(self, modality: int) -> np.ndarray:
        """[row]: whether it read only one patient of a truth that matters."""
        rows = self.layout.rows_of(modality)
        return (self.batch.shared_patients[:, rows, rows][self.truths] == 1).any(axis=0)


@dataclass(frozen=True)
class MatrixCovariances(Covariances):
    """The whole covariance of each pair of units, which is not split into terms."""

    matrix: np.ndarray  # [unit, unit, study]
    bias: np.ndarray | None = None  # [unit, study]

    @classmethod
    def of(cls, batch: Batch, terms: CaseTerms, values: np.ndarray, effects: np.ndarray) -> Self:
        """From each row's values [row, study], and effects [study, row, patient] whose products,
        summed over patients, are the covariances."""
        products = (effects @ effects.swapaxes(1, 2)).transpose(1, 2, 0)
        by_unit = batch.layout.by_unit
        return cls(batch, terms, by_unit(values), by_unit(by_unit(products).swapaxes(0, 1)))

    def unit_bias(self, units: np.ndarray) -> np.ndarray:
        return super().unit_bias(units) if self.bias is None else self.bias[units]

    def weighted(self, a: int, b: int, weights: np.ndarray) -> np.ndarray:
        first = self.layout.units_of(a)
        second = self.layout.units_of(b)
        block = self.matrix[first[0] : first[-1] + 1, second[0] : second[-1] + 1]  # not a copy
        return np.einsum("uvs,uv->s", block, weights)[None]

    def own_covariances(self, a: int, b: int) -> np.ndarray:
        return self.matrix[self.layout.units_of_both(a, b)]
