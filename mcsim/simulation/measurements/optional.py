"""What a measurement offers so that a config can ask for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from mcsim.common import limits
from mcsim.common.plugins.user_code import UserCode
from mcsim.model.model import Model
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.design import Cell


@dataclass(frozen=True)
class OptionalMeasurement(Measurement):
    """A measurement that a config asks for. Its groups are the contrasts, and each starts with Â.

    Several of them can be asked for together, since each is handed the same studies.
    """

    key: ClassVar[str]
    field: ClassVar[tuple[Any, Any]]
    """The type and the default of its key in a config. A false value switches it off."""
    title: ClassVar[str]
    variables: ClassVar[tuple[Variable, ...]]
    most_cells: ClassVar[int] = limits.CELLS

    options: Any
    """The value of its key in the config."""

    @cached_property
    def identity(self) -> Any:
        return [*super().identity, repr(self.options)]

    def check_sweep(self, model: Model, smallest: Cell) -> None:
        """Raise a KeyProblem if no cell suits it, in a sweep that has these least sizes."""

    def check(self, model: Model, smallest: Cell, largest: Cell) -> None:
        """Raise a KeyProblem if it cannot be made on these studies."""

    def labels(self) -> dict[str, list[Any]]:
        """The labels along any dimensions of its own."""
        return {}

    @property
    def user_code(self) -> list[UserCode]:
        return []

    def try_user_code(self, supply: Supply) -> None:
        """Raise an error for any fault of its `user_code` that a few studies show."""

    @property
    def parts(self) -> Sequence[Measurement]:
        """What has a job in each cell. A run that gains a part computes only that one."""
        return [self]

    @property
    def main_part(self) -> int:
        """The place of the part whose Â the result reports."""
        return 0

    def declared(self, arrays: Arrays) -> Sequence[Variable]:
        """Its `variables`, as a result with these arrays has them."""
        return self.variables

    def predicted(self, prediction: Prediction) -> Arrays:
        """Its variables that need no simulation, [cell, contrast, ...]."""
        return {}

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        """Its other variables, from statistics [setup, cell, contrast, quantity]."""
        raise NotImplementedError

    def simulated_in_parts(self, tallies: list[Tally], predicted: Arrays) -> Arrays:
        """The same from the tally of each of its `parts`. A measurement defines one of the two."""
        (tally,) = tallies
        return self.simulated(tally, predicted)
