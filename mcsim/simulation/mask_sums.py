"""Monte Carlo errors of studies that share masks of missing reads.

All studies of a mask are in one fold. Folds are then independent, though studies are not, and the
scatter between folds holds the error between masks too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsim.simulation.variables import FOLDS

_DRAWN, _KEPT, _SQUARES, _SUMS = range(4)
_BINS_IN_BAND = 16


@dataclass(frozen=True)
class MaskSums:
    """Without missing reads there are no folds, or only empty ones."""

    sums: np.ndarray
    """[..., group, row, fold]: the studies, those that did not fail, the squares of their first
    quantity, and then each quantity."""
    bands: np.ndarray
    """[..., group, band, fold]: the studies in each run of neighbouring bins."""

    @classmethod
    def empty(cls, groups: int, quantities: int, bins: int, has_masks: bool) -> Self:
        folds = FOLDS if has_masks else 0
        sums = np.zeros((groups, _SUMS + quantities, folds))
        return cls(sums, np.zeros((groups, bins // _BINS_IN_BAND, folds)))

    @classmethod
    def stacked(cls, parts: list[list[Self]]) -> Self:
        """With two more axes in front. If any part has folds, all get them."""
        folds = max(part.sums.shape[-1] for row in parts for part in row)

        def widened(own: np.ndarray) -> np.ndarray:
            return own if own.shape[-1] == folds else np.zeros((*own.shape[:-1], folds))

        return cls(
            np.array([[widened(part.sums) for part in row] for row in parts]),
            np.array([[widened(part.bands) for part in row] for row in parts]),
        )

    def add(self, kept: np.ndarray, drawn: int, fold: int) -> None:
        """Take in kept[group, quantity, study], the part of so many studies that did not fail."""
        sums = self.sums[..., fold]
        sums[:, _DRAWN] += drawn
        sums[:, _KEPT] += kept.shape[-1]
        sums[:, _SQUARES] += (kept[:, 0] ** 2).sum(axis=-1)
        sums[:, _SUMS:] += kept.sum(axis=-1)
        if self.bands.size:
            for bands, bins in zip(self.bands[..., fold], kept[:, -1].astype(int), strict=True):
                bands += np.bincount(bins // _BINS_IN_BAND, minlength=len(bands))

    def merged(self, other: Self) -> Self:
        return type(self)(self.sums + other.sums, self.bands + other.bands)

    def with_failures_as_zeros(self) -> Self:
        sums = self.sums.copy()
        sums[..., _KEPT, :] = sums[..., _DRAWN, :]
        return type(self)(sums, self.bands)

    @property
    def applies(self) -> np.ndarray:
        """[..., group]: whether the studies have masks."""
        return self.sums[..., _DRAWN, :].any(axis=-1)

    @property
    def _kept(self) -> np.ndarray:
        return self.sums[..., _KEPT, None, :]

    @property
    def mean_errors(self) -> np.ndarray:
        """[..., group, quantity, fold]: each fold's part of the error of a mean."""
        return fold_errors(self.sums[..., _SUMS:, :], self._kept)

    def variance_se(self, mean: np.ndarray) -> np.ndarray:
        """[..., group]: the error of the variance of the first quantity, which has this mean."""
        _, kept, squares, totals = np.moveaxis(self.sums[..., : _SUMS + 1, :], -2, 0)
        mean = mean[..., None]
        centred = squares - 2 * mean * totals + mean**2 * kept
        return np.linalg.norm(fold_errors(centred, kept), axis=-1)

    def rank_inflation(self, group: tuple[int, ...], probabilities: np.ndarray) -> np.ndarray:
        """[probability]: how many times the binomial's error the rank of such a quantile has."""
        if not self.applies[group]:
            return np.ones(len(probabilities))
        below = self.bands[group].cumsum(axis=0)
        kept = below[-1]
        shares, firsts = np.unique(below.sum(axis=-1) / max(kept.sum(), 1), return_index=True)
        is_inner = (shares > 0) & (shares < 1)
        if not is_inner.any():
            return np.ones(len(probabilities))
        shares = shares[is_inner]
        errors = np.linalg.norm(fold_errors(below[firsts[is_inner]], kept), axis=-1)
        ratios = errors / np.sqrt(shares * (1 - shares) / kept.sum())
        return np.fmax(np.interp(probabilities, shares, ratios), 1)


def fold_errors(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[..., fold]: each fold's part of the error of a mean, from its sum over so many studies.

    Summed over folds, the products of two estimate the covariance of two means' errors.
    """
    total = counts.sum(axis=-1, keepdims=True)
    freedom = total**2 - (counts**2).sum(axis=-1, keepdims=True)
    mean = sums.sum(axis=-1, keepdims=True) / np.maximum(total, 1)
    return (sums - counts * mean) / np.sqrt(np.where(freedom > 0, freedom, np.nan))
