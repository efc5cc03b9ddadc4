"""The default method: the one-shot variance, and Hillis's test on its parts."""

from collections.abc import Container

import numpy as np

from mcsim.analysis.estimates import Estimates
from mcsim.analysis.hillis import hillis
from mcsim.analysis.inference import Inference


def unbiased(estimates: Estimates, contrast: np.ndarray, fixed: Container[int] = ()) -> Inference:
    return hillis(estimates, estimates.covariances, contrast, fixed)
