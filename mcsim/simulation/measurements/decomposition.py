"""`decompose`: unbiased estimates of Var c, Var r, Var rc and Var ε (Eq. 119).

Two samples of cases are crossed with two of readers, and one of the four studies is read again.
The expansion plays no part.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.sampler import Draws
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.design import Cell

_CROSSED = Draws(0, 0, 0), Draws(0, 1, 1), Draws(1, 0, 2), Draws(1, 1, 3)
_REREAD = Draws(0, 0, 4)
_IS_WHOLE = 9
"""The last quantity: whether all five studies have a value. If not, the others but Â are 0."""


@dataclass(frozen=True)
class Decomposition(OptionalMeasurement):
    key = "decompose"
    field = bool, False
    title = "Measured components"
    variables = (
        Variable(
            "measured_component",
            "Var c, r, rc and ε, measured without the expansion",
            ("component",),
            has_se=True,
            tabulated=True,
        ),
        Variable(
            "measured_merit_moment",
            "Eqs. 20, 21, 22 and 141, measured in the same way",
            ("merit_equation",),
            has_se=True,
            optional=True,
        ),
    )

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), _IS_WHOLE + 1

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return 5 * Performance(self.design, self.estimand).cost(drawing, model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        samplers = [*map(supply.samplers, _CROSSED), supply.samplers(_REREAD, reread=True)]
        studies = [Performance(self.design, self.estimand).means(supply, s) for s in samplers]
        n_readers, _, _, k = supply.cell
        for base, new_readers, new_cases, new_both, reread in zip(*studies, strict=True):
            case = (base - new_cases) * (new_readers - new_both) / 2
            reader = (base - new_readers) * (new_cases - new_both) / 2
            noise = (base - reread) ** 2 / 2
            interaction = (base - new_readers - new_cases + new_both) ** 2 / 4 - noise
            squared_mean = (base * new_both + new_readers * new_cases) / 2  # Eq. 20
            same_cases = (base * new_readers + new_cases * new_both) / 2  # Eq. 21
            same_reader = same_cases + n_readers * (reader + interaction)  # Eq. 141
            moments = squared_mean, same_cases, same_reader + n_readers * k * noise, same_reader
            is_whole = ~np.isnan(interaction)
            measured = np.where(is_whole, [case, reader, interaction, noise, *moments], 0)
            yield np.stack([base, *measured, is_whole], axis=1)

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        applies = np.where(np.isnan(predicted["merit_moment"]), np.nan, 1)
        mean, se = tally.mean_among(_IS_WHOLE)
        return {
            "measured_component": mean[..., 1:5],
            "measured_component_se": se[..., 1:5],
            "measured_merit_moment": mean[..., 5:_IS_WHOLE] * applies,
            "measured_merit_moment_se": se[..., 5:_IS_WHOLE] * applies,
        }
