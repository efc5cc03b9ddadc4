"""The one study in which each test image of a stack is read, in place of a sample of them."""

from typing import Any

import numpy as np

from mcsim.simulation.drawing.by_stages import StageSampler

_VALUES_AT_ONCE = 1 << 22


class EveryImage(StageSampler):
    """For a pipeline whose only cases are stacks, or a pool of their projections.

    A block is one study. Its cases are positions in the stack, so that few images are in memory.
    """

    def draw_cases(self, studies: int) -> list[np.ndarray]:
        ((_, images),) = self.pipeline.cases
        return [np.arange(images.available(truth)) for truth in (0, 1)]

    def _read(self, cases: np.ndarray, truth: int, reader: dict[int, Any]) -> np.ndarray:
        ((_, images),) = self.pipeline.cases
        at_once = max(1, _VALUES_AT_ONCE // images.values_per_case)
        seen = []
        for start in range(0, len(cases), at_once):
            batch = images.take(truth, cases[start : start + at_once])
            seen.append(super()._read(batch[:, None], truth, reader))
        return np.concatenate(seen)
