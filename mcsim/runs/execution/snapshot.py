"""A plan's progress as bytes, for checkpoints and for extending a result."""

import io
import json
import zlib
from dataclasses import dataclass
from typing import Self
from zipfile import BadZipFile

import numpy as np

from mcsim.runs.execution.schedule import Plan


@dataclass(frozen=True)
class Snapshot:
    seed: int
    studies: int
    keys: list[str]
    """Of the sweep's works."""
    models: list[str]
    inputs: dict[str, str]
    """The digests of the files that users' code depended on."""
    forced: bool
    states: dict[str, np.ndarray]

    @classmethod
    def of(cls, plan: Plan, forced: bool = False) -> Self:
        states = {work.key: work.state() for work in plan.works if work.tally.count}
        keys = sorted(work.key for work in plan.sweep)
        models = sorted(model.digest for model in plan.config.models)
        return cls(plan.seed, plan.config.studies, keys, models, plan.inputs, forced, states)

    def to_bytes(self) -> bytes:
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
        except (
            BadZipFile,
            zlib.error,
            EOFError,
            LookupError,
            OSError,
            RuntimeError,
            TypeError,
            ValueError,
        ):
            return None

    def is_within(self, plan: Plan) -> bool:
        """Whether the plan asks for all that this one did, at least as precisely."""
        return self.studies <= plan.config.studies and set(self.keys) <= {w.key for w in plan.sweep}

    def restore(self, plan: Plan) -> None:
        # Work that stops at a precision might have stopped sooner under a laxer plan.
        within = self.is_within(plan)
        usable = [w for w in plan.works if w.key in self.states and (within or w.exact)]
        for work in usable:
            work.resume(self.states[work.key])
        if usable:
            plan.inputs = {
                path: digest
                for path, digest in self.inputs.items()
                if digest not in plan.inputs.values()
            } | plan.inputs
