"""The random generator that components are handed."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.kernels.random.normals import add_normal, draw_normal, raw_words
from mcsim.kernels.simd import LANES

STREAM_VERSION = 2
"""Raised whenever the same seed and config would give other numbers."""

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Stream(np.random.Generator):
    """A NumPy generator that also has compiled normal draws, some fifty times as fast."""

    def __init__(self, seed: int, *key: int) -> None:
        self._seeds = np.random.SeedSequence(seed, spawn_key=key)
        super().__init__(np.random.SFC64(self._seeds))

    def spawn(self, n_children: int) -> list[np.random.Generator]:
        return np.random.Generator(self.bit_generator).spawn(n_children)

    @cached_property
    def lanes(self) -> np.ndarray:
        """Further SFC64 generators, started as NumPy starts one, from the next seed words."""
        state = np.ones((4, LANES), np.uint64)
        state[:3] = self._seeds.generate_state(3 + 3 * LANES, np.uint64)[3:].reshape(LANES, 3).T
        raw_words(state, 12)
        return state

    def normals(
        self, shape: tuple[int, ...], mean: float = 0.0, sd: float = 1.0, dtype: Any = FLOAT64
    ) -> np.ndarray:
        size = math.prod(shape)
        return draw_normal(self.lanes, size, float(mean), float(sd), np.dtype(dtype)).reshape(shape)

    def jitter(self, scores: np.ndarray, sd: float, shift: np.ndarray | None = None) -> np.ndarray:
        """scores[case, study] + shift[study] + independent normal noise."""
        if sd == 0:
            return scores if shift is None else scores + shift
        if shift is None:
            shift = np.zeros(scores.shape[1], scores.dtype)
        if scores.shape[1] % LANES:
            return scores + shift + self.normals(scores.shape, sd=sd, dtype=scores.dtype)
        return add_normal(self.lanes, scores, shift, sd)
