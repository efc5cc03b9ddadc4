"""The ends of the score-type interval, by bisection.

Its test compares a squared distance with a variance times a fractional power. Both sides are
raised to the sixth power, which leaves only products, so the loop over studies is vectorised.
"""

import numpy as np

from mcsim.kernels.jit import helper, kernel

_HALVINGS = 54


@helper
def _power(base: float, exponent: int) -> float:
    """For exponents from 8 to 11."""
    square = base * base
    fourth = square * square
    return fourth * fourth * (square if exponent & 2 else 1.0) * (base if exponent & 1 else 1.0)


@kernel
def score_ends(
    estimate: np.ndarray,
    reach: np.ndarray,
    cushion: np.ndarray,
    seen: np.ndarray,
    floor: np.ndarray,
    sixths: tuple[int, int],
) -> np.ndarray:
    """[2, study]: the lowest and highest θ whose squared distance from the estimate is at most
    reach·g^p or floor·(θ(1−θ) − seen). Here g is θ(1−θ) + cushion, over its value at the estimate,
    and p is sixths[0]/6 where g > 1, and sixths[1]/6 elsewhere."""
    ends = np.empty((2, len(estimate)))
    scale = 1 / (np.maximum(estimate * (1 - estimate), 0) + cushion)
    for side in range(2):
        inside, step = estimate + 0 * reach, (side - estimate) / 2
        for _ in range(_HALVINGS):
            for study in range(len(inside)):
                theta = inside[study] + step[study]
                squared, binomial = (theta - estimate[study]) ** 2, theta * (1 - theta)
                ratio = (binomial + cushion[study]) * scale[study]
                allowed = _power(ratio, sixths[0]) if ratio > 1 else _power(ratio, sixths[1])
                by_variance = squared**6 <= reach[study] ** 6 * allowed
                by_floor = squared <= floor[study] * (binomial - seen[study])
                inside[study] = theta if by_variance | by_floor else inside[study]
                step[study] /= 2
        ends[side] = inside
    return ends
