"""The default method: the one-shot variance, and Hillis's test on its parts."""

from collections.abc import Container

import numpy as np

from mcsim.analysis.coefficients import modality_pairs
from mcsim.analysis.covariances import without_rounding
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.inference import BoundedInference, Inference
from mcsim.analysis.spread import degrees_of_freedom, strata

_NO_SPREAD = 1e-28  # the square of rounding errors


def unbiased(estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()) -> Inference:
    """The estimate is w·x, for the units' values x. The spread x′Qx is right about the readers, and
    the covariances over cases, weighted by ww′ − Q, make up the rest without bias.
    """
    found = estimates.covariances
    layout, used = found.layout, np.flatnonzero(contrast).tolist()
    estimate = np.sum([contrast[m] * found.mean(m) for m in used], axis=0)
    weights = np.zeros(len(found.values))
    for modality in used:
        units = layout.units_of(modality)
        weights[units] = contrast[modality] / len(units)
    on_covariances = np.outer(weights, weights)
    spread, spread_error = np.zeros((2, len(estimate)))
    parts = strata(layout, {m: contrast[m] for m in used if m not in fixed})
    noise = layout.by_unit((1 / layout.workload[found.truths]).sum(axis=0))
    for stratum in parts or ():
        square = ((stratum @ found.values) ** 2).sum(axis=0)
        square[square < _NO_SPREAD] = 0
        spread += square
        spread_error += square**2 / degrees_of_freedom(stratum, noise)
        on_covariances -= stratum.T @ stratum
    on_covariances = without_rounding(on_covariances)
    cases = np.zeros(len(estimate))
    for a, b, _ in modality_pairs(contrast):
        block = on_covariances[np.ix_(layout.units_of(a), layout.units_of(b))]
        cases += (1 if a == b else 2) * found.weighted(a, b, block).sum(axis=0)
    if parts is None or any(np.isnan(found.own_variances(m)).any() for m in used if m in fixed):
        cases[:] = np.nan
    spread_df = np.divide(spread**2, spread_error, np.full(len(spread), np.inf), where=spread > 0)
    fields = estimate, spread, without_rounding(cases), spread_df
    if len(used) > 1:
        return Inference(*fields)
    n_cases = min(layout.effective_cases(used[0], truth) for truth in found.truths)
    n_readers = len(layout.units_of(used[0]))
    return BoundedInference(*fields, n_readers, n_cases, is_rate=len(found.truths) == 1)
