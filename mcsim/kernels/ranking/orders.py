"""The order of the cases in each row of scores."""

import numpy as np

_SPARE_BITS = (1 << 29) - 1  # of a float64 that holds a float32
_BEYOND_FLOAT32 = 2.0**500


def rising_orders(scores: np.ndarray) -> np.ndarray:
    """What `argsort` gives for scores[row, case] without NaN, but for the order within a tie.

    A plain sort takes a third of the time, so float32 scores carry their cases in spare bits.
    """
    if scores.dtype != np.float32:
        return scores.argsort()
    keys = scores.clip(-_BEYOND_FLOAT32, _BEYOND_FLOAT32, dtype=float)  # or infinity would turn NaN
    keys += 1 / _BEYOND_FLOAT32  # or zero would turn subnormal, which a CPU may be set to flush
    orders = keys.view(np.int64)
    orders |= np.arange(scores.shape[1])
    keys.sort()
    orders &= _SPARE_BITS
    return orders
