"""The t test that iMRMC makes, and its degrees of freedom."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mcsim.stats.inference.plain import Inference

_MOST_DF = 50  # beyond which iMRMC takes the normal distribution


@dataclass(frozen=True)
class ImrmcTest(Inference):
    """It takes the variance whole, so one that is negative gives no test."""

    test: ClassVar[str] = "imrmc"
    has_hillis_values: ClassVar[bool] = False

    @classmethod
    def of(
        cls, estimate: np.ndarray, variance: np.ndarray, effects: np.ndarray, freedom: np.ndarray
    ) -> ImrmcTest:
        """The degrees of freedom are Satterthwaite's, but no fewer than any source has.

        The sources are the readers and each truth's cases. Each has a biased variance
        effects[source, study], with freedom[source] degrees of freedom.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            df = variance**2 / (effects**2 / freedom[:, None] ** 3).sum(axis=0)
        df = np.fmax(df, freedom.min()) if freedom.all() else np.full_like(df, np.nan)
        return cls(estimate, variance.clip(0), variance.clip(max=0), df)

    @cached_property
    def _as_tabulated(self) -> Inference:
        df = np.where(self.df > _MOST_DF, np.inf, np.floor(self.df))
        return Inference(self.estimate, self.spread, self.cases, df)

    def p_value(self, null: Any) -> np.ndarray:
        return self._as_tabulated.p_value(null)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        return self._as_tabulated.interval(level)
