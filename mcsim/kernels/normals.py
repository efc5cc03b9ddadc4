"""Normal draws: SFC64 generators side by side, then Box–Muller in float32.

A state is a uint64 array [4, LANES]: a, b, c and the counter of each generator. One 64-bit word
gives two normals, which reach 6.76 standard deviations.
"""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import log, sine_cosine_pi
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, aligned, convert, load, multiply_add, sqrt, store, view


@helper
def _load_state(state: np.ndarray) -> Any:
    a, b = load(state, 0, LANES), load(state, LANES, LANES)
    return a, b, load(state, 2 * LANES, LANES), load(state, 3 * LANES, LANES)


@helper
def _store_state(state: np.ndarray, registers: Any) -> None:
    for row in range(4):
        store(state, row * LANES, registers[row])


@helper
def _next_word(registers: Any) -> Any:
    a, b, c, counter = registers
    word = a + b + counter
    return word, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + word, counter + 1)


@helper
def _box_muller(word: Any) -> Any:
    """The low half sets the radius; the high half its sign (one bit) and an angle within ±90°."""
    low, high = convert(word, np.uint32), convert(word >> 32, np.int32)
    radius = sqrt(log(multiply_add(convert(low, np.float32), 2.0**-32, 2.0**-33)) * -2)
    radius = view(view(radius, np.int32) ^ (high << 31), np.float32)
    sine, cosine = sine_cosine_pi(convert(high, np.float32) * 2.0**-32)
    return radius * sine, radius * cosine


@helper
def _scaled(normal: Any, sd: float, mean: Any, out: np.ndarray) -> Any:
    """mean + sd·normal. A float32 leaves its last bit clear, for the Wilcoxon kernel to use."""
    value = multiply_add(convert(normal, out.dtype), sd, mean)
    if out.itemsize == 4:
        return view(view(value, np.int32) & -2, out.dtype)
    return value


@kernel
def raw_words(state: np.ndarray, rounds: int) -> np.ndarray:
    """The next outputs of each generator, [rounds, LANES]."""
    out = np.empty((rounds, LANES), np.uint64)
    registers = _load_state(state)
    for row in range(rounds):
        word, registers = _next_word(registers)
        store(out, row * LANES, word)
    _store_state(state, registers)
    return out


@kernel
def draw_normal(state: np.ndarray, size: int, mean: float, sd: float, dtype: Any) -> np.ndarray:
    out = aligned(size + 2 * LANES, dtype)
    registers = _load_state(state)
    for start in range(0, size, 2 * LANES):
        word, registers = _next_word(registers)
        first, second = _box_muller(word)
        store(out, start, _scaled(first, sd, mean, out))
        store(out, start + LANES, _scaled(second, sd, mean, out))
    _store_state(state, registers)
    return out[:size]


@kernel
def add_normal(state: np.ndarray, base: np.ndarray, shift: np.ndarray, sd: float) -> np.ndarray:
    """base[case, study] + shift[study] + sd·normal, for a multiple of LANES studies."""
    size, studies = base.size, base.shape[1]
    out = aligned(size + LANES, base.dtype)
    registers = _load_state(state)
    study = 0
    for start in range(0, size, 2 * LANES):
        word, registers = _next_word(registers)
        first, second = _box_muller(word)
        mean = load(base, start, LANES) + load(shift, study, LANES)
        store(out, start, _scaled(first, sd, mean, out))
        study = 0 if study + LANES == studies else study + LANES
        mean = load(base, min(start + LANES, size - LANES), LANES) + load(shift, study, LANES)
        store(out, start + LANES, _scaled(second, sd, mean, out))
        study = 0 if study + LANES == studies else study + LANES
    _store_state(state, registers)
    return out[:size].reshape(base.shape)
