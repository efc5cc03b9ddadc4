"""The nested sampler: cases, then each reader, then each reading."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcsim.errors import InputError
from mcsim.kernels.ranking.ratings import rate
from mcsim.model.additive import AdditiveCases
from mcsim.model.stages import SHARED, Pipeline, Stage
from mcsim.model.stream import Stream
from mcsim.stats.design import Cell
from mcsim.stats.theory.normal_moments import CASE, NOISE, READER, READER_CASE


class Draws(NamedTuple):
    """Samplers that agree in one of these numbers share that role's draws."""

    cases: int = 0
    readers: int = 0
    noise: int = 0
    siblings: bool = False
    """For probes: the first half of the clustered cases are of different patients, and the second
    half are of the same patients again."""


class Sampler:
    """Draws block after block of one modality's studies."""

    def __init__(self, pipeline: Pipeline, cell: Cell, key: tuple[int, ...], draws: Draws) -> None:
        self.cell, self.thresholds, self.pipeline = cell, pipeline.thresholds, pipeline
        self._is_additive = isinstance(pipeline.cases[0].component, AdditiveCases)
        self._siblings = draws.siblings

        def streams(stages: list[Stage], role: int, *versions: int) -> list[tuple[Any, ...]]:
            return [(*stage, Stream(*key, role, stage.layer, *versions)) for stage in stages]

        self._cases = streams(pipeline.cases, CASE, draws.cases)
        self._readers = streams(pipeline.readers, READER, draws.readers)
        self._interactions = streams(pipeline.readers, READER_CASE, draws.cases, draws.readers)
        self._noise = streams(pipeline.noise, NOISE, pipeline.modality, draws.noise)

    def block(self, studies: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each reading of each reader: (reader, absent, present), before any thresholds."""
        absent, present = self.draw_cases(0, studies), self.draw_cases(1, studies)
        for index in range(self.cell.n_readers):
            reader = self._draw_reader(studies)
            seen0, seen1 = self._read(absent, 0, reader), self._read(present, 1, reader)
            for _ in range(self.cell.k):
                yield index, self._perturb(seen0, 0, reader), self._perturb(seen1, 1, reader)

    def reader_shifts(self, studies: int) -> np.ndarray:
        """In place of `block`, for the normal model: what its readers add to every score of a
        truth, [reader, truth, study], in the model's own unit."""
        shifts = np.zeros((self.cell.n_readers, 2, studies))
        for shift in shifts:
            for effects in self._draw_reader(studies).values():
                shift += effects[:2]
        return shifts * self.pipeline.unit

    def _draw_reader(self, studies: int) -> dict[int, Any]:
        return {layer: part.draw(rng, studies) for layer, part, rng in self._readers}

    def skip(self, blocks: int, studies: int) -> None:
        for _ in range(blocks):
            deque(self.block(studies), maxlen=0)

    def rated(self, drawn: np.ndarray) -> np.ndarray:
        """What `block` drew, ordered as the study's scores are."""
        return drawn if self.thresholds is None else rate(drawn, self.thresholds)

    def as_rated(self, score: float) -> float:
        """One of the study's scores, on the scale of `rated`."""
        return self.pipeline.as_drawn(score).item() if self.thresholds is None else score

    def scores(self, drawn: np.ndarray) -> np.ndarray:
        """What `block` drew, as ratings or in the model's own unit."""
        unit, offset = self.pipeline.unit, self.pipeline.offset
        if self.thresholds is None and (unit, offset) != (1, 0):
            scaled = np.multiply(drawn, unit, dtype=np.float64)
            return np.add(scaled, offset, out=scaled) if offset else scaled
        return self.rated(drawn)

    def draw_cases(self, truth: int, studies: int) -> np.ndarray:
        shape = (self.cell.n1 if truth else self.cell.n0, studies)
        cases, *own = (self._draw(part, rng, truth, shape) for _, part, rng in self._cases)
        if own and own[0].shape != cases.shape:
            shapes = f"{cases.shape[2:]} and {own[0].shape[2:]}"
            raise InputError(f"shared and own cases are added, but have the shapes {shapes}")
        return cases + own[0] if own else cases

    def _draw(self, part: Any, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        if self._siblings and getattr(part, "per_patient", 1) > 1:
            pairs = part.draw(rng, truth, (2, shape[0] // 2 * shape[1]))
            return pairs.reshape(*shape, *pairs.shape[2:])
        return part.draw(rng, truth, shape)

    def _read(self, cases: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        for layer, part, rng in self._interactions:
            if not part.takes_vectors:
                _require_scores(cases)
            cases = part.read(rng, cases, truth, reader[layer])
        return cases

    def _perturb(self, seen: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        if not self._noise:
            _require_scores(seen)
            return seen
        factors = [
            part.noise_scale(reader[layer])
            for layer, part, _ in self._readers
            if getattr(part, "noise_spread", 0)
        ]
        scores, factor = seen, math.prod(factors, start=1.0)
        if self._is_additive:  # each noise then scales its own draws, in the same pass
            last = reader[max(reader)] if reader else None
            for _, part, rng in self._noise:
                scores = part.add(rng, scores, truth, last, factor)
            return scores
        nearest = reader.get(SHARED, next(iter(reader.values()), None))
        for layer, part, rng in self._noise:
            if not part.takes_vectors:
                _require_scores(scores)
            scores = part.perturb(rng, scores, truth, reader.get(layer, nearest))
        _require_scores(scores)
        return seen + factor * (scores - seen) if factors else scores


def _require_scores(values: np.ndarray) -> None:
    if values.ndim != 2:
        raise InputError(
            f"each case has the shape {values.shape[2:]}, and no readers component turns it into "
            "one score"
        )
