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
from mcsim.stats.case_lists import CaseList, CaseLists
from mcsim.stats.design import Cell
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.normal_moments import CASE, NOISE, READER, READER_CASE


class Draws(NamedTuple):
    """Which sample of each role is drawn. Samplers with the same number share that role's draws."""

    cases: int = 0
    readers: int = 0
    noise: int = 0
    siblings: bool = False
    """For probes: the first half of the clustered cases are of different patients, and the second
    half are of the same patients again."""


class Reading(NamedTuple):
    """One reading in each study of a block."""

    absent: np.ndarray
    """[case, study], as drawn. It has every case, whether it was read or not."""
    present: np.ndarray
    cases: CaseList
    """The cases that were read."""
    completeness: float
    """The share of the cell's K readings that its reader makes."""


class _Source(NamedTuple):
    """A stage of a pipeline, with the random stream that it draws from."""

    layer: int
    part: Any
    rng: Stream


class Sampler:
    """Draws block after block of one modality's studies."""

    def __init__(self, pipeline: Pipeline, cell: Cell, key: tuple[int, ...], draws: Draws) -> None:
        self.pipeline = pipeline
        self.cell = cell
        self.thresholds = pipeline.thresholds
        self._is_additive = isinstance(pipeline.cases[0].component, AdditiveCases)
        self._siblings = draws.siblings

        def sources(stages: list[Stage], role: int, *versions: int) -> list[_Source]:
            return [
                _Source(layer, part, Stream(*key, role, layer, *versions)) for layer, part in stages
            ]

        self._cases = sources(pipeline.cases, CASE, draws.cases)
        self._readers = sources(pipeline.readers, READER, draws.readers)
        self._interactions = sources(pipeline.readers, READER_CASE, draws.cases, draws.readers)
        self._noise = sources(pipeline.noise, NOISE, pipeline.modality, draws.noise)

    def block(self, studies: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Draw each reader's readings in turn: the absent and present scores [case, study].

        They are on the pipeline's scale, and have yet to be rated at any thresholds.
        """
        absent = self.draw_cases(0, studies)
        present = self.draw_cases(1, studies)
        for _ in range(self.cell.n_readers):
            reader = self._draw_reader(studies)
            seen_absent = self._read(absent, 0, reader)
            seen_present = self._read(present, 1, reader)
            for _ in range(self.cell.k):
                yield self._perturb(seen_absent, 0, reader), self._perturb(seen_present, 1, reader)

    def readings(self, studies: int, lists: CaseLists) -> Iterator[Reading]:
        """Draw a block, and yield those of its readings that a layout has.

        The others are drawn too, so that a study's scores are the same in any layout.
        """
        k = self.cell.k
        for row, (absent, present) in enumerate(self.block(studies)):
            reader, reading = divmod(row, k)
            made = lists.of_reader.get(reader, ())
            if reading < len(made):
                yield Reading(absent, present, lists.distinct[made[reading]], len(made) / k)

    def estimate(
        self, estimand: Estimand, absent: np.ndarray, present: np.ndarray, window: slice
    ) -> tuple[np.ndarray, int]:
        """An estimand of drawn scores, for the studies in a window: numerators and a denominator.

        It takes the quickest way that the estimand offers.
        """
        counted = estimand.counted(absent, present, self.thresholds)
        if counted is not None:
            counts, denominator = counted
            return counts[window], denominator
        rescaled = estimand.rescaled(self.as_rated)
        if rescaled is not None:
            return rescaled.values(self.rated(absent), self.rated(present))[window], 1
        return estimand.values(self.scores(absent[:, window]), self.scores(present[:, window])), 1

    def reader_shifts(self, studies: int) -> np.ndarray:
        """[reader, truth, study]: what the normal model's readers add to every score of a truth.

        It takes the place of `block`, and is on the model's own scale.
        """
        shifts = np.zeros((self.cell.n_readers, 2, studies))
        for shift in shifts:
            for effects in self._draw_reader(studies).values():
                shift += effects[:2]  # one for each truth; any more are for the noise
        return shifts * self.pipeline.score_unit

    def _draw_reader(self, studies: int) -> dict[int, Any]:
        """One reader of each study, by layer."""
        return {layer: part.draw(rng, studies) for layer, part, rng in self._readers}

    def skip(self, blocks: int, studies: int) -> None:
        for _ in range(blocks):
            deque(self.block(studies), maxlen=0)

    def rated(self, drawn: np.ndarray) -> np.ndarray:
        """What `block` drew, on a scale that has the order of the study's scores."""
        return drawn if self.thresholds is None else rate(drawn, self.thresholds)

    def as_rated(self, score: float) -> float:
        """One of the study's scores, on the scale of `rated`."""
        return self.pipeline.as_drawn(score).item() if self.thresholds is None else score

    def scores(self, drawn: np.ndarray) -> np.ndarray:
        """What `block` drew, as ratings or on the model's own scale."""
        pipeline = self.pipeline
        if self.thresholds is not None or (pipeline.score_unit == 1 and pipeline.offset == 0):
            return self.rated(drawn)
        scores = np.multiply(drawn, pipeline.score_unit, dtype=np.float64)
        if pipeline.offset:
            scores += pipeline.offset
        return scores

    def draw_cases(self, truth: int, studies: int) -> np.ndarray:
        """[case, study, ...]: the shared layer's cases, plus any of the modality's own."""
        shape = (self.cell.n1 if truth else self.cell.n0, studies)
        layers = [self._draw(part, rng, truth, shape) for _, part, rng in self._cases]
        if len(layers) == 1:
            return layers[0]
        shared, own = layers
        if shared.shape != own.shape:
            shapes = f"{shared.shape[2:]} and {own.shape[2:]}"
            raise InputError(f"shared and own cases are added, but have the shapes {shapes}")
        return shared + own

    def _draw(self, part: Any, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        if self._siblings and getattr(part, "per_patient", 1) > 1:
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

    def _perturb(self, seen: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        """The scores of one reading: what the reader sees, with fresh noise."""
        if not self._noise:
            _require_scores(seen)
            return seen
        factors = [
            part.noise_scale(reader[layer])
            for layer, part, _ in self._readers
            if getattr(part, "noise_spread", 0)
        ]
        factor = math.prod(factors, start=1.0)
        scores = seen
        if self._is_additive:  # each noise then scales its own draws, in the same pass
            last_layer = reader[max(reader)] if reader else None
            for _, part, rng in self._noise:
                scores = part.add(rng, scores, truth, last_layer, factor)
            return scores
        # A noise is handed the reader of its own layer, or else the shared one, or else any.
        fallback = reader.get(SHARED, next(iter(reader.values()), None))
        for layer, part, rng in self._noise:
            if not part.takes_vectors:
                _require_scores(scores)
            scores = part.perturb(rng, scores, truth, reader.get(layer, fallback))
        _require_scores(scores)
        if factors:
            return seen + factor * (scores - seen)
        return scores


def _require_scores(values: np.ndarray) -> None:
    if values.ndim != 2:
        raise InputError(
            f"each case has the shape {values.shape[2:]}, and no readers component turns it into "
            "one score"
        )
