"""Probes: small simulated studies that estimate the terms of a prediction.

Each yields one group: every modality's mean, then the terms of each pair of modalities.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.measurement import PROBE
from mcsim.simulation.sampler import Draws
from mcsim.simulation.supply import Supply
from mcsim.simulation.whole_studies import WholeStudies
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.covariances.one_shot import pair_coefficients, pooled_terms
from mcsim.stats.covariances.pairs import OTHER_READER, SAME_READER
from mcsim.stats.design import Cell, Design
from mcsim.stats.theory.terms import TEN, THIRTEEN, WITH_SIBLINGS


def probe_shape(model: Model, terms: int) -> tuple[int, int]:
    return 1, len(model.own_layers) + terms * len(model.pairs)


@dataclass(frozen=True)
class CoefficientProbe(WholeStudies):
    """The ten coefficients of the AUC or a rate, by the one-shot estimator."""

    purpose = PROBE

    def shape(self, model: Model) -> tuple[int, int]:
        return probe_shape(model, len(TEN))

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        for batch, studies in self.batches(supply):
            means, terms = self._means_and_terms(supply.model, batch)
            yield np.concatenate([means, *terms])[None, :, :studies]

    def _means_and_terms(self, model: Model, batch: Batch) -> tuple[Any, list[np.ndarray]]:
        found, readers = self.estimand.covariances(batch), batch.layout.unit_reader
        means = [*map(found.mean, range(len(model.names)))]
        ten = THIRTEEN.places(TEN)
        return means, [pair_coefficients(found, a, b, readers)[ten] for a, b in model.pairs]


@dataclass(frozen=True)
class SiblingProbe(CoefficientProbe):
    """With several cases a patient: the ten coefficients, and the fifteen for siblings.

    It draws two cases of each patient, and reads the second as if it were the first in another
    modality. The terms between those modalities are then the terms between siblings.
    """

    def shape(self, model: Model) -> tuple[int, int]:
        return probe_shape(model, len(WITH_SIBLINGS))

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return 2 * super().cost(drawing, model, cell)

    def measure(self, supply: Supply) -> Iterator[np.ndarray]:
        model, modalities = supply.model, len(supply.model.names)
        for batch, studies in self.batches(supply, Draws(siblings=True)):
            absent, present = (
                np.split(scores, 2, axis=1) for scores in (batch.absent, batch.present)
            )
            cell = supply.cell._replace(n0=supply.cell.n0 // 2, n1=supply.cell.n1 // 2)
            layout = Design().layout(cell, model.names)
            means, ten = self._means_and_terms(
                model, Batch(layout, absent[0].copy(), present[0].copy())
            )
            views = [
                np.concatenate([halves[view[truth]][view[2] :: cell.k] for view in _VIEWS])
                for truth, halves in enumerate((absent, present))
            ]
            layout = Design().layout(cell._replace(k=1), model.names * len(_VIEWS))
            found = self.estimand.covariances(Batch(layout, views[0], views[1]))
            siblings = [_sibling_terms(found, a, b, modalities) for a, b in model.pairs]
            terms = [part for both in zip(ten, siblings, strict=True) for part in both]
            yield np.concatenate([means, *terms])[None, :, :studies]


_VIEWS = (0, 0, 0), (0, 0, 1), (1, 1, 0), (1, 0, 0), (0, 1, 0)
"""Whether each takes the second absent cases, the second present ones, and the second reading."""


def _sibling_terms(found: Covariances, a: int, b: int, modalities: int) -> np.ndarray:
    """[15, study], from the covariances of every view of every modality."""
    everyone = np.ones(len(found.values), bool)

    def five(view: int, relation: int) -> np.ndarray:
        both, absent, present = (
            pooled_terms(found, view * modalities + a, other * modalities + b, relation, everyone)
            for other in (2, 3, 4)
        )
        return np.array([both[0], both[1], absent[2], present[2], both[2]])

    others, afresh = five(0, OTHER_READER), five(1, SAME_READER)
    one_reading = five(0, SAME_READER) if a == b else afresh
    return np.concatenate([others, afresh - others, one_reading - afresh])
