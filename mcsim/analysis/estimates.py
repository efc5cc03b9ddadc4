"""An estimand on a batch of studies: what every method starts from."""

from dataclasses import dataclass
from functools import cached_property

from mcsim.analysis.covariances import Covariances
from mcsim.analysis.estimands.base import Estimand
from mcsim.data.batch import Batch


@dataclass(frozen=True)
class Estimates:
    """Methods and contrasts share what has been computed once."""

    batch: Batch
    estimand: Estimand

    @cached_property
    def covariances(self) -> Covariances:
        return self.estimand.covariances(self.batch)
