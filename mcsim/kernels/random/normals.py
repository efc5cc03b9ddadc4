"""Normal draws: Box–Muller in float32, which has no branches and so fills every lane.

A normal takes 32 bits, and reaches 6.76 standard deviations. Loops start one pair ahead, which
hides the latency of the logarithm; the pair left over is dropped.
"""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import log, sine_cosine_pi
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.random.words import load_state, next_word, of_studies, scaled, store_state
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
def _start_pair(registers: Any) -> Any:
    """The squared radius from the first eight generators' bits, and the angle from the others'."""
    word, registers = next_word(registers)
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


@kernel
def draw_normal(state: np.ndarray, size: int, mean: float, sd: float, dtype: Any) -> np.ndarray:
    out = aligned(size + 2 * LANES, dtype)
    pair, registers = _start_pair(load_state(state))
    for start in range(0, size, 2 * LANES):
        first, second = _finish_pair(pair)
        pair, registers = _start_pair(registers)
        store(out, start, scaled(first, sd, mean, out))
        store(out, start + LANES, scaled(second, sd, mean, out))
    store_state(state, registers)
    return out[:size]


@kernel
def add_normal(state: np.ndarray, base: np.ndarray, shift: np.ndarray, sd: Any) -> np.ndarray:
    """base[case, study] + shift[study] + sd·normal, for a multiple of LANES studies.

    `sd` is a number, or one for each study.
    """
    size, studies = base.size, base.shape[1]
    out = aligned(size + LANES, base.dtype)
    pair, registers = _start_pair(load_state(state))
    study = 0
    for start in range(0, size, 2 * LANES):
        first, second = _finish_pair(pair)
        pair, registers = _start_pair(registers)
        mean = load(base, start, LANES) + load(shift, study, LANES)
        store(out, start, scaled(first, of_studies(sd, study), mean, out))
        study = 0 if study + LANES == studies else study + LANES
        mean = load(base, min(start + LANES, size - LANES), LANES) + load(shift, study, LANES)
        store(out, start + LANES, scaled(second, of_studies(sd, study), mean, out))
        study = 0 if study + LANES == studies else study + LANES
    store_state(state, registers)
    return out[:size].reshape(base.shape)
