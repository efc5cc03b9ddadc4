"""A run's claim on its output path: the lock, the checkpoints and any earlier result."""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import xarray as xr

from mcsim.common.files import FORCE_ADVICE, PathLike, claim, replacing, short_name, writable
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.inputs import changed_input
from mcsim.errors import InputError, RunError
from mcsim.model.stream import STREAM_VERSION
from mcsim.runs.config.schema import Config
from mcsim.runs.execution.lock import locked
from mcsim.runs.execution.schedule import Plan
from mcsim.runs.execution.snapshot import Snapshot
from mcsim.runs.results import storage
from mcsim.runs.results.additions import additions, keep_attributes
from mcsim.runs.results.kinds import PREDICTION, kind_of

_CHECKPOINT_SECONDS = 2.0


@contextmanager
def open_output(path: PathLike, force: bool) -> Iterator[Output]:
    target = writable(path)
    with locked(target.with_name(f".{short_name(target)}.lock"), os.fspath(path)):
        yield Output(path, force)


class Output:
    """Each plan has a checkpoint file of its own, and may draw on all the others."""

    def __init__(self, path: PathLike, force: bool) -> None:
        self._path, self._target, self._force = path, writable(path), force
        folder, name = self._target.parent, glob.escape(short_name(self._target))
        for pattern in (f".{name}.{'?' * 12}.draft", f".{name}.*.checkpoint.*.draft"):
            for draft in folder.glob(pattern):
                draft.unlink()  # left by a run that was killed
        files = sorted(folder.glob(f"{name}.{'?' * 12}.checkpoint"), key=os.path.getmtime)
        found = {file: Snapshot.from_bytes(file.read_bytes()) for file in reversed(files)}
        self._unfinished = {file: snapshot for file, snapshot in found.items() if snapshot}
        self._extended: xr.Dataset | None = None
        self._finished = None if force else self._earlier_result()

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._path}: {cause}; {FORCE_ADVICE}")

    def _earlier_result(self) -> Snapshot | None:
        if not self._target.exists() or not self._target.stat().st_size:
            return None
        try:
            result = storage.load(self._path)
        except InputError as error:
            cause = str(error).removeprefix(f"{self._path}: ")
            raise self._refusal(f"exists, and is no result to extend: it {cause}") from error
        if kind_of(result) is PREDICTION:
            storage.refuse_loss(self._path, result)
            claim(self._path, "result", force=False)
            return None
        if result.attrs["stream_version"] != STREAM_VERSION:
            raise self._refusal("holds a different experiment, from another version's streams")
        if (snapshot := Snapshot.from_bytes(storage.resume_state(result))) is None:
            if added := additions(result):
                raise self._refusal(f"holds your {added[0]}, and so is no result to extend")
            raise self._refusal("was changed after its run, and so is no result to extend")
        claim(self._path, "result", force=False)
        self._extended = result
        return snapshot

    def earlier_seed(self, config: Config) -> int | None:
        """For a config without a seed: that of the run which it would continue."""
        models = {model.digest for model in config.models}
        related = (found for found in self._unfinished.values() if models & set(found.models))
        earlier = self._finished or next(related, None)
        return earlier.seed if earlier else None

    @contextmanager
    def keeping(self, plan: Plan) -> Iterator[None]:
        """Restore earlier work into the plan, and checkpoint it if the run breaks off."""
        if self._finished:
            self._refuse_to_destroy(self._finished, plan)
            self._finished.restore(plan)
        for earlier in self._unfinished.values():
            # Users' code can change in ways that no file shows, which is what forcing is for.
            distrusted = self._force and plan.has_user_code and not earlier.forced
            if not distrusted and changed_input(earlier.inputs, plan.inputs) is None:
                earlier.restore(plan)
        tag = digest([sorted(work.key for work in plan.sweep), plan.config.studies])[:12]
        self._checkpoint = self._target.with_name(f"{short_name(self._target)}.{tag}.checkpoint")
        self._plan, self._due = plan, time.monotonic() + _CHECKPOINT_SECONDS / 2
        restored = sum(work.tally.count for work in plan.works)
        try:
            yield
        except BaseException:
            if sum(work.tally.count for work in plan.works) > restored:
                with suppress(RunError):
                    self._write_checkpoint()
            raise

    def _refuse_to_destroy(self, finished: Snapshot, plan: Plan) -> None:
        if not set(finished.keys) & {work.key for work in plan.sweep}:
            raise self._refusal("holds a different experiment (model, seed, sizes or plug-in)")
        if changed := changed_input(finished.inputs, plan.inputs):
            raise self._refusal(f"holds a different experiment, since {changed} has changed")
        if not finished.is_within(plan):
            raise self._refusal("holds cells or replicates that this run lacks")

    def checkpoint_if_due(self) -> None:
        if (start := time.monotonic()) >= self._due:
            self._write_checkpoint()
            self._due = start + max(_CHECKPOINT_SECONDS, 10 * (time.monotonic() - start))

    def _write_checkpoint(self) -> None:
        with replacing(self._checkpoint) as draft:
            draft.write_bytes(Snapshot.of(self._plan, self._force).to_bytes())

    def finish(self, result: xr.Dataset) -> None:
        """Save the result, with any attributes that the user added to the earlier one."""
        if self._extended is not None:
            keep_attributes(self._extended, result)
        storage.save(result, self._path, force=self._force)
        done = [file for file, earlier in self._unfinished.items() if earlier.is_within(self._plan)]
        for file in (self._checkpoint, *done):
            file.unlink(missing_ok=True)
