"""Probes: small simulated studies that estimate the terms of a prediction.

Each yields one group: every modality's mean, then the terms of each pair of modalities.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.analysis.coefficients import pair_coefficients
from mcsim.data.design import Cell
from mcsim.model.model import Model
from mcsim.simulation.measurement import PROBE
from mcsim.simulation.performance import Performance
from mcsim.simulation.sampler import Draws
from mcsim.simulation.supply import Supply
from mcsim.simulation.whole_studies import WholeStudies
from mcsim.theory.expansion import MERIT_TERMS, TEN


def _shape(model: Model, terms: int) -> tuple[int, int]:
    return 1, len(model.own_layers) + terms * len(model.pairs)


@dataclass(frozen=True)
class CoefficientProbe(WholeStudies):
    """The ten coefficients of the AUC, by the one-shot estimator."""

    purpose = PROBE

    def shape(self, model: Model) -> tuple[int, int]:
        return _shape(model, len(TEN))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model, readers = supply.model, np.arange(supply.cell.n_readers)
        samplers = supply.samplers(Draws(independent_cases=True))  # as the expansion assumes
        for batch, studies in supply.batches(self.design, self.batch_studies(supply), samplers):
            found = self.estimand.covariances(batch)
            quantities = [found.mean(modality) for modality in range(len(model.own_layers))]
            for a, b in model.pairs:
                quantities.extend(pair_coefficients(found, a, b, readers)[TEN])
            yield np.array([quantities])[..., :studies]


@dataclass(frozen=True)
class MeritProbe(Performance):
    """The three terms of Eq. 116, for any estimand, from two independent studies."""

    purpose = PROBE

    def shape(self, model: Model) -> tuple[int, int]:
        return _shape(model, len(MERIT_TERMS))

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return 2 * super().cost(drawing, model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        n_readers, _, _, k = supply.cell
        samplers = supply.samplers(Draws(0, 0, 0)) + supply.samplers(Draws(1, 1, 1))
        for window in supply.windows():
            values = [
                np.divide(*self.reading_value(sampler, absent, present, window))
                for sampler in samplers
                for _, absent, present in sampler.block(supply.block_studies)
            ]
            first, second = np.reshape(values, (2, -1, n_readers, k, len(values[0])))
            centred = (first - second) / np.sqrt(2)  # mean zero, with the covariances of either
            by_reader = centred.mean(axis=2)
            quantities = list((first + second).mean(axis=(1, 2)) / 2)
            for a, b in supply.model.pairs:
                same = (by_reader[a] * by_reader[b]).mean(axis=0)
                overall = by_reader[a].mean(axis=0) * by_reader[b].mean(axis=0)
                case = (n_readers * overall - same) / (n_readers - 1)
                noise = centred[a].var(axis=1, ddof=1).mean(axis=0) * (a == b)
                quantities += [case, same - noise / k - case, noise]
            yield np.array([quantities])
