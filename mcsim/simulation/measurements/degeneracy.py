"""How often a reading's value comes from its estimand's rule for degenerate scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import Quantities
from mcsim.simulation.measurements.optional import OptionalMeasurement
from mcsim.simulation.performance import Performance
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import Arrays, Variable
from mcsim.stats.design import Cell
from mcsim.stats.estimands.estimand import Estimand

_QUANTITIES = Quantities(estimate=None, has_any=None, share=None)


class _IsDegenerate(Estimand):
    """1 for a reading that is degenerate for another estimand, and 0 otherwise."""

    def __init__(self, estimand: Estimand) -> None:
        self._estimand = estimand

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self._estimand.is_degenerate(absent, present).astype(float)

    def rescaled(self, convert: Callable[[float], float]) -> Self | None:
        return self if self._estimand.ranks_only else None


@dataclass(frozen=True)
class Degeneracy(OptionalMeasurement):
    """No key asks for it. A run makes it whenever one of its estimands `can_degenerate`.

    Its `options` say whether it is to compute Â, which is most of its cost, or put 0 in its place.
    """

    key = "merit"
    title = "Degenerate readings"
    variables = (
        Variable(
            "degenerate_studies",
            "with a fitted curve: the number of studies in which some reading is degenerate",
            optional=True,
        ),
        Variable("degenerate_share", "the share of readings that are", has_se=True, optional=True),
    )

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), _QUANTITIES.count

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        estimand = self.estimand if self.options else _IsDegenerate(self.estimand)
        return Performance(self.design, estimand).cost(2 * drawing, model, cell)

    def measure_nest(self, supply: Supply) -> Iterator[tuple[int, np.ndarray]]:
        estimates = Performance(self.design, self.estimand).means(supply)
        is_used = supply.model.contrast_matrix != 0
        weights = is_used / is_used.sum(axis=1, keepdims=True)
        for shares in Performance(self.design, _IsDegenerate(self.estimand)).means(supply):
            by_cell = next(estimates) if self.options else np.zeros_like(shares)
            for place, estimate in enumerate(by_cell):
                share = weights @ shares[place][: len(supply.model.names)]
                yield place, _QUANTITIES.stack(estimate=estimate, has_any=share > 0, share=share)

    def simulated(self, tally: Tally, predicted: Arrays) -> Arrays:
        has_any = _QUANTITIES["has_any"]
        studies = np.nan_to_num(tally.mean[..., has_any]) * tally.counts[..., has_any]
        return {
            "degenerate_studies": studies.round().astype(np.int64),
            "degenerate_share": tally.mean[..., _QUANTITIES["share"]],
            "degenerate_share_se": tally.mean_se[..., _QUANTITIES["share"]],
        }
