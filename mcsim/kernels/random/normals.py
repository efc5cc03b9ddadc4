"""Normal draws: Box–Muller in float32, which has no branches and so fills every lane.

A normal takes 32 bits, and reaches 6.76 standard deviations. Its arithmetic is one long chain, so
pairs of vectors pass along a line of four stages, and each turn of a loop moves all of them on by
one. No stage then waits for another.
"""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import continue_log, finish_log, sine_cosine_pi, start_log
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.random.words import load_state, next_word, of_studies, scaled, store_state
from mcsim.kernels.simd import (
    LANES,
    aligned,
    convert,
    full,
    halves,
    load,
    multiply_add,
    sqrt,
    store,
    view,
)

_PAIR = 2 * LANES
_FILLING = -4 * _PAIR  # where loops start, so that the first pair leaves the line at 0


@helper
def _empty_line() -> Any:
    """The four stages that `_turn` unpacks, before any word has entered them."""
    real = full(np.float32(0), LANES)
    whole = full(np.int32(0), LANES)
    started = (whole, real), whole
    continued = (whole, real, real), whole
    finished = real, whole
    polar = real, real, real
    return started, continued, finished, polar


@helper
def _last_turn(size: int) -> int:
    """The turn after which the state is stored: one past those whose words `size` normals need."""
    return _FILLING + (size + _PAIR - 1) // _PAIR * _PAIR


@helper
def _turn(registers: Any, line: Any) -> Any:
    """Two vectors of normals, and the line one step on.

    The radius comes from the first eight generators' bits, and the angle from the others'. The
    angle lies within ±90°, and its last bit is the radius's sign.
    """
    (started, first_angle), (continued, second_angle), (squared, angle), polar = line
    radius, sine, cosine = polar
    normals = radius * sine, radius * cosine
    radius = view(view(sqrt(squared), np.int32) ^ (angle << 31), np.float32)
    sine, cosine = sine_cosine_pi(convert(angle, np.float32) * 2.0**-32)
    third_stage = finish_log(continued) * -2, second_angle
    second_stage = continue_log(started), first_angle
    word, registers = next_word(registers)
    radial, angular = halves(view(word, np.uint32))
    uniform = multiply_add(convert(radial, np.float32), 2.0**-32, 2.0**-33)
    first_stage = start_log(uniform), view(angular, np.int32)
    return normals, registers, (first_stage, second_stage, third_stage, (radius, sine, cosine))


@kernel
def draw_normal(state: np.ndarray, size: int, mean: float, sd: float, dtype: Any) -> np.ndarray:
    out = aligned(size + _PAIR, dtype)
    registers = load_state(state)
    line = _empty_line()
    for start in range(_FILLING, size, _PAIR):
        (first, second), registers, line = _turn(registers, line)
        if start == _last_turn(size):
            store_state(state, registers)
        if start >= 0:
            store(out, start, scaled(first, sd, mean, out))
            store(out, start + LANES, scaled(second, sd, mean, out))
    return out[:size]


@kernel
def add_normal(state: np.ndarray, base: np.ndarray, shift: np.ndarray, sd: Any) -> np.ndarray:
    """base[case, study] + shift[study] + sd·normal, for a multiple of LANES studies.

    `sd` is a number, or one for each study.
    """
    size = base.size
    studies = base.shape[1]
    study = 0
    out = aligned(size + LANES, base.dtype)
    registers = load_state(state)
    line = _empty_line()
    for start in range(_FILLING, size, _PAIR):
        (first, second), registers, line = _turn(registers, line)
        if start == _last_turn(size):
            store_state(state, registers)
        if start < 0:
            continue
        mean = load(base, start, LANES) + load(shift, study, LANES)
        store(out, start, scaled(first, of_studies(sd, study), mean, out))
        study = 0 if study + LANES == studies else study + LANES
        mean = load(base, min(start + LANES, size - LANES), LANES) + load(shift, study, LANES)
        store(out, start + LANES, scaled(second, of_studies(sd, study), mean, out))
        study = 0 if study + LANES == studies else study + LANES
    return out[:size].reshape(base.shape)
