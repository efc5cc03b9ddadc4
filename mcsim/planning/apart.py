"""True values that keep clear of their bounds, and that differ by a given amount."""

from typing import Any

import numpy as np

_LEAST_FROM_BOUND = 0.001  # of the distance between the bounds


def clear_of_bounds(values: Any, bounds: tuple[float, float], room: float = 0) -> np.ndarray:
    """The nearest values that a model can have, with so much more room on both sides."""
    low, high = bounds
    reach = room + _LEAST_FROM_BOUND * (high - low if np.isfinite(high - low) else 1)
    return np.clip(values, low + reach, high - reach)


def means_apart(
    means: np.ndarray, contrast: np.ndarray, value: float, bounds: tuple[float, float]
) -> np.ndarray:
    """They keep their middle as far as the bounds allow, so that their variances change least."""
    middle = clear_of_bounds(means.mean(), bounds, room=abs(value) / 2)
    return middle + contrast * value / 2
