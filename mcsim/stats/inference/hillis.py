"""From readers' estimates and their covariances over cases to Hillis's test."""

from collections.abc import Callable, Container
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.covariances.crossed import CrossedCovariances
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.one_shot import modality_pairs
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.spread import NO_SPREAD, spread_of, weights_without_cases
from mcsim.stats.inference.suited import Sample, suited_test


class Parts(NamedTuple):
    """A variance in two parts, as the fields of `Inference` describe them."""

    spread: np.ndarray
    cases: np.ndarray
    spread_df: Any


def _samples(estimates: Estimates) -> Callable[[int], Sample]:
    """What a modality's estimate rests on, if its readers are random. Contrasts share these."""
    batch = estimates.batch
    truths = estimates.estimand.truths

    @cache
    def sample(modality: int) -> Sample:
        return Sample(
            readers=len(batch.layout.units_of(modality)),
            is_fixed=False,
            counted={truth: batch.counted_patients(modality, truth) for truth in truths},
            patients={truth: batch.effective_patients(modality, truth) for truth in truths},
            reads={truth: batch.effective_reads(modality, truth) for truth in truths},
        )

    return sample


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
    used = sorted(np.flatnonzero(contrast).tolist(), key=lambda modality: -contrast[modality])

    def plain(weights: np.ndarray) -> Inference:
        modalities = np.flatnonzero(weights).tolist()
        estimate = np.sum([weights[m] * found.mean(m) for m in modalities], axis=0)
        spread, cases, spread_df = parts_of(weights)
        if np.isfinite(estimand.bounds).all():  # which give rounding a scale
            spread = without_rounding(spread)
            cases = without_rounding(cases)
        return Inference(estimate, spread, cases, spread_df, covariances=found)

    def each_modality() -> list[Inference]:
        return [plain(weights) for weights in np.eye(len(contrast))[used]]

    bias: Any = 0.0  # a difference's two biases are taken to cancel
    if len(used) == 1:
        bias = found.unit_bias(batch.layout.units_of(used[0])).mean(axis=0)
    samples = [estimates.once(_samples)(m)._replace(is_fixed=m in fixed) for m in used]
    return suited_test(plain(contrast), estimand, samples, each_modality, bias)


def hillis(
    estimates: Estimates, found: Covariances, contrast: np.ndarray, fixed: Container[int]
) -> Inference:
    """The test of a contrast, with the variance of Obuchowski, Rockette and Hillis."""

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
    values = found.values.reshape(len(contrast), -1, found.batch.studies)
    by_reader = np.tensordot(contrast, values, 1)
    spread = by_reader.var(axis=0, ddof=1) / len(by_reader)
    cases = [found.weighted_alike(a, b, 0, factor) for a, b, factor in modality_pairs(contrast)]
    spread[spread < NO_SPREAD] = 0
    return Parts(spread, np.sum(cases, axis=(0, 1)), len(by_reader) - 1)


def _parts(found: Covariances, contrast: np.ndarray, fixed: Container[int]) -> Parts:
    """The estimate is w·x, for the units' values x. The spread x′Qx is right about the readers,
    and the covariances over cases, weighted by ww′ − Q, make up the rest without bias."""
    layout = found.layout
    spread = spread_of(found.batch, found.truths, found.values, contrast, fixed)
    weights = weights_without_cases(layout, contrast)
    on_covariances = np.outer(weights, weights)
    for stratum in spread.strata:
        on_covariances -= stratum.T @ stratum
    on_covariances = without_rounding(on_covariances)
    cases = np.zeros(found.values.shape[1])
    for a, b, _ in modality_pairs(contrast):
        block = on_covariances[np.ix_(layout.units_of(a), layout.units_of(b))]
        cases += (1 if a == b else 2) * found.weighted(a, b, block).sum(axis=0)
    used = np.flatnonzero(contrast).tolist()
    fixed_variances = (found.own_covariances(m, m) for m in used if m in fixed)
    if spread.has_lone_reader or any(np.isnan(own).any() for own in fixed_variances):
        cases[:] = np.nan
    return Parts(spread.variance + np.zeros_like(cases), cases, spread.df)
