"""Uniform and exponential draws."""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import log, log1p
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.random.words import load_state, next_word, store_state
from mcsim.kernels.simd import LANES, aligned, convert, halves, multiply_add, store, view, where


@kernel
def draw_uniform(state: np.ndarray, size: int) -> np.ndarray:
    """From 0 up to 1, with 53 bits each."""
    out = aligned(size + LANES, np.float64)
    registers = load_state(state)
    for start in range(0, size, LANES):
        word, registers = next_word(registers)
        store(out, start, convert(view(word >> 11, np.int64), np.float64) * 2.0**-53)
    store_state(state, registers)
    return out[:size]


@helper
def _exponential(word: Any) -> Any:
    """−log(1 − u). A float32 resolves only small numbers finely, so each half has its own form."""
    below = multiply_add(convert(word, np.float32), 2.0**-32, 2.0**-33)
    above = multiply_add(convert(word ^ 0xFFFFFFFF, np.float32), 2.0**-32, 2.0**-33)
    return convert(0 - where(below > 0.5, log(above), log1p(0 - below)), np.float64)


@kernel
def draw_exponential(state: np.ndarray, size: int) -> np.ndarray:
    out = aligned(size + 2 * LANES, np.float64)
    registers = load_state(state)
    for start in range(0, size, 2 * LANES):
        word, registers = next_word(registers)
        first, second = halves(view(word, np.uint32))
        store(out, start, _exponential(first))
        store(out, start + LANES, _exponential(second))
    store_state(state, registers)
    return out[:size]
