"""The nested sampler: cases, then each reader, then each reading."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mcsim.data.design import Cell
from mcsim.errors import InputError
from mcsim.kernels.ranking.ratings import rate
from mcsim.model.model import Model
from mcsim.model.pipeline import SHARED, Pipeline, Stage, pipelines
from mcsim.model.stream import Stream
from mcsim.theory.normal import CASE, NOISE, READER, READER_CASE


class Draws(NamedTuple):
    """Samplers that agree in one of these numbers share that role's draws."""

    cases: int = 0
    readers: int = 0
    noise: int = 0


class Sampler:
    """Draws block after block of one modality's studies."""

    def __init__(self, pipeline: Pipeline, cell: Cell, key: tuple[int, ...], draws: Draws) -> None:
        self.cell, self.thresholds = cell, pipeline.thresholds

        def streams(stages: list[Stage], role: int, *versions: int) -> list[tuple[Any, ...]]:
            return [(*stage, Stream(*key, role, stage.layer, *versions)) for stage in stages]

        self._cases = streams(pipeline.cases, CASE, draws.cases)
        self._readers = streams(pipeline.readers, READER, draws.readers)
        self._reads = streams(pipeline.readers, READER_CASE, draws.cases, draws.readers)
        self._noise = streams(pipeline.noise, NOISE, pipeline.modality, draws.noise)

    def block(self, studies: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each reading of each reader: (reader, absent, present), before any thresholds."""
        absent, present = self._draw_cases(0, studies), self._draw_cases(1, studies)
        for index in range(self.cell.n_readers):
            reader = {layer: part.draw(rng, studies) for layer, part, rng in self._readers}
            seen0, seen1 = self._read(absent, 0, reader), self._read(present, 1, reader)
            for _ in range(self.cell.k):
                yield index, self._perturb(seen0, 0, reader), self._perturb(seen1, 1, reader)

    def rated(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.thresholds is None else rate(scores, self.thresholds)

    def _draw_cases(self, truth: int, studies: int) -> np.ndarray:
        shape = (self.cell.n1 if truth else self.cell.n0, studies)
        cases, *own = (part.draw(rng, truth, shape) for _, part, rng in self._cases)
        if own and own[0].shape != cases.shape:
            shapes = f"{cases.shape[2:]} and {own[0].shape[2:]}"
            raise InputError(f"shared and own cases are added, but have the shapes {shapes}")
        return cases + own[0] if own else cases

    def _read(self, cases: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        for layer, part, rng in self._reads:
            if not part.takes_vectors:
                _require_scores(cases)
            cases = part.read(rng, cases, truth, reader[layer])
        return cases

    def _perturb(self, seen: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        scores = seen
        for layer, part, rng in self._noise:
            if not part.takes_vectors:
                _require_scores(scores)
            scores = part.perturb(rng, scores, truth, reader.get(layer, reader.get(SHARED)))
        for layer, part, _ in self._readers if self._noise else ():
            if getattr(part, "noise_spread", 0):
                scores = seen + part.noise_scale(reader[layer]) * (scores - seen)
        _require_scores(scores)
        return scores


def _require_scores(values: np.ndarray) -> None:
    if values.ndim != 2:
        raise InputError(
            f"each case has the shape {values.shape[2:]}, and no readers component turns it into "
            "one score"
        )


@dataclass(frozen=True)
class Source:
    """One chunk's supply of studies, `studies` to a block."""

    model: Model
    cell: Cell
    key: tuple[int, ...]  # the seed, then what tells this chunk from every other
    studies: int

    def samplers(
        self, *, ranks_only: bool, draws: Draws | None = None, merge_noise: bool = True
    ) -> list[Sampler]:
        one_reading = merge_noise and self.cell.k == 1
        return [
            Sampler(pipeline, self.cell, self.key, draws or Draws())
            for pipeline in pipelines(self.model, ranks_only=ranks_only, one_reading=one_reading)
        ]
