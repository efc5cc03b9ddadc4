"""A family: jobs whose cells differ only in N_R and K, so that one draw serves them all."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.job import Job
from mcsim.simulation.supply import drawing_cost
from mcsim.simulation.tally import Tally

MOST_JOBS = 256
"""In one family, whose estimates are all in memory together."""


def kinship(job: Job) -> Hashable:
    """Jobs may form a family if this is the same for all."""
    measurement = job.measurement
    cell = job.cell
    sizes = (cell.n0, cell.n1) if measurement.design.crossed else cell
    return job.model, measurement.kin, job.seed, sizes


@dataclass(frozen=True)
class Family:
    jobs: tuple[Job, ...]

    @cached_property
    def nest(self) -> Nest:
        return Nest(tuple(job.cell for job in self.jobs))

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds for one study of every job."""
        if len(self.jobs) == 1:
            return self.jobs[0].cost
        dearest = max(self.jobs, key=lambda job: job.cost)
        drawing = drawing_cost(dearest.model, self.nest)
        if dearest.measurement.is_by_reading:
            return dearest.cost * drawing / dearest.drawing_cost
        return drawing + sum(job.cost - job.drawing_cost for job in self.jobs)

    def run_chunk(self, start: int, stop: int) -> list[Tally]:
        """Each job's tally of these studies."""
        first = self.jobs[0]
        tallies = [job.empty_tally() for job in self.jobs]
        kin = [job.measurement for job in self.jobs]
        for supply in first.supplies(start, stop, self.nest):
            # A study's fold follows from its stream alone, since jobs may differ in their chunks.
            numbers = [sum(supply.key) + supply.start] * len(kin)
            for index, values in first.measurement.measure_kin(supply, kin):
                if supply.fold is not None:
                    tallies[index].add_of_one_mask(values, supply.fold)
                    continue
                tallies[index].deal(values, numbers[index])
                numbers[index] += values.shape[-1]
                tallies[index].add(values, earlier=start)
        return tallies


class Span(NamedTuple):
    """A family's studies from the start of a chunk up to some study."""

    family: Family
    start: int
    stop: int

    @property
    def cost(self) -> float:
        return (self.stop - self.start) * self.family.cost

    def chunks(self) -> Iterator[tuple[int, int]]:
        start = self.start
        while start < self.stop:
            stop = min(self.family.jobs[0].end_of_chunk(start), self.stop)
            yield start, stop
            start = stop

    def run(self) -> list[list[Tally]]:
        """[chunk, job]"""
        return [self.family.run_chunk(start, stop) for start, stop in self.chunks()]
