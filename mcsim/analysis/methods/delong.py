"""Hillis's test on the covariances of DeLong, DeLong and Clarke-Pearson (1988).

With several cases a patient they are Obuchowski's (1997), which sum within each patient first.
"""

from collections.abc import Container

import numpy as np

from mcsim.analysis.covariances import Covariances, MatrixCovariances
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.hillis import hillis
from mcsim.analysis.inference import Inference


def delong(estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()) -> Inference:
    return hillis(estimates, estimates.once(_covariances), contrast, fixed)


def _covariances(estimates: Estimates) -> Covariances:
    if (found := estimates.with_placement_factors((1, 1))) is not None:
        return found
    batch, influence = estimates.batch, estimates.influence
    # Centring leaves this share of a row's variance: 1 − 1/N for N cases of equal weight.
    left = 1 - np.diagonal(batch.overlap, axis1=1, axis2=2)[..., None]
    factors = np.where(left > 0, left, np.nan) ** -0.5
    effects = influence.effects({truth: factors[truth] for truth in influence.successes})
    return MatrixCovariances.of(batch, estimates.estimand.terms, influence.values, effects)
