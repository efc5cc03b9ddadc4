"""The default method: the one-shot variance, and Hillis's test on its parts."""

from collections.abc import Container

import numpy as np

from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.hillis import hillis
from mcsim.stats.inference.plain import Inference
from mcsim.stats.methods.method import Method


def _infer(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    return hillis(estimates, estimates.covariances, contrast, fixed)


unbiased = Method(
    _infer,
    description=(
        "the unbiased one-shot covariances over cases of Gallas (2006) and Clarkson et al. (2006)"
    ),
    sources={
        "Clarkson et al. (2006)": (
            "Clarkson E, Kupinski MA, Barrett HH. A probabilistic model for the MRMC method, "
            "part 1: theoretical development. Academic Radiology 2006;13:1410–1421."
        ),
        "Gallas (2006)": (
            "Gallas BD. One-shot estimate of MRMC variance: AUC. "
            "Academic Radiology 2006;13:353–362."
        ),
    },
    variances="unbiased estimates of variance",
    needs_successes=True,
    pair_terms=1,
)
