"""The inverse of a continuous CDF as cubic pieces, from the CDF alone.

Many distributions have no quick or reliable quantile function, and mixtures have none at all.
Each piece passes through four points (cdf(x), x), and is split if it fails at three more.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Cdf = Callable[[np.ndarray], np.ndarray]

WORD = 2.0**-32
"""The probability of one random word."""
NODES = np.array([0, 0.25, 0.75, 1])
"""Where a cubic meets the function that it stands for, as shares of the way across its range."""
_TESTS = np.array([0.08, 0.5, 0.92])  # where it is checked
_LARGEST_ERROR = 1e-7
_TAIL_ERROR = 1e-4
_MOST_PIECES = 6000
_MOST_PARTS = 8  # into which a piece is split at once
_FURTHEST = 1e150


class Pieces(NamedTuple):
    starts: np.ndarray
    """[piece]: the probability below it, rising from 0."""
    cubics: np.ndarray
    """[piece, power]: the value, as a polynomial in the probability above the start."""

    def __call__(self, probability: np.ndarray) -> np.ndarray:
        piece = np.searchsorted(self.starts, probability, "right") - 1
        return evaluate(self.cubics[piece], probability - self.starts[piece])


def allowed_error(probability: np.ndarray) -> np.ndarray:
    """The error that is allowed in a probability.

    It is 1e-7, or 1e-4 of the tail beyond where that is less, but never less than a word's.
    """
    return np.clip(_TAIL_ERROR * np.minimum(probability, 1 - probability), WORD, _LARGEST_ERROR)


def evaluate(cubics: np.ndarray, x: np.ndarray) -> np.ndarray:
    a, b, c, d = np.moveaxis(cubics, -1, 0)
    return a + x * (b + x * (c + x * d))


def interpolate(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[..., power]: the cubics through four points [..., 4] whose first x is 0."""
    # Newton's divided differences, multiplied out into powers of x.
    first = np.diff(y) / np.diff(x)
    second = np.diff(first) / (x[..., 2:] - x[..., :2])
    third = np.diff(second)[..., 0] / x[..., 3]
    x1 = x[..., 1]
    x2 = x[..., 2]
    linear = first[..., 0] - x1 * (second[..., 0] - x2 * third)
    quadratic = second[..., 0] - (x1 + x2) * third
    return np.stack([y[..., 0], linear, quadratic, third], axis=-1)


def _outwards(cdf: Cdf, start: float, step: float, bound: float) -> list[float]:
    """Points ever further from `start`, until less than half a word's probability lies beyond.

    They go down if `step` is negative, and stop at `bound`. There are none if the tail is too long.
    """
    is_downwards = step < 0
    points = [start]
    while abs(points[-1]) < _FURTHEST:
        below = cdf(np.array(points[-1:]))[0]
        beyond = below if is_downwards else 1 - below
        if points[-1] == bound or beyond < WORD / 2:
            return points
        doublings = len(points) + max(len(points) - 6, 0) ** 2 / 8  # ever faster, for heavy tails
        further = points[-1] + step * 2.0**doublings
        points.append(max(further, bound) if is_downwards else min(further, bound))
    return []


def _split(low: np.ndarray, high: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each range from `low` to `high` into its number of `parts`, and return their ends.

    The parts are of equal length, or of equal ratio where one end is far nearer 0 than the other.
    """
    owner = np.repeat(np.arange(len(parts)), parts)  # [part]: the range that it is cut from
    number = np.arange(len(owner)) - np.repeat(np.cumsum(parts) - parts, parts)  # within that
    share = number / parts[owner]
    low = low[owner]
    high = high[owner]
    far = np.maximum(np.abs(low), np.abs(high))
    low_size = np.where(low == 0, far * 1e-8, np.abs(low))  # no ratio leads to 0
    high_size = np.where(high == 0, far * 1e-8, np.abs(high))
    by_ratio = np.sign(low + high) * low_size ** (1 - share) * high_size**share
    by_length = low + share * (high - low)
    is_wide = np.minimum(low_size, high_size) < far / 8
    starts = np.where(number == 0, low, np.where(is_wide, by_ratio, by_length))
    stops = np.where(number == parts[owner] - 1, high, np.roll(starts, -1))
    return starts, stops


class _Fit(NamedTuple):
    """A cubic for each of some ranges of values."""

    starts: np.ndarray
    """[range]: the probability below it."""
    mass: np.ndarray
    """[range]: the probability within it."""
    cubics: np.ndarray
    excess: np.ndarray
    """[range]: the cubic's largest error, as a multiple of the error that is allowed."""


def _fit(cdf: Cdf, low: np.ndarray, high: np.ndarray) -> _Fit | None:
    """Fit and test a cubic for each range. It is None if splitting them further could not help."""
    x = low[:, None] + (high - low)[:, None] * NODES
    x[:, -1] = high
    u = cdf(x)
    if not np.isfinite(u).all():
        return None
    mass = u[:, -1] - u[:, 0]
    allowed = allowed_error(u[:, [0, -1]]).min(axis=1)
    cubics = interpolate(u - u[:, :1], x)

    # A piece too light or too narrow to matter is a straight line.
    is_narrow = high - low < 16 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
    is_straight = (np.abs(mass) <= allowed) | (is_narrow & (np.abs(mass) < _LARGEST_ERROR))
    if (is_narrow & ~is_straight).any():
        return None
    cubics[is_straight, 1:] = np.outer(((high - low) / mass)[is_straight], [1, 0, 0])

    # A cubic that does not rise fails outright. The others are held against the CDF.
    tests = mass[:, None] * _TESTS
    values = evaluate(cubics[:, None], tests)
    is_rising = (np.diff(np.column_stack([low, values, high])) > 0).all(axis=1)
    tested = is_rising & ~is_straight
    errors = np.abs(cdf(values[tested]) - u[tested, :1] - tests[tested])
    excess = np.where(is_straight, 0, np.inf)
    excess[tested] = errors.max(axis=1, initial=0) / allowed[tested]
    return _Fit(u[:, 0], mass, cubics, excess)


def _in_order(lows: np.ndarray, starts: np.ndarray, cubics: np.ndarray) -> Pieces:
    """Pieces that were accepted in any order, sorted by their lowest values."""
    order = np.argsort(lows)
    starts = np.maximum.accumulate(starts[order].clip(0))
    cubics = cubics[order]
    if starts[0] > 0:  # the sliver below the first piece gets that piece's lowest value
        sliver = [cubics[0, 0], 0, 0, 0]
        return Pieces(np.append(0, starts), np.vstack([sliver, cubics]))
    return Pieces(starts, cubics)


def invert(cdf: Cdf, landmarks: np.ndarray, support: tuple[float, float]) -> Pieces | None:
    """The inverse of a CDF, or None if it is too rough or float64 cannot resolve it.

    `landmarks` are some values within the bulk of the distribution, and `support` its two ends.
    """
    step = float(np.ptp(landmarks)) / 4 or 1.0
    below = _outwards(cdf, landmarks.min(), -step, support[0])
    above = _outwards(cdf, landmarks.max(), step, support[1])
    if not (below and above):
        return None
    zero = np.clip(0, below[-1], above[-1])  # an edge, since a range across it has no ratio
    edges = np.unique([*below, *landmarks, *above, zero])
    low = edges[:-1]
    high = edges[1:]
    accepted = []
    tried = 0
    while len(low):
        tried += len(low)
        if tried > _MOST_PIECES:
            return None
        fit = _fit(cdf, low, high)
        if fit is None:
            return None
        is_good = fit.excess <= 1
        kept = is_good & (fit.mass > 0)
        accepted.append((low[kept], fit.starts[kept], fit.cubics[kept]))
        # A cubic's error falls with the fourth power of its length.
        excess = np.nan_to_num(fit.excess[~is_good], nan=np.inf)
        parts = np.clip(1 + 1.2 * excess**0.25, 2, _MOST_PARTS)
        low, high = _split(low[~is_good], high[~is_good], parts.astype(int))
    lows, starts, cubics = map(np.concatenate, zip(*accepted, strict=True))
    return _in_order(lows, starts, cubics) if len(lows) else None
