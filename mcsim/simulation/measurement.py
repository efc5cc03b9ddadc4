"""What every measurement offers: some quantities of each simulated study."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.supply import Supply
from mcsim.simulation.variables import FOLDS
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand

SWEEP, PROBE, FORECAST, DIAGNOSIS, METHOD, POPULATION = range(6)
"""What a random stream is for. Streams for different purposes are independent."""


@dataclass(frozen=True)
class Measurement:
    """What a job computes from each study. Its class's name is part of its `identity`."""

    purpose: ClassVar[int] = SWEEP
    bins: ClassVar[int] = 0
    """How many bins its first quantity is counted in. Its last quantity then names the bin."""
    paired_folds: ClassVar[int] = 0
    """In how many folds every quantity is summed, for its covariance with another job's."""
    is_by_reading: ClassVar[bool] = False
    """Whether it works from each reading's estimate, so that a nest costs what its readings do."""

    design: Design
    estimand: Estimand

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        """[group, quantity, study], for all of one cell's studies, some at a time."""
        raise NotImplementedError

    def measure_nest(self, supply: Supply) -> Iterator[tuple[int, np.ndarray]]:
        """The same for every cell of a nest, each time with the cell's place in it.

        A measurement defines one of the two.
        """
        for index, cell in enumerate(supply.nest.cells):
            for values in self.measure(supply.of(cell)):
                yield index, values

    @property
    def kin(self) -> Hashable:
        """Measurements can be made together if this is the same for all."""
        return id(self)

    def measure_kin(self, supply: Supply, kin: Sequence[Any]) -> Iterator[tuple[int, np.ndarray]]:
        """As `measure_nest`, where each place in the nest has its own measurement among `kin`."""
        return self.measure_nest(supply)

    @property
    def is_slow(self) -> bool:
        """Whether it may take a hundred times as long as the drawing. Its chunks are shorter."""
        return self.estimand.is_slow

    @property
    def folds(self) -> int:
        """In how many parts Â is tallied too, which shows how cells covary."""
        return FOLDS if self.purpose == SWEEP else 0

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


class Quantities:
    """The quantities of a group by name, in their order.

    Each is given as its number of entries, or as None if it is a single number.
    """

    def __init__(self, **lengths: int | None) -> None:
        self._places: dict[str, int | slice] = {}
        self.count = 0
        for name, length in lengths.items():
            if length is None:
                self._places[name] = self.count
                self.count += 1
            else:
                self._places[name] = slice(self.count, self.count + length)
                self.count += length

    def __getitem__(self, name: str) -> Any:
        """Where it lies along the axis of quantities."""
        return self._places[name]

    def stack(self, **values: Any) -> np.ndarray:
        """[group, quantity, study], from an array [group, study] for each entry of each name."""
        entries = []
        for name, place in self._places.items():
            if isinstance(place, slice):
                entries.extend(values[name])
            else:
                entries.append(values[name])
        return np.stack(entries, axis=1)
