"""Tasks on a Dask cluster. Dask's own configuration supplies any TLS keys."""

import itertools
import json
import os
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mcsim.common.files import PathLike, real_path
from mcsim.errors import InputError, RunError
from mcsim.runs.execution.tasks import Outcome, WorkerLost, packed, run_packed
from mcsim.simulation.family import Span

_QUEUED = 500  # so that workers who join late find work
_RECOUNT_SECONDS = 5
_FILE_SECONDS = 60
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 3600


class ClusterPool:
    """Tasks go straight to Dask. joblib would keep them here while a cluster has one worker."""

    remote = True

    def __init__(self, client: Any) -> None:
        self._client = client
        self._size = 1
        self._counted_at = -float("inf")

    @property
    def size(self) -> int:
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._size = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._size

    def run(self, tasks: Iterable[list[Span]]) -> Generator[Outcome]:
        client = self._client
        waiting: deque[Any] = deque()
        futures = (client.submit(run_packed, *packed(task), pure=False) for task in tasks)
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            while True:
                room = max(_QUEUED + 2 * self.size - len(waiting), 0)
                waiting.extend(itertools.islice(futures, room))
                if not waiting:
                    return
                yield waiting.popleft().result()
        except InputError, RunError, MemoryError:
            raise
        except Exception as error:
            raise WorkerLost(f"the cluster failed: {type(error).__name__}: {error}") from error
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.cancel(list(waiting))


def _address(scheduler: PathLike) -> str:
    """An address as it is, or the one in a scheduler file, which may be about to appear."""
    file = real_path(scheduler)
    if not (file.suffix == ".json" or file.is_file()):
        return os.fspath(scheduler)
    deadline = time.monotonic() + _FILE_SECONDS
    while True:
        try:
            return str(json.loads(file.read_bytes())["address"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            if time.monotonic() > deadline:
                raise RunError(f"{scheduler}: no Dask scheduler has written its address") from error
            time.sleep(0.2)


@contextmanager
def open_cluster(scheduler: PathLike) -> Iterator[ClusterPool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a scheduler needs Dask: install mcsim with its [dask] extra") from error
    address = _address(scheduler)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"'{address}' is no scheduler address: {error}") from error
    except (OSError, RuntimeError, TypeError) as error:
        message = f"no Dask scheduler answers at {address}"
        if address.startswith("tls:"):
            message += "; are Dask's TLS keys set?"
        raise RunError(message) from error
    with client:
        yield ClusterPool(client)
