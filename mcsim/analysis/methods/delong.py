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
    batch, (values, by_truth) = estimates.batch, estimates.influence
    # Centring takes away this share of a row's variance: 1/N for N cases of equal weight.
    lost = np.diagonal(batch.overlap, axis1=1, axis2=2)[..., None, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = np.sum([own / np.sqrt(1 - lost[t]) for t, own in by_truth.items()], axis=0)
    return MatrixCovariances.of(batch, estimates.estimand.terms, values, effects)
