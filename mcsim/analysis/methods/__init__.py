"""Methods: from a batch of studies and a contrast to an estimate, its variance and its test."""

from collections.abc import Container
from typing import Annotated, Protocol

import numpy as np

from mcsim.analysis.estimates import Estimates
from mcsim.analysis.inference import Inference
from mcsim.analysis.methods.unbiased import unbiased
from mcsim.common.fields import one_of


class Method(Protocol):
    def __call__(
        self, estimates: Estimates, contrast: np.ndarray, fixed: Container[int]
    ) -> Inference:
        """For a modality or a difference. The readers of `fixed` modalities are not a sample."""


METHODS: dict[str, Method] = {"unbiased": unbiased}
DEFAULT_METHOD = "unbiased"
MethodName = Annotated[str, one_of(METHODS, "method")]
