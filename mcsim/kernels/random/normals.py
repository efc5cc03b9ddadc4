"""Normal draws: SFC64 generators side by side, then Box–Muller in float32.

A state is a uint64 array [4, LANES]: a, b and c of each generator, and their common counter. A
normal takes 32 bits, and reaches 6.76 standard deviations. Loops start one pair ahead, which hides
the latency of the logarithm; the pair left over is dropped.
"""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import log, sine_cosine_pi
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import (
    LANES,
    aligned,
    convert,
    halves,
    load,
    multiply_add,
    sqrt,
    store,
    view,
)


@helper
def _load_state(state: np.ndarray) -> Any:
    a, b = load(state, 0, LANES), load(state, LANES, LANES)
    return a, b, load(state, 2 * LANES, LANES), state[3, 0]


@helper
def _store_state(state: np.ndarray, registers: Any) -> None:
    a, b, c, counter = registers
    store(state, 0, a)
    store(state, LANES, b)
    store(state, 2 * LANES, c)
    state[3, 0] = counter


@helper
def _next_word(registers: Any) -> Any:
    a, b, c, counter = registers
    word = a + b + counter
    return word, (
        b ^ (b >> 11),
        c + (c << 3),
        ((c << 24) | (c >> 40)) + word,
        counter + np.uint64(1),
    )


@helper
def _start_pair(registers: Any) -> Any:
    """The squared radius from the first eight generators' bits, and the angle from the others'."""
    word, registers = _next_word(registers)
    radial, angular = halves(view(word, np.uint32))
    uniform = multiply_add(convert(radial, np.float32), 2.0**-32, 2.0**-33)
    return (log(uniform) * -2, view(angular, np.int32)), registers


@helper
def _finish_pair(pair: Any) -> Any:
    """The angle lies within ±90°, and its last bit is the radius's sign."""
    squared, angular = pair
    radius = view(view(sqrt(squared), np.int32) ^ (angular << 31), np.float32)
    sine, cosine = sine_cosine_pi(convert(angular, np.float32) * 2.0**-32)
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
    pair, registers = _start_pair(_load_state(state))
    for start in range(0, size, 2 * LANES):
        first, second = _finish_pair(pair)
        pair, registers = _start_pair(registers)
        store(out, start, _scaled(first, sd, mean, out))
        store(out, start + LANES, _scaled(second, sd, mean, out))
    _store_state(state, registers)
    return out[:size]


@kernel
def add_normal(state: np.ndarray, base: np.ndarray, shift: np.ndarray, sd: float) -> np.ndarray:
    """base[case, study] + shift[study] + sd·normal, for a multiple of LANES studies."""
    size, studies = base.size, base.shape[1]
    out = aligned(size + LANES, base.dtype)
    pair, registers = _start_pair(_load_state(state))
    study = 0
    for start in range(0, size, 2 * LANES):
        first, second = _finish_pair(pair)
        pair, registers = _start_pair(registers)
        mean = load(base, start, LANES) + load(shift, study, LANES)
        store(out, start, _scaled(first, sd, mean, out))
        study = 0 if study + LANES == studies else study + LANES
        mean = load(base, min(start + LANES, size - LANES), LANES) + load(shift, study, LANES)
        store(out, start + LANES, _scaled(second, sd, mean, out))
        study = 0 if study + LANES == studies else study + LANES
    _store_state(state, registers)
    return out[:size].reshape(base.shape)
