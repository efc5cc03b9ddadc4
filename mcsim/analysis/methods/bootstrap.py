"""The variance over resamples of both readers and cases.

Patients are resampled within strata: those with only absent cases, only present ones, or both.
Given the cases, the variance over all resamples of the readers is a sum of squares, so readers
need no random draws.
"""

from collections.abc import Container

import numpy as np

from mcsim.analysis.covariances import MatrixCovariances
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.hillis import inference
from mcsim.analysis.inference import Inference
from mcsim.analysis.spread import pooled_spread, strata, unit_weights
from mcsim.kernels.ranking.resampled import resample_counts

_COUNTS_AT_ONCE = 1 << 21


def bootstrap(estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()) -> Inference:
    layout, used = estimates.batch.layout, np.flatnonzero(contrast).tolist()
    means, covariances = estimates.once(_resampled_moments)
    weights = unit_weights(layout, contrast)
    cases = covariances @ weights @ weights
    sampled = strata(layout, {m: contrast[m] for m in used if m not in fixed})
    squares = []
    for stratum in sampled or ():
        square = ((means @ stratum.T) ** 2).sum(axis=1) + (stratum @ covariances * stratum).sum(
            (1, 2)
        )
        squares.append(square * (1 - 1 / max(len(stratum), 2)))  # as resampling n of n shrinks it
    truths = estimates.estimand.truths
    spread, spread_df = pooled_spread(layout, truths, sampled or [], squares)
    alone = (estimates.batch.shared_patients[truths].max(axis=(1, 2)) < 2).any()
    unknown = np.nan if sampled is None or alone else 0
    parts = spread + 0 * cases, cases + unknown, spread_df
    matrix = covariances.transpose(1, 2, 0) + (np.nan if alone else 0)
    found = MatrixCovariances(estimates.batch, estimates.estimand.terms, estimates.values, matrix)
    return inference(estimates, found, contrast, parts)


def _resampled_moments(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The units' means [study, unit] and covariances [study, unit, unit] over resamples of cases.

    A resample in which some reading has no estimate is left out.
    """
    batch, rng, units = estimates.batch, estimates.rng(), len(estimates.values)
    kind = np.dot([1, 2], batch.patient_shares.any(axis=1))
    order = np.argsort(kind, kind="stable")
    first, sizes = np.searchsorted(kind[order], kind[order]), np.bincount(kind)[kind[order]]
    place_of_case = np.argsort(order)[np.concatenate(batch.patient_of)]
    step = max(1, _COUNTS_AT_ONCE // len(place_of_case))
    pieces = np.diff([*range(0, estimates.resamples, step), estimates.resamples])
    means, covariances = np.empty((batch.studies, units)), np.empty((batch.studies, units, units))
    for study in range(batch.studies):
        scores, found = estimates.study(study), []
        for resamples in pieces:
            counts = resample_counts(rng.random((len(kind), resamples)), first, sizes)[
                place_of_case
            ]
            found.append(estimates.estimand.resampled(scores, batch.absent.shape[1], counts))
        values = batch.layout.by_unit(np.hstack(found))
        changes = values[:, np.isfinite(values).all(axis=0)] - estimates.values[:, [study]]
        count = changes.shape[1] if changes.shape[1] > 1 else np.nan
        shift = changes.sum(axis=1) / count
        means[study] = estimates.values[:, study] + shift
        covariances[study] = (changes @ changes.T - count * np.outer(shift, shift)) / (count - 1)
    return means, covariances
