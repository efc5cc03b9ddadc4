"""The two models, each with an accuracy p and a shape q, and where their fits start.

Absent scores are N(0, 1), and present ones N(a/b, 1/b²).

The plain model calls a score positive above a threshold z. It has p = a and q = log b.

The folded model is the proper one for b < 1. The likelihood ratio is then least at the score −g·b,
where g = a/(1 − b²), and a score is positive if it lies further from there than z does. It has
b = exp(−p·q) and g = 2/q − 2. So every shape runs from chance at p = 0 towards perfection, and the
shapes run from a = 0 at q = 1 towards equal variances at q = 0.
"""

import math
from typing import NamedTuple

import numpy as np

from mcsim.kernels.jit import helper, step

FIRST_THRESHOLD = 2
"""Its place in a point."""


class Jet(NamedTuple):
    """A function of the two parameters, with its first and second derivatives."""

    value: float
    p: float
    q: float
    pp: float
    pq: float
    qq: float


class Term(NamedTuple):
    """Φ(scale·z + shift)"""

    scale: Jet
    shift: Jet


@helper
def _product(f: Jet, g: Jet) -> Jet:
    return Jet(
        f.value * g.value,
        f.p * g.value + f.value * g.p,
        f.q * g.value + f.value * g.q,
        f.pp * g.value + 2 * f.p * g.p + f.value * g.pp,
        f.pq * g.value + f.p * g.q + f.q * g.p + f.value * g.pq,
        f.qq * g.value + 2 * f.q * g.q + f.value * g.qq,
    )


@helper
def _linear(factor: float, f: Jet, constant: float) -> Jet:
    value = factor * f.value + constant
    return Jet(value, factor * f.p, factor * f.q, factor * f.pp, factor * f.pq, factor * f.qq)


@helper
def terms_of(is_folded: bool, truth: int, p: float, q: float) -> tuple[Term, Term]:
    """A truth's share below z is the first term; if folded, the sum of both, less 1."""
    zero = Jet(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    one = Jet(1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    standard = Term(one, zero)
    if not is_folded:
        if truth == 0:
            return standard, standard
        size = math.exp(q)
        present = Term(Jet(size, 0.0, size, 0.0, 0.0, size), Jet(-p, -1.0, 0.0, 0.0, 0.0, 0.0))
        return present, present
    b = _linear(math.exp(-p * q), Jet(1.0, -q, -p, q * q, p * q - 1, p * p), 0.0)
    g = Jet(2 / q - 2, 0.0, -2 / q**2, 0.0, 0.0, 4 / q**3)
    if truth == 0:
        return standard, Term(one, _linear(2.0, _product(g, b), 0.0))
    b_squared = _product(b, b)
    main = Term(b, _product(g, _linear(1.0, b_squared, -1.0)))
    return main, Term(b, _product(g, _linear(1.0, b_squared, 1.0)))


@helper
def a_and_b(is_folded: bool, point: np.ndarray) -> tuple[float, float]:
    main, _ = terms_of(is_folded, 1, point[0], point[1])
    return -main.shift.value, main.scale.value


@helper
def move_to_no_separation(point: np.ndarray) -> None:
    """Give a folded point a = 0. Its thresholds keep their distances from the fold."""
    _, folded = terms_of(True, 0, point[0], point[1])
    point[1] = 1.0
    for place in range(FIRST_THRESHOLD, len(point)):
        point[place] += folded.shift.value / 2


@helper
def _rough_quantile(share: float) -> float:
    """The normal's, by Pólya's approximation."""
    size = math.sqrt(-math.pi / 2 * math.log(4 * share * (1 - share)))
    return math.copysign(size, share - 0.5)


@step
def fill_start(is_folded: bool, table: np.ndarray, point: np.ndarray) -> None:
    """A curve with about the table's area: of equal variances, or if folded, with a = 0."""
    absent = 0.0
    present = 0.0
    wins = 0.0
    for k in range(len(table)):
        wins += table[k, 1] * (absent + table[k, 0] / 2)
        absent += table[k, 0]
        present += table[k, 1]
    area = min(max(wins / (absent * present), 0.03), 0.97)
    if is_folded:
        point[0] = math.log(math.tan(area * math.pi / 2))
        point[1] = 1.0
    else:
        point[0] = math.sqrt(2) * _rough_quantile(area)
        point[1] = 0.0
    a, b = a_and_b(is_folded, point)
    absent_below = 0.5  # half a case at each end keeps the quantiles finite
    present_below = 0.5
    for k in range(len(table) - 1):
        absent_below += table[k, 0]
        present_below += table[k, 1]
        of_absent = absent_below / (absent + 1)
        of_present = present_below / (present + 1)
        if is_folded:
            product = _rough_quantile((1 + of_absent) / 2) * _rough_quantile((1 + of_present) / 2)
            z = math.sqrt(product / b)
        else:
            z = (_rough_quantile(of_absent) + _rough_quantile(of_present) + a) / 2
        point[FIRST_THRESHOLD + k] = z
