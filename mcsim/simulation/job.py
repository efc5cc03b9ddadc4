"""A job: one measurement on the studies of one model and size.

Studies are drawn in blocks, and each round of whole blocks has random streams of its own. Both
sizes follow from the model and the cell alone, so the studies depend on neither the workers, nor
the replicates asked for, nor what is measured. A chunk is the piece of work that yields a tally.
"""

from dataclasses import dataclass
from functools import cached_property

from mcsim.common.plugins.identity import digest
from mcsim.kernels.simd import LANES, odd_vectors
from mcsim.model.model import Model
from mcsim.model.pipeline import pipelines, values_per_case
from mcsim.model.stages import Noise
from mcsim.model.stream import STREAM_VERSION
from mcsim.simulation.measurement import PROBE, Measurement
from mcsim.simulation.supply import Supply
from mcsim.simulation.tally import Tally
from mcsim.stats.design import Cell

_ROUND_NANOSECONDS = 25e6
_LONGEST_CHUNK = 20  # in rounds' drawing times; a shorter chunk would redraw too much
_CACHED_VALUES = 200_000  # in one reading of a block: hides the Python calls, yet stays in cache
_MOST_STUDIES = 8192 + LANES
_MOST_VALUES = 1 << 24
_SLOWEST_SCORE_FOR_LANES = 2000  # nanoseconds; beyond it, small blocks matter more than ranking


@dataclass(frozen=True)
class Job:
    model: Model
    cell: Cell
    measurement: Measurement
    seed: int

    @cached_property
    def key(self) -> str:
        """Equal keys mean equal numbers."""
        identity = self.measurement.identity
        return digest([STREAM_VERSION, self.model.digest, self.cell, identity, self.seed])

    @cached_property
    def _drawing_cost(self) -> float:
        noise = Noise.MERGED if self.cell.k == 1 else Noise.APART
        return sum(pipeline.cost(self.cell) for pipeline in pipelines(self.model, noise))

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds a study."""
        return self.measurement.cost(self._drawing_cost, self.model, self.cell)

    @cached_property
    def _stream_cost(self) -> float:
        """The cost that sizes blocks and rounds.

        The sweep's studies must not depend on what is measured. A probe's are its own, so its
        rounds can allow for the time that measuring takes.
        """
        return self.cost if self.measurement.purpose == PROBE else self._drawing_cost

    @cached_property
    def _reading_values(self) -> int:
        """How many numbers one reading of one study holds."""
        return (self.cell.n0 + self.cell.n1) * values_per_case(self.model)

    @cached_property
    def _held_values(self) -> int:
        return self.measurement.held_values(self.model, self.cell)

    @property
    def values_in_memory(self) -> int:
        """Roughly how many numbers a worker holds."""
        kept = min(self.block_studies, self.chunk_studies)
        return 4 * self._reading_values * self.block_studies + self._held_values * kept

    @cached_property
    def block_studies(self) -> int:
        n_readers, n0, n1, k = self.cell
        scores = n_readers * k * (n0 + n1)
        room = _MOST_VALUES // (4 * self._reading_values)
        if room < LANES or self._stream_cost > _SLOWEST_SCORE_FOR_LANES * scores:
            return 1
        in_cache = _CACHED_VALUES // self._reading_values
        quarter_round = _ROUND_NANOSECONDS / self._stream_cost / 4
        return odd_vectors(min(in_cache, quarter_round, room, _MOST_STUDIES))

    @cached_property
    def round_studies(self) -> int:
        blocks = int(_ROUND_NANOSECONDS / (self._stream_cost * self.block_studies))
        return self.block_studies * max(1, blocks)

    @cached_property
    def chunk_studies(self) -> int:
        """A round, or less if the measurement is too slow or too large to take one at a time."""
        drawing = max(self._drawing_cost * self.round_studies, _ROUND_NANOSECONDS)
        studies = min(self.round_studies, int(_LONGEST_CHUNK * drawing / self.cost))
        if self._held_values * self.block_studies > _MOST_VALUES:
            studies = min(studies, _MOST_VALUES // self._held_values)
        for step in (self.block_studies, LANES):
            if studies >= step:
                return studies // step * step
        return max(studies, 1)

    def empty_tally(self) -> Tally:
        return Tally.empty(*self.measurement.shape(self.model), self.measurement.bins)

    def supplies(self, start: int, stop: int) -> list[Supply]:
        """The job's studies from `start` up to `stop`, as one supply for each round."""
        size = self.round_studies
        supplies = []
        for first in range(start // size * size, stop, size):
            round_words = divmod(first // size, 1 << 32)  # two, so all keys have one length
            key = (self.seed, self.measurement.purpose, *self.cell, *round_words)
            within_round = max(start - first, 0), min(stop - first, size)
            supplies.append(Supply(self.model, self.cell, key, self.block_studies, *within_round))
        return supplies

    def run_chunk(self, chunk: int, studies: int) -> Tally:
        """The tally of so many studies, from the start of a chunk."""
        tally = self.empty_tally()
        start = chunk * self.chunk_studies
        for supply in self.supplies(start, start + studies):
            for values in self.measurement.measure(supply):
                tally.add(values)
        return tally
