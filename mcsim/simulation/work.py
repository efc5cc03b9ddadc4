"""A job on its way to its goal."""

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

    def __post_init__(self) -> None:
        self.whole = self.tally = self.job.empty_tally()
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
        start, size = self.whole.count, self.job.chunk_studies
        if self.exact:
            return Span(self.job, start, self.wanted)
        # Early estimates of the need are rough, so do not run far past what has been seen.
        stop = min(self.wanted, 32 * start) if start else self.wanted
        return Span(self.job, start, -(-stop // size) * size)

    def accept(self, chunk: Tally) -> None:
        """Take the next chunk, unless the goal is already met."""
        if self.done:
            return
        merged = self.whole.merged(chunk)  # a copy, so that an interrupt never sees half a merge
        if merged.count % self.job.chunk_studies == 0:
            self.whole = merged
        self.tally, self.wanted = merged, self.goal.wanted(merged)

    def state(self) -> np.ndarray:
        return np.append(self.whole.flat(), self.tally.flat())

    def resume(self, state: np.ndarray) -> None:
        """Carry on from a stored state, if it is further on and has not overshot."""
        whole, tally = map(self.whole.from_flat, state.reshape(2, -1))
        if (
            whole.count < self.whole.count
            or self.done
            or (self.exact and whole.count > self.wanted)
        ):
            return
        self.whole = whole
        self.tally = tally if self.exact and tally.count == self.wanted else whole
        self.wanted = self.goal.wanted(self.tally)
