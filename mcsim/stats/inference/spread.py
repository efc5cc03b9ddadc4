"""The part of a variance that is read from how the readers' estimates differ.

It is a sum of squares, so it is never negative, and its expectation holds the readers' own
variance exactly as the estimate's variance does. In a complete design it is the mean square over
the number of readers.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from mcsim.stats.batch import Batch
from mcsim.stats.layout import Layout

NO_SPREAD = 1e-28  # the square of rounding errors


def weights_without_cases(layout: Layout, contrast: np.ndarray) -> np.ndarray:
    """[unit]: the weights that make a contrast's estimate."""
    modality = layout.modality[layout.first_row]
    return contrast[modality] / np.bincount(modality)[modality]


def _centred(count: int) -> np.ndarray:
    """The matrix that turns values into deviations whose squares add up to their variance."""
    return (np.eye(count) - 1 / count) / np.sqrt(count - 1)


def random_strata(
    layout: Layout, contrast: np.ndarray, fixed: Container[int]
) -> list[np.ndarray] | None:
    """Matrices [deviation, unit] that turn the units' values into the deviations of the spread.

    Only the contrast's modalities with random readers count. Readers who read both make one
    stratum, and those who read only one make another. None if one has a single reader.
    """
    random = [m for m in np.flatnonzero(contrast).tolist() if m not in fixed]
    panels = [layout.units_of(modality) for modality in random]
    if any(len(panel) < 2 for panel in panels):
        return None
    shares = [contrast[m] / len(panel) for m, panel in zip(random, panels, strict=True)]
    readers = [layout.unit_reader[panel] for panel in panels]
    both = np.intersect1d(*readers) if len(panels) == 2 else np.array([], int)

    def stratum(units: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(deviations), len(layout.readings)))
        matrix[:, units] = deviations
        return matrix

    paired = []
    unpaired = []
    for panel, share, names in zip(panels, shares, readers, strict=True):
        is_paired = np.isin(names, both)
        alone = int(np.sum(~is_paired))
        if len(both) == 1:
            # One reader has no spread, so set that reader against the others' mean.
            paired.append(stratum(panel, share * np.where(is_paired, 1, -1 / alone)[None]))
            if alone > 1:
                scale = share * np.sqrt(len(panel) * (alone - 1) / alone)
                unpaired.append(stratum(panel[~is_paired], scale * _centred(alone)))
            continue
        if len(both):
            scale = share * np.sqrt(len(both))
            paired.append(stratum(panel[is_paired], scale * _centred(len(both))))
        if alone:
            unpaired.append(stratum(panel, share * np.sqrt(alone) * _centred(len(panel))))
    return [np.sum(paired, axis=0), *unpaired] if paired else unpaired


def _degrees_of_freedom(stratum: np.ndarray, noise: np.ndarray) -> float:
    """Satterthwaite's, if the units' variances were in proportion to `noise`.

    With equal workloads it is one less than the number of readers. A few light workloads carry
    most of the sum of squares, and so lower it.
    """
    covariance = (stratum * noise) @ stratum.T
    return float(np.trace(covariance) ** 2 / (covariance**2).sum())


def pooled_spread(
    batch: Batch, truths: list[int], strata: list[np.ndarray], squares: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The sum of the strata's sums of squares, and its degrees of freedom."""
    noise = batch.layout.by_unit((1 / batch.effective_workload[truths]).sum(axis=0))
    spread = np.zeros(1)
    squares_over_df = np.zeros(1)
    for stratum, square in zip(strata, squares, strict=True):
        square = np.where(square < NO_SPREAD, 0, square)
        spread = spread + square
        squares_over_df = squares_over_df + square**2 / _degrees_of_freedom(stratum, noise)
    df = np.divide(spread**2, squares_over_df, np.full(len(spread), np.inf), where=spread > 0)
    return spread, df


class Spread(NamedTuple):
    strata: list[np.ndarray]
    variance: np.ndarray
    df: np.ndarray
    has_lone_reader: bool
    """Whether a modality has one random reader, whose variance nothing tells."""


def spread_of(
    batch: Batch, truths: list[int], values: np.ndarray, contrast: np.ndarray, fixed: Container[int]
) -> Spread:
    """That of a contrast, from values[unit, study]."""
    found = random_strata(batch.layout, contrast, fixed)
    strata = found or []
    squares = [((stratum @ values) ** 2).sum(axis=0) for stratum in strata]
    return Spread(strata, *pooled_spread(batch, truths, strata, squares), found is None)


def deviations_by_reader(layout: Layout, contrast: np.ndarray, fixed: Container[int]) -> np.ndarray:
    """[reader, unit]: turns the units' values into each reader's part of a contrast's error.

    Unlike the strata, these keep their readers, so another contrast's can be set beside them. They
    are NaN if a modality has one random reader.
    """
    deviations = np.zeros((layout.reader.max() + 1, len(layout.readings)))
    for modality in np.flatnonzero(contrast).tolist():
        if modality in fixed:
            continue
        panel = layout.units_of(modality)
        centred = _centred(len(panel)) if len(panel) > 1 else np.nan
        places = np.ix_(layout.unit_reader[panel], panel)
        deviations[places] = contrast[modality] / np.sqrt(len(panel)) * centred
    return deviations
