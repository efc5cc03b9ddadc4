"""The mean, variance and covariance of what a job has measured so far, with their errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mcsim.kernels.moments import tallies
from mcsim.kernels.moments.tallies import COUNT, FOURTH, MEAN, PRODUCTS
from mcsim.simulation.mask_sums import MaskSums, fold_errors

ESTIMATE = 0
"""The first quantity of a group. In a sweep it is Â, and in a probe the first modality's mean."""

BIN_COUNT, BIN_LEAST, BIN_GREATEST = range(3)
_EMPTY_BIN = [0, np.inf, -np.inf]


@dataclass(frozen=True)
class Tally:
    """Statistics are [..., groups, quantities]; several tallies may be stacked in front.

    A study has failed if the first quantity of some group is NaN. It is counted, and left out of
    the statistics, which are NaN while too few studies remain.
    """

    sums: np.ndarray
    """[..., group, quantity, sum], as the kernels in `tallies` keep them."""
    bins: np.ndarray
    """[..., group, bin, (count, least, greatest)]"""
    failed: np.ndarray
    """[...]: the number of failed studies."""
    folds: np.ndarray
    """[..., group, power, fold]: the sums of the first quantity to the powers 0, 1 and 2."""
    fold_sums: np.ndarray
    """[..., group, quantity, fold]: sums with 0 for a failed study. A last row counts studies."""
    masks: MaskSums
    """With missing reads, errors come from these."""

    @classmethod
    def empty(
        cls,
        groups: int,
        quantities: int,
        bins: int = 0,
        folds: int = 0,
        paired_folds: int = 0,
        has_masks: bool = False,
    ) -> Self:
        sums = np.zeros((groups, quantities, PRODUCTS + quantities))
        by_bin = np.empty((groups, bins, len(_EMPTY_BIN)))
        if bins:
            by_bin[:] = _EMPTY_BIN
        fold_sums = np.zeros((groups, quantities + 1, paired_folds))
        masks = MaskSums.empty(groups, quantities, bins, has_masks)
        return cls(sums, by_bin, np.zeros(()), np.zeros((groups, 3, folds)), fold_sums, masks)

    @classmethod
    def stacked(cls, parts: list[list[Self]]) -> Self:
        """One tally with two more axes in front."""
        return cls(
            np.array([[part.sums for part in row] for row in parts]),
            np.array([[part.bins for part in row] for row in parts]),
            np.array([[part.failed for part in row] for row in parts]),
            np.array([[part.folds for part in row] for row in parts]),
            np.array([[part.fold_sums for part in row] for row in parts]),
            MaskSums.stacked([[part.masks for part in row] for row in parts]),
        )

    def add(self, values: np.ndarray, earlier: int = 0) -> None:
        """Take in values[group, quantity, study], which may be overwritten.

        So many `earlier` studies came before this tally's first.
        """
        kept = self._without_failed(values)
        if self.folds.size:
            tallies.add_to_folds(self.folds, kept, earlier + self.count)
        self._add_kept(kept)

    def add_of_one_mask(self, values: np.ndarray, fold: int) -> None:
        """As `deal` and `add`, for studies that share a mask, and so all go to one fold."""
        drawn = values.shape[-1]
        kept = self._without_failed(values)
        self.masks.add(kept, drawn, fold)
        if self.folds.size:
            estimates = kept[:, ESTIMATE]
            for power in range(3):
                self.folds[:, power, fold] += (estimates**power).sum(axis=-1)
        if self.fold_sums.size:
            self.fold_sums[:, :-1, fold] += kept.sum(axis=-1)
            self.fold_sums[:, -1, fold] += drawn
        self._add_kept(kept)

    def _without_failed(self, values: np.ndarray) -> np.ndarray:
        """Count the failed studies, and return the others."""
        is_lacking = np.isnan(values[:, ESTIMATE])
        if is_lacking.any():
            has_failed = is_lacking.any(axis=0)
            self.failed[...] += has_failed.sum()
            values = values[..., ~has_failed]
        return np.ascontiguousarray(values)

    def _add_kept(self, values: np.ndarray) -> None:
        if not values.size:
            return
        if self.bins.size:
            tallies.add_to_bins(self.bins, values)
        tallies.add(self.sums, values)

    def deal(self, values: np.ndarray, first: int) -> None:
        """Add values[group, quantity, study] to `fold_sums` in turn, as if `first` had gone by."""
        if not self.fold_sums.size:
            return
        has_failed = np.isnan(values[:, ESTIMATE]).any(axis=0)
        kept = np.where(has_failed, 0, values) if has_failed.any() else values
        _deal(kept, self.fold_sums[:, :-1], first)
        _deal(np.ones_like(values[:, ESTIMATE]), self.fold_sums[:, -1], first)

    def merged(self, other: Self) -> Self:
        sums = self.sums.copy()
        if other.sums.flat[COUNT]:
            tallies.merge(sums, other.sums)
        bins = _merged_bins(self.bins, other.bins) if self.bins.size else self.bins
        failed = np.array(self.failed + other.failed)
        fold_sums = self.fold_sums + other.fold_sums
        masks = self.masks.merged(other.masks)
        return type(self)(sums, bins, failed, self.folds + other.folds, fold_sums, masks)

    def with_failures_as_zeros(self) -> Self:
        """The tally as it would be had every quantity of a failed study been 0."""
        zeros = np.zeros_like(self.sums)
        zeros[..., COUNT] = self.failed[..., None, None]
        sums = self.sums.copy()
        by_group = -1, *sums.shape[-2:]
        tallies.merge(sums.reshape(by_group), zeros.reshape(by_group))
        masks = self.masks.with_failures_as_zeros()
        return replace(self, sums=sums, failed=np.zeros_like(self.failed), masks=masks)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        of_masks = self.masks.sums, self.masks.bands
        return self.sums, self.bins, self.folds, self.fold_sums, self.failed, *of_masks

    def flat(self) -> np.ndarray:
        """All of its numbers in one array, to be stored."""
        return np.concatenate(self._arrays, axis=None)

    def from_flat(self, values: np.ndarray) -> Self:
        """A tally of this one's shape, with the numbers that `flat` gave."""
        parts = np.split(values, np.cumsum([own.size for own in self._arrays[:-1]]))
        sums, bins, folds, fold_sums, failed, *of_masks = (
            part.reshape(own.shape) for part, own in zip(parts, self._arrays, strict=True)
        )
        return type(self)(sums, bins, failed, folds, fold_sums, MaskSums(*of_masks))

    @property
    def count(self) -> int:
        """The studies that were drawn, failed ones included."""
        return int(self.sums.flat[COUNT] + self.failed.flat[0])

    @property
    def counts(self) -> np.ndarray:
        """The studies behind each statistic."""
        return self.sums[..., COUNT]

    @property
    def _counts_if_several(self) -> np.ndarray:
        """NaN where there are too few studies for a variance."""
        return np.where(self.counts > 1, self.counts, np.nan)

    @property
    def mean(self) -> np.ndarray:
        return np.where(self.counts > 0, self.sums[..., MEAN], np.nan)

    @property
    def variance(self) -> np.ndarray:
        squares = np.diagonal(self.sums[..., PRODUCTS:], axis1=-2, axis2=-1)
        return squares / (self._counts_if_several - 1)

    @property
    def fold_variance(self) -> np.ndarray:
        """[..., group, fold]: the mean squared distance of the first quantity from its mean over
        all folds. NaN for an empty fold."""
        count, total, squares = np.moveaxis(self.folds, -2, 0)
        count = np.where(count > 0, count, np.nan)
        mean = self.mean[..., ESTIMATE, None]
        return ((squares - 2 * mean * total) / count + mean**2).clip(0)

    @property
    def fold_errors(self) -> np.ndarray:
        """[..., group, quantity, fold]: each fold's part of the error of a mean, if none failed.

        Summed over folds, the products of two are an unbiased estimate of the errors' covariance,
        even if they are from two tallies of the same studies.
        """
        sums, in_fold = np.split(self.fold_sums, [-1], axis=-2)
        return fold_errors(sums, in_fold)

    @property
    def mean_se(self) -> np.ndarray:
        of_studies = np.sqrt(self.variance / self.counts)
        of_masks = np.linalg.norm(self._mask_errors, axis=-1)
        return np.where(self.masks.applies[..., None], of_masks, of_studies)

    @property
    def _mask_errors(self) -> np.ndarray:
        """A constant has no error, though its sums are rounded."""
        return np.where(self.variance[..., None] == 0, 0, self.masks.mean_errors)

    @property
    def mean_covariance(self) -> np.ndarray:
        """[..., group, quantity, quantity]: that of the errors of the means."""
        n = self._counts_if_several
        of_studies = self.sums[..., PRODUCTS:] / (n * (n - 1))[..., None]
        if not self.masks.sums.size:
            return of_studies
        errors = self._mask_errors
        of_masks = errors @ errors.swapaxes(-1, -2)
        return np.where(self.masks.applies[..., None, None], of_masks, of_studies)

    def mean_among(self, indicator: int) -> tuple[np.ndarray, np.ndarray]:
        """The means and their errors, over the studies in which the quantity `indicator` is 1.

        The quantities must be 0 in the other studies. The errors are by the delta method.
        """
        share = self.mean[..., indicator, None]
        share = np.where(share > 0, share, np.nan)
        mean = self.mean / share
        with_share = self.mean_covariance[..., indicator]
        of_share = with_share[..., indicator, None]
        variance = self.mean_se**2 - 2 * mean * with_share + mean**2 * of_share
        return mean, np.sqrt(variance.clip(0)) / share

    @property
    def variance_se(self) -> np.ndarray:
        """It comes from the fourth moment, since an estimate need not be normal.

        With masks, the first quantity has the error between folds where that is larger.
        """
        n = self._counts_if_several
        second = self.variance * (n - 1) / n
        excess = np.maximum(self.sums[..., FOURTH] / n - second**2, 0)
        se = np.sqrt((excess + 2 * self.variance**2 / (n - 1)) / n)
        first = se[..., ESTIMATE]
        of_masks = self.masks.variance_se(self.mean[..., ESTIMATE])
        se[..., ESTIMATE] = np.where((first > 0) & (of_masks > first), of_masks, first)
        return se


def _deal(values: np.ndarray, sums: np.ndarray, first: int) -> None:
    """Add values[..., study] to sums[..., fold] in turn, as if `first` studies had gone before."""
    *front, folds = sums.shape
    start = first % folds
    head, rest = np.split(values, [folds - start], axis=-1)
    whole, tail = np.split(rest, [rest.shape[-1] // folds * folds], axis=-1)
    sums[..., start : start + head.shape[-1]] += head
    sums += whole.reshape(*front, -1, folds).sum(axis=-2)
    sums[..., : tail.shape[-1]] += tail


def _merged_bins(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    merged = np.empty_like(first)
    for field, join in ((BIN_COUNT, np.add), (BIN_LEAST, np.minimum), (BIN_GREATEST, np.maximum)):
        merged[..., field] = join(first[..., field], second[..., field])
    return merged
