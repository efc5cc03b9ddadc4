"""iMRMC's two analyses, as its R package makes them. Both pool the successes of all readers."""

from collections.abc import Container
from dataclasses import replace
from functools import partial

import numpy as np

from mcsim.errors import InputError
from mcsim.stats.covariances.of_units import without_rounding
from mcsim.stats.covariances.one_shot import modality_pairs
from mcsim.stats.covariances.pooled_moments import pooled_moments
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.imrmc_test import ImrmcTest
from mcsim.stats.methods.complications import Complications
from mcsim.stats.methods.method import Method


def _infer(
    estimates: Estimates, contrast: np.ndarray, fixed: Container[int], *, is_biased: bool
) -> ImrmcTest:
    if any(complications := Complications.of(estimates.batch, fixed)):
        raise InputError(f"iMRMC's methods cannot take {complications.in_words()}")
    moments = estimates.once(pooled_moments)
    parts = [(factor, moments[a, b]) for a, b, factor in modality_pairs(contrast)]
    variance = np.sum([f * own.covariance(is_biased=is_biased) for f, own in parts], axis=0)
    effects = np.sum([factor * own.main_effects for factor, own in parts], axis=0)
    used = np.flatnonzero(contrast).tolist()
    freedom = np.min([np.round(1 / moments[m, m].overlaps - 1) for m in used], axis=0)
    estimate = np.sum([contrast[m] * _pooled(estimates, m) for m in used], axis=0)
    return ImrmcTest.of(estimate, without_rounding(variance), effects, freedom)


def _pooled(estimates: Estimates, modality: int) -> np.ndarray:
    layout = estimates.batch.layout
    rows = layout.rows_of(modality)
    weights = imrmc.row_weights(layout, estimates.estimand)[rows]
    return weights @ estimates.values[rows] / weights.sum()


imrmc = Method(
    partial(_infer, is_biased=False),
    description=(
        "the unbiased U-statistics of Gallas and Brown (2008) and Gallas et al. (2009), by the "
        "formulas of iMRMC"
    ),
    sources={
        "Gallas and Brown (2008)": (
            "Gallas BD, Brown DG. Reader studies for validation of CAD systems. Neural Networks "
            "2008;21:387–397."
        ),
        "Gallas et al. (2009)": (
            "Gallas BD, Bandos A, Samuelson F, Wagner RF. A framework for random-effects ROC "
            "analysis: biases with the bootstrap and other variance estimators. Communications in "
            "Statistics, Theory and Methods 2009;38:2586–2603."
        ),
    },
    variances="iMRMC's unbiased variances",
    needs_successes=True,
    takes_complications=False,
    pools_reads=True,
    reproduces="iMRMC",
)
mle = replace(
    imrmc,
    infer=partial(_infer, is_biased=True),
    variances="iMRMC's maximum-likelihood variances",
    description=(
        "the biased, nonparametric maximum-likelihood moments of Gallas et al. (2009), by the "
        "formulas of iMRMC"
    ),
)
