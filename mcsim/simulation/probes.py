"""Probes: small simulated studies that estimate the terms of a prediction.

Each yields one group: every modality's mean, then the terms of each pair of modalities.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.analysis.coefficients import pair_coefficients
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
    """The three terms of Eq. 116, for any estimand."""

    purpose = PROBE

    def shape(self, model: Model) -> tuple[int, int]:
        return _shape(model, len(MERIT_TERMS))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        n_readers, _, _, k = supply.cell
        # A block's mean centres its studies. A lone study needs an independent twin for that.
        copies = 1 if supply.block_studies > 1 else 2
        samplers = [s for i in range(copies) for s in supply.samplers(Draws(i, i, i))]
        for window in supply.windows():
            values = [
                np.divide(*self.reading_value(sampler, absent, present, slice(None)))
                for sampler in samplers
                for _, absent, present in sampler.block(supply.block_studies)
            ]
            drawn = np.concatenate(
                np.reshape(values, (copies, -1, n_readers, k, len(values[0]))), -1
            )
            count = drawn.shape[-1]
            centred = (drawn - drawn.mean(axis=-1, keepdims=True)) * np.sqrt(count / (count - 1))
            by_reader = centred.mean(axis=2)
            quantities = list(drawn.mean(axis=(1, 2)))
            for a, b in supply.model.pairs:
                same = (by_reader[a] * by_reader[b]).mean(axis=0)
                overall = by_reader[a].mean(axis=0) * by_reader[b].mean(axis=0)
                case = (n_readers * overall - same) / (n_readers - 1)
                noise = centred[a].var(axis=1, ddof=1).mean(axis=0) * (a == b)
                quantities += [case, same - noise / k - case, noise]
            yield np.array([quantities])[..., window]
