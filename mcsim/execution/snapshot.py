"""A plan's progress as bytes, for checkpoints and for extending a result."""

import io
import json
from dataclasses import dataclass
from typing import Self
from zipfile import BadZipFile

import numpy as np

from mcsim.simulation.plan import Plan


@dataclass(frozen=True)
class Snapshot:
    seed: int | None
    studies: int
    cells: frozenset[str]
    states: dict[str, np.ndarray]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        states = {work.key: work.state() for work in plan.works if work.tally.count}
        cells = frozenset(work.key for work in plan.sweep)
        return cls(plan.config.seed, plan.config.studies, cells, states)

    def to_bytes(self) -> bytes:
        sizes = {key: len(state) for key, state in self.states.items()}
        index = json.dumps([self.seed, self.studies, sorted(self.cells), sizes]).encode()
        buffer = io.BytesIO()
        values = np.concatenate([[], *self.states.values()])
        np.savez(buffer, index=np.frombuffer(index, np.uint8), values=values)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self | None:
        """None if the bytes are damaged: the work is then simply done again."""
        try:
            arrays = np.load(io.BytesIO(content), allow_pickle=False)
            seed, studies, cells, sizes = json.loads(arrays["index"].tobytes())
            states = np.split(arrays["values"], np.cumsum(list(sizes.values()), dtype=int))
        except (BadZipFile, EOFError, KeyError, ValueError, OSError):
            return None
        return cls(seed, studies, frozenset(cells), dict(zip(sizes, states, strict=False)))

    def is_within(self, plan: Plan) -> bool:
        """Whether the plan asks for all that this one did, at least as precisely."""
        return self.studies <= plan.config.studies and self.cells <= {w.key for w in plan.sweep}

    def restore(self, plan: Plan) -> None:
        # Work that stops at a precision might have stopped sooner under a laxer plan.
        within = self.is_within(plan)
        for work in plan.works:
            if work.key in self.states and (within or work.exact):
                work.resume(self.states[work.key])
