"""Gaussian lumps, each the outer product of two profiles.

Profiles are float32, and padded with zeros to a multiple of LANES.
"""

import math
from typing import Any

import numpy as np

from mcsim.kernels.elementary import exp2
from mcsim.kernels.jit import helper, kernel
from mcsim.kernels.simd import LANES, load, store


def padded_pixels(side: int) -> np.ndarray:
    """The coordinates along a row. Padding lies so far away that every profile is 0 there."""
    pixels = np.full(math.ceil(side / LANES) * LANES, 1e9, np.float32)
    pixels[:side] = np.arange(side)
    return pixels


@helper
def fill_profile(pixels: Any, centre: float, width: float, height: float, out: np.ndarray) -> None:
    for start in range(0, len(pixels), LANES):
        distance = load(pixels, start, LANES) - centre
        store(out, start, exp2(distance * distance * (-0.5 / math.log(2) / width**2)) * height)


@kernel
def profiles(pixels: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    """[centre, pixel], of height 1."""
    out = np.empty((len(centres), len(pixels)), np.float32)
    for index in range(len(centres)):
        fill_profile(pixels, centres[index], width, 1.0, out[index])
    return out


@kernel
def sum_outer_products(counts: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """For each image, the flattened sum of down ⊗ across over its `count` consecutive lumps."""
    size = down.shape[1]
    out = np.zeros((len(counts), size, size))
    first = 0
    for image in range(len(counts)):
        for lump in range(first, first + counts[image]):
            for i in range(size):
                for j in range(size):
                    out[image, i, j] += down[lump, i] * across[lump, j]
        first += counts[image]
    return out.reshape(len(counts), -1)
