"""Methods: from a batch of studies and a contrast to an estimate, its variance and its test."""

from collections.abc import Container
from typing import Protocol

import numpy as np

from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.estimates import Estimates
from mcsim.analysis.inference import Inference
from mcsim.analysis.methods.bootstrap import bootstrap
from mcsim.analysis.methods.delong import delong
from mcsim.analysis.methods.jackknife import jackknife
from mcsim.analysis.methods.unbiased import unbiased


class Method(Protocol):
    def __call__(
        self, estimates: Estimates, contrast: np.ndarray, fixed: Container[int]
    ) -> Inference:
        """For a modality or a difference. The readers of `fixed` modalities are not a sample."""


METHODS: dict[str, Method] = {
    "unbiased": unbiased,
    "jackknife": jackknife,
    "delong": delong,
    "bootstrap": bootstrap,
}
_FOR_SUCCESSES = "unbiased", "delong"


def default_method(estimand: Estimand) -> str:
    return "unbiased" if estimand.has_covariances else "jackknife"


def unsuited(method: object, estimand: Estimand) -> str | None:
    """Why a method cannot analyse an estimand, if it cannot."""
    if method in _FOR_SUCCESSES and not estimand.has_covariances:
        return f"{method} is for the AUC, sensitivity and specificity; use jackknife or bootstrap"
    return None
