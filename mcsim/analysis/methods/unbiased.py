"""The default method: the one-shot variance, and Hillis's test on its parts."""

from collections.abc import Container
from typing import Any

import numpy as np

from mcsim.analysis.coefficients import modality_pairs
from mcsim.analysis.covariances import Covariances, without_rounding
from mcsim.analysis.crossed import CrossedCovariances
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.inference import BoundedInference, Inference
from mcsim.analysis.spread import degrees_of_freedom, strata

_Parts = tuple[np.ndarray, np.ndarray, Any]
"""The spread, the rest of the variance, and the spread's degrees of freedom."""

_NO_SPREAD = 1e-28  # the square of rounding errors


def unbiased(estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()) -> Inference:
    found, used = estimates.covariances, np.flatnonzero(contrast).tolist()
    layout, estimate = found.layout, np.sum([contrast[m] * found.mean(m) for m in used], axis=0)
    n_readers = len(layout.units_of(used[0]))
    if (
        isinstance(found, CrossedCovariances)
        and n_readers > 1
        and not any(m in fixed for m in used)
    ):
        spread, cases, spread_df = _crossed_parts(found, contrast)
    else:
        spread, cases, spread_df = _parts(found, contrast, fixed)
    fields = estimate, spread, without_rounding(cases), spread_df
    if len(used) > 1:
        return Inference(*fields)
    n_cases = min(layout.effective_cases(used[0], truth) for truth in found.truths)
    return BoundedInference(*fields, n_readers, n_cases, is_rate=len(found.truths) == 1)


def _crossed_parts(found: CrossedCovariances, contrast: np.ndarray) -> _Parts:
    """What `_parts` comes to, in time linear in the readers: their mean square over their number,
    and the covariance of two different readers."""
    by_reader = np.tensordot(
        contrast, found.values.reshape(len(contrast), -1, found.values.shape[1]), 1
    )
    spread = by_reader.var(axis=0, ddof=1) / len(by_reader)
    cases = [found.weighted_alike(a, b, 0, factor) for a, b, factor in modality_pairs(contrast)]
    return np.where(spread < _NO_SPREAD, 0, spread), np.sum(cases, axis=(0, 1)), len(by_reader) - 1


def _parts(found: Covariances, contrast: np.ndarray, fixed: Container[int]) -> _Parts:
    """The estimate is w·x, for the units' values x. The spread x′Qx is right about the readers,
    and the covariances over cases, weighted by ww′ − Q, make up the rest without bias."""
    layout, used = found.layout, np.flatnonzero(contrast).tolist()
    weights = np.zeros(len(found.values))
    for modality in used:
        units = layout.units_of(modality)
        weights[units] = contrast[modality] / len(units)
    on_covariances = np.outer(weights, weights)
    spread, spread_error, cases = np.zeros((3, found.values.shape[1]))
    sampled = strata(layout, {m: contrast[m] for m in used if m not in fixed})
    noise = layout.by_unit((1 / layout.workload[found.truths]).sum(axis=0))
    for stratum in sampled or ():
        square = ((stratum @ found.values) ** 2).sum(axis=0)
        square[square < _NO_SPREAD] = 0
        spread += square
        spread_error += square**2 / degrees_of_freedom(stratum, noise)
        on_covariances -= stratum.T @ stratum
    on_covariances = without_rounding(on_covariances)
    for a, b, _ in modality_pairs(contrast):
        block = on_covariances[np.ix_(layout.units_of(a), layout.units_of(b))]
        cases += (1 if a == b else 2) * found.weighted(a, b, block).sum(axis=0)
    if sampled is None or any(np.isnan(found.own_variances(m)).any() for m in used if m in fixed):
        cases[:] = np.nan
    infinite = np.full(len(spread), np.inf)
    return spread, cases, np.divide(spread**2, spread_error, infinite, where=spread > 0)
