"""Fitting a twin to the terms of a pilot or a model.

What is matched is each term's part in the variance of each modality and each difference, at the
pilot's own size. The differences count most, since they are what a study is planned for.
"""

import numpy as np
lazy from scipy.optimize import least_squares

from mcsim.planning.pilot import (
    without_negatives,
)
from mcsim.planning.twins.target import Target
from mcsim.planning.twins.twin import Twin, composed
from mcsim.stats.theory.terms import DELTA

_MEAN_TOLERANCE = 0.002
_WEIGHTS = {"modality": (3, 1.5), "difference": (12, 4)}  # on the whole variance, and on a term
_PULL = 0.02  # towards the start, which settles what the terms leave open
_LEAST = 1e-4


def fitted(target: Target, as_estimated: bool = False) -> Twin:
    """Negative terms count as 0. If `as_estimated`, the whole variances still keep their values."""
    wanted = target.contributions(without_negatives(target.moments), 1, target.cases_a_patient)
    totals = target.tested_variances() if as_estimated else wanted.sum(axis=1)
    unit = np.maximum(totals, 1e-3 * totals.max() + 1e-12)
    wanted = wanted * (totals / np.maximum(wanted.sum(axis=1), 1e-15))[:, None]
    kinds = ["modality" if contrast.sum() else "difference" for contrast in target.contrasts]
    on_total, on_terms = np.transpose([_WEIGHTS[kind] for kind in kinds]) / unit
    means = target.moments.means.clip(_LEAST, 1 - _LEAST)
    start, free = _start(target)
    start[-len(means) :] = _twin(target, start).moved(means).form.separation

    def residuals(changed: np.ndarray) -> np.ndarray:
        x = start.copy()
        x[free] = changed
        twin = _twin(target, x)
        found = twin.moments()
        gaps = target.contributions(found, twin.per_patient) - wanted
        parts = [
            (found.means - means) / _MEAN_TOLERANCE,
            gaps.sum(axis=1) * on_total,
            gaps * on_terms[:, None],
        ]
        if target.by_case:
            parts.append(
                (target.contributions(found) - target.contributions(target.by_case)) / unit[:, None]
            )
        return np.concatenate([*map(np.ravel, parts), _PULL * (x - start), [x[12] / start[12] - 1]])

    low = np.array([*[0] * 12, 0.3, 0, *[-12] * len(means)])[free]
    high = np.array([*[1] * 12, 3.5, 1, *[12] * len(means)])[free]
    best = start.copy()
    best[free] = least_squares(residuals, start[free], bounds=(low, high), ftol=1e-4, max_nfev=40).x
    best[:12] *= best[:12] > _LEAST
    return _twin(target, best).moved(means)


def _start(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """The shares [5, truth], the two reader variances, the spread, the correlation within a
    patient and the separations; and which of them are fitted."""
    has_own, has_noise = (
        len(target.names) > 1,
        bool(np.nan_to_num(target.moments.only(DELTA).coefficients).any()),
    )
    shares = np.repeat([0.4, 0.1 * has_own, 0.15 * has_own, 0.35, 0.2 * has_noise], 2)
    is_clustered = max(target.cases_a_patient) > 1
    others = [0.02, 0.005 * has_own, target.scale.spread, 0.5 * is_clustered]
    start = np.array([*shares, *others, *[1.0] * len(target.names)])
    free = start > 0
    free[12] = target.scale.spread != 1
    free[:10:2] &= not target.is_rate  # absent cases then play no part
    return start, free


def _twin(target: Target, x: np.ndarray) -> Twin:
    form = composed(
        target.names,
        target.design.algorithm,
        x[:10].reshape(5, 2) + 1e-12 * np.eye(5, 1),
        x[10:12],
        x[12],
    )
    twin = Twin(
        target.names, form._replace(separation=x[14:]), target.scale.thresholds, target.is_rate
    )
    if max(target.cases_a_patient) == 1:
        return twin
    return twin.clustered(max(2, round(max(target.cases_a_patient))), x[13])
