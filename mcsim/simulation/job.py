"""A job: one measurement on the studies of one model and size.

The studies depend on neither the workers, nor the replicates asked for, nor what is measured, nor
the other cells. A chunk is the piece of work that yields a tally.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mcsim.common.plugins.identity import digest
from mcsim.model.model import Model
from mcsim.model.pipeline import values_per_case
from mcsim.model.stream import STREAM_VERSION
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.measurement import PROBE, Measurement
from mcsim.simulation.rounds import Rounds, rounds_of
from mcsim.simulation.supply import Supply, drawing_cost
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import FOLDS
from mcsim.simulation.whole_studies import studies_in_batch
from mcsim.stats.design import Cell

# A slow measurement's chunks start smaller than rounds do, and grow more slowly.
_FIRST_SLOW_VALUES = 1 << 15  # in one reading of all its studies
_SLOW_GROWTH = 32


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
    def drawing_cost(self) -> float:
        return drawing_cost(self.model, Nest.of(self.cell))

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds a study. They decide how chunks are bundled, and change no number."""
        return self.measurement.cost(self.drawing_cost, self.model, self.cell)

    @property
    def _cases(self) -> int:
        drawn = self.model.drawn_cell(self.cell)
        return drawn.n0 + drawn.n1

    @property
    def n_masks(self) -> int:
        """How many a round has. With missing reads, each fold gets a new one."""
        return FOLDS if self.measurement.design.missing else 1

    @cached_property
    def rounds(self) -> Rounds:
        is_probe = self.measurement.purpose == PROBE
        return rounds_of(self.model, self._cases).dealt_to(self.n_masks, is_probe)

    @property
    def block_studies(self) -> int:
        return self.rounds.in_units(self.rounds.block) // self.n_masks

    @property
    def values_in_memory(self) -> int:
        """Roughly how many numbers a worker holds."""
        drawn = 4 * self._cases * values_per_case(self.model) * self.block_studies
        held = self.measurement.held_values(self.model, self.cell)
        if not held:
            return drawn
        in_batch = studies_in_batch(self.measurement, self.model, self.cell)
        return drawn + held * min(self.block_studies, in_batch)

    def end_of_chunk(self, start: int) -> int:
        """A chunk is a round, or a part of one if the measurement is slow."""
        studies = self.rounds.around(start)
        if not self.measurement.is_slow:
            return studies.stop
        length = max(_FIRST_SLOW_VALUES / self._cases, start / _SLOW_GROWTH)
        return min(start + self.rounds.in_units(length), studies.stop)

    def empty_tally(self) -> Tally:
        measurement = self.measurement
        shape = measurement.shape(self.model)
        folds = measurement.folds, measurement.paired_folds
        return Tally.empty(*shape, measurement.bins, *folds, has_masks=self.n_masks > 1)

    def supplies(self, start: int, stop: int, nest: Nest | None = None) -> Iterator[Supply]:
        """Its studies from `start` up to `stop`, as one supply for each round and mask.

        The studies take their round's masks in turn. They serve all of a `nest` with its cell.
        """
        _, n0, n1, _ = self.cell
        masks = self.n_masks
        while start < stop:
            studies = self.rounds.around(start)
            round_words = divmod(studies.start, 1 << 32)  # two, so all keys have one length
            key = self.seed, self.measurement.purpose, n0, n1, *round_words
            for number in range(masks):
                own = studies[number::masks]
                first = bisect_left(own, start)
                end = bisect_left(own, stop)
                if first < end:
                    yield Supply(
                        self.model,
                        nest or Nest.of(self.cell),
                        key=key if masks == 1 else (*key, number),
                        block_studies=min(self.block_studies, len(own)),
                        start=first,
                        stop=end,
                        fold=None if masks == 1 else number,
                        design=self.measurement.design,
                    )
            start = studies.stop
