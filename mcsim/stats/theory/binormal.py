"""What readers of the normal model would score on infinitely many cases."""

from dataclasses import dataclass

import numpy as np
import scipy

from mcsim.stats.theory.roc_curves import BinormalCurves, StraightCurves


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

    def latent_curves(self) -> BinormalCurves:
        """The ROC curves of the scores before any rating."""
        a = (self.means[1] - self.means[0]) / self.sds[1]
        return BinormalCurves(a, np.full_like(a, self.sds[0] / self.sds[1]))

    def curves(self) -> BinormalCurves | StraightCurves:
        """The empirical ROC curves, which run straight between the operating points of ratings."""
        if self.thresholds is None:
            return self.latent_curves()
        cuts = np.array([np.inf, *self.thresholds[::-1], -np.inf])
        return StraightCurves(*(scipy.special.ndtr(self._heights(t, cuts)) for t in range(2)))

    def area(self, max_fpf: float = 1.0) -> np.ndarray:
        """The area under the ROC curve, up to a false-positive fraction."""
        return self.curves().area(max_fpf)


def unrated_level(score: float, thresholds: np.ndarray | tuple[float, ...] | None) -> float:
    """The least unrated score that reaches `score` once it has been rated at any thresholds."""
    if thresholds is None:
        return score
    rating = int(np.clip(np.ceil(score), 0, len(thresholds) + 1))
    return (-np.inf, *thresholds, np.inf)[rating]
