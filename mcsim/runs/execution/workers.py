"""Where tasks run: local worker processes, or a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

lazy import joblib
lazy import psutil
lazy from joblib.externals.loky import BrokenProcessPool

from mcsim.common import limits
from mcsim.common.files import PathLike
from mcsim.errors import InputError, keyword
from mcsim.runs.execution.cluster import open_cluster
from mcsim.runs.execution.tasks import Outcome, WorkerLost, packed, run_packed
from mcsim.simulation.family import Span

# SLURM, PBS and Grid Engine. They do not always pin a job to the cores that they gave it.
_ALLOCATIONS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "NSLOTS")


class Pool(Protocol):
    remote: bool
    """Whether every task goes to it. Otherwise a short run does without it."""

    @property
    def size(self) -> int: ...

    def run(self, tasks: Iterable[list[Span]]) -> Generator[Outcome]:
        """The tasks' outcomes, in order."""


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and die with it."""

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class LocalPool:
    remote = False

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs

    @cached_property
    def size(self) -> int:
        if self._jobs:
            return self._jobs
        given = [os.environ.get(name, "") for name in _ALLOCATIONS]
        allocated = [int(count) for count in given if count.isdecimal() and int(count) > 0]
        return min([joblib.cpu_count(), *allocated])

    def run(self, tasks: Iterable[list[Span]]) -> Generator[Outcome]:
        calls = (joblib.delayed(run_packed)(*packed(task)) for task in tasks)
        following = {"initializer": _follow_parent, "initargs": (os.getpid(),)}
        with joblib.parallel_config("loky", **following), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # about tasks dropped on a stop
            parallel = joblib.Parallel(self.size, return_as="generator", batch_size=1)
            try:
                yield from parallel(calls)
            except BrokenProcessPool as error:
                raise WorkerLost("a worker process died, perhaps for lack of memory") from error


@contextmanager
def open_pool(jobs: int | None, scheduler: PathLike | None) -> Iterator[Pool]:
    if jobs not in (None, -1, *range(1, limits.JOBS + 1)):
        raise InputError(
            f"{keyword('jobs')} must be from 1 to {limits.JOBS}, or -1 for all cores, not {jobs!r}"
        )
    if scheduler is None:
        yield LocalPool(None if jobs in (None, -1) else int(jobs))
    else:
        with open_cluster(scheduler) as pool:
            yield pool
