"""The sampler of any model: it calls one component after another."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcsim.errors import InputError
from mcsim.model.normal_components import ClusteredCases
from mcsim.model.reader_thresholds import as_rated_by
from mcsim.model.stages import OBSERVERS_NOISE, SHARED, Pipeline, Stage
from mcsim.model.stream import Stream
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Draws, Sampler, Scores
from mcsim.stats.grouping import Effects
from mcsim.stats.theory.normal_moments import CASE, NOISE, READER, READER_CASE


class _Source(NamedTuple):
    """A stage of a pipeline, with the random stream that it draws from."""

    layer: int
    part: Any
    rng: Stream


class StageSampler(Sampler):
    """Readers use each stream in turn, and each reading has streams of its own.

    So in the first block, fewer readers or readings are a part of more.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        nest: Nest,
        key: tuple[int, ...],
        draws: Draws,
        effects: Effects | None = None,
    ) -> None:
        """Without the patients' `effects`, clustered cases group themselves, a truth at a time."""
        super().__init__(pipeline, nest)
        self._effects = effects
        self._siblings = draws.siblings

        def sources(stages: list[Stage], role: int, *versions: int) -> list[_Source]:
            return [
                _Source(layer, part, Stream(*key, role, layer, *versions)) for layer, part in stages
            ]

        samples = draws.cases, draws.readers
        self._cases = sources(pipeline.cases, CASE, draws.cases)
        self._readers = sources(pipeline.readers, READER, draws.readers)
        self._reader_thresholds = sources(pipeline.reader_thresholds, READER, draws.readers)
        self._interactions = sources(pipeline.readers, READER_CASE, *samples)
        further = samples if any(samples) else ()
        self._noise_by_reading = [
            sources(pipeline.noise, NOISE, pipeline.modality, reading, *further)
            for reading in range(self.cell.k)
        ]

    def block(self, studies: int) -> Iterator[Scores]:
        absent, present = self.draw_cases(studies)
        for readings in self.nest.readings.tolist():
            reader = {layer: part.draw(rng, studies) for layer, part, rng in self._readers}
            seen_absent = self._read(absent, 0, reader)
            seen_present = self._read(present, 1, reader)
            moves = [part.draw(rng, studies) for _, part, rng in self._reader_thresholds]
            for noise in self._noise_by_reading[:readings]:
                yield (
                    self._moved(self._perturb(noise, seen_absent, 0, reader), moves),
                    self._moved(self._perturb(noise, seen_present, 1, reader), moves),
                )

    def _moved(self, scores: np.ndarray, moves: list[Any]) -> np.ndarray:
        return as_rated_by(scores, self.pipeline.middle, moves) if moves else scores

    def skip(self, blocks: int, studies: int) -> None:
        for _ in range(blocks):
            deque(self.block(studies), maxlen=0)

    def draw_cases(self, studies: int) -> list[np.ndarray]:
        """By truth, [case, study, ...]: the shared layer's cases, plus the modality's own."""
        layers = [self._draw_both(part, rng, studies) for _, part, rng in self._cases]
        return [_sum_of_layers(*of_truth) for of_truth in zip(*layers, strict=True)]

    def _draw_both(self, part: Any, rng: Stream, studies: int) -> list[np.ndarray]:
        if self._effects and isinstance(part, ClusteredCases):
            return part.draw_both(rng, self._effects, studies)
        sizes = enumerate((self.cell.n0, self.cell.n1))
        return [self._draw(part, rng, truth, (cases, studies)) for truth, cases in sizes]

    def _draw(self, part: Any, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        if self._siblings and getattr(part, "grouping", None):
            cases, studies = shape
            pairs = part.draw(rng, truth, (2, cases // 2 * studies))
            return pairs.reshape(*shape, *pairs.shape[2:])
        return part.draw(rng, truth, shape)

    def _read(self, cases: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        """The cases as one reader sees them at every reading."""
        for layer, part, rng in self._interactions:
            if not part.takes_vectors:
                _require_scores(cases)
            cases = part.read(rng, cases, truth, reader[layer])
        return cases

    def _perturb(
        self, noise: list[_Source], seen: np.ndarray, truth: int, reader: dict[int, Any]
    ) -> np.ndarray:
        """The scores of one reading: what the reader sees, with fresh noise."""
        if not noise:
            _require_scores(seen)
            return seen
        factors = [
            part.noise_scale(reader[layer])
            for layer, part, _ in self._readers
            if getattr(part, "noise_spread", 0)
        ]
        scores = seen
        # A noise is handed the reader of its own layer, or else the shared one, or else any.
        first = next(iter(reader.values()), None)  # which an observer always is
        fallback = reader.get(SHARED, first)
        handed = reader | {OBSERVERS_NOISE: first}
        for layer, part, rng in noise:
            if not part.takes_vectors:
                _require_scores(scores)
            scores = part.perturb(rng, scores, truth, handed.get(layer, fallback))
        _require_scores(scores)
        if factors:
            return seen + math.prod(factors) * (scores - seen)
        return scores


def _sum_of_layers(shared: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
    if own is None:
        return shared
    if shared.shape != own.shape:
        shapes = f"{shared.shape[2:]} and {own.shape[2:]}"
        raise InputError(f"shared and own cases are added, but have the shapes {shapes}")
    return shared + own


def _require_scores(values: np.ndarray) -> None:
    if values.ndim != 2:
        raise InputError(
            f"each case has the shape {values.shape[2:]}, and no readers component turns it into "
            "one score"
        )
