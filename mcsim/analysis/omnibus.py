"""The test that all modalities are equal (Hillis, 2007)."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.analysis.inference import Inference
from mcsim.data.batch import Layout


class Omnibus(NamedTuple):
    f: Any
    df1: int
    df2: Any
    p_value: Any


def omnibus(differences: list[Inference], layout: Layout) -> Omnibus:
    """From the test of every pair of modalities, as each mean square is a mean over the pairs."""
    modalities = layout.n_modalities
    squares, spread, cases = np.mean([(d.estimate**2, d.spread, d.cases) for d in differences], 0)
    weighted_df = np.mean(
        [np.where(d.spread > 0, d.spread / d.spread_df, 0) for d in differences], 0
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        pair_df = np.where(spread > 0, spread / weighted_df, np.inf)
    # Modalities with readers of their own have more freedom, but none beyond their panels'.
    spread_df = np.minimum((modalities - 1) * pair_df, max(len(layout.readings) - modalities, 1))
    pooled = Inference(np.sqrt(squares), spread, cases, spread_df)
    f, df1 = squares / pooled.se**2, modalities - 1
    by_f = scipy.special.fdtrc(df1, np.where(np.isinf(pooled.df), 1, pooled.df), f)
    return Omnibus(
        f, df1, pooled.df, np.where(np.isinf(pooled.df), scipy.special.chdtrc(df1, df1 * f), by_f)
    )
