"""The variance over resamples of both readers and cases.

Patients are resampled within strata: those with only absent cases, only present ones, or both.
Given the cases, the variance over all resamples of the readers is a sum of squares, so readers
need no random draws.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from mcsim.kernels.ranking.resampled import resample_counts
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.of_units import MatrixCovariances
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.hillis import Parts, inference
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.spread import pooled_spread, random_strata, weights_without_cases
from mcsim.stats.methods.method import Method

_COUNTS_AT_ONCE = 1 << 21


def _infer(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    batch = estimates.batch
    estimand = estimates.estimand
    means, covariances = estimates.once(_resampled_moments)
    if (batch.shared_patients[estimand.truths].max(axis=(1, 2)) < 2).any():
        covariances = np.full_like(covariances, np.nan)  # every resample of one patient is alike
    bias = None
    if not estimand.is_mean_of_successes:
        se = np.sqrt(np.einsum("suu->us", covariances))
        bias = estimand.believed_bias(means.T - estimates.values, se)
    matrix = covariances.transpose(1, 2, 0)
    found = MatrixCovariances(batch, estimand.terms, estimates.values, matrix, bias)

    def parts_of(weights: np.ndarray) -> Parts:
        on_units = weights_without_cases(batch.layout, weights)
        cases = covariances @ on_units @ on_units
        strata = random_strata(batch.layout, weights, fixed)
        if strata is None:
            strata = []
            cases[:] = np.nan
        squares = []
        for stratum in strata:
            of_means = ((means @ stratum.T) ** 2).sum(axis=1)
            of_cases = (stratum @ covariances * stratum).sum(axis=(1, 2))
            shrinkage = 1 - 1 / max(len(stratum), 2)  # from resampling n of n
            squares.append((of_means + of_cases) * shrinkage)
        spread, spread_df = pooled_spread(batch, estimand.truths, strata, squares)
        return Parts(spread + np.zeros_like(cases), cases, spread_df)

    return inference(estimates, found, contrast, fixed, parts_of)


class _PatientStrata(NamedTuple):
    """The patients, sorted by which truths they have."""

    first: np.ndarray  # [place]: where its stratum starts
    sizes: np.ndarray  # [place]: how many patients its stratum has
    place_of_case: np.ndarray

    def draw_counts(self, rng: np.random.Generator, resamples: int) -> np.ndarray:
        """[case, resample]: how often each resample holds each case."""
        uniforms = rng.random((len(self.first), resamples))
        return resample_counts(uniforms, self.first, self.sizes)[self.place_of_case]


def _patient_strata(batch: Batch) -> _PatientStrata:
    has_absent, has_present = batch.patient_shares.any(axis=1)
    stratum = has_absent + 2 * has_present
    order = np.argsort(stratum, kind="stable")
    in_order = stratum[order]
    return _PatientStrata(
        first=np.searchsorted(in_order, in_order),
        sizes=np.bincount(stratum)[in_order],
        place_of_case=np.argsort(order)[np.concatenate(batch.patient_of)],
    )


def _resampled_moments(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The units' means [study, unit] and covariances [study, unit, unit] over resamples of cases.

    A resample in which some reading has no estimate is left out.
    """
    batch = estimates.batch
    rng = estimates.rng()
    units = len(estimates.values)
    strata = _patient_strata(batch)
    step = max(1, _COUNTS_AT_ONCE // len(strata.place_of_case))
    pieces = np.diff([*range(0, estimates.resamples, step), estimates.resamples])
    means = np.empty((batch.studies, units))
    covariances = np.empty((batch.studies, units, units))
    for study in range(batch.studies):
        scores = batch.score_rows(slice(study, study + 1))
        found = []
        for resamples in pieces:
            counts = strata.draw_counts(rng, resamples)
            found.append(estimates.estimand.of_resamples(batch, scores, counts))
        values = batch.layout.by_unit(np.hstack(found))
        changes = values[:, np.isfinite(values).all(axis=0)] - estimates.values[:, [study]]
        count = changes.shape[1] if changes.shape[1] > 1 else np.nan
        shift = changes.sum(axis=1) / count
        means[study] = estimates.values[:, study] + shift
        covariances[study] = (changes @ changes.T - count * np.outer(shift, shift)) / (count - 1)
    return means, covariances


bootstrap = Method(
    _infer,
    description=(
        "2,000 bootstrap resamples of the cases, with the resampling of any random readers worked "
        "out exactly"
    ),
    sources={},
    variances="bootstrap variances",
    resamples="at random",
)
