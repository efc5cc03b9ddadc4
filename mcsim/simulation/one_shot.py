"""Measurements that put each simulated study through the one-shot estimator."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcsim.analysis.moments import Layout, Moments
from mcsim.data.design import Cell, Design
from mcsim.model.model import Model
from mcsim.simulation.job import PILOT, TRUTH, Job, Measurement, pilot_shape
from mcsim.simulation.performance import Performance
from mcsim.simulation.sampler import Source
from mcsim.theory.expansion import TEN, coefficients


def whole_studies(
    source: Source, design: Design, ranks_only: bool = True
) -> Iterator[tuple[Layout, np.ndarray, np.ndarray]]:
    """Blocks of all scores, [row, case, study], with NaN for the cases that a row did not read."""
    cell, samplers = source.cell, source.samplers(ranks_only=ranks_only)
    reads = design.reads(cell, len(samplers))
    rows = np.repeat(np.argwhere(reads[..., 0, 1]), cell.k, axis=0)
    spans = reads[rows[:, 0], rows[:, 1]]
    masks = [
        (spans[:, truth, :1] <= np.arange(n)) & (np.arange(n) < spans[:, truth, 1:])
        for truth, n in enumerate((cell.n0, cell.n1))
    ]
    layout = Layout.of(rows, *masks)
    while True:
        kept = [
            (sampler.rated(absent), sampler.rated(present))
            for sampler, read in zip(samplers, reads, strict=True)
            for reader, absent, present in sampler.block(source.studies)
            if read[reader, 0, 1]
        ]
        absent, present = map(np.array, zip(*kept, strict=True))
        absent[~masks[0]] = present[~masks[1]] = np.nan
        yield layout, absent, present


class _OneShot(Measurement):
    def cost(self, sampling: float, model: Model, cell: Cell) -> float:
        rows, pairs, n = model.readings(cell), cell.n0 * cell.n1, cell.n0 + cell.n1
        compared = min(pairs * rows * (0.05 + 0.002 * rows), 30 * n * rows**2)
        return sampling + compared + rows**2 * (0.1 * n + 10) + 500

    def held_values(self, model: Model, cell: Cell) -> int:
        rows = model.readings(cell)
        return rows * (3 * (cell.n0 + cell.n1) + 4 * rows)


@dataclass(frozen=True)
class CoefficientPilot(_OneShot):
    """Each modality's AUC, then the ten coefficients of each pair of modalities."""

    purpose: ClassVar[int] = PILOT

    def shape(self, model: Model) -> tuple[int, int]:
        return pilot_shape(model, len(TEN))

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        modalities = len(source.model.own_layers)
        for study in whole_studies(source, Design()):
            moments = Moments.estimate(*study)
            quantities = [moments.modality_auc(modality) for modality in range(modalities)]
            for a, b in source.model.pairs:
                quantities.extend(coefficients(moments.pooled[a, b])[TEN])
            yield np.array([quantities])


class _TrueValue(Performance):
    purpose = TRUTH


_TRUTH_STUDIES = 1024  # the error in the true value then moves coverage by about 1 in 10,000
_true_values: dict[str, np.ndarray] = {}


@dataclass(frozen=True)
class Analysed(_OneShot):
    """Each contrast's estimate, then how its analysis fared."""

    QUANTITIES: ClassVar = ("estimated_variance", "negative_share", "coverage", "rejection_rate")

    design: Design
    alpha: float
    exact_means: tuple[float, ...] | None

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1 + len(self.QUANTITIES)

    def identity(self) -> Any:
        return [super().identity(), self.design.identity(), self.alpha]

    def _truth(self, source: Source) -> np.ndarray:
        if self.exact_means is not None:
            return source.model.contrast_matrix @ self.exact_means
        job = Job(source.model, source.cell, _TrueValue(self.design), source.key[0])
        if job.key not in _true_values:
            _true_values[job.key] = job.run_chunk(0, _TRUTH_STUDIES).mean[:, 0]
        return _true_values[job.key]

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        from mcsim.analysis.inference import infer  # loads SciPy, which most runs do without

        contrasts = list(zip(source.model.contrast_matrix, self._truth(source), strict=True))
        for study in whole_studies(source, self.design):
            moments, groups = Moments.estimate(*study), []
            for contrast, truth in contrasts:
                found = infer(moments, contrast)
                low, high = found.interval(self.alpha)
                chance = contrast.sum() / 2
                covered = (low <= truth) & (truth <= high) | (found.estimate == truth)
                rejected = (chance < low) | (high < chance)
                groups.append(
                    [found.estimate, found.variance, found.variance < 0, covered, rejected]
                )
            yield np.array(groups)
