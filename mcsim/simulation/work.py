"""A job on its way to its goal."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from mcsim.simulation.family import MOST_JOBS, Family, Span, kinship
from mcsim.simulation.goals import Goal, Replicates
from mcsim.simulation.job import Job
from mcsim.simulation.tally import Tally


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
        self._ask_goal()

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

    def _ask_goal(self) -> None:
        """A goal that is not exact is met only at the end of a round, whatever the chunks are."""
        self.wanted = self.goal.wanted(self.tally)
        if not self.exact:
            last = max(self.wanted, self.tally.count, 1) - 1
            self.wanted = self.job.rounds.around(last).stop

    def next_studies(self) -> range:
        start = self.whole.count
        if self.exact or not start:
            return range(start, self.wanted)
        # Early estimates of the need are rough, so do not run far past what has been seen.
        return range(start, min(self.wanted, self.job.rounds.around(32 * start).stop))

    def accept(self, chunk: Tally) -> None:
        """Take the next chunk, unless the goal is already met."""
        if self.done:
            return
        merged = self.whole.merged(chunk)  # a copy, so that an interrupt never sees half a merge
        if merged.count == self.job.end_of_chunk(self.whole.count):
            self.whole = merged
        self.tally = merged
        if not self.exact:
            self._ask_goal()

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
        self._ask_goal()


def shared_spans(wanted: list[tuple[Work, range]]) -> list[tuple[list[Work], Span]]:
    """Spans that give each work its studies in order, and draw each study once for a family."""
    by_kinship = defaultdict(list)
    for work, studies in wanted:
        by_kinship[kinship(work.job)].append((work, studies))
    spans = []
    for kin in by_kinship.values():
        kin.sort(key=lambda member: member[0].job.cell)
        for members in itertools.batched(kin, MOST_JOBS, strict=False):
            edges = {edge for _, studies in members for edge in (studies.start, studies.stop)}
            for start, stop in itertools.pairwise(sorted(edges)):
                works = [work for work, studies in members if start in studies]
                if works:
                    family = Family(tuple(work.job for work in works))
                    spans.append((works, Span(family, start, stop)))
    return spans


def cost_left(works: list[Work]) -> float:
    """Rough nanoseconds until their goals are met, judging by their tallies so far."""
    wanted = [(work, range(work.whole.count, work.wanted)) for work in works if not work.done]
    return sum(span.cost for _, span in shared_spans(wanted))
