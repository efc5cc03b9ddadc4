"""The mean, variance and covariance of what a job has measured so far, with their errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsim.kernels.moments import tallies
from mcsim.kernels.moments.tallies import COUNT, FOURTH, MEAN, PRODUCTS


@dataclass(frozen=True)
class Tally:
    """Statistics are [..., groups, quantities]; several tallies may be stacked in front."""

    sums: np.ndarray
    bins: np.ndarray
    """[..., group, bin, (count, least, greatest)]"""

    @classmethod
    def empty(cls, groups: int, quantities: int, bins: int = 0) -> Self:
        sums = np.zeros((groups, quantities, PRODUCTS + quantities))
        return cls(sums, np.full((groups, bins, 3), [0, np.inf, -np.inf]))

    @classmethod
    def stacked(cls, parts: list[list[Self]]) -> Self:
        sums, bins = zip(*((part.sums, part.bins) for row in parts for part in row), strict=True)
        return cls(*(np.reshape(a, (len(parts), len(parts[0]), *a[0].shape)) for a in (sums, bins)))

    def add(self, values: np.ndarray) -> None:
        """values[groups, quantities, studies], which may be overwritten."""
        values = np.ascontiguousarray(values)
        if self.bins.size:
            tallies.add_to_bins(self.bins, values)
        tallies.add(self.sums, values)

    def merged(self, other: Self) -> Self:
        sums, bins = self.sums.copy(), self.bins
        tallies.merge(sums, other.sums)
        if bins.size:
            joins = enumerate((np.add, np.minimum, np.maximum))
            bins = np.stack([join(bins[..., i], other.bins[..., i]) for i, join in joins], axis=-1)
        return type(self)(sums, bins)

    def flat(self) -> np.ndarray:
        return np.append(self.sums, self.bins)

    def from_flat(self, values: np.ndarray) -> Self:
        """A tally of this shape."""
        sums, bins = np.split(values, [self.sums.size])
        return type(self)(sums.reshape(self.sums.shape), bins.reshape(self.bins.shape))

    @property
    def count(self) -> int:
        return int(self.sums.flat[COUNT])

    @property
    def counts(self) -> np.ndarray:
        return self.sums[..., COUNT]

    @property
    def mean(self) -> np.ndarray:
        return self.sums[..., MEAN]

    @property
    def variance(self) -> np.ndarray:
        return np.diagonal(self.sums[..., PRODUCTS:], axis1=-2, axis2=-1) / (self.counts - 1)

    @property
    def mean_se(self) -> np.ndarray:
        return np.sqrt(self.variance / self.counts)

    @property
    def mean_covariance(self) -> np.ndarray:
        return self.sums[..., PRODUCTS:] / (self.counts * (self.counts - 1))[..., None]

    @property
    def variance_se(self) -> np.ndarray:
        """From the fourth moment, since an AUC is not normal."""
        n = self.counts
        second = self.variance * (n - 1) / n
        excess = np.maximum(self.sums[..., FOURTH] / n - second**2, 0)
        return np.sqrt((excess + 2 * self.variance**2 / (n - 1)) / n)
