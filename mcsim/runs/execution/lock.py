"""One run at a time at each output path, on any file system."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from mcsim.errors import InputError, RunError

_BEAT_SECONDS = 5
_STALE_SECONDS = 60


@contextmanager
def locked(path: Path, shown: str) -> Iterator[None]:
    """Hold the lock file `path`. `shown` names the output in messages."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_kernel_lock(path) if _has_flock(path) else _marker_lock(path))
        except (Timeout, FileExistsError) as error:
            raise RunError(f"{shown}: another run is writing to this path") from error
        except OSError as error:
            raise InputError(f"{shown}: cannot be written: {error.strerror}") from error
        yield


def _has_flock(path: Path) -> bool:
    """Whether the file system can lock files. Many on clusters are mounted without that."""
    if os.name == "nt":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=path.parent) as trial:
        try:
            fcntl.flock(trial, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@contextmanager
def _kernel_lock(path: Path) -> Iterator[None]:
    with FileLock(path, blocking=False):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _is_abandoned(path: Path) -> bool:
    """Whether the marker's run has died: here by its process, elsewhere by its silence."""
    try:
        host, _, process = path.read_text("utf-8").rpartition(" ")
        if host == socket.gethostname() and not psutil.pid_exists(int(process)):
            return True
        return time.time() - path.stat().st_mtime > _STALE_SECONDS
    except FileNotFoundError, ValueError:
        return False


@contextmanager
def _marker_lock(path: Path) -> Iterator[None]:
    """A file that only one run can create, and that its run touches every few seconds.

    filelock's lease expires only while a rival watches it. A run that was resubmitted to another
    node would therefore be refused, however long ago the first one died.
    """
    if _is_abandoned(path):
        path.unlink(missing_ok=True)
    with path.open("x", encoding="utf-8") as marker:
        marker.write(f"{socket.gethostname()} {os.getpid()}")
    released = threading.Event()

    def beat() -> None:
        while not released.wait(_BEAT_SECONDS):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        path.unlink(missing_ok=True)
