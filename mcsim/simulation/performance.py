"""Measurements built on each reading's AUC, or on another figure of merit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mcsim.data.design import Cell, Design
from mcsim.kernels.ranking.wins import doubled_wins
from mcsim.model.model import Model
from mcsim.simulation.measurement import PILOT, Measurement, pilot_shape
from mcsim.simulation.sampler import Draws, Sampler
from mcsim.simulation.source import Source

MERIT_TERMS = ("case", "reader and reader×case", "noise")


@dataclass(frozen=True)
class Performance(Measurement):
    """Â_K of each modality and each difference."""

    design: Design
    merit: Any = None

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 1

    @cached_property
    def _identity(self) -> Any:
        return [super().identity(), self.design.identity(), self.merit and self.merit.identity()]

    def identity(self) -> Any:
        return self._identity

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        scores = model.readings(cell) * (cell.n0 + cell.n1)
        return drawing + (5 * scores if self.merit else 0)

    def measure(self, source: Source) -> Iterator[np.ndarray]:
        for means in self._means(source, source.samplers()):
            yield means[:, None]

    def _means(self, source: Source, samplers: list[Sampler]) -> Iterator[np.ndarray]:
        reads = self.design.reads(source.cell, len(samplers)).tolist()
        for window in source.windows():
            modalities = zip(samplers, reads, strict=True)
            means = np.array(
                [self._mean(*pair, source.block_studies, window) for pair in modalities]
            )
            yield source.model.contrast_matrix @ means if len(means) > 1 else means

    def _mean(self, sampler: Sampler, reads: list[Any], studies: int, window: slice) -> np.ndarray:
        # Readers with one workload share a denominator, so their counts add exactly.
        totals: dict[int, np.ndarray] = {}
        readings = 0
        for reader, absent, present in sampler.block(studies):
            (start0, stop0), (start1, stop1) = reads[reader]
            if stop0:
                value, scale = self._score(
                    sampler, absent[start0:stop0], present[start1:stop1], window
                )
                totals[scale] = totals[scale] + value if scale in totals else value
                readings += 1
        first, *others = (total / scale for scale, total in totals.items())
        return sum(others, first) / readings

    def _score(
        self, sampler: Sampler, absent: np.ndarray, present: np.ndarray, window: slice
    ) -> tuple[Any, int]:
        """One reading's figure of merit, as a numerator and a denominator."""
        if not self.merit:
            wins = doubled_wins(absent, present, sampler.thresholds)
            return wins[window], 2 * len(absent) * len(present)
        return self.merit.values(*(sampler.scores(s)[:, window] for s in (absent, present))), 1


@dataclass(frozen=True)
class Decomposition(Performance):
    """Â_K, then unbiased estimates of Var c, Var r, Var rc and Var ε (Eq. 119).

    Two samples of cases are crossed with two of readers, and one of the four studies is read again.
    The expansion plays no part.
    """

    _STUDIES: ClassVar = (
        Draws(0, 0, 0),
        Draws(0, 1, 1),
        Draws(1, 0, 2),
        Draws(1, 1, 3),
        Draws(0, 0, 4),
    )

    def shape(self, model: Model) -> tuple[int, int]:
        return len(model.contrasts), 5

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return len(self._STUDIES) * super().cost(drawing, model, cell)

    def measure(self, source: Source) -> Iterator[np.ndarray]:
        studies = [
            self._means(source, source.samplers(draws, reread=draws == self._STUDIES[-1]))
            for draws in self._STUDIES
        ]
        for base, new_readers, new_cases, new_both, reread in zip(*studies, strict=True):
            case = (base - new_cases) * (new_readers - new_both) / 2
            reader = (base - new_readers) * (new_cases - new_both) / 2
            noise = (base - reread) ** 2 / 2
            interaction = (base - new_readers - new_cases + new_both) ** 2 / 4 - noise
            yield np.stack([base, case, reader, interaction, noise], axis=1)


@dataclass(frozen=True)
class MeritPilot(Performance):
    """Each modality's mean, then for each pair of modalities the three terms of Eq. 116."""

    purpose: ClassVar[int] = PILOT

    def shape(self, model: Model) -> tuple[int, int]:
        return pilot_shape(model, len(MERIT_TERMS))

    def cost(self, drawing: float, model: Model, cell: Cell) -> float:
        return 2 * super().cost(drawing, model, cell)

    def measure(self, source: Source) -> Iterator[np.ndarray]:
        n_readers, _, _, k = source.cell
        twins = [source.samplers(Draws(i, i, i)) for i in (0, 1)]
        for window in source.windows():
            values = [
                self._score(sampler, absent, present, window)[0]
                for sampler in twins[0] + twins[1]
                for _, absent, present in sampler.block(source.block_studies)
            ]
            first, second = np.reshape(values, (2, -1, n_readers, k, len(values[0])))
            centred = (first - second) / np.sqrt(2)  # mean zero, with the covariances of either
            by_reader = centred.mean(axis=2)
            quantities = list((first + second).mean(axis=(1, 2)) / 2)
            for a, b in source.model.pairs:
                same = (by_reader[a] * by_reader[b]).mean(axis=0)
                overall = by_reader[a].mean(axis=0) * by_reader[b].mean(axis=0)
                case = (n_readers * overall - same) / (n_readers - 1)
                noise = centred[a].var(axis=1, ddof=1).mean(axis=0) * (a == b)
                quantities += [case, same - noise / k - case, noise]
            yield np.array([quantities])
