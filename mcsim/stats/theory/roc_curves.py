"""The areas and heights of many ROC curves at once: binormal, proper, or of straight pieces."""

from typing import NamedTuple

import numpy as np
import scipy

_FAR_FOLD = 20.0  # standard deviations, beyond which a proper curve is the binormal one
_HALVINGS = 52
_TINY = 1e-150


def bivariate_cdf(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """Φ₂(h, k; ρ), by Owen's T function."""
    h = np.where(h == 0, _TINY, h)
    k = np.where(k == 0, _TINY, k)
    root = np.sqrt(1 - rho**2)
    halves = (scipy.special.ndtr(h) + scipy.special.ndtr(k)) / 2
    of_h = scipy.special.owens_t(h, (k - rho * h) / (h * root))
    of_k = scipy.special.owens_t(k, (h - rho * k) / (k * root))
    return halves - of_h - of_k - np.where(h * k < 0, 0.5, 0)


class BinormalCurves(NamedTuple):
    """Absent scores are N(0, 1), and present ones N(a/b, 1/b²). The highest are called positive."""

    a: np.ndarray
    b: np.ndarray

    def height(self, fpf: np.ndarray | float) -> np.ndarray:
        return scipy.special.ndtr(self.a + self.b * scipy.special.ndtri(fpf))

    def area(self, max_fpf: float = 1.0) -> np.ndarray:
        spread = np.hypot(1, self.b)
        if max_fpf == 1:
            return scipy.special.ndtr(self.a / spread)
        area = bivariate_cdf(self.a / spread, scipy.special.ndtri(max_fpf), -self.b / spread)
        return area.clip(0, max_fpf)

    @np.errstate(divide="ignore", invalid="ignore")
    def greatest_utility(self, slope: float) -> np.ndarray:
        """The most that TPF − slope·FPF reaches: at a corner, or where the curve has that slope."""
        constant = 2 * np.log(self.b / slope) - self.a**2
        product = self.a * self.b
        cut = -constant / (product + np.sqrt(product**2 - (1 - self.b**2) * constant))
        inside = scipy.special.ndtr(self.a - self.b * cut) - slope * scipy.special.ndtr(-cut)
        return np.fmax(inside, max(1 - slope, 0))


class ProperCurves(NamedTuple):
    """The same two densities, where those with the highest likelihood ratio are called positive.

    The ratio depends on a score's distance from one point, the fold. It rises with that distance
    if b < 1, and falls if b > 1.
    """

    a: np.ndarray
    b: np.ndarray

    @property
    def _fold(self) -> np.ndarray:
        """Its distance from the mean absent score. The mean present one is 1/b² times as far."""
        gap = np.abs(1 - self.b**2)
        return np.where(gap > 0, self.a * self.b / np.maximum(gap, _TINY), np.inf)

    def _cut(self, fpf: np.ndarray | float) -> np.ndarray:
        """The distance from the fold that gives this FPF."""
        fold = np.minimum(self._fold, _FAR_FOLD)
        beyond = np.where(self.b < 1, fpf, 1 - np.asarray(fpf))
        low = np.zeros_like(beyond)
        width = 2 * _FAR_FOLD
        for _ in range(_HALVINGS):
            width /= 2
            low += np.where(_share_beyond(low + width, fold) >= beyond, width, 0)
        return low

    def height(self, fpf: np.ndarray | float) -> np.ndarray:
        beyond = _share_beyond(self.b * self._cut(fpf), self._fold / self.b)
        folded = np.where(self.b < 1, beyond, 1 - beyond)
        folded = np.where(np.isin(fpf, (0, 1)), fpf, folded)
        return np.where(self._fold < _FAR_FOLD, folded, BinormalCurves(*self).height(fpf))

    def area(self, max_fpf: float = 1.0) -> np.ndarray:
        if max_fpf == 1:
            with np.errstate(divide="ignore"):
                tangent = 2 * self.b / np.abs(1 - self.b**2)
            return 1 - 2 * scipy.special.owens_t(self.a / np.hypot(1, self.b), tangent)
        beyond = self._outscored_beyond(self._cut(max_fpf))
        within = self._outscored_beyond(np.zeros_like(self.a)) - beyond
        folded = np.where(self.b < 1, beyond, max_fpf - within).clip(0, max_fpf)
        return np.where(self._fold < _FAR_FOLD, folded, BinormalCurves(*self).area(max_fpf))

    def _outscored_beyond(self, cut: np.ndarray) -> np.ndarray:
        """The chance that an absent score is further than `cut` from the fold, and a present one
        further still. It is a sum over the sides on which the two lie."""
        fold = np.minimum(self._fold, _FAR_FOLD)
        spread = np.hypot(1, 1 / self.b)
        total = np.zeros_like(cut)
        for absent_mean in (fold, -fold):
            for present_mean in (fold / self.b**2, -fold / self.b**2):
                lead = (present_mean - absent_mean) / spread
                total += bivariate_cdf(absent_mean - cut, lead, -1 / spread)
        return total


def _share_beyond(cut: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The chance that N(mean, 1) is further than `cut` from 0."""
    return scipy.special.ndtr(mean - cut) + scipy.special.ndtr(-mean - cut)


class StraightCurves(NamedTuple):
    """Each runs straight from corner to corner. Both arrays are [curve, corner], and rise."""

    fpf: np.ndarray
    tpf: np.ndarray

    def _shares(self, fpf: np.ndarray | float) -> np.ndarray:
        """[..., curve, piece]: how much of each piece lies at or before an FPF."""
        widths = np.diff(self.fpf)
        reach = np.asarray(fpf)[..., None] - self.fpf[:, :-1]
        sloping = (reach / np.where(widths > 0, widths, 1)).clip(0, 1)
        return np.where(widths > 0, sloping, reach > -1e-12)

    def height(self, fpf: np.ndarray | float) -> np.ndarray:
        """Where a curve is upright, its top."""
        return (self._shares(fpf) * np.diff(self.tpf)).sum(axis=-1)

    def area(self, max_fpf: float = 1.0) -> np.ndarray:
        shares = self._shares(max_fpf)
        middles = self.tpf[:, :-1] + shares * np.diff(self.tpf) / 2
        return (shares * np.diff(self.fpf) * middles).sum(axis=-1)

    def greatest_utility(self, slope: float) -> np.ndarray:
        """The most that TPF − slope·FPF reaches."""
        return (self.tpf - slope * self.fpf).max(axis=-1)
