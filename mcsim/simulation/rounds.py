"""How a cell's studies are cut into rounds, each of which has random streams of its own.

The sizes follow from the kind of model and the numbers of cases alone. They start small and grow,
so a slow study needs no guess at its cost: no round is much more than an eighth of those before it.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.model.pipeline import is_drawn_singly, pipelines, values_per_case
from mcsim.simulation.drawing.compiled import strip_studies

MOST_VALUES = 1 << 24
"""How many numbers a worker may hold in one place."""

_GROWTH = 8
_DEALT_GROWTH = 2
_FIRST_SHARES = 4
_MOST_IN_FIRST_SHARE = 512
_PROBE_SHRINKAGE = 4
_MOST_STUDIES_IN_BLOCK = 1 << 14
# In one reading of all the studies. A block hides the Python calls, yet stays in cache.
_STAGED_BLOCK_VALUES = 200_000
_COMPILED_BLOCK_VALUES = 1 << 19
_FIRST_STAGED_VALUES = 1 << 12
_FIRST_COMPILED_VALUES = 1 << 18
_LARGEST_COMPILED_VALUES = 1 << 22


@dataclass(frozen=True)
class Rounds:
    """All sizes are in studies."""

    unit: int
    """Rounds and blocks are odd multiples of this: even ones crowd into few of the cache's sets."""
    first: float
    largest: float
    block: float
    """The most that are drawn at once."""
    growth: int = _GROWTH
    """A round is about this many times smaller than all those before it."""

    def in_units(self, studies: float) -> int:
        """The largest odd multiple of the unit up to so many studies, or else one unit."""
        units = max(1, int(studies) // self.unit)
        return self.unit * (units if units % 2 else units - 1)

    def dealt_to(self, parts: int, is_probe: bool) -> Rounds:
        """Those of studies that are dealt out to so many supplies.

        Each supply must have enough studies to hide its Python calls, but the fewer it has, the
        more masks a run sees. A probe stops only at the end of a round, so it starts smaller.
        """
        if parts == 1:
            return self
        first = parts * min(self.first / _FIRST_SHARES, _MOST_IN_FIRST_SHARE)
        if is_probe:
            first /= _PROBE_SHRINKAGE
        block = parts * self.block
        return Rounds(parts * self.unit, first, max(self.largest, block), block, _DEALT_GROWTH)

    @cached_property
    def _growing(self) -> list[int]:
        """Where each round starts, up to the first of full size."""
        starts = [0]
        while starts[-1] / self.growth < self.largest and self.first < self.largest:
            starts.append(starts[-1] + self.in_units(max(starts[-1] / self.growth, self.first)))
        return starts

    def around(self, study: int) -> range:
        """The round that holds a study."""
        starts = self._growing
        if study < starts[-1]:
            after = bisect_right(starts, study)
            return range(starts[after - 1], starts[after])
        size = self.in_units(self.largest)
        start = study - (study - starts[-1]) % size
        return range(start, start + size)


@lru_cache(maxsize=1024)
def _compiled_rounds(cases: int) -> Rounds:
    first = _FIRST_COMPILED_VALUES / cases
    block = min(_COMPILED_BLOCK_VALUES / cases, _MOST_STUDIES_IN_BLOCK)
    return Rounds(strip_studies(cases), first, _LARGEST_COMPILED_VALUES / cases, block)


@lru_cache(maxsize=1024)
def _staged_rounds(values: int) -> Rounds:
    """A round is one block, since what follows in its streams would depend on N_R and K."""
    block = min(_STAGED_BLOCK_VALUES / values, _MOST_STUDIES_IN_BLOCK)
    return Rounds(LANES, _FIRST_STAGED_VALUES / values, block, block)


def rounds_of(model: Model, cases: int) -> Rounds:
    if pipelines(model)[0].summed:
        return _compiled_rounds(cases)
    values = cases * values_per_case(model)
    if is_drawn_singly(model) or 4 * LANES * values > MOST_VALUES:
        return Rounds(unit=1, first=1, largest=1, block=1)
    return _staged_rounds(values)
