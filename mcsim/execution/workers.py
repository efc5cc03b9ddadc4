"""Where tasks run: this process, local worker processes, or a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import cloudpickle
import numpy as np

from mcsim import __version__
from mcsim.common import limits
from mcsim.common.blas import one_blas_thread
from mcsim.errors import InputError, RunError
from mcsim.model.stream import STREAM_VERSION
from mcsim.simulation.work import Span

Outcome = tuple[list[list[np.ndarray]], float]
"""The chunk tallies of each span, and the seconds that they took."""

_QUEUED_ON_A_CLUSTER = 500  # so that workers who join late find work
_VERSION = f"mcsim {__version__} (streams {STREAM_VERSION})"


class WorkerLost(RunError):
    """A worker died. Its tasks can be tried again."""


@cache
def _keep_freed_memory() -> None:
    """Once it has freed a large array, glibc keeps blocks' memory and stops faulting it in anew."""
    np.empty(30 << 20, np.uint8)


def run_task(spans: list[Span]) -> Outcome:
    _keep_freed_memory()
    with one_blas_thread():
        start = time.perf_counter()
        return [span.run() for span in spans], time.perf_counter() - start


def _run_remote(version: str, payload: bytes) -> Outcome:
    if version != _VERSION:
        raise RunError(f"a worker has {_VERSION}, but this run needs {version}")
    return run_task(cloudpickle.loads(payload))


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and die with it."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Pool:
    """Runs tasks elsewhere through joblib, and returns their outcomes in order."""

    def __init__(self, jobs: int | None, client: Any = None) -> None:
        self._jobs, self._client = jobs, client

    @property
    def remote(self) -> bool:
        return self._client is not None

    @property
    def size(self) -> int:
        import joblib

        if self.remote:
            return max(1, sum(self._client.nthreads().values()))
        return self._jobs or joblib.cpu_count()

    def run(self, tasks: Iterable[list[Span]]) -> Generator[Outcome, None, None]:
        import joblib
        from joblib.externals.loky import BrokenProcessPool

        backend: dict[str, Any] = {"backend": "dask", "wait_for_workers_timeout": 3600}
        if not self.remote:
            backend = {"backend": "loky", "initializer": _follow_parent, "initargs": (os.getpid(),)}
        ahead = max(2 * self.size, _QUEUED_ON_A_CLUSTER * self.remote)
        calls = (joblib.delayed(_run_remote)(_VERSION, cloudpickle.dumps(task)) for task in tasks)
        with joblib.parallel_config(**backend), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # about tasks dropped on a stop
            # With n_jobs = 1, joblib would work in this process.
            parallel = joblib.Parallel(
                max(2, self.size), return_as="generator", batch_size=1, pre_dispatch=ahead
            )
            try:
                yield from parallel(calls)
            except BrokenProcessPool as error:
                raise WorkerLost("a worker process died, perhaps for lack of memory") from error
            except (InputError, RunError, MemoryError):
                raise
            except Exception as error:
                if not self.remote:
                    raise
                raise WorkerLost(f"the cluster failed: {type(error).__name__}: {error}") from error


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None) -> Iterator[Pool]:
    if jobs not in (None, -1, *range(1, limits.JOBS + 1)):
        raise InputError(f"jobs must be from 1 to {limits.JOBS}, or -1 for all cores, not {jobs!r}")
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(_connect(scheduler))
        yield Pool(None if jobs in (None, -1) else int(jobs), client)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a scheduler needs Dask: install mcsim with its [dask] extra") from error
    try:
        return Client(address, timeout=10)
    except ValueError as error:
        raise InputError(f"'{address}' is no scheduler address: {error}") from error
    except OSError as error:
        raise RunError(f"no Dask scheduler answers at {address}") from error
