"""What every measurement offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.supply import Supply
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand

SWEEP, PROBE, FORECAST, DIAGNOSIS, METHOD, POPULATION = range(6)
"""What a random stream is for. Streams for different purposes are independent."""


@dataclass(frozen=True)
class Measurement:
    purpose: ClassVar[int] = SWEEP
    bins: ClassVar[int] = 0
    """If any, its first quantity is also counted in bins, and its last one says in which."""

    design: Design
    estimand: Estimand

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        """[groups, quantities, studies], for all of the supply's studies, some at a time."""
        raise NotImplementedError

    def shape(self, model: Model) -> tuple[int, int]:
        """The number of groups, and of quantities in each."""
        raise NotImplementedError

    @cached_property
    def identity(self) -> Any:
        """Plain data that changes whenever the quantities would."""
        return [type(self).__name__, self.design.identity(), self.estimand.identity()]

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        """Rough nanoseconds a study, given those for drawing it."""
        return drawing

    def held_values(self, model: Model, cell: Cell) -> int:
        """How many numbers it keeps in memory for each study of a block."""
        return 0
