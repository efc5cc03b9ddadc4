"""A job: one measurement on studies of one model and size, cut into chunks of whole blocks.

Block and chunk sizes follow from the job alone, and each chunk has its own random streams. So the
numbers depend on neither the number of workers nor the number of replicates asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mcsim.data.design import Cell
from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.model.pipeline import pipelines, values_per_case
from mcsim.model.stream import STREAM_VERSION
from mcsim.plugins.identity import digest
from mcsim.simulation.sampler import Source
from mcsim.simulation.tally import Tally

SWEEP, PILOT, TRUTH, DIAGNOSIS = range(4)
"""What a random stream is for. Streams for different purposes are independent."""

_CHUNK_NANOSECONDS = 25e6
_CACHED_VALUES = 200_000  # in one reading of a block: hides the Python calls, yet stays in cache
_MOST_STUDIES = 8192 + LANES
_MOST_VALUES = 1 << 24
_SLOWEST_SCORE_FOR_LANES = 2000  # nanoseconds; beyond it, small blocks matter more than ranking


class Measurement:
    """What is computed from each study."""

    purpose: ClassVar[int] = SWEEP

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        """[groups, quantities, studies] for one block after another."""
        raise NotImplementedError

    def shape(self, model: Model) -> tuple[int, int]:
        raise NotImplementedError

    def identity(self) -> Any:
        return type(self).__name__

    def cost(self, sampling: float, model: Model, cell: Cell) -> float:
        """Rough nanoseconds a study, given those for sampling it."""
        return sampling

    def held_values(self, model: Model, cell: Cell) -> int:
        """How many numbers of one study it keeps in memory."""
        return 0


def pilot_shape(model: Model, terms: int) -> tuple[int, int]:
    """One group: each modality's mean, then the terms of each pair of modalities."""
    return 1, len(model.own_layers) + terms * len(model.pairs)


@dataclass(frozen=True)
class Job:
    model: Model
    cell: Cell
    measurement: Measurement
    seed: int

    @cached_property
    def key(self) -> str:
        """Equal keys mean equal numbers."""
        parts = self.model.digest, self.cell, self.measurement.identity(), self.seed
        return digest([STREAM_VERSION, *parts])

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds a study."""
        stages = pipelines(self.model, ranks_only=True, one_reading=self.cell.k == 1)
        sampling = sum(pipeline.cost(self.cell) for pipeline in stages)
        return self.measurement.cost(sampling, self.model, self.cell)

    @cached_property
    def _reading_values(self) -> int:
        return (self.cell.n0 + self.cell.n1) * values_per_case(self.model)

    @cached_property
    def study_values(self) -> int:
        """Roughly how many numbers are in memory for each study of a block."""
        return 4 * self._reading_values + self.measurement.held_values(self.model, self.cell)

    @cached_property
    def block_studies(self) -> int:
        n_readers, n0, n1, k = self.cell
        room = _MOST_VALUES // self.study_values
        if room < LANES or self.cost > _SLOWEST_SCORE_FOR_LANES * n_readers * k * (n0 + n1):
            return 1
        wanted = min(_CACHED_VALUES // self._reading_values, _CHUNK_NANOSECONDS / self.cost / 4)
        vectors = int(min(wanted, room, _MOST_STUDIES)) // LANES
        return LANES * max(1, vectors - 1 | 1)  # an odd number spreads rows over the cache's sets

    @cached_property
    def chunk_studies(self) -> int:
        blocks = int(_CHUNK_NANOSECONDS / (self.cost * self.block_studies))
        return self.block_studies * max(1, blocks)

    def empty_tally(self) -> Tally:
        return Tally.empty(*self.measurement.shape(self.model))

    def source(self, chunk: int) -> Source:
        key = (self.seed, self.measurement.purpose, *self.cell, *divmod(chunk, 1 << 32))
        return Source(self.model, self.cell, key, self.block_studies)

    def run_chunk(self, chunk: int, studies: int) -> Tally:
        """The tally of a chunk's first `studies` studies."""
        tally = self.empty_tally()
        blocks = self.measurement.blocks(self.source(chunk))
        for left in range(studies, 0, -self.block_studies):
            tally.add(next(blocks), min(left, self.block_studies))
        return tally
