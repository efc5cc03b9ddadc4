"""An estimate and the two parts of its variance, with Hillis's test.

Other tests extend it, and suited.py chooses among them. docs/inference.md has the formulas.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy  # which loads scipy.special on first use, so plain runs do without it

from mcsim.stats.inference.critical_values import critical_value


@dataclass(frozen=True)
class Inference:
    """An estimate, its variance and its test.

    Fields are arrays over studies, and NaN where a study cannot tell.
    Levels are those of two-sided tests, so a one-sided conclusion is drawn at half of one.
    """

    test: ClassVar[str] = "hillis"
    """The name of what makes `interval` and `p_value`."""
    has_hillis_values: ClassVar[bool] = True
    """Whether Hillis's test can be made on its parts, to be reported beside its own."""

    estimate: Any
    spread: Any
    """The part of the variance that is read from how readers differ; never negative."""
    cases: Any
    """The rest, from covariances over cases; unbiased, and so sometimes negative."""
    spread_df: Any
    covariances: Any = field(default=None, kw_only=True)
    """The `Covariances` behind it, if there are any."""

    @property
    def variance(self) -> np.ndarray:
        return self.spread + self.cases

    @cached_property
    def test_variance(self) -> np.ndarray:
        return self.spread + np.maximum(self.cases, 0)

    @cached_property
    def spread_share(self) -> np.ndarray:
        return self.spread / np.where(self.test_variance == 0, 1, self.test_variance)

    @cached_property
    def se(self) -> np.ndarray:
        """The standard error, or NaN if it would be 0, since Hillis's test is then undefined."""
        return np.sqrt(np.where(self.test_variance > 0, self.test_variance, np.nan))

    @cached_property
    def df(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.isnan(self.se), np.nan, self.spread_df / self.spread_share**2)

    def hillis_p_value(self, null: Any) -> np.ndarray:
        return 2 * scipy.special.stdtr(self.df, -np.abs(self.estimate - null) / self.se)

    def hillis_interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        half = self.se * critical_value(self.df, level)
        return self.estimate - half, self.estimate + half

    def as_published(self) -> Inference:
        """The same estimate and variance, without any of mcsim's own allowances."""
        return self

    def p_value(self, null: Any) -> np.ndarray:
        return self.hillis_p_value(null)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The values that the test does not reject."""
        return self.hillis_interval(level)

    def clearances(self, null: Any, level: Any) -> tuple[np.ndarray, np.ndarray]:
        """By how much the test shows that the true value lies above `null`, and below it.

        Each is positive where that is concluded. They grow smoothly with the evidence, and are at
        the estimate's scale.
        """
        low, high = self.interval(level)
        return low - null, null - high

    def p_above(self, null: float) -> np.ndarray:
        """The one-sided p, against a true value of `null` or less."""
        half = self.p_value(null) / 2
        return np.where(self.estimate > null, half, 1 - half)

    def margin_interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The interval that agrees with tests of non-inferiority, as well as with `p_value(0)`."""
        return self.interval(level)

    def margin_p_value(self, margin: float) -> np.ndarray:
        return self.p_above(-margin)

    def margin_clearance(self, margin: float, level: float) -> np.ndarray:
        """By how much non-inferiority is shown, as in `clearances`."""
        return self.clearances(-margin, level)[0]
