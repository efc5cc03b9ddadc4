"""The moments behind iMRMC's variances, which pool the successes of all readers.

A moment is a mean of products of two successes, one from each of two modalities. An array of them
has an axis for the reader, and one for each truth that matters. Along each, place 0 has the
products that share that reader or case. docs/covariances.md has the formulas.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, product

import numpy as np

from mcsim.kernels.moments.pair_terms import listed_products
from mcsim.stats.covariances.crossed import CrossedCovariances
from mcsim.stats.covariances.of_units import PairCovariances
from mcsim.stats.covariances.pairs import OTHER_READER
from mcsim.stats.estimates import Estimates
from mcsim.stats.layout import Layout


@dataclass(frozen=True)
class PooledMoments:
    """Those of one pair of modalities. Place 1 of an axis has all products, shared or not."""

    sums: np.ndarray  # [reader, truth..., study]
    counts: np.ndarray  # [reader, truth...]: of the products in each sum

    def _without_shared(self, values: np.ndarray) -> np.ndarray:
        """The same array, with only the products that do not share in place 1 of each axis."""
        for axis in range(self.counts.ndim):
            values = np.diff(values, axis=axis, prepend=0)
        return values

    @cached_property
    def _distinct_counts(self) -> np.ndarray:
        return self._without_shared(self.counts)

    @cached_property
    def _biased(self) -> np.ndarray:
        return self.sums / self.counts.clip(1)[..., None]

    def covariance(self, *, is_biased: bool) -> np.ndarray:
        """[study]: that of the two modalities' pooled estimates. NaN unless some products share
        neither their reader nor a case."""
        counts = self._distinct_counts
        moments = self._biased
        if not is_biased:
            moments = self._without_shared(self.sums) / counts.clip(1)[..., None]
        moments = moments.reshape(counts.size, -1)
        total = counts.sum() if counts.flat[-1] else np.nan
        return counts.ravel() @ (moments - moments[-1]) / total

    @cached_property
    def _sharing_one(self) -> tuple[np.ndarray, ...]:
        """For each axis, the place of the products that share that, whatever else they do."""
        return tuple(1 - np.eye(self.counts.ndim, dtype=int))

    @property
    def overlaps(self) -> np.ndarray:
        """[axis]: the share of the products that have one reader, or one case of a truth."""
        return self.counts[self._sharing_one] / self.counts.flat[-1]

    @property
    def main_effects(self) -> np.ndarray:
        """[axis, study]: the biased covariance between readers' means, or between cases'."""
        of_all = self._biased[(-1,) * self.counts.ndim]
        return (self._biased[self._sharing_one] - of_all) * (self.overlaps > 0)[:, None]


def pooled_moments(estimates: Estimates) -> dict[tuple[int, int], PooledMoments]:
    """For each pair of modalities a ≤ b. Every unit must have one reading, of plain cases."""
    layout = estimates.batch.layout
    truths = estimates.estimand.truths
    pairs = combinations_with_replacement(range(layout.n_modalities), 2)
    return {
        pair: PooledMoments(_sums(estimates, *pair), _counts(layout, truths, *pair))
        for pair in pairs
    }


def _counts(layout: Layout, truths: list[int], a: int, b: int) -> np.ndarray:
    first, second = np.ix_(layout.rows_of(a), layout.rows_of(b))
    is_one_reader = layout.reader[first] == layout.reader[second]
    by_truth = [
        (layout.shared[t][first, second], layout.workload[t][first] * layout.workload[t][second])
        for t in truths
    ]
    by_pair = np.array([np.prod(factors, axis=0) for factors in product(*by_truth)])
    counts = [by_pair[:, is_one_reader].sum(axis=1), by_pair.sum(axis=(1, 2))]
    return np.reshape(counts, (2,) * (1 + len(truths)))


def _sums(estimates: Estimates, a: int, b: int) -> np.ndarray:
    if len(estimates.estimand.truths) == 1:
        (successes,) = estimates.influence.successes.values()
        by_case = _products(estimates.batch.layout, successes, a, b)
        return np.stack([by_case, _products_of_totals(estimates, a, b)], axis=1)
    found = estimates.covariances
    if isinstance(found, CrossedCovariances):
        by_absent, by_present, by_pair, totals = found.inner_products(a, b).swapaxes(0, 1)
    else:
        assert isinstance(found, PairCovariances)
        by_absent, by_present = (
            _products(found.layout, own, a, b) for own in estimates.batch.placements
        )
        by_pair = _products_by_pair(found, a, b)
        totals = _products_of_totals(estimates, a, b)
    of_doubled = np.array([[by_pair, by_absent], [by_present, totals]])
    return np.moveaxis(of_doubled, 2, 0) / 4


def _products(layout: Layout, values: np.ndarray, a: int, b: int) -> np.ndarray:
    """[one reader or any two, study]: the inner products of values[row, case, study]."""
    own = listed_products(values, np.column_stack(layout.units_of_both(a, b)))
    rows = layout.rows_of(a), layout.rows_of(b)
    first, second = (values[part[0] : part[-1] + 1].sum(axis=0, dtype=float) for part in rows)
    return np.array([own.sum(axis=0), np.einsum("cs,cs->s", first, second)])


def _products_of_totals(estimates: Estimates, a: int, b: int) -> np.ndarray:
    totals = np.round(estimates.values * estimates.influence.trials[:, None])
    return _products(estimates.batch.layout, totals[:, None].copy(), a, b)


def _products_by_pair(found: PairCovariances, a: int, b: int) -> np.ndarray:
    assert found.concordance is not None
    pairs = found.pairs(a, b)
    weights = np.array([pairs.weight * (pairs.relation != OTHER_READER), pairs.weight])
    return weights @ found.concordance[pairs.first, pairs.second]
