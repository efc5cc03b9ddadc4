"""Hillis's test on covariances from leaving out one patient at a time.

For the AUC and for rates nothing is computed again, since a patient's influence gives the change.
The other built-in estimands have formulas of their own.
"""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcsim.stats.covariances.of_units import Covariances, MatrixCovariances
from mcsim.stats.covariances.patients import own_pairs
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.hillis import hillis
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods.method import Method


def _infer(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    return hillis(estimates, estimates.once(_covariances), contrast, fixed)


class LeftOutEffects(NamedTuple):
    values: np.ndarray  # [row, study]
    effects: np.ndarray
    """[study, row, patient]: their products, summed over patients, are the covariances."""
    patients: np.ndarray
    """The numbers of the patients that matter, which are those of `effects`."""
    bias: np.ndarray | None  # [unit, study]


def _patients_that_matter(estimates: Estimates) -> np.ndarray:
    return np.flatnonzero(
        estimates.batch.patient_shares[estimates.estimand.truths].any(axis=(0, 1))
    )


def _covariances(estimates: Estimates) -> Covariances:
    batch = estimates.batch
    scale = 1 - 1 / len(_patients_that_matter(estimates))
    n0, n1 = batch.patient_counts
    factors = scale * n0 / max(n0 - 1, 1), scale * n1 / max(n1 - 1, 1)
    if (found := estimates.with_placement_factors(factors)) is not None:
        return found
    values, effects, _, bias = estimates.once(left_out_effects)
    return replace(
        MatrixCovariances.of(batch, estimates.estimand.terms, values, effects), bias=bias
    )


def left_out_effects(estimates: Estimates) -> LeftOutEffects:
    batch = estimates.batch
    estimand = estimates.estimand
    patients = _patients_that_matter(estimates)
    if estimand.is_mean_of_successes:
        values = estimates.influence.values
        changes = _changes_by_influence(estimates)
    else:
        values = estimates.of_rows
        changes = estimand.without_each_patient(batch)
        changes -= values.T[..., None]
    if len(patients) < batch.n_patients:
        changes = changes[..., patients]
    mean_change = changes.mean(axis=2)
    changes -= mean_change[..., None]
    changes *= np.sqrt(1 - 1 / len(patients))
    bias = None
    if not estimand.is_mean_of_successes:  # which has no bias
        se = np.sqrt(np.einsum("srp,srp->rs", changes, changes))
        bias = batch.layout.by_unit(estimand.believed_bias((len(patients) - 1) * mean_change.T, se))
    return LeftOutEffects(values, changes, patients, bias)


def _changes_by_influence(estimates: Estimates) -> np.ndarray:
    """[study, row, patient]: how the row's value changes without the patient."""
    batch = estimates.batch
    influence = estimates.influence
    truths = estimates.estimand.truths
    share_left = (1 - batch.patient_shares[truths]).prod(axis=0)
    factors = -1 / np.where(share_left > 0, share_left, np.nan)
    changes = influence.effects(dict.fromkeys(truths, factors))
    if len(truths) == 2 and batch.has_mixed_patients:
        changes -= factors * own_pairs(batch, influence.values)  # both truths have counted them
    return changes


jackknife = Method(
    _infer,
    description="covariances over cases by the jackknife",
    sources={},
    variances="jackknife variances",
    resamples="patients",
    pair_terms=2,
)
