"""`decompose`: unbiased estimates of Var c, Var r, Var rc and Var ε (Eq. 119).

Two samples of cases are crossed with two of readers, and one of the four studies is read again.
The expansion plays no part.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws
from mcsim.simulation.measurement import Quantities
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import FIXED_LABELS, Arrays, Variable
from mcsim.stats.design import Cell
from mcsim.stats.theory.terms import Part

_QUANTITIES = Quantities(
    estimate=None,
    parts=len(Part),
    moments=len(FIXED_LABELS["merit_equation"]),
    is_whole=None,  # whether all five studies have a value; if not, parts and moments are 0
)


def _quantities(
    cell: Cell,
    base: np.ndarray,
    new_readers: np.ndarray,
    new_cases: np.ndarray,
    new_both: np.ndarray,
    read_twice: np.ndarray,
) -> np.ndarray:
    """From Â [contrast, study] of the four studies, and of the first with twice its readings."""
    case = (base - new_cases) * (new_readers - new_both) / 2
    reader = (base - new_readers) * (new_cases - new_both) / 2
    noise = 2 * (base - read_twice) ** 2
    interaction = (base - new_readers - new_cases + new_both) ** 2 / 4 - noise

    squared_mean = (base * new_both + new_readers * new_cases) / 2  # Eq. 20
    same_cases = (base * new_readers + new_cases * new_both) / 2  # Eq. 21
    same_reader = same_cases + cell.n_readers * (reader + interaction)  # Eq. 141
    same_reading = same_reader + cell.n_readers * cell.k * noise  # Eq. 22
    moments = squared_mean, same_cases, same_reading, same_reader

    is_whole = ~np.isnan(interaction)
    return _QUANTITIES.stack(
        estimate=base,
        parts=np.where(is_whole, [case, reader, interaction, noise], 0),
        moments=np.where(is_whole, moments, 0),
        is_whole=is_whole,
    )


def _once_and_twice(performance: Performance, supply: Supply) -> Iterator[list[np.ndarray]]:
    """For each block, Â of every cell, and then of every cell with its readings made twice."""
    cells = supply.nest.cells
    twice = tuple(cell._replace(k=2 * cell.k) for cell in cells)
    if performance.design.is_regular or performance.design.crossed:  # one draw then serves both
        return performance.means(replace(supply, nest=Nest(cells + twice)))
    read_again = performance.means(replace(supply, nest=Nest(twice), times_read=2))
    return map(operator.add, performance.means(supply), read_again, strict=True)


@dataclass(frozen=True)
class Decomposition(OptionalMeasurement):
    key = "decompose"
    field = bool, False
    title = "Measured components"
    is_by_reading = True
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
        return len(model.contrasts), _QUANTITIES.count

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return 5 * Performance(self.design, self.estimand).cost(drawing, model, cell)

    def measure_nest(self, supply: Supply) -> Iterator[tuple[int, np.ndarray]]:
        performance = Performance(self.design, self.estimand)
        cells = supply.nest.cells
        for own, new_readers, new_cases, new_both in zip(
            _once_and_twice(performance, supply),
            performance.means(supply, Draws(readers=1)),
            performance.means(supply, Draws(cases=1)),
            performance.means(supply, Draws(cases=1, readers=1)),
            strict=True,
        ):
            for index, cell in enumerate(cells):
                crossed = own[index], new_readers[index], new_cases[index], new_both[index]
                yield index, _quantities(cell, *crossed, own[len(cells) + index])

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        applies = np.where(np.isnan(predicted["merit_moment"]), np.nan, 1)
        mean, se = tally.mean_among(_QUANTITIES["is_whole"])
        return {
            "measured_component": mean[..., _QUANTITIES["parts"]],
            "measured_component_se": se[..., _QUANTITIES["parts"]],
            "measured_merit_moment": mean[..., _QUANTITIES["moments"]] * applies,
            "measured_merit_moment_se": se[..., _QUANTITIES["moments"]] * applies,
        }
