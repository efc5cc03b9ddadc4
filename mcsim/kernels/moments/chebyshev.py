"""A Chebyshev series in two variables, at many points."""

import numpy as np

from mcsim.kernels.jit import helper, kernel

_POINTS_AT_ONCE = 64


@helper
def _fill_polynomials(points: np.ndarray, polynomials: np.ndarray) -> None:
    """polynomials[degree, point], whose degree 0 is 1 already."""
    for point in range(len(points)):
        polynomials[1, point] = points[point]
    for degree in range(2, len(polynomials)):
        new = polynomials[degree]
        last = polynomials[degree - 1]
        before = polynomials[degree - 2]
        for point in range(len(points)):
            new[point] = 2 * points[point] * last[point] - before[point]


@kernel
def double_series(x: np.ndarray, y: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """[point]: what NumPy's `chebval2d` gives, for a square of coefficients."""
    degrees = len(coefficients)
    sums = np.zeros(len(x))
    of_x = np.ones((degrees, _POINTS_AT_ONCE))
    of_y = np.ones((degrees, _POINTS_AT_ONCE))
    inner = np.empty(_POINTS_AT_ONCE)
    for first in range(0, len(x), _POINTS_AT_ONCE):
        _fill_polynomials(x[first : first + _POINTS_AT_ONCE], of_x)
        _fill_polynomials(y[first : first + _POINTS_AT_ONCE], of_y)
        part = sums[first : first + _POINTS_AT_ONCE]
        for i in range(degrees):
            inner[:] = 0
            for j in range(degrees):
                coefficient = coefficients[i, j]
                for point in range(_POINTS_AT_ONCE):
                    inner[point] += coefficient * of_y[j, point]
            for point in range(len(part)):
                part[point] += of_x[i, point] * inner[point]
    return sums
