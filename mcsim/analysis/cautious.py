"""A t test whose critical value allows for few readers and for few cases.

Hillis's degrees of freedom take the cases' part of the variance as known, and grow without limit
when two or three readers happen to agree.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from mcsim.analysis.inference import ABOVE, BELOW, Inference
from mcsim.analysis.quantiles import critical_value

_FEW_READERS = 3
_FARTHEST = 37.0  # standard normal deviations, beyond which a tail is too small for a float
_CUTS = np.arange(1, 33)
_PASSES = 8


@dataclass(frozen=True)
class CautiousT(Inference):
    test: ClassVar[str] = "t"

    random_readers: Any
    """The fewest in a modality whose readers are random; infinite if all are fixed."""
    patients: Any
    """The effective number, of the truth and the modality that have fewest."""
    bias: Any
    """An estimate of the estimate's bias. The interval reaches that much further against it."""

    def critical_value(self, level: Any) -> np.ndarray:
        """Cochran and Cox's with few readers, and otherwise Satterthwaite's."""
        share = self.spread_share
        is_few = self.random_readers <= _FEW_READERS
        critical = np.zeros(())
        if np.any(is_few):
            by_readers = critical_value(np.minimum(self.spread_df, self.random_readers - 1), level)
            critical = share * by_readers + (1 - share) * self.critical_by_cases(level)
        if not np.all(is_few):
            with np.errstate(divide="ignore", invalid="ignore"):
                df = 1 / (share**2 / self.spread_df + (1 - share) ** 2 / (self.patients - 1))
            critical = np.where(is_few, critical, critical_value(df, level))
        return critical

    def critical_by_cases(self, level: Any) -> np.ndarray:
        return critical_value(self.patients - 1, level)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        half = self.se * self.critical_value(level)
        low = self.estimate - half - np.maximum(self.bias, 0)
        high = self.estimate + half - np.minimum(self.bias, 0)
        return low, high

    def p_value(self, null: Any) -> np.ndarray:
        """The least level at which `null` is rejected, so that it agrees with every interval."""

        def clearance(deviations: np.ndarray) -> np.ndarray:
            level = 2 * scipy.special.ndtr(-deviations)
            return np.maximum(*(self.clearance(null, level, side) for side in (ABOVE, BELOW)))

        rejecting = 0 * clearance(np.ones(1))
        step = _FARTHEST
        for _ in range(_PASSES):
            step /= len(_CUTS)
            tried = np.add.outer(step * _CUTS, np.nan_to_num(rejecting))
            rejecting = rejecting + step * (clearance(tried) > 0).cumprod(axis=0).sum(axis=0)
        return 2 * scipy.special.ndtr(-rejecting)
