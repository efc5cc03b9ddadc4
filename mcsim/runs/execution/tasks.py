"""A task, as any worker runs it: some spans in, their chunks' tallies out."""

import time
from functools import cache
from typing import NamedTuple

import cloudpickle
import numpy as np

from mcsim import __version__
from mcsim.common.blas import one_blas_thread
from mcsim.errors import RunError
from mcsim.model.stream import STREAM_VERSION
from mcsim.simulation.family import Span
from mcsim.simulation.tally import Tally

_VERSION = f"mcsim {__version__} (streams {STREAM_VERSION})"


class Outcome(NamedTuple):
    tallies: list[list[list[Tally]]]
    """[span, chunk, job]"""
    seconds: float


class WorkerLost(RunError):
    """A worker died. Its tasks can be tried again."""


@cache
def _keep_freed_memory() -> None:
    """Free one large array. glibc then keeps the blocks' memory, and does not map it anew."""
    np.empty(30 << 20, np.uint8)


def run_task(spans: list[Span]) -> Outcome:
    _keep_freed_memory()
    with one_blas_thread():
        start = time.perf_counter()
        tallies = [span.run() for span in spans]
        return Outcome(tallies, time.perf_counter() - start)


def packed(spans: list[Span]) -> tuple[str, bytes]:
    """The arguments of `run_packed`. The version can be checked before anything is unpickled."""
    return _VERSION, cloudpickle.dumps(spans)


def run_packed(version: str, payload: bytes) -> Outcome:
    if version != _VERSION:
        raise RunError(f"a worker has {_VERSION}, but this run needs {version}")
    return run_task(cloudpickle.loads(payload))
