"""Hillis's test on the covariances of DeLong, DeLong and Clarke-Pearson (1988).

With several cases a patient they are Obuchowski's (1997), which sum within each patient first.
"""

from collections.abc import Container

import numpy as np

from mcsim.stats.covariances.of_units import Covariances, MatrixCovariances
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.hillis import hillis
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods.method import Method


def _infer(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    return hillis(estimates, estimates.once(_covariances), contrast, fixed)


def _covariances(estimates: Estimates) -> Covariances:
    if (found := estimates.with_placement_factors((1, 1))) is not None:
        return found
    batch = estimates.batch
    influence = estimates.influence
    patients = np.diagonal(batch.shared_patients, axis1=1, axis2=2)[..., None]
    factors = {truth: _correction(patients[truth]) for truth in influence.successes}
    if len(factors) == 1 or not batch.has_mixed_patients:
        effects = influence.effects({truth: np.sqrt(own) for truth, own in factors.items()})
    else:
        # The products between truths take the correction for all patients, and each truth's own
        # products make up the rest of theirs.
        between = _correction(batch.patient_shares.any(axis=0).sum(axis=1, keepdims=True))
        parts = [influence.effects(dict.fromkeys(factors, np.sqrt(between)))]
        for truth, own in factors.items():
            parts.append(influence.effects({truth: np.sqrt(own - between)}))
        effects = np.concatenate(parts, axis=2)
    return MatrixCovariances.of(batch, estimates.estimand.terms, influence.values, effects)


def _correction(patients: np.ndarray) -> np.ndarray:
    """Bessel's n/(n − 1), which is NaN for a single patient."""
    return patients / np.where(patients > 1, patients - 1, np.nan)


delong = Method(
    _infer,
    description="the covariances over cases of DeLong et al. (1988)",
    sources={
        "DeLong et al. (1988)": (
            "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
            "correlated receiver operating characteristic curves: a nonparametric approach. "
            "Biometrics 1988;44:837–845."
        ),
        "Obuchowski (1997)": (
            "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics "
            "1997;53:567–578."
        ),
    },
    variances="DeLong's variances",
    credit_for_patients="Obuchowski (1997)",
    needs_successes=True,
    pair_terms=2,
)
