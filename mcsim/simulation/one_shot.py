"""Measurements that put each simulated study through the one-shot estimator."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcsim.analysis.coefficients import pair_coefficients
from mcsim.analysis.estimands.auc import Auc
from mcsim.data.design import Cell, Design
from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.simulation.job import Job
from mcsim.simulation.measurement import PILOT, TRUTH, Measurement, pilot_shape
from mcsim.simulation.performance import Performance
from mcsim.simulation.sampler import Draws
from mcsim.simulation.source import Source
from mcsim.theory.expansion import TEN

_USUAL_VALUES, _MOST_VALUES = 1 << 22, 1 << 24  # in the analysis of one batch


class _OneShot(Measurement):
    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        rows, pairs, n = model.readings(cell), cell.n0 * cell.n1, cell.n0 + cell.n1
        compared = min(pairs * rows * (0.05 + 0.002 * rows), 30 * n * rows**2)
        return drawing + compared + rows**2 * (0.1 * n + 10) + 500

    def held_values(self, model: Model, cell: Cell) -> int:
        return model.readings(cell) * (cell.n0 + cell.n1)

    def _at_once(self, source: Source) -> int:
        rows, cell = source.model.readings(source.cell), source.cell
        values = rows * (2 * (cell.n0 + cell.n1) + 4 * rows)
        if LANES * values > _MOST_VALUES:
            return 1
        vectors = max(1, _USUAL_VALUES // values // LANES)
        return LANES * (vectors - (vectors % 2 == 0))  # odd, as for blocks


@dataclass(frozen=True)
class CoefficientPilot(_OneShot):
    """Each modality's AUC, then the ten coefficients of each pair of modalities."""

    purpose: ClassVar[int] = PILOT

    def shape(self, model: Model) -> tuple[int, int]:
        return pilot_shape(model, len(TEN))

    def measure(self, source: Source) -> Iterator[np.ndarray]:
        model, readers = source.model, np.arange(source.cell.n_readers)
        samplers = source.samplers(Draws(independent_cases=True))  # as the expansion assumes
        for batch, studies in source.batches(Design(), self._at_once(source), samplers):
            found = Auc().covariances(batch)
            quantities = [found.mean(modality) for modality in range(len(model.own_layers))]
            for a, b in model.pairs:
                quantities.extend(pair_coefficients(found, a, b, readers)[TEN])
            yield np.array([quantities])[..., :studies]


class _TrueValue(Performance):
    purpose = TRUTH


_TRUTH_STUDIES = 1024  # the error in the true value then moves coverage by about 1 in 10,000
_true_values: dict[tuple[Model, str], np.ndarray] = {}


@dataclass(frozen=True)
class Analysed(_OneShot):
    """Each contrast's estimate, then how its analysis fared."""

    QUANTITIES: ClassVar = ("estimated_variance", "negative_share", "coverage", "rejection_rate")

    design: Design
    level: float
    exact_means: tuple[float, ...] | None

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1 + len(self.QUANTITIES)

    def identity(self) -> Any:
        return [super().identity(), self.design.identity(), self.level]

    def _truth(self, source: Source) -> np.ndarray:
        if self.exact_means is not None:
            return source.model.contrast_matrix @ self.exact_means
        job = Job(source.model, source.cell, _TrueValue(self.design), source.key[0])
        if (key := (job.model, job.key)) not in _true_values:
            _true_values[key] = job.run_chunk(0, _TRUTH_STUDIES).mean[:, 0]
        return _true_values[key]

    def measure(self, source: Source) -> Iterator[np.ndarray]:
        from mcsim.analysis.methods.unbiased import infer  # loads SciPy, which most runs do without

        contrasts = list(zip(source.model.contrast_matrix, self._truth(source), strict=True))
        for batch, studies in source.batches(self.design, self._at_once(source)):
            covariances, groups = Auc().covariances(batch), []
            for contrast, truth in contrasts:
                found = infer(covariances, contrast)
                covered = (found.p_value(truth) >= self.level) | (found.estimate == truth)
                rejected = found.p_value(contrast.sum() / 2) < self.level
                groups.append(
                    [found.estimate, found.variance, found.variance < 0, covered, rejected]
                )
            yield np.array(groups)[..., :studies]
