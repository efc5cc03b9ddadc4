"""Power and interval width of the Obuchowski–Rockette test, from expected variances."""

from typing import Any

import numpy as np
from scipy.special import ncfdtr, stdtrit

_NORMAL_DF = 1e7  # as good as infinite


def hillis_df(variance: Any, case_part: Any, reader_df: Any) -> np.ndarray:
    """`case_part` is the covariance of different readers, which more readers do not lower."""
    with np.errstate(divide="ignore", invalid="ignore"):
        df = reader_df * np.divide(variance, variance - case_part) ** 2
    return np.nan_to_num(df, nan=_NORMAL_DF).clip(max=_NORMAL_DF)


def power(effect: Any, variance: Any, df: Any, alpha: float) -> np.ndarray:
    """Of the two-sided test at level `alpha`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        noncentrality = np.divide(np.square(effect), variance).clip(max=1e5)
    missed = ncfdtr(1, df, noncentrality, stdtrit(df, 1 - alpha / 2) ** 2)
    return 1 - np.where(noncentrality > 100, np.nan_to_num(missed), missed)


def interval_width(variance: Any, df: Any, alpha: float) -> np.ndarray:
    return 2 * stdtrit(df, 1 - alpha / 2) * np.sqrt(variance)
