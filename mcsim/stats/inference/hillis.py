"""From readers' estimates and their covariances over cases to Hillis's test."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from mcsim.stats.covariances.crossed import CrossedCovariances
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.one_shot import modality_pairs
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.spread import NO_SPREAD, pooled_spread, strata, unit_weights
from mcsim.stats.inference.suited import Sample, suited_test

Parts = tuple[np.ndarray, np.ndarray, Any]
"""The spread, the rest of the variance, and the spread's degrees of freedom."""


def inference(
    estimates: Estimates,
    found: Covariances,
    contrast: np.ndarray,
    fixed: Container[int],
    parts_of: Callable[[np.ndarray], Parts],
) -> Inference:
    """The test that suits the estimand and the contrast, on the parts that a method gives."""
    batch = estimates.batch
    estimand = estimates.estimand
    used = np.flatnonzero(contrast).tolist()

    def plain(weights: np.ndarray) -> Inference:
        modalities = np.flatnonzero(weights).tolist()
        estimate = np.sum([weights[m] * found.mean(m) for m in modalities], axis=0)
        spread, cases, spread_df = parts_of(weights)
        if np.isfinite(estimand.bounds).all():  # which give rounding a scale
            spread = without_rounding(spread)
            cases = without_rounding(cases)
        return Inference(estimate, spread, cases, spread_df, covariances=found)

    def sample(modality: int) -> Sample:
        layout = batch.layout
        truths = estimand.truths
        return Sample(
            readers=len(layout.units_of(modality)),
            is_fixed=modality in fixed,
            counted={truth: batch.counted_patients(modality, truth) for truth in truths},
            patients={truth: batch.effective_patients(modality, truth) for truth in truths},
            reads={truth: batch.effective_reads(modality, truth) for truth in truths},
        )

    used.sort(key=lambda modality: -contrast[modality])
    unit = np.eye(len(contrast))
    bias = 0.0 if used[1:] else found.unit_bias(batch.layout.units_of(used[0])).mean(axis=0)
    samples = [sample(modality) for modality in used]
    return suited_test(
        plain(contrast), estimand, samples, lambda: [plain(unit[m]) for m in used], bias
    )


def hillis(
    estimates: Estimates, found: Covariances, contrast: np.ndarray, fixed: Container[int]
) -> Inference:
    def parts_of(weights: np.ndarray) -> Parts:
        used = np.flatnonzero(weights).tolist()
        random = len(found.layout.units_of(used[0])) > 1 and not any(m in fixed for m in used)
        if isinstance(found, CrossedCovariances) and random:
            return _crossed_parts(found, weights)
        return _parts(found, weights, fixed)

    return inference(estimates, found, contrast, fixed, parts_of)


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
    layout = found.layout
    used = np.flatnonzero(contrast).tolist()
    weights = unit_weights(layout, contrast)
    on_covariances = np.outer(weights, weights)
    sampled = strata(layout, {m: contrast[m] for m in used if m not in fixed})
    squares = [((stratum @ found.values) ** 2).sum(axis=0) for stratum in sampled or ()]
    spread, spread_df = pooled_spread(found.batch, found.truths, sampled or [], squares)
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
