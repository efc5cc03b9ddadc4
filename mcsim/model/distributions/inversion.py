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
_LARGEST_ERROR, _TAIL_ERROR = 1e-7, 1e-4
_NODES, _TESTS = np.array([0, 0.25, 0.75, 1]), np.array([0.08, 0.5, 0.92])
_MOST_PIECES, _MOST_PARTS = 6000, 8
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
    """In probability: 1e-7, or 1e-4 of a tail where that is less, but no less than a word."""
    return np.clip(_TAIL_ERROR * np.minimum(probability, 1 - probability), WORD, _LARGEST_ERROR)


def evaluate(cubics: np.ndarray, x: np.ndarray) -> np.ndarray:
    a, b, c, d = np.moveaxis(cubics, -1, 0)
    return a + x * (b + x * (c + x * d))


def interpolate(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[..., power]: the cubics through four points [..., 4] whose first x is 0."""
    first = np.diff(y) / np.diff(x)
    second = np.diff(first) / (x[..., 2:] - x[..., :2])
    slope, bend, third = first[..., 0], second[..., 0], np.diff(second)[..., 0] / x[..., 3]
    x1, x2 = x[..., 1], x[..., 2]
    linear, quadratic = slope - x1 * (bend - x2 * third), bend - (x1 + x2) * third
    return np.stack([y[..., 0], linear, quadratic, third], axis=-1)


def _outwards(cdf: Cdf, start: float, step: float, bound: float) -> list[float]:
    """Points ever further out, until less than half a word's probability lies beyond."""
    points = [start]
    while abs(points[-1]) < _FURTHEST:
        beyond = cdf(np.array(points[-1:]))[0]
        if points[-1] == bound or (beyond if step < 0 else 1 - beyond) < WORD / 2:
            return points
        further = points[-1] + step * 2.0 ** (len(points) + max(len(points) - 6, 0) ** 2 / 8)
        points.append(max(further, bound) if step < 0 else min(further, bound))
    return []


def _split(low: np.ndarray, high: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Into equal parts, or by ratio where the ends differ by orders of magnitude."""
    owner = np.repeat(np.arange(len(parts)), parts)
    step = np.arange(len(owner)) - np.repeat(np.cumsum(parts) - parts, parts)
    share, low, high = step / parts[owner], low[owner], high[owner]
    far = np.maximum(np.abs(low), np.abs(high))
    ends = [np.maximum(np.abs(end), far * 1e-8 * (end == 0)) for end in (low, high)]
    by_ratio = np.sign(low + high) * ends[0] ** (1 - share) * ends[1] ** share
    wide = np.minimum(*ends) < far / 8
    starts = np.where(step == 0, low, np.where(wide, by_ratio, low + share * (high - low)))
    return starts, np.where(step == parts[owner] - 1, high, np.roll(starts, -1))


def invert(cdf: Cdf, landmarks: np.ndarray, support: tuple[float, float]) -> Pieces | None:
    """None if the CDF is too rough, or if float64 cannot resolve it.

    `landmarks` are some values within the bulk of the distribution.
    """
    step = float(np.ptp(landmarks)) / 4 or 1.0
    below = _outwards(cdf, landmarks.min(), -step, support[0])
    above = _outwards(cdf, landmarks.max(), step, support[1])
    if not (below and above):
        return None
    edges = np.unique([*below, *landmarks, *above, np.clip(0, below[-1], above[-1])])
    low, high = edges[:-1], edges[1:]
    accepted, tried = [], 0
    while len(low):
        if (tried := tried + len(low)) > _MOST_PIECES:
            return None
        x = low[:, None] + (high - low)[:, None] * _NODES
        x[:, -1] = high
        u = cdf(x)
        if not np.isfinite(u).all():
            return None
        mass, allowed = u[:, -1] - u[:, 0], allowed_error(u[:, [0, -1]]).min(axis=1)
        cubics = interpolate(u - u[:, :1], x)
        # A piece too light or too narrow to matter is a straight line.
        narrow = high - low < 16 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
        straight = (np.abs(mass) <= allowed) | (narrow & (np.abs(mass) < _LARGEST_ERROR))
        if (narrow & ~straight).any():
            return None
        cubics[straight, 1:] = np.outer(((high - low) / mass)[straight], [1, 0, 0])
        tests = mass[:, None] * _TESTS
        values = evaluate(cubics[:, None], tests)
        usable = ~straight & (np.diff(np.column_stack([low, values, high])) > 0).all(axis=1)
        excess = np.where(straight, 0, np.inf)
        errors = np.abs(cdf(values[usable]) - u[usable, :1] - tests[usable])
        excess[usable] = errors.max(axis=1, initial=0) / allowed[usable]
        good = excess <= 1
        accepted.append(np.column_stack([low, u[:, 0], cubics])[good & (mass > 0)])
        parts = np.clip(1 + 1.2 * np.nan_to_num(excess[~good], nan=np.inf) ** 0.25, 2, _MOST_PARTS)
        low, high = _split(low[~good], high[~good], parts.astype(int))
    rows = np.concatenate(accepted)
    if not len(rows):
        return None
    rows = rows[np.argsort(rows[:, 0])]
    starts = np.maximum.accumulate(rows[:, 1].clip(0))
    if starts[0] > 0:  # the sliver below the first piece
        return Pieces(np.append(0, starts), np.vstack([[rows[0, 2], 0, 0, 0], rows[:, 2:]]))
    return Pieces(starts, np.ascontiguousarray(rows[:, 2:]))
