"""From readers' estimates and their covariances over cases to Hillis's test."""

from collections.abc import Container
from typing import Any

import numpy as np

from mcsim.analysis.coefficients import modality_pairs
from mcsim.analysis.covariances import Covariances, without_rounding
from mcsim.analysis.crossed import CrossedCovariances
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.inference import BoundedInference, Inference
from mcsim.analysis.spread import NO_SPREAD, pooled_spread, strata, unit_weights

Parts = tuple[np.ndarray, np.ndarray, Any]
"""The spread, the rest of the variance, and the spread's degrees of freedom."""


def inference(
    estimates: Estimates, found: Covariances, contrast: np.ndarray, parts: Parts
) -> Inference:
    """The test that suits the estimand and the contrast."""
    batch, estimand, (first, *others) = (
        estimates.batch,
        estimates.estimand,
        np.flatnonzero(contrast).tolist(),
    )
    estimate = np.sum([contrast[m] * found.mean(m) for m in (first, *others)], axis=0)
    if others or not estimand.has_covariances:
        return Inference(estimate, *parts, covariances=found)
    truths = estimand.truths
    n_cases = min(batch.effective_patients(first, truth) for truth in truths)
    n_readers = len(batch.layout.units_of(first))
    return BoundedInference(
        estimate, *parts, n_readers, n_cases, len(truths) == 1, covariances=found
    )


def hillis(
    estimates: Estimates, found: Covariances, contrast: np.ndarray, fixed: Container[int]
) -> Inference:
    used = np.flatnonzero(contrast).tolist()
    random = len(found.layout.units_of(used[0])) > 1 and not any(m in fixed for m in used)
    if isinstance(found, CrossedCovariances) and random:
        spread, cases, spread_df = _crossed_parts(found, contrast)
    else:
        spread, cases, spread_df = _parts(found, contrast, fixed)
    if estimates.estimand.has_covariances:  # which have no scale of their own
        cases = without_rounding(cases)
    return inference(estimates, found, contrast, (spread, cases, spread_df))


def _crossed_parts(found: CrossedCovariances, contrast: np.ndarray) -> Parts:
    """What `_parts` comes to, in time linear in the readers: their mean square over their number,
    and the covariance of two different readers."""
    by_reader = np.tensordot(
        contrast, found.values.reshape(len(contrast), -1, found.values.shape[1]), 1
    )
    spread = by_reader.var(axis=0, ddof=1) / len(by_reader)
    cases = [found.weighted_alike(a, b, 0, factor) for a, b, factor in modality_pairs(contrast)]
    return np.where(spread < NO_SPREAD, 0, spread), np.sum(cases, axis=(0, 1)), len(by_reader) - 1


def _parts(found: Covariances, contrast: np.ndarray, fixed: Container[int]) -> Parts:
    """The estimate is w·x, for the units' values x. The spread x′Qx is right about the readers,
    and the covariances over cases, weighted by ww′ − Q, make up the rest without bias."""
    layout, used = found.layout, np.flatnonzero(contrast).tolist()
    weights = unit_weights(layout, contrast)
    on_covariances = np.outer(weights, weights)
    sampled = strata(layout, {m: contrast[m] for m in used if m not in fixed})
    squares = [((stratum @ found.values) ** 2).sum(axis=0) for stratum in sampled or ()]
    spread, spread_df = pooled_spread(layout, found.truths, sampled or [], squares)
    cases = np.zeros(found.values.shape[1])
    for stratum in sampled or ():
        on_covariances -= stratum.T @ stratum
    on_covariances = without_rounding(on_covariances)
    for a, b, _ in modality_pairs(contrast):
        block = on_covariances[np.ix_(layout.units_of(a), layout.units_of(b))]
        cases += (1 if a == b else 2) * found.weighted(a, b, block).sum(axis=0)
    if sampled is None or any(
        np.isnan(found.own_covariances(m, m)).any() for m in used if m in fixed
    ):
        cases[:] = np.nan
    return spread + np.zeros_like(cases), cases, spread_df
