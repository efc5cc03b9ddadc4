"""Normal draws: Box–Muller in float32, which has no branches and so fills every lane.

A pair of vectors of words gives a pair of normals: the first gives the radius, and the second the
angle. They reach 6.76 standard deviations. The arithmetic is one long chain, so it is cut into
three passes, each short enough for the processor to overlap its turns.
"""

from typing import Any

import numpy as np

from mcsim.kernels.elementary import finish_log, sine_cosine_pi, start_log
from mcsim.kernels.jit import helper
from mcsim.kernels.simd import LANES, convert, load, multiply_add, sqrt, store, view

PAIR = 2 * LANES


@helper
def square_radii(words: np.ndarray, count: int, scratch: np.ndarray) -> None:
    """The first two passes, over `count` words. They leave in `scratch` what the third needs."""
    for start in range(0, count, PAIR):
        radial = convert(load(words, start, LANES), np.float32)
        exponent, excess = start_log(multiply_add(radial, 2.0**-32, 2.0**-33))
        store(scratch, start, view(excess, np.uint32))
        store(scratch, start + LANES, view(exponent, np.uint32))
    for start in range(0, count, PAIR):
        excess = view(load(scratch, start, LANES), np.float32)
        exponent = view(load(scratch, start + LANES, LANES), np.int32)
        store(scratch, start, view(finish_log(exponent, excess) * -2, np.uint32))


@helper
def normal_pair(words: np.ndarray, scratch: np.ndarray, start: int) -> Any:
    """Two vectors of normals. The angle lies within ±90°, and its last bit is the radius's sign."""
    squared = view(load(scratch, start, LANES), np.float32)
    angle = view(load(words, start + LANES, LANES), np.int32)
    radius = view(view(sqrt(squared), np.int32) ^ (angle << 31), np.float32)
    sine, cosine = sine_cosine_pi(convert(angle, np.float32) * 2.0**-32)
    return radius * sine, radius * cosine
