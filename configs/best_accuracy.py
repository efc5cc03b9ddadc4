"""An example figure of merit. Cases lie along the last axis."""

import numpy as np


def best_accuracy(absent, present):
    """The mean of sensitivity and specificity, at the threshold that suits this reading best."""
    cuts = present[..., None]
    sensitivity = np.mean(present[..., None, :] >= cuts, axis=-1)
    specificity = np.mean(absent[..., None, :] < cuts, axis=-1)
    return np.max(sensitivity + specificity, axis=-1) / 2
