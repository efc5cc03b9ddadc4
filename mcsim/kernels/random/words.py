"""Random bits: 16 SFC64 generators side by side, one in each lane.

A state is a uint64 array [4, LANES]: a, b and c of each generator, and their common counter. A
kernel keeps it in registers, and gets 32 words of 32 bits from each step.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, convert, load, multiply_add, store, view


@helper
def load_state(state: np.ndarray) -> Any:
    a = load(state, 0, LANES)
    b = load(state, LANES, LANES)
    return a, b, load(state, 2 * LANES, LANES), state[3, 0]


@helper
def store_state(state: np.ndarray, registers: Any) -> None:
    a, b, c, counter = registers
    store(state, 0, a)
    store(state, LANES, b)
    store(state, 2 * LANES, c)
    state[3, 0] = counter


@helper
def next_word(registers: Any) -> Any:
    a, b, c, counter = registers
    word = a + b + counter
    rotated = (c << 24) | (c >> 40)
    return word, (b ^ (b >> 11), c + (c << 3), rotated + word, counter + np.uint64(1))


def of_studies(values: Any, study: int) -> Any:
    """In a kernel: the vector that starts at a study, or else the one number that all share."""


@overload(of_studies, inline="always")
def _of_studies(values, study):  # type: ignore[no-untyped-def]
    if hasattr(values, "ndim"):
        return lambda values, study: load(values, study, LANES)
    return lambda values, study: values


@helper
def scaled(draws: Any, scale: Any, mean: Any, out: np.ndarray) -> Any:
    """mean + scale·draws. A float32 leaves its last bit clear, for the Wilcoxon kernel to use."""
    value = multiply_add(convert(draws, out.dtype), scale, mean)
    if out.itemsize == 4:
        return view(view(value, np.int32) & -2, out.dtype)
    return value


@kernel
def raw_words(state: np.ndarray, rounds: int) -> np.ndarray:
    """The next outputs of each generator, [rounds, LANES]."""
    out = np.empty((rounds, LANES), np.uint64)
    registers = load_state(state)
    for row in range(rounds):
        word, registers = next_word(registers)
        store(out, row * LANES, word)
    store_state(state, registers)
    return out
