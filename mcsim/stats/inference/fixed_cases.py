"""The test for fixed cases, in which only the readers are a sample."""

from collections.abc import Container
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.spread import spread_of


@dataclass(frozen=True)
class ReadersT(Inference):
    """Student's t test of the readers' values, which is paired for those who read both."""

    test: ClassVar[str] = "readers_t"


def readers_t(estimates: Estimates, contrast: np.ndarray, fixed: Container[int]) -> Inference:
    estimate = estimates.of(contrast)
    found = spread_of(estimates.batch, estimates.estimand.truths, estimates.values, contrast, fixed)
    nothing = np.zeros_like(estimate)
    by_cases = nothing + np.nan if found.has_lone_reader else nothing
    return ReadersT(estimate, found.variance + nothing, by_cases, found.df)
