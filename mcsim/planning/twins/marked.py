"""A twin whose readers mark lesions: its true wAFROC area, and its marks from a pilot's."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from mcsim.model.mark_model import MarkModel
from mcsim.stats.marks import Marks
from mcsim.stats.theory.binormal import Binormal

_NODES = 48
_LESIONS = np.array([1, 2, 3, 4, 6, 12])  # these divide 12, which keeps a simulation quick
_MOST_SITES = 3
_THRESHOLDS = np.arange(-20, 31) / 10  # in standard deviations of a site's score
_LEAST_SHARE = 0.01


def wafroc_areas(marks: MarkModel, readers: Binormal) -> np.ndarray:
    """[reader]: the area on infinitely many cases, where a case's marks are independent."""
    assert marks.threshold is not None and not marks.case_variance
    of_sites, of_lesions = readers.means[..., None]
    site_sd, lesion_sd = readers.sds

    def unmarked_above(score: np.ndarray | float) -> np.ndarray:
        """The chance that a case has no false mark above this."""
        below = ndtr((score - of_sites) / site_sd)
        return np.polynomial.polynomial.polyval(below, marks.site_chances)

    missed = ndtr((marks.threshold - of_lesions) / lesion_sd)
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    ranks = (missed + (1 - missed) * (nodes + 1) / 2).clip(max=1 - 1e-16)
    wins = unmarked_above(of_lesions + lesion_sd * ndtri(ranks)) @ (weights / 2)
    return (1 - missed[:, 0]) * wins + (missed * unmarked_above(marks.threshold))[:, 0] / 2


def _lesion_chances(marks: Marks) -> list[float] | int:
    counts = np.bincount(marks.lesion_case)
    nearest = _LESIONS[np.abs(counts[counts > 0, None] - _LESIONS).argmin(axis=1)]
    if np.ptp(nearest) == 0:
        return int(nearest[0])
    return (np.bincount(nearest)[1:] / len(nearest)).round(3).tolist()


def marks_like(marks: Marks, rows: np.ndarray, area: float) -> MarkModel:
    """With them, a reader who has this area marks as many normal cases and lesions as these rows.

    That reader's scores have a standard deviation of 1.
    """
    sites = marks.lesions_against_cases(all_cases=False, weighted=False)
    false, found = (
        np.clip(np.isfinite(own).sum() / (~np.isnan(own)).sum(), _LEAST_SHARE, 1 - _LEAST_SHARE)
        for own in (sites.absent[rows], sites.present[rows])
    )
    lesions = _lesion_chances(marks)

    def with_threshold(threshold: float) -> MarkModel:
        mean = min(-math.log(1 - false) / ndtr(-threshold), _MOST_SITES)
        return MarkModel(sites=round(mean, 3), lesions=lesions, threshold=threshold)

    def misfit(model: MarkModel) -> float:
        assert model.threshold is not None
        reader = Binormal(np.array([[0], [model.threshold + ndtri(found)]]), np.ones(2), None)
        marked = 1 - math.exp(-model.sites * ndtr(-model.threshold))
        return abs(wafroc_areas(model, reader).item() - area) + abs(marked - false)

    return min(map(with_threshold, _THRESHOLDS.tolist()), key=misfit)
