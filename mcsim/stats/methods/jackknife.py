"""Hillis's test on covariances from leaving out one patient at a time.

For the AUC and for rates nothing is computed again, since a patient's influence gives the change.
"""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from mcsim.stats.covariances.of_units import Covariances, MatrixCovariances
from mcsim.stats.covariances.patients import own_pairs
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.hillis import hillis
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods.method import Method

_COUNTS_AT_ONCE = 1 << 21


def _infer(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    return hillis(estimates, estimates.once(_covariances), contrast, fixed)


def _covariances(estimates: Estimates) -> Covariances:
    batch = estimates.batch
    estimand = estimates.estimand
    matters = batch.patient_shares[estimand.truths].any(axis=(0, 1))
    scale = 1 - 1 / matters.sum()
    n0 = batch.absent.shape[1]
    n1 = batch.present.shape[1]
    factors = scale * n0 / max(n0 - 1, 1), scale * n1 / max(n1 - 1, 1)
    if (found := estimates.with_placement_factors(factors)) is not None:
        return found
    values, changes = (_by_influence if estimand.is_mean_of_successes else _by_leaving_out)(
        estimates
    )
    bias = None
    if batch.patients or not estimand.is_mean_of_successes:  # otherwise their mean is 0
        changes = changes[..., matters]
        mean_change = changes.mean(axis=2)
        changes -= mean_change[..., None]
        if not estimand.is_mean_of_successes:  # a mean of successes has no bias
            bias = batch.layout.by_unit((matters.sum() - 1) * mean_change.T)
    found = MatrixCovariances.of(batch, estimand.terms, values, changes)
    return replace(found, matrix=scale * found.matrix, bias=bias)


def _by_influence(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The values [row, study], and how they change without a patient [study, row, patient]."""
    batch = estimates.batch
    influence = estimates.influence
    truths = estimates.estimand.truths
    left = (1 - batch.patient_shares[truths]).prod(axis=0)
    factors = -1 / np.where(left > 0, left, np.nan)
    changes = influence.effects(dict.fromkeys(truths, factors))
    if len(truths) == 2 and batch.has_mixed_patients:
        changes -= factors * own_pairs(batch, influence.values)  # both truths have counted them
    return influence.values, changes


def _by_leaving_out(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    batch = estimates.batch
    estimand = estimates.estimand
    values = estimand.of_rows(batch)
    patient = np.concatenate(batch.patient_of)
    scores = np.vstack([*map(estimates.study, range(batch.studies))])  # all leave out the same
    without = np.empty((len(scores), batch.n_patients))
    steps = -(-len(patient) * batch.n_patients // _COUNTS_AT_ONCE)
    for left_out in np.array_split(np.arange(batch.n_patients), steps):
        counts = 1.0 * (patient[:, None] != left_out)
        without[:, left_out] = estimand.resampled(scores, batch.absent.shape[1], counts)
    return values, without.reshape(batch.studies, len(values), -1) - values.T[..., None]


jackknife = Method(
    _infer,
    description="covariances over cases by the jackknife",
    sources={},
    resamples="patients",
    pair_terms=2,
)
