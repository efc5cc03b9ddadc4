"""True values for two modalities that differ by a given amount."""

import numpy as np

LEAST_FROM_BOUND = 0.001  # of the distance between the bounds


def means_apart(
    means: np.ndarray, contrast: np.ndarray, value: float, bounds: tuple[float, float]
) -> np.ndarray:
    """They keep their middle as far as the bounds allow, so that their variances change least."""
    low, high = bounds
    clearance = LEAST_FROM_BOUND * (high - low if np.isfinite(high - low) else 1)
    reach = abs(value) / 2 + clearance
    middle = np.clip(means.mean(), low + reach, high - reach)
    return middle + contrast * value / 2
