"""Fitting a twin to the terms of a pilot or a model.

What is matched is each term's part in the variance of each modality and each difference, at the
pilot's own size. The differences count most, since they are what a study is planned for.
"""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import least_squares

from mcsim.planning.moving import without_negatives
from mcsim.planning.twins.target import Target
from mcsim.planning.twins.twin import ReaderVariances, Shares, Twin, composed, counts_calls
from mcsim.stats.batch import ABSENT
from mcsim.stats.theory.terms import DELTA

_MEAN_TOLERANCE = 0.002
_PULL = 0.02  # towards the start, which settles what the terms leave open
_LEAST = 1e-4  # below which a variance is 0, and within which a mean is at its bound
_NEVER_ZERO = 1e-12
_WIDEST_SEPARATION = 12


class _Weights(NamedTuple):
    """What a contrast's misfit counts for: in its whole variance, and in each of its terms."""

    whole: float
    term: float


_OF_MODALITY = _Weights(whole=3, term=1.5)
_OF_DIFFERENCE = _Weights(whole=12, term=4)


class _Parameters(NamedTuple):
    """What makes a twin. The optimiser sees them as one flat array."""

    shares: np.ndarray
    """[field of `Shares`, truth]"""
    readers: np.ndarray
    """[field of `ReaderVariances`]"""
    present_sd: Any
    correlation: Any
    """The share of a case's effect that a patient's cases have in common."""
    separations: np.ndarray

    def flat(self) -> np.ndarray:
        return np.concatenate([np.ravel(own) for own in self])

    def with_values(self, flat: np.ndarray) -> _Parameters:
        """Parameters of the same shapes, from a flat array."""
        ends = np.cumsum([np.size(own) for own in self])
        pieces = zip(np.split(flat, ends[:-1]), self, strict=True)
        return _Parameters(*(piece.reshape(np.shape(own)) for piece, own in pieces))

    def filled(self, variance: float, present_sd: float, separation: float) -> np.ndarray:
        """A flat array of limits. That of a variance serves the correlation too."""
        return _Parameters(
            shares=np.full_like(self.shares, variance),
            readers=np.full_like(self.readers, variance),
            present_sd=present_sd,
            correlation=variance,
            separations=np.full_like(self.separations, separation),
        ).flat()


def usual_twin(target: Target) -> Twin:
    """A twin with usual variances in every part that the target has. It is not yet moved."""
    return _twin(target, _start(target))


def fitted(target: Target, as_estimated: bool = False) -> Twin:
    """The twin that is nearest to a target whose estimand has a closed form.

    Negative terms count as 0. If `as_estimated`, the whole variances still keep their values.
    """
    wanted = target.contributions(without_negatives(target.moments), 1, target.cases_a_patient)
    totals = target.tested_variances() if as_estimated else wanted.sum(axis=1)
    wanted = wanted * (totals / np.maximum(wanted.sum(axis=1), 1e-15))[:, None]
    yardsticks = np.maximum(totals, 1e-3 * totals.max() + _NEVER_ZERO)
    weights = [_OF_MODALITY if contrast.sum() else _OF_DIFFERENCE for contrast in target.contrasts]
    on_whole, on_terms = np.transpose(weights) / yardsticks

    low, high = target.estimand.bounds
    means = target.moments.means.clip(low + _LEAST, high - _LEAST)
    start = _start(target)._replace(separations=usual_twin(target).moved(means).form.separation)
    is_free = _free(target, start)

    def with_free(values: np.ndarray) -> _Parameters:
        flat = start.flat()
        flat[is_free] = values
        return start.with_values(flat)

    def residuals(values: np.ndarray) -> np.ndarray:
        parameters = with_free(values)
        twin = _twin(target, parameters)
        found = twin.moments()
        gaps = target.contributions(found, twin.per_patient) - wanted
        parts = [
            (found.means - means) / _MEAN_TOLERANCE,
            gaps.sum(axis=1) * on_whole,
            gaps * on_terms[:, None],
        ]
        if target.by_case:
            gaps_by_case = target.contributions(found) - target.contributions(target.by_case)
            parts.append(gaps_by_case / yardsticks[:, None])
        parts.append(_PULL * (parameters.flat() - start.flat()))
        parts.append(parameters.present_sd / start.present_sd - 1)
        return np.concatenate([np.ravel(part) for part in parts])

    least = start.filled(variance=0, present_sd=0.3, separation=-_WIDEST_SEPARATION)
    most = start.filled(variance=1, present_sd=3.5, separation=_WIDEST_SEPARATION)
    limits = least[is_free], most[is_free]
    guess = start.flat()[is_free].clip(*limits)
    solution = least_squares(residuals, guess, bounds=limits, ftol=1e-4, max_nfev=40)
    best = with_free(solution.x)
    best = best._replace(
        shares=np.where(best.shares > _LEAST, best.shares, 0),
        readers=np.where(best.readers > _LEAST, best.readers, 0),
    )
    return _twin(target, best).moved(means)


def _start(target: Target) -> _Parameters:
    """Usual values, and 0 for each part that the target does not have."""
    shares = Shares(
        shared_case=0.4, own_case=0, shared_interaction=0, own_interaction=0.35, noise=0
    )
    readers = ReaderVariances(shared=0.02, own=0)
    if len(target.names) > 1:
        shares = shares._replace(own_case=0.1, shared_interaction=0.15)
        readers = readers._replace(own=0.005)
    if np.nan_to_num(target.moments.only(DELTA).coefficients).any():
        shares = shares._replace(noise=0.2)
    return _Parameters(
        shares=np.transpose([shares, shares]),
        readers=np.array(readers),
        present_sd=target.scale.present_sd,
        correlation=0.5 if target.has_patients else 0,
        separations=np.ones(len(target.names)),
    )


def _free(target: Target, start: _Parameters) -> np.ndarray:
    """A flat mask of the parameters that are fitted. The others keep their starting values."""
    shares = start.shares > 0
    if counts_calls(target.estimand):  # the twin's absent cases then play no part
        shares[:, ABSENT] = False
    return _Parameters(
        shares=shares,
        readers=start.readers > 0,
        present_sd=start.present_sd != 1,
        correlation=target.has_patients,
        separations=np.ones(len(target.names), bool),
    ).flat()


def _twin(target: Target, parameters: _Parameters) -> Twin:
    shares = Shares(*parameters.shares)
    form = composed(
        target.names,
        target.design.algorithm,
        shares._replace(shared_case=shares.shared_case + _NEVER_ZERO),
        ReaderVariances(*parameters.readers),
        parameters.present_sd,
    )
    twin = Twin(
        target.names,
        form._replace(separation=parameters.separations),
        target.scale.thresholds,
        target.estimand,
        score_sd=target.scale.score_sd,
        marks=target.scale.marks if target.estimand.needs_marks else None,
    )
    if not target.has_patients:
        return twin
    return twin.clustered(max(2, round(max(target.cases_a_patient))), parameters.correlation)
