"""What is computed from each simulated study."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from mcsim.data.design import Cell
from mcsim.model.model import Model
from mcsim.simulation.source import Source

SWEEP, PILOT, TRUTH, DIAGNOSIS = range(4)
"""What a random stream is for. Streams for different purposes are independent."""


class Measurement:
    purpose: ClassVar[int] = SWEEP

    def measure(self, source: Source) -> Iterator[np.ndarray]:
        """[groups, quantities, studies], for all of the source's studies, some at a time."""
        raise NotImplementedError

    def shape(self, model: Model) -> tuple[int, int]:
        """The number of groups, and of quantities in each."""
        raise NotImplementedError

    def identity(self) -> Any:
        return type(self).__name__

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        """Rough nanoseconds a study, given those for drawing it."""
        return drawing

    def held_values(self, model: Model, cell: Cell) -> int:
        """How many numbers it keeps in memory for each study of a block."""
        return 0


def pilot_shape(model: Model, terms: int) -> tuple[int, int]:
    """One group: each modality's mean, then the terms of each pair of modalities."""
    return 1, len(model.own_layers) + terms * len(model.pairs)
