"""What every estimand offers, to simulated and real studies alike."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mcsim.analysis.covariances import Covariances
from mcsim.common.fields import Spec
from mcsim.data.batch import Batch


class Estimand:
    nanoseconds: ClassVar[float] = 5.0
    """Roughly, for each score."""
    has_covariances: ClassVar[bool] = False

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """[study], from one reading's scores [case, study]."""
        raise NotImplementedError

    def rescaled(self, convert: Callable[[float], float]) -> "Estimand | None":
        """The same estimand of scores that `convert` has shifted and scaled, if there is one.

        It saves turning simulated draws back into the model's own units.
        """
        return None

    def covariances(self, batch: Batch) -> Covariances:
        """Each reader's estimate, with unbiased covariances over cases and noise."""
        raise NotImplementedError

    def identity(self) -> Any:
        """Plain data that changes whenever the values would."""
        raise NotImplementedError


class BuiltInEstimand(Spec, Estimand):
    """Its parameters and its methods in one class."""

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """As a user's function is called, with the cases last, so that a subclass can be one."""
        return self.values(absent.T, present.T)
