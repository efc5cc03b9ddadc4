"""A job on its way to its goal."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mcsim.simulation.goals import Goal, Replicates
from mcsim.simulation.job import Job
from mcsim.simulation.tally import Tally


class Span(NamedTuple):
    """A job's studies from the start of a chunk up to some study."""

    job: Job
    start: int
    stop: int

    @property
    def cost(self) -> float:
        return (self.stop - self.start) * self.job.cost

    def run(self) -> list[Tally]:
        size = self.job.chunk_studies
        return [
            self.job.run_chunk(start // size, min(size, self.stop - start))
            for start in range(self.start, self.stop, size)
        ]


@dataclass
class Work:
    job: Job
    goal: Goal
    tag: str = ""
    """Tells apart works that take one job to different goals in the same run."""
    whole: Tally = field(init=False)
    """The whole chunks so far, from which a longer run carries on."""
    tally: Tally = field(init=False)
    """The same, and any last part of a chunk."""
    wanted: int = field(init=False)
    """How many studies the goal asks for, judging by the tally."""

    def __post_init__(self) -> None:
        self.whole = self.job.empty_tally()
        self.tally = self.whole
        self.wanted = self.goal.wanted(self.tally)

    @property
    def key(self) -> str:
        return f"{self.job.key}-{type(self.goal).__name__}{self.tag}"

    @property
    def exact(self) -> bool:
        """Whether the number of studies is set in advance."""
        return isinstance(self.goal, Replicates)

    @property
    def done(self) -> bool:
        return self.tally.count >= self.wanted

    @property
    def cost_left(self) -> float:
        return 0 if self.done else (self.wanted - self.whole.count) * self.job.cost

    def next_span(self) -> Span:
        start = self.whole.count
        if self.exact:
            return Span(self.job, start, self.wanted)
        # Early estimates of the need are rough, so do not run far past what has been seen.
        stop = min(self.wanted, 32 * start) if start else self.wanted
        chunks = math.ceil(stop / self.job.chunk_studies)
        return Span(self.job, start, chunks * self.job.chunk_studies)

    def accept(self, chunk: Tally) -> None:
        """Take the next chunk, unless the goal is already met."""
        if self.done:
            return
        merged = self.whole.merged(chunk)  # a copy, so that an interrupt never sees half a merge
        if merged.count % self.job.chunk_studies == 0:
            self.whole = merged
        self.tally = merged
        self.wanted = self.goal.wanted(merged)

    def state(self) -> np.ndarray:
        """What `resume` needs, as one array."""
        return np.append(self.whole.flat(), self.tally.flat())

    def resume(self, state: np.ndarray) -> None:
        """Carry on from a stored state, if it is further on and has not overshot."""
        whole, tally = map(self.whole.from_flat, state.reshape(2, -1))
        is_behind = whole.count < self.whole.count
        has_overshot = self.exact and whole.count > self.wanted
        if self.done or is_behind or has_overshot:
            return
        self.whole = whole
        # A part of a chunk cannot be extended, so it is of use only if it ends the work.
        is_finished = self.exact and tally.count == self.wanted
        self.tally = tally if is_finished else whole
        self.wanted = self.goal.wanted(self.tally)
