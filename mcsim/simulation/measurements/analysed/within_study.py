"""Obuchowski and Rockette's Var, Cov1, Cov2 and Cov3: mean covariances over cases and noise.

Var is of one reader's estimate, Cov1 of one reader in two modalities, Cov2 of two readers in one
modality, and Cov3 of two readers in two. For a difference, Var and Cov2 are means over its two.
"""

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.theory.expansion import by_readers


def _shares(model: Model) -> np.ndarray:
    """[contrast, covariance, pair of modalities, (one reader, two readers)]"""
    (a, b), used = model.pairs.T, model.contrast_matrix != 0
    within, between = used[:, a] & (a == b), used[:, a] & used[:, b] & (a != b)
    by_pair = np.stack([within / used.sum(axis=1, keepdims=True), between] * 2, axis=1)
    return by_pair[..., None] * np.eye(2)[[0, 0, 1, 1], None]


def measured(model: Model, found: Covariances) -> np.ndarray:
    """[contrast, covariance, study], by the unbiased estimator. 0 if there is no such pair."""
    layout, means = found.layout, []
    for a, b in model.pairs:
        same = np.equal.outer(*(layout.unit_reader[layout.units_of(m)] for m in (a, b)))
        for chosen in (same, ~same):
            means.append(found.weighted(a, b, chosen / max(chosen.sum(), 1)).sum(axis=0))
    return _shares(model).reshape(len(model.contrasts), 4, -1) @ np.nan_to_num(means)


def loadings(prediction: Prediction) -> np.ndarray:
    """[cell, contrast, covariance, quantity]. NaN if there is no such pair."""
    shares, weights = (
        _shares(prediction.model),
        np.stack(by_readers(prediction.weights, prediction.terms), axis=2),
    )
    summed = np.einsum("gvpr,cprt->cvgpt", shares, np.nan_to_num(weights))
    lacking = np.einsum("gvpr,cpr->cgv", shares, np.isnan(weights[..., 0])) > 0
    exists = ~lacking & shares.any(axis=(2, 3))
    return np.where(exists[..., None], prediction.pair_loadings(summed).swapaxes(1, 2), np.nan)
