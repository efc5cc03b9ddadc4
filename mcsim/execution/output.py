"""A run's claim on its output path: the lock, the checkpoint and any earlier result."""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import xarray as xr
from filelock import FileLock, Timeout

from mcsim.common.files import replacing, writable
from mcsim.config.schema import Config
from mcsim.errors import InputError, RunError
from mcsim.execution.snapshot import Snapshot
from mcsim.plugins.identity import digest
from mcsim.results import storage
from mcsim.simulation.plan import Plan

_CHECKPOINT_SECONDS = 2.0
_ADVICE = "choose another output, or replace it with --force (force=True in Python)"


class Output:
    def __init__(self, path: str | os.PathLike[str], config: Config, force: bool) -> None:
        self._shown, self._path, self._force = os.fspath(path), writable(path), force
        # Named for the experiment, so that a different one leaves it alone.
        described = config.describe()
        settings = [described.get(key) for key in ("seed", "design", "decompose", "analysis")]
        tag = digest([settings, config.model.digest, config.merit and config.merit.identity()])[:8]
        self._checkpoint = self._path.with_name(f"{self._path.name}.{tag}.checkpoint")
        self._lock = FileLock(self._path.with_name(f".{self._path.name}.lock"), blocking=False)

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout as error:
            raise RunError(f"{self._shown}: another run is writing to this path") from error
        except OSError as error:
            raise InputError(f"{self._shown}: cannot be written: {error.strerror}") from error
        for draft in self._path.parent.glob(f".{glob.escape(self._path.name)}.*.draft"):
            draft.unlink()  # left by a run that was killed
        self._unfinished = self._finished = None
        if self._checkpoint.is_file():
            self._unfinished = Snapshot.from_bytes(self._checkpoint.read_bytes())
        with suppress(InputError):
            storage.load(self._path)
            self._finished = Snapshot.from_bytes(storage.load_resume(self._path))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()

    @property
    def earlier_seed(self) -> int | None:
        earlier = self._unfinished or (None if self._force else self._finished)
        return earlier.seed if earlier else None

    @contextmanager
    def keeping(self, plan: Plan) -> Iterator[None]:
        """Restore earlier work into the plan, and checkpoint it if the run breaks off."""
        self._refuse_to_destroy(plan)
        for earlier in filter(None, (self._finished, self._unfinished)):
            earlier.restore(plan)
        self._plan, self._due = plan, time.monotonic() + _CHECKPOINT_SECONDS / 2
        restored = sum(work.tally.count for work in plan.works)
        try:
            yield
        except BaseException:
            if sum(work.tally.count for work in plan.works) > restored:
                with suppress(RunError):
                    self._write_checkpoint()
            raise

    def _refuse_to_destroy(self, plan: Plan) -> None:
        if self._force or not self._path.exists() or not self._path.stat().st_size:
            return
        if self._finished is None:
            raise InputError(f"{self._shown}: exists, and is no result to extend; {_ADVICE}")
        if not self._finished.is_within(plan):
            same = self._finished.cells & {work.key for work in plan.sweep}
            what = (
                "cells or replicates that this run lacks"
                if same
                else "a different experiment (model, seed, sizes, plug-in or version)"
            )
            raise InputError(f"{self._shown}: holds {what}; {_ADVICE}")

    def checkpoint_if_due(self) -> None:
        if (start := time.monotonic()) >= self._due:
            self._write_checkpoint()
            self._due = start + max(_CHECKPOINT_SECONDS, 10 * (time.monotonic() - start))

    def _write_checkpoint(self) -> None:
        with replacing(self._checkpoint) as draft:
            draft.write_bytes(Snapshot.of(self._plan).to_bytes())

    def finish(self, result: xr.Dataset) -> None:
        storage.save(result, self._path, resume=Snapshot.of(self._plan).to_bytes())
        if self._unfinished is None or self._unfinished.is_within(self._plan):
            self._checkpoint.unlink(missing_ok=True)
