"""Variances, tests and intervals for an AUC or a difference (Obuchowski–Rockette, Hillis)."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from mcsim.analysis.moments import Moments, without_rounding


@dataclass(frozen=True)
class Inference:
    """Each field is [study]. What a study cannot estimate is NaN."""

    estimate: np.ndarray
    variance: np.ndarray  # unbiased, and so sometimes negative
    se: np.ndarray  # of the test, which cuts the case part off at zero; NaN if there is no test
    df: np.ndarray

    def p_above(self, null: float) -> np.ndarray:
        """One-sided, against a true value of `null` or less."""
        return stdtr(self.df, (null - self.estimate) / self.se)

    def p_value(self, null: float) -> np.ndarray:
        return 2 * stdtr(self.df, -np.abs(self.estimate - null) / self.se)

    def interval(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        half = self.se * stdtrit(self.df, 1 - alpha / 2)
        return self.estimate - half, self.estimate + half


def _covariance(moments: Moments, a: int, b: int, fixed: bool) -> np.ndarray:
    """The covariance of two modalities' means: the part from readers, and that from cases."""
    layout = moments.layout
    in_a, in_b = np.flatnonzero(layout.modality == a), np.flatnonzero(layout.modality == b)
    pairs = np.nonzero(fixed | (layout.reader[in_a, None] != layout.reader[in_b]))
    first, second = in_a[pairs[0]], in_b[pairs[1]]
    products = (moments.auc[first] * moments.auc[second]).sum(axis=0) / len(first)
    by_readers = moments.modality_auc(a) * moments.modality_auc(b) - products
    by_cases = moments.covariance[first, second]
    # Random readers are alike, so pairs of them that can tell stand in for those that cannot.
    known = np.isfinite(by_cases[:, 0]) | fixed
    return np.array([by_readers, by_cases[known].sum(axis=0) / known.sum()])


def _reader_spread(moments: Moments, weights: dict[int, float]) -> tuple[np.ndarray, np.ndarray]:
    """The mean-square part of the variance, and its square over its degrees of freedom."""
    layout = moments.layout
    influence = np.zeros((len(weights), layout.reader.max() + 1, moments.auc.shape[1]))
    counts = np.bincount(layout.modality)[list(weights)]
    for row, (modality, weight), n in zip(influence, weights.items(), counts, strict=True):
        units = layout.modality == modality
        deviations = moments.auc[units] - moments.modality_auc(modality)
        row[layout.reader[units]] = weight * deviations / np.sqrt(n * (n - 1.0))
    spread = (influence.sum(axis=0) ** 2).sum(axis=0)
    spread[spread < 1e-28] = 0
    if len(np.unique(layout.reader[np.isin(layout.modality, list(weights))])) == counts.sum():
        parts = (influence**2).sum(axis=1)  # no reader in common: Satterthwaite's sum
        return spread, (parts**2 / (counts[:, None] - 1)).sum(axis=0) * (spread > 0)
    return spread, spread**2 / (counts.min() - 1)


def infer(moments: Moments, contrast: np.ndarray, fixed: Container[int] = ()) -> Inference:
    """For a weighted sum of modalities. The readers of `fixed` modalities are not a sample."""
    used = {int(modality): contrast[modality] for modality in np.flatnonzero(contrast)}
    estimate = np.sum([used[m] * moments.modality_auc(m) for m in used], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        parts = [
            used[a] * used[b] * _covariance(moments, a, b, a in fixed or b in fixed)
            for a in used
            for b in used
        ]
        readers, cases = without_rounding(np.sum(parts, axis=0))
        spread, noisiness = _reader_spread(moments, {m: used[m] for m in used if m not in fixed})
        total = spread + np.maximum(cases, 0)
        total = np.where(total > 0, total, np.nan)
        return Inference(estimate, readers + cases, np.sqrt(total), total**2 / noisiness)
