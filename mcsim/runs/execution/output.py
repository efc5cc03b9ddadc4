"""A run's claim on its output path: the lock, the checkpoints and any earlier result."""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import xarray as xr

from mcsim.common.files import FORCE_ADVICE, PathLike, claim, replacing, short_name, writable
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.inputs import changed_input
from mcsim.errors import InputError, RunError
from mcsim.model.stream import STREAM_VERSION
from mcsim.runs.config.schema import Config
from mcsim.runs.execution.lock import locked
from mcsim.runs.execution.schedule import Schedule
from mcsim.runs.execution.snapshot import Snapshot
from mcsim.runs.results import storage
from mcsim.runs.results.additions import additions, keep_attributes
from mcsim.runs.results.kinds import PREDICTION, kind_of

_CHECKPOINT_SECONDS = 2.0
_WORK_PER_WRITE = 10  # the least time between checkpoints, in times what one takes to write
_TAG_LENGTH = 12
_ANY_TAG = "?" * _TAG_LENGTH


@contextmanager
def open_output(path: PathLike, force: bool) -> Iterator[Output]:
    target = writable(path)
    with locked(target.with_name(f".{short_name(target)}.lock"), os.fspath(path)):
        yield Output(path, force)


class Output:
    """What lies at an output path. Each schedule has its own checkpoint, and may use others'."""

    def __init__(self, path: PathLike, force: bool) -> None:
        self._path = path
        self._target = writable(path)
        self._force = force
        self._remove_drafts()
        self._unfinished = self._checkpoints()
        self._extended: xr.Dataset | None = None
        self._finished = None if force else self._earlier_result()

    def _remove_drafts(self) -> None:
        """Remove the half-written files that a killed run has left."""
        name = glob.escape(short_name(self._target))
        for pattern in (f".{name}.{_ANY_TAG}.draft", f".{name}.*.checkpoint.*.draft"):
            for draft in self._target.parent.glob(pattern):
                draft.unlink()

    def _checkpoints(self) -> dict[Path, Snapshot]:
        """The checkpoints that can be read, with the newest first."""
        name = glob.escape(short_name(self._target))
        files = self._target.parent.glob(f"{name}.{_ANY_TAG}.checkpoint")
        found = {}
        for file in sorted(files, key=os.path.getmtime, reverse=True):
            if snapshot := Snapshot.from_bytes(file.read_bytes()):
                found[file] = snapshot
        return found

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._path}: {cause}; {FORCE_ADVICE}")

    def _earlier_result(self) -> Snapshot | None:
        """The progress of the result at the path. None if there is nothing there to keep."""
        if not self._target.exists() or not self._target.stat().st_size:
            return None
        try:
            result = storage.load(self._path)
        except InputError as error:
            raise InputError(f"{error}. It is no result to extend; {FORCE_ADVICE}") from error
        if kind_of(result) is PREDICTION:
            storage.refuse_loss(self._path, result)
            claim(self._path, "result", force=False)
            return None
        if result.attrs["stream_version"] != STREAM_VERSION:
            raise self._refusal("holds a different experiment, from another version's streams")
        snapshot = Snapshot.from_bytes(storage.resume_state(result))
        if snapshot is None:
            if added := additions(result):
                raise self._refusal(f"holds your {added[0]}, and so is no result to extend")
            raise self._refusal("was changed after its run, and so is no result to extend")
        claim(self._path, "result", force=False)
        self._extended = result
        return snapshot

    def earlier_seed(self, config: Config) -> int | None:
        """The seed of the run that this config would continue, for a config without one."""
        if self._finished:
            return self._finished.seed
        models = {model.digest for model in config.models}
        for earlier in self._unfinished.values():
            if models & set(earlier.models):
                return earlier.seed
        return None

    @contextmanager
    def keeping(self, schedule: Schedule) -> Iterator[None]:
        """Restore earlier work into the schedule, and checkpoint it if the run breaks off."""
        self._restore(schedule)
        tag = digest([schedule.sweep_keys, schedule.config.studies])[:_TAG_LENGTH]
        self._checkpoint = self._target.with_name(f"{short_name(self._target)}.{tag}.checkpoint")
        self._schedule = schedule
        self._due = time.monotonic() + _CHECKPOINT_SECONDS / 2
        restored = schedule.studies_done
        try:
            yield
        except BaseException:
            if schedule.studies_done > restored:
                with suppress(RunError):
                    self._write_checkpoint()
            raise

    def _restore(self, schedule: Schedule) -> None:
        if self._finished:
            self._refuse_to_destroy(self._finished, schedule)
            self._finished.restore(schedule)
        for earlier in self._unfinished.values():
            # Users' code can change in ways that no file shows, which is what forcing is for.
            distrusted = self._force and schedule.has_user_code and not earlier.forced
            if not distrusted and changed_input(earlier.inputs, schedule.inputs) is None:
                earlier.restore(schedule)

    def _refuse_to_destroy(self, finished: Snapshot, schedule: Schedule) -> None:
        if set(finished.keys).isdisjoint(schedule.sweep_keys):
            causes = "model, seed, sizes, methods or plug-in"
            raise self._refusal(f"holds a different experiment ({causes})")
        if changed := changed_input(finished.inputs, schedule.inputs):
            raise self._refusal(f"holds a different experiment, since {changed} has changed")
        if not finished.is_within(schedule):
            lost = self._lost_method(finished, schedule)
            raise self._refusal(lost or "holds cells or replicates that this run lacks")

    def _lost_method(self, finished: Snapshot, schedule: Schedule) -> str | None:
        """Which method of the earlier result this run would not keep, if any, and why."""
        assert self._extended is not None
        keys = schedule.keys_by_method
        for label in np.ravel(self._extended.coords.get("estimator", [])).tolist():
            if label not in keys:
                return f"holds the method {label}, which this run does not list"
            if keys[label].isdisjoint(finished.keys):
                return f"holds a different experiment, since the method {label} has changed"
        return None

    def checkpoint_if_due(self) -> None:
        start = time.monotonic()
        if start >= self._due:
            self._write_checkpoint()
            writing_seconds = time.monotonic() - start
            self._due = start + max(_CHECKPOINT_SECONDS, _WORK_PER_WRITE * writing_seconds)

    def _write_checkpoint(self) -> None:
        with replacing(self._checkpoint) as draft:
            draft.write_bytes(Snapshot.of(self._schedule, self._force).to_bytes())

    def finish(self, result: xr.Dataset) -> None:
        """Save the result, with any attributes that the user added to the earlier one."""
        if self._extended is not None:
            keep_attributes(self._extended, result)
        storage.save(result, self._path, force=self._force)
        self._checkpoint.unlink(missing_ok=True)
        for file, earlier in self._unfinished.items():
            if earlier.is_within(self._schedule):
                file.unlink(missing_ok=True)
