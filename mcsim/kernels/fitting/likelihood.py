"""The likelihood of a rating table, and Newton's step up it.

A model has two parameters, an accuracy p and a shape q, and a threshold z between each two
categories. Its information is tridiagonal in the thresholds, with a border for p and q, so a step
is linear in the categories. A point is the array (p, q, z, z, ...).
"""

import math
from typing import NamedTuple

import numpy as np

from mcsim.kernels.fitting.models import FIRST_THRESHOLD, Jet, Term, terms_of
from mcsim.kernels.fitting.normal_tail import tail_and_density
from mcsim.kernels.jit import arithmetic_step, helper, step

# The columns of the system of equations, which has a row for each threshold.
_GRADIENT, _DIAGONAL, _NEXT, _WITH_P, _WITH_Q = range(5)
COLUMNS = 5
_LEAST_PIVOT = 1e-12


class Local(NamedTuple):
    """The likelihood near a point, once the thresholds have been eliminated."""

    log_likelihood: float
    gain: float
    """Twice what Newton's step would gain if the shape stayed."""
    gradient: float  # in p
    pp: float  # the information
    pq: float
    slope: float
    """That in the shape, of the best that the other parameters can do."""
    bend: float
    """Its second derivative, negated."""


class _Below(NamedTuple):
    """A truth's share below a threshold, with its derivatives in z, p and q.

    The share is `whole + tail`. They are kept apart so that differences are exact in both tails.
    """

    whole: float
    tail: float
    z: float
    p: float
    q: float
    zz: float
    zp: float
    zq: float
    pp: float
    pq: float
    qq: float


@helper
def _constant(share: float) -> _Below:
    return _Below(share, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@helper
def _plus(total: _Below, term: Term, z: float) -> _Below:
    """The total with the term Φ(scale·z + shift) added."""
    scale: Jet = term.scale
    shift: Jet = term.shift
    u = scale.value * z + shift.value
    u_z = scale.value
    u_p = scale.p * z + shift.p
    u_q = scale.q * z + shift.q
    tail, density = tail_and_density(abs(u))
    return _Below(
        total.whole + (1.0 if u > 0 else 0.0),
        total.tail + (-tail if u > 0 else tail),
        total.z + density * u_z,
        total.p + density * u_p,
        total.q + density * u_q,
        total.zz - density * u * u_z * u_z,
        total.zp + density * (scale.p - u * u_z * u_p),
        total.zq + density * (scale.q - u * u_z * u_q),
        total.pp + density * (scale.pp * z + shift.pp - u * u_p * u_p),
        total.pq + density * (scale.pq * z + shift.pq - u * u_p * u_q),
        total.qq + density * (scale.qq * z + shift.qq - u * u_q * u_q),
    )


@arithmetic_step
def local_likelihood(
    is_folded: bool, table: np.ndarray, point: np.ndarray, system: np.ndarray
) -> Local:
    """For table[category, truth]. It leaves in `system` what `fill_direction` needs.

    A point that gives some case no chance has a log-likelihood of −∞.
    """
    categories = len(table)
    # Row k is the lower threshold of category k. The first and the last row are not used.
    for row in range(categories + 1):
        for column in range(COLUMNS):
            system[row, column] = 0.0
    total = 0.0
    gradient_p = 0.0
    gradient_q = 0.0
    pp = 0.0
    pq = 0.0
    qq = 0.0
    for truth in range(2):
        main, folded = terms_of(is_folded, truth, point[0], point[1])
        upper = _constant(0.0)
        for k in range(categories):
            lower = upper
            upper = _constant(1.0)
            if k + 1 < categories:
                z = point[FIRST_THRESHOLD + k]
                upper = _plus(_constant(-1.0 if is_folded else 0.0), main, z)
                if is_folded:
                    upper = _plus(upper, folded, z)
            cases = table[k, truth]
            if cases == 0:
                continue
            chance = (upper.whole - lower.whole) + (upper.tail - lower.tail)
            if not chance > 1e-140:  # below which its square would vanish
                return Local(-math.inf, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0)
            total += cases * math.log(chance)
            inverse = 1 / chance
            first = cases * inverse
            second = first * inverse
            by_p = upper.p - lower.p
            by_q = upper.q - lower.q
            gradient_p += first * by_p
            gradient_q += first * by_q
            pp += second * by_p * by_p - first * (upper.pp - lower.pp)
            pq += second * by_p * by_q - first * (upper.pq - lower.pq)
            qq += second * by_q * by_q - first * (upper.qq - lower.qq)
            system[k, _GRADIENT] -= first * lower.z
            system[k, _DIAGONAL] += second * lower.z * lower.z + first * lower.zz
            system[k, _NEXT] -= second * lower.z * upper.z
            system[k, _WITH_P] -= second * lower.z * by_p - first * lower.zp
            system[k, _WITH_Q] -= second * lower.z * by_q - first * lower.zq
            system[k + 1, _GRADIENT] += first * upper.z
            system[k + 1, _DIAGONAL] += second * upper.z * upper.z - first * upper.zz
            system[k + 1, _WITH_P] += second * upper.z * by_p - first * upper.zp
            system[k + 1, _WITH_Q] += second * upper.z * by_q - first * upper.zq

    # Gaussian elimination. With every pivot made positive, the step goes uphill wherever it is.
    gain = 0.0
    for k in range(1, categories):
        inverse = 1 / max(abs(system[k, _DIAGONAL]), _LEAST_PIVOT)
        system[k, _DIAGONAL] = inverse
        gradient = system[k, _GRADIENT]
        with_p = system[k, _WITH_P]
        with_q = system[k, _WITH_Q]
        factor = system[k, _NEXT] * inverse
        system[k + 1, _DIAGONAL] -= factor * system[k, _NEXT]
        system[k + 1, _GRADIENT] -= factor * gradient
        system[k + 1, _WITH_P] -= factor * with_p
        system[k + 1, _WITH_Q] -= factor * with_q
        gain += gradient * gradient * inverse
        gradient_p -= with_p * gradient * inverse
        gradient_q -= with_q * gradient * inverse
        pp -= with_p * with_p * inverse
        pq -= with_p * with_q * inverse
        qq -= with_q * with_q * inverse
    pp = max(abs(pp), _LEAST_PIVOT)
    gain += gradient_p * gradient_p / pp
    slope = gradient_q - pq * gradient_p / pp
    return Local(total, gain, gradient_p, pp, pq, slope, qq - pq * pq / pp)


@step
def fill_direction(
    local: Local, system: np.ndarray, shape_step: float, climbs: bool, direction: np.ndarray
) -> None:
    """The change of a point that goes with a change of its shape.

    If it `climbs`, it includes Newton's step. Otherwise it follows the ridge that the point is on.
    """
    uphill = 1.0 if climbs else 0.0
    accuracy_step = (uphill * local.gradient - local.pq * shape_step) / local.pp
    direction[0] = accuracy_step
    direction[1] = shape_step
    following = 0.0
    for k in range(len(direction) - FIRST_THRESHOLD, 0, -1):
        rest = uphill * system[k, _GRADIENT] - system[k, _NEXT] * following
        rest -= system[k, _WITH_P] * accuracy_step + system[k, _WITH_Q] * shape_step
        following = rest * system[k, _DIAGONAL]
        direction[FIRST_THRESHOLD + k - 1] = following
