"""Arrays whose last axis is the studies, as kernels with a study in each lane take them."""

import numpy as np

from mcsim.kernels.simd import LANES


def fills_lanes(values: np.ndarray) -> bool:
    return values.shape[-1] % LANES == 0


def with_spare_lanes(values: np.ndarray) -> np.ndarray:
    """The same values[..., item, study], in memory from which a vector may be loaded at any study.

    Lanes past the last study then hold other items, and their results are to be dropped.
    """
    if fills_lanes(values):
        return values
    return np.append(values, np.zeros(LANES, values.dtype))[: values.size].reshape(values.shape)
