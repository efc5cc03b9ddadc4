"""What is common to measurements that need all the scores of a study at once."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcsim.kernels.simd import LANES, odd_vectors
from mcsim.model.model import Model
from mcsim.simulation.measurement import Measurement
from mcsim.simulation.sampler import Draws
from mcsim.simulation.supply import Supply
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell

_USUAL_VALUES, _MOST_VALUES = 1 << 22, 1 << 24  # in the analysis of one batch


@dataclass(frozen=True)
class WholeStudies(Measurement):
    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        rows, pairs, n = model.readings(cell), cell.n0 * cell.n1, cell.n0 + cell.n1
        if self.design.crossed and self.estimand.has_crossed_sums:
            return drawing + min(0.03 * rows * pairs, 30 * n * rows**2) + 0.8 * rows * n + 150
        compared = min(pairs * rows * (0.05 + 0.002 * rows), 30 * n * rows**2)
        return drawing + compared + rows**2 * (0.1 * n + 10) + 500

    def held_values(self, model: Model, cell: Cell) -> int:
        return model.readings(cell) * (cell.n0 + cell.n1)

    def batches(self, supply: Supply, draws: Draws | None = None) -> Iterator[tuple[Batch, int]]:
        at_once = self.batch_studies(supply)
        return supply.batches(self.design, at_once, draws, ranks_only=self.ranks_only)

    @property
    def ranks_only(self) -> bool:
        """Whether the order of the scores is all that matters."""
        return self.estimand.ranks_only

    def batch_studies(self, supply: Supply) -> int:
        rows, cell = supply.model.readings(supply.cell), supply.cell
        by_sums = (
            self.design.crossed and self.estimand.has_crossed_sums and supply.model.per_patient == 1
        )
        values = rows * (2 * (cell.n0 + cell.n1) + 4 * (1 if by_sums else rows))
        room = _MOST_VALUES if by_sums else _USUAL_VALUES  # sums need no arrays beside the scores
        return 1 if LANES * values > _MOST_VALUES else odd_vectors(room // values)
