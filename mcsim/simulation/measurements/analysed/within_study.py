"""Obuchowski and Rockette's Var, Cov1, Cov2 and Cov3: mean covariances over cases and noise.

Var is of one reader's estimate, Cov1 of one reader in two modalities, Cov2 of two readers in one
modality, and Cov3 of two readers in two. For a difference, Var and Cov2 are means over its two.
"""

import numpy as np

from mcsim.model.model import Model
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.theory.expansion import by_readers

VAR, COV1, COV2, COV3 = range(4)
COVARIANCES = VAR, COV1, COV2, COV3
_ONE_READER, _TWO_READERS = range(2)


def _shares(model: Model) -> np.ndarray:
    """[contrast, covariance, pair of modalities, one reader or two]: what each is a mean of."""
    a, b = model.pairs.T
    is_used = model.contrast_matrix != 0
    within_modality = (is_used[:, a] & (a == b)) / is_used.sum(axis=1, keepdims=True)
    between_modalities = is_used[:, a] & is_used[:, b] & (a != b)
    shares = np.zeros((len(model.contrasts), len(COVARIANCES), len(model.pairs), 2))
    shares[:, VAR, :, _ONE_READER] = within_modality
    shares[:, COV1, :, _ONE_READER] = between_modalities
    shares[:, COV2, :, _TWO_READERS] = within_modality
    shares[:, COV3, :, _TWO_READERS] = between_modalities
    return shares


def measured(model: Model, found: Covariances) -> np.ndarray:
    """[contrast, covariance, study], by the unbiased estimator. 0 if there is no such pair."""
    layout = found.layout
    readers = [layout.unit_reader[layout.units_of(own)] for own in range(len(model.names))]
    means = []
    for a, b in model.pairs:
        is_one_reader = np.equal.outer(readers[a], readers[b])
        for pairs in (is_one_reader, ~is_one_reader):
            means.append(found.weighted(a, b, pairs / max(pairs.sum(), 1)).sum(axis=0))
    shares = _shares(model).reshape(len(model.contrasts), len(COVARIANCES), len(means))
    return shares @ np.nan_to_num(means)


def loadings(prediction: Prediction) -> np.ndarray:
    """[cell, contrast, covariance, quantity]. NaN if there is no such pair."""
    # The axes: c for cell, g contrast, v covariance, p pair, r one reader or two, and t term.
    shares = _shares(prediction.model)
    weights = np.stack(by_readers(prediction.weights, prediction.terms), axis=2)
    summed = np.einsum("gvpr,cprt->cvgpt", shares, np.nan_to_num(weights))
    is_lacking = np.einsum("gvpr,cpr->cgv", shares, np.isnan(weights).any(axis=-1)) > 0
    exists = ~is_lacking & shares.any(axis=(2, 3))
    return np.where(exists[..., None], prediction.pair_loadings(summed).swapaxes(1, 2), np.nan)
