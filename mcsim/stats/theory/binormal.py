"""What readers of the normal model would score on infinitely many cases."""

from dataclasses import dataclass

import numpy as np
import scipy

from mcsim.stats.theory.normal_moments import opposed_cdf


@dataclass(frozen=True)
class Binormal:
    """Some readers' scores: normal within each truth, and cut into ratings at any thresholds.

    Every method gives a value for each reader.
    """

    means: np.ndarray  # [truth, reader]
    sds: np.ndarray  # [truth], above 0
    thresholds: np.ndarray | None

    def _heights(self, truth: int, cuts: np.ndarray) -> np.ndarray:
        """[reader, cut]: how many SDs the mean lies above it, before any rating."""
        return (self.means[truth, :, None] - cuts) / self.sds[truth]

    @property
    def _distance(self) -> np.ndarray:
        """The distance between the two means, in SDs of the difference of two scores."""
        return (self.means[1] - self.means[0]) / np.hypot(*self.sds)

    def share_reaching(self, truth: int, score: float) -> np.ndarray:
        cut = np.array([unrated_level(score, self.thresholds)])
        return scipy.special.ndtr(self._heights(truth, cut))[:, 0]

    def mean_and_variance(self, truth: int) -> tuple[np.ndarray, np.ndarray]:
        if self.thresholds is None:
            return self.means[truth], np.full_like(self.means[truth], self.sds[truth] ** 2)
        # A rating counts the thresholds reached. Taking both tails keeps a tiny variance exact.
        heights = self._heights(truth, self.thresholds)
        reached = scipy.special.ndtr(heights)
        missed = scipy.special.ndtr(-heights)
        variance = (reached * (2 * missed.cumsum(axis=1) - missed)).sum(axis=1)
        return reached.sum(axis=1), variance

    def area(self, max_fpf: float = 1.0) -> np.ndarray:
        """The area under the ROC curve, up to a false-positive fraction."""
        if self.thresholds is not None:
            return self._area_of_ratings(self.thresholds, max_fpf)
        if max_fpf == 1:
            return scipy.special.ndtr(self._distance)
        # The chance that a present case outscores an absent one which is among the highest.
        angle = np.arctan2(*self.sds)
        return opposed_cdf(self._distance, scipy.special.ndtri(max_fpf), angle)

    def _area_of_ratings(self, thresholds: np.ndarray, max_fpf: float) -> np.ndarray:
        """The area under straight segments that join the operating points."""
        cuts = np.array([np.inf, *thresholds[::-1], -np.inf])
        fpf = scipy.special.ndtr(self._heights(0, cuts))
        tpf = scipy.special.ndtr(self._heights(1, cuts))
        widths = np.diff(fpf)
        kept_widths = np.diff(fpf.clip(max=max_fpf))
        kept_shares = kept_widths / np.where(widths > 0, widths, 1)
        return (kept_widths * (tpf[:, :-1] + kept_shares * np.diff(tpf) / 2)).sum(axis=1)


def unrated_level(score: float, thresholds: np.ndarray | tuple[float, ...] | None) -> float:
    """The least unrated score that reaches `score` once it has been rated at any thresholds."""
    if thresholds is None:
        return score
    rating = int(np.clip(np.ceil(score), 0, len(thresholds) + 1))
    return (-np.inf, *thresholds, np.inf)[rating]
