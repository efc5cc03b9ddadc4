"""The interval of a mean count, whose variance rises with it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from mcsim.stats.inference.cautious import CautiousT


@dataclass(frozen=True)
class Gamma(CautiousT):
    """Fay and Feuer's limits. The variance is first raised by as much as a t test would ask."""

    test: ClassVar[str] = "gamma"

    reads: Any
    """The effective number of reads. Their counts are taken to vary no less than Poisson's."""

    @np.errstate(all="ignore")
    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        inflation = (self.critical_value(level) / scipy.special.ndtri(level / 2)) ** 2
        by_study = np.where(self.test_variance == 0, 0, self.test_variance * inflation)
        variance = np.maximum(by_study, self.estimate / self.reads)
        unseen = 1 / self.patients  # one more count of one patient, by every reader

        def quantile(mean: Any, variance: Any, below: float) -> np.ndarray:
            return scipy.special.gammaincinv(mean**2 / variance, below) * variance / mean

        low = np.where(variance == 0, 0, quantile(self.estimate, variance, level / 2))
        return low, quantile(self.estimate + unseen, variance + unseen**2, 1 - level / 2)
