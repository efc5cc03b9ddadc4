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

    @classmethod
    def empty(cls, groups: int, quantities: int) -> Self:
        return cls(np.zeros((groups, quantities, PRODUCTS + quantities)))

    def add(self, values: np.ndarray) -> None:
        """values[groups, quantities, studies], which may be overwritten."""
        tallies.add(self.sums, np.ascontiguousarray(values))

    def merge(self, other: np.ndarray) -> None:
        tallies.merge(self.sums, other)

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
