"""Brings work to its goals: cuts it into tasks, and merges what comes back in a fixed order."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing

from mcsim.runs.execution.progress import progress_bar
from mcsim.runs.execution.tasks import Outcome, WorkerLost, run_task
from mcsim.runs.execution.workers import Pool
from mcsim.simulation.family import Family, Span
from mcsim.simulation.work import Work, cost_left, shared_spans

_TASK_SECONDS = 0.2
_SECONDS_WORTH_A_POOL = 2.5  # starting workers takes about half of this
_DRIVER_SECONDS_A_TASK = 0.005  # generous; more workers get longer tasks, so that it keeps up
_MOST_TALLIES = 1000  # from one task
_TRIES = 3  # in a row, when workers are lost

Bundle = list[tuple[list[Work], Span]]
"""The spans of one task, each with the works that its tallies go to."""


def _as_tasks(bundles: Iterator[Bundle], sent: deque[Bundle]) -> Iterator[list[Span]]:
    """Each bundle's spans. The bundle waits in `sent` for their outcome."""
    for bundle in bundles:
        sent.append(bundle)
        yield [span for _, span in bundle]


class Driver:
    def __init__(
        self,
        works: list[Work],
        pool: Pool,
        progress: bool,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._works = works
        self._pool = pool
        self._on_progress = on_progress
        # A pace is the seconds that a nominal nanosecond of cost really takes.
        self._pace = 1e-7  # cautious until it has been measured
        self._local_paces = deque([1e-9], maxlen=2)
        self._left = cost_left(works)
        self._uses_pool = pool.remote
        self._losses = 0
        self._bar = progress_bar(self._left, progress)

    def run(self) -> None:
        with self._bar:
            while self._left:
                try:
                    self._run_pass()
                except WorkerLost:
                    self._losses += 1
                    if self._losses == _TRIES:
                        raise
                self._left = cost_left(self._works)
                self._bar.total = self._bar.n + self._left

    def _task_seconds(self) -> float:
        workers = self._pool.size if self._uses_pool else 1
        return max(_TASK_SECONDS, _DRIVER_SECONDS_A_TASK * (workers - 1))

    def _run_pass(self) -> None:
        """Run the next span of each work. One that has a precision to reach may then want more."""
        sent: deque[Bundle] = deque()  # this pass's own, as a failed pass's thread may linger
        spans = shared_spans([(work, work.next_studies()) for work in self._works if not work.done])
        tasks = _as_tasks(self._bundles(spans), sent)
        # Work starts here: short runs need no pool, and workers find the kernels compiled.
        while not self._uses_pool:
            task = next(tasks, None)
            if task is None:
                return
            self._receive(sent.popleft(), run_task(task))
            self._local_paces.append(self._pace)
            pace = min(self._local_paces)  # the lower of two, as one may include compiling
            self._uses_pool = self._left * pace > _SECONDS_WORTH_A_POOL and self._pool.size > 1
        with closing(self._pool.run(tasks)) as outcomes:
            for outcome in outcomes:
                self._receive(sent.popleft(), outcome)

    def _bundles(self, spans: Bundle) -> Iterator[Bundle]:
        """Tasks of about equal length: pieces of long spans, and bundles of short ones."""
        bundle: Bundle = []
        seconds = 0.0
        tallies = 0
        for works, span in spans:
            family = span.family
            for start, stop in span.chunks():
                if any(work.done for work in works):
                    works = [work for work in works if not work.done]
                    if not works:
                        break
                    family = Family(tuple(work.job for work in works))
                piece = Span(family, start, stop)
                seconds += self._pace * piece.cost
                tallies += len(works)
                if bundle and bundle[-1][0] is works:
                    _, earlier = bundle.pop()
                    piece = Span(family, earlier.start, stop)
                bundle.append((works, piece))
                if seconds >= self._task_seconds() or tallies >= _MOST_TALLIES:
                    yield bundle
                    bundle = []
                    seconds = 0.0
                    tallies = 0
        if bundle:
            yield bundle

    def _receive(self, bundle: Bundle, outcome: Outcome) -> None:
        tallies, seconds = outcome
        for (works, _), chunks in zip(bundle, tallies, strict=True):
            for chunk in chunks:
                for work, tally in zip(works, chunk, strict=True):
                    work.accept(tally)
        cost = sum(span.cost for _, span in bundle)
        self._pace = seconds / cost
        self._left = max(self._left - cost, 0)
        self._losses = 0
        self._bar.update(min(cost, self._bar.total - self._bar.n))
        self._on_progress()
