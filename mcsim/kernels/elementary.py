"""Elementary functions of float32 vectors, to about one part in ten million."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from mcsim.kernels.jit import helper
from mcsim.kernels.simd import convert, multiply_add, view, where


def _fit(function: Callable[..., Any], degree: int, *domain: float) -> tuple[np.float32, ...]:
    """Near-minimax coefficients, highest power first."""
    series = Chebyshev.interpolate(function, degree, domain).convert(kind=Polynomial)
    return tuple(series.coef[::-1].astype(np.float32))


_LOG = _fit(lambda x: np.log1p(x) / x, 8, 0.5**0.5 - 1, 2**0.5 - 1)
_SINE = _fit(lambda square: np.sin(np.pi * square**0.5) / square**0.5, 4, 0, 0.25)
_COSINE = _fit(lambda square: np.cos(np.pi * square**0.5), 4, 0, 0.25)
_POWER_OF_TWO = _fit(np.exp2, 6, -0.5, 0.5)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the low bits
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
_LOG_TWO = float(np.log(2))


@helper
def _polynomial(x: Any, coefficients: Any) -> Any:
    total = multiply_add(x, coefficients[0], coefficients[1])
    for index in range(2, len(coefficients)):
        total = multiply_add(total, x, coefficients[index])
    return total


@helper
def start_log(x: Any) -> Any:
    """x as an exponent of 2, and the excess of the rest over 1."""
    bits = view(x, np.int32)
    exponent = (bits - _ROOT_HALF_BITS) >> 23
    return exponent, view(bits - (exponent << 23), np.float32) - 1


@helper
def finish_log(exponent: Any, excess: Any) -> Any:
    of_excess = excess * _polynomial(excess, _LOG)
    return multiply_add(convert(exponent, np.float32), _LOG_TWO, of_excess)


@helper
def log(x: Any) -> Any:
    """For positive, normal x."""
    exponent, excess = start_log(x)
    return finish_log(exponent, excess)


@helper
def sine_cosine_pi(x: Any) -> Any:
    """sin πx and cos πx, for |x| ≤ ½."""
    square = x * x
    return x * _polynomial(square, _SINE), _polynomial(square, _COSINE)


@helper
def log1p(x: Any) -> Any:
    rounded = x + 1
    return log(rounded) + (x - (rounded - 1)) / rounded


@helper
def exp2(x: Any) -> Any:
    """For x ≤ 0. Below −40 it is 0, so that products never become subnormal and slow."""
    shifted = x + _ROUNDER
    fraction = _polynomial(x - (shifted - _ROUNDER), _POWER_OF_TWO)
    power = view(view(fraction, np.int32) + (view(shifted, np.int32) << 23), np.float32)
    return where(x > -40, power, 0)
