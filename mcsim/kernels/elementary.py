"""Elementary functions of float32 vectors, to about one part in ten million."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from mcsim.kernels.jit import helper
from mcsim.kernels.simd import convert, multiply_add, view, where


def fitted(function: Callable[..., Any], degree: int, *domain: float) -> tuple[np.float32, ...]:
    """Near-minimax coefficients, highest power first."""
    series = Chebyshev.interpolate(function, degree, domain).convert(kind=Polynomial)
    return tuple(series.coef[::-1].astype(np.float32))


_MINUS_LOG2 = fitted(lambda x: -np.log2(1 + x) / x, 8, 0.5**0.5 - 1, 2**0.5 - 1)
_POWER_OF_TWO = fitted(np.exp2, 6, -0.5, 0.5)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the low bits
_BELOW_ROOT_TWO_BITS = int(np.float32(2**0.5).view(np.int32)) - 1
_LOG_TWO = float(np.log(2))


@helper
def polynomial(x: Any, coefficients: Any) -> Any:
    total = multiply_add(x, coefficients[0], coefficients[1])
    for index in range(2, len(coefficients)):
        total = multiply_add(total, x, coefficients[index])
    return total


@helper
def start_log(x: Any) -> Any:
    """How often x must be doubled to lie near 1, and its excess over 1 then."""
    bits = view(x, np.int32)
    doublings = (_BELOW_ROOT_TWO_BITS - bits) >> 23
    return doublings, view(bits + (doublings << 23), np.float32) - 1


@helper
def finish_log(doublings: Any, excess: Any) -> Any:
    """−log₂ x, from what `start_log` found."""
    return multiply_add(excess, polynomial(excess, _MINUS_LOG2), convert(doublings, np.float32))


@helper
def log(x: Any) -> Any:
    """For positive, normal x."""
    doublings, excess = start_log(x)
    return finish_log(doublings, excess) * -_LOG_TWO


@helper
def log1p(x: Any) -> Any:
    rounded = x + 1
    return log(rounded) + (x - (rounded - 1)) / rounded


@helper
def exp2(x: Any) -> Any:
    """For x ≤ 0. Below −40 it is 0, so that products never become subnormal and slow."""
    shifted = x + _ROUNDER
    fraction = polynomial(x - (shifted - _ROUNDER), _POWER_OF_TWO)
    power = view(view(fraction, np.int32) + (view(shifted, np.int32) << 23), np.float32)
    return where(x > -40, power, 0)
