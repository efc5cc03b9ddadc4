"""A schedule's progress as bytes, for checkpoints and for extending a result."""

import io
import json
import zlib
from dataclasses import dataclass
from typing import Self
from zipfile import BadZipFile

import numpy as np

from mcsim.runs.execution.schedule import Schedule

_SIGNS_OF_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class Snapshot:
    """The names of these fields are stored in released results, and so must not change."""

    seed: int
    studies: int
    keys: list[str]
    """The keys of the sweep's works."""
    models: list[str]
    """The digests of the models."""
    inputs: dict[str, str]
    """The digests of the files that users' code depended on."""
    forced: bool
    states: dict[str, np.ndarray]
    """The tallies of each work that has begun, by its key."""

    @classmethod
    def of(cls, schedule: Schedule, forced: bool = False) -> Self:
        return cls(
            seed=schedule.seed,
            studies=schedule.config.studies,
            keys=schedule.sweep_keys,
            models=sorted(model.digest for model in schedule.config.models),
            inputs=schedule.inputs,
            forced=forced,
            states={work.key: work.state() for work in schedule.works if work.tally.count},
        )

    def to_bytes(self) -> bytes:
        """An .npz file of the states, end to end, and an index that holds all else as JSON."""
        sizes = {key: len(state) for key, state in self.states.items()}
        index = json.dumps(vars(self) | {"states": sizes}).encode()
        buffer = io.BytesIO()
        values = np.concatenate([[], *self.states.values()])
        np.savez(buffer, index=np.frombuffer(index, np.uint8), values=values)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self | None:
        """None if the bytes fail their checksums, or are of another version."""
        try:
            arrays = np.load(io.BytesIO(content), allow_pickle=False)
            index = json.loads(arrays["index"].tobytes())
            sizes = index["states"]
            states = np.split(arrays["values"], np.cumsum(list(sizes.values()), dtype=int))
            return cls(**index | {"states": dict(zip(sizes, states, strict=False))})
        except _SIGNS_OF_DAMAGE:
            return None

    def is_within(self, schedule: Schedule) -> bool:
        """Whether the schedule asks for all that this one's did, at least as precisely."""
        has_all_works = set(self.keys) <= set(schedule.sweep_keys)
        return has_all_works and self.studies <= schedule.config.studies

    def restore(self, schedule: Schedule) -> None:
        """Give the schedule's works whatever of this progress they can use."""
        usable = [work for work in schedule.works if work.key in self.states]
        if not self.is_within(schedule):
            # Work that stops at a precision might have stopped sooner under a laxer schedule.
            usable = [work for work in usable if work.exact]
        if not usable:
            return
        for work in usable:
            work.resume(self.states[work.key])
        # The restored work may have read files that this run has not yet been seen to read.
        known = set(schedule.inputs.values())
        unseen = {path: digest for path, digest in self.inputs.items() if digest not in known}
        schedule.inputs = unseen | schedule.inputs
