"""Normal draws: Box–Muller in float32, which has no branches and so fills every lane.

A pair of vectors of words gives a pair of normals: the first gives the radius, and the second the
angle. They reach 6.66 standard deviations. The arithmetic is one long chain, so it is cut into
three passes, each short enough for the processor to overlap its turns.
"""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import finish_log, fitted, polynomial, start_log
from mcsim.kernels.jit import helper
from mcsim.kernels.simd import LANES, convert, load, multiply_add, sqrt, store, view

PAIR = 2 * LANES

# The radius is this times √(−log₂ u). The sine and the cosine of πx take the factor in.
_FACTOR = (2 * np.log(2)) ** 0.5
_SINE = fitted(lambda square: _FACTOR * np.sin(np.pi * square**0.5) / square**0.5, 4, 0, 0.25)
_COSINE = fitted(lambda square: _FACTOR * np.cos(np.pi * square**0.5), 4, 0, 0.25)


@helper
def square_radii(words: np.ndarray, count: int, scratch: np.ndarray) -> None:
    """The first two passes, over `count` words. They leave in `scratch` what the third needs."""
    for start in range(0, count, PAIR):
        radial = view(load(words, start, LANES) >> 1, np.int32)  # signed ones convert in one step
        uniform = multiply_add(convert(radial, np.float32), 2.0**-31, 2.0**-32)
        doublings, excess = start_log(uniform)
        store(scratch, start, view(excess, np.uint32))
        store(scratch, start + LANES, view(doublings, np.uint32))
    for start in range(0, count, PAIR):
        excess = view(load(scratch, start, LANES), np.float32)
        doublings = view(load(scratch, start + LANES, LANES), np.int32)
        store(scratch, start, view(finish_log(doublings, excess), np.uint32))


@helper
def normal_pair(words: np.ndarray, scratch: np.ndarray, start: int) -> Any:
    """Two vectors of normals. The angle lies within ±90°, and its last bit is the radius's sign."""
    squared = view(load(scratch, start, LANES), np.float32)
    angle = view(load(words, start + LANES, LANES), np.int32)
    radius = view(view(sqrt(squared), np.int32) ^ (angle << 31), np.float32)
    x = convert(angle, np.float32) * 2.0**-32
    square = x * x
    return radius * x * polynomial(square, _SINE), radius * polynomial(square, _COSINE)
