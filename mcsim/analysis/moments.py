"""The one-shot estimator: unbiased moments from one study, with every reader weighed equally."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsim.kernels.patterns import SAME_READER, SAME_READING, pool
from mcsim.kernels.ranking.placements import placements
from mcsim.theory.expansion import coefficients

_ROUNDING = 1e-15


def without_rounding(values: np.ndarray) -> np.ndarray:
    """Differences of moments this small are zero."""
    return np.where(np.abs(values) < _ROUNDING, 0.0, values)


@dataclass(frozen=True)
class Layout:
    """Who read what. A row is one reading; a unit is one reader in one modality."""

    labels: np.ndarray  # [row, (modality, reader, unit)]
    weights: np.ndarray  # [row]: its share of the unit
    shared: np.ndarray  # [truth, row, row]: cases that both rows read
    modality: np.ndarray  # [unit]
    reader: np.ndarray  # [unit]

    @classmethod
    def of(cls, rows: np.ndarray, absent_read: np.ndarray, present_read: np.ndarray) -> Self:
        """`rows` is [row, (modality, reader)], sorted. The masks are [row, case]."""
        units, unit, readings = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
        unit = unit.ravel()
        masks = (read.astype(np.float32) for read in (absent_read, present_read))
        shared = np.array([mask @ mask.T for mask in masks], np.float64)
        return cls(np.column_stack([rows, unit]), 1 / readings[unit], shared, *units.T)


@dataclass(frozen=True)
class Moments:
    layout: Layout
    auc: np.ndarray  # [unit, study]
    covariance: np.ndarray  # [unit, unit, study], over cases and noise
    pooled: np.ndarray  # [modality, modality, relation, pattern, study]

    @classmethod
    def estimate(cls, layout: Layout, absent: np.ndarray, present: np.ndarray) -> Self:
        """Scores are [row, case, study], with NaN where the layout has no read."""
        sums = placements(absent, present)
        auc, covariance, pooled = pool(*sums, layout.shared, layout.labels, layout.weights)
        auc /= np.bincount(layout.labels[:, 2], layout.weights)[:, None]
        lower, upper = np.tril_indices(len(auc), -1)
        covariance[lower, upper] = covariance[upper, lower]
        lower, upper = np.tril_indices(len(pooled), -1)
        pooled[upper, lower, SAME_READING] = pooled[upper, lower, SAME_READER]  # no noise in common
        pooled[lower, upper] = pooled[upper, lower]
        return cls(layout, auc, without_rounding(covariance), pooled)

    def modality_auc(self, modality: int) -> np.ndarray:
        return self.auc[self.layout.modality == modality].mean(axis=0)

    def coefficients(self, contrast: np.ndarray) -> np.ndarray:
        """[13, study], for a weighted sum of modalities. NaN where the study cannot tell."""
        used = np.flatnonzero(contrast)
        parts = [contrast[a] * contrast[b] * self.pooled[a, b] for a in used for b in used]
        return without_rounding(coefficients(np.sum(parts, axis=0)))
