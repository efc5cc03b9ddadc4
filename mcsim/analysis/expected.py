"""The test that a study is expected to make, from the coefficients of its variance."""

from typing import Any

import numpy as np

from mcsim.analysis.inference import BoundedInference, Inference


def expected_test(
    mean: Any, spread: Any, cases: Any, spread_df: Any, sizes: tuple[Any, Any, Any] | None
) -> Inference:
    """`sizes` are (readers, absent cases, present cases) for one AUC; None for a difference."""
    if sizes is None:
        return Inference(mean, spread, cases, spread_df)
    n_readers, n0, n1 = sizes
    return BoundedInference(mean, spread, cases, spread_df, n_readers, np.minimum(n0, n1), False)
