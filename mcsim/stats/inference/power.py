"""The power and width of a study that is not yet done, from the variances that it will have.

Estimates and their variances are laid out on a lattice, as they would scatter from study to study,
and go through the very test that a real study would. docs/planning.md describes the scatter.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.suited import Sample, fewest_patients, suited_test, suits_hillis

_POINTS = 101
_SHIFTS = np.array([0, 30, 67, 44, 22, 76])  # which leave the coordinates least correlated
_LATTICE = (np.outer([1, 43, 31, 20, 52, 14], np.arange(_POINTS)) + _SHIFTS[:, None]) % _POINTS
_SPREAD, _CASES, (_ACROSS, _ALONG) = ((_LATTICE + 0.5) / _POINTS).reshape(3, 2, -1)
"""Quantiles: of each mean square twice, of both modalities' level, and of the estimate."""
_STEPS = np.array([-5.5, -2.2, -1, 0, 1, 2.2, 5.5])
"""Normal deviations of the estimate, between which the edge of rejection is interpolated."""
_MOST_CORRELATION = 0.95
_TINY = 1e-300


class Variance(NamedTuple):
    """What is expected of the variance of one contrast. The fields may be arrays."""

    readers: Any
    interaction: Any
    """With `readers`, the spread."""
    cases: Any
    untested: Any
    """What the test leaves out, as fixed readers add from study to study. Negative where a
    method overstates the variance."""

    @property
    def whole(self) -> Any:
        return self.readers + self.interaction + self.cases + self.untested

    def possible(self) -> Variance:
        """With no negative part but that of the cases, which a crossover has."""
        readers = np.maximum(self.readers, 0)
        interaction = np.maximum(self.interaction, 0)
        return Variance(readers, interaction, np.maximum(self.cases, -interaction), self.untested)


class Modality(NamedTuple):
    mean: Any
    variance: Variance
    sample: Sample


class Outlook(NamedTuple):
    """Of one modality or a difference, for an array of studies."""

    estimand: Estimand
    modalities: Sequence[Modality]
    variance: Variance
    spread_df: Any

    @property
    def test(self) -> str:
        """The name of the one that is made, if all of the studies make the same."""
        return _selected(self, np.ones(np.shape(self.variance.whole), bool))._test(_ALONG).test

    def power(self, null: float, level: float) -> np.ndarray:
        """Of the two-sided test."""

        def chance(test: Inference) -> np.ndarray:
            above, below = test.clearances(null, level)
            return _chance(above) + _chance(below)

        return self._each(_STEPS[:, None], chance)

    def margin_power(self, margin: float, level: float) -> np.ndarray:
        return self._each(_STEPS[:, None], lambda t: _chance(t.margin_clearance(margin, level)))

    def width(self, level: float) -> np.ndarray:
        """The mean."""

        def mean_width(test: Inference) -> np.ndarray:
            low, high = test.interval(level)
            return np.nan_to_num(high - low).mean(axis=(-2, -1))

        return self._each(scipy.special.ndtri(_ALONG)[None], mean_width)

    def _each(self, along: np.ndarray, measure: Callable[[Inference], np.ndarray]) -> np.ndarray:
        """Studies that make the same kind of test are measured together."""
        found = np.empty(np.shape(self.variance.whole))
        is_hillis = suits_hillis([modality.sample for modality in self.modalities], self.estimand)
        is_hillis = np.broadcast_to(is_hillis, found.shape)
        for chosen in (is_hillis, ~is_hillis):
            if chosen.any():
                found[chosen] = measure(_selected(self, chosen)._test(along))
        return found

    def _test(self, along: np.ndarray) -> Inference:
        """[study, step, point], where the estimate lies `along` normal deviations from its mean."""
        samples = [modality.sample for modality in self.modalities]
        estimates, growths = self._scatter(along)
        _, usual = self._scatter(scipy.special.ndtri(_ALONG))
        growths = [
            own / (mean.mean(axis=-1, keepdims=True) + _TINY)
            for own, mean in zip(growths, usual, strict=True)
        ]
        tested = self._estimated(estimates[-1], self.variance, growths[-1], 0)
        if len(samples) == 1:
            return suited_test(tested, self.estimand, samples, list)

        def arm(index: int) -> Inference:
            """Its variance scatters with the difference's as far as their estimates correlate."""
            variance = self.modalities[index].variance
            other = self.modalities[1 - index].variance
            alike, apart = (
                self._estimated(estimates[index], variance, growths[index], k) for k in (0, 1)
            )
            covariance = (variance.whole - other.whole + self.variance.whole) / 2
            share = np.minimum(covariance**2 / (variance.whole * self.variance.whole + _TINY), 1)
            spread = share * alike.spread + (1 - share) * apart.spread
            cases = share * alike.cases + (1 - share) * apart.cases
            return Inference(estimates[index], spread, cases, self.spread_df)

        return suited_test(tested, self.estimand, samples, lambda: [arm(0), arm(1)])

    @property
    def _patients(self) -> np.ndarray:
        return fewest_patients([modality.sample for modality in self.modalities], self.estimand)

    def _scatter(self, along: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each modality, and then any difference: its estimate, and `_growths`."""
        deviations = _deviations(self.modalities, self.variance, along)
        estimates = list(map(_estimate, self.modalities, deviations, strict=True))
        growths = [
            _growths(modality, estimate, self._patients)
            for modality, estimate in zip(self.modalities, estimates, strict=True)
        ]
        if len(estimates) == 1:
            return estimates, growths
        a, b = (own.variance.whole + _TINY for own in self.modalities)
        covariance = (a + b - self.variance.whole) / 2
        first, second = growths
        of_difference = a * first + b * second - 2 * covariance * np.sqrt(first * second)
        return [*estimates, estimates[0] - estimates[1]], [*growths, of_difference]

    def _estimated(self, estimate: Any, of: Variance, growths: Any, noise: int) -> Inference:
        """With one of two independent draws of each mean square."""
        readers, interaction, cases = (part * own for part, own in zip(of, growths, strict=False))
        spread_noise = np.array([_spread_noise(df)[noise] for df in self.spread_df.flat])[:, None]
        cases_noise = _chi_square(self._patients - 1, _CASES[noise])
        # The covariance over cases is a mean square less the interaction's, which is steadier.
        cases = (cases + interaction) * cases_noise - interaction
        return Inference(estimate, (readers + interaction) * spread_noise, cases, self.spread_df)


def _selected(value: Any, chosen: np.ndarray) -> Any:
    """With every array in it as [chosen study, 1, 1]."""
    if isinstance(value, Estimand):
        return value
    if isinstance(value, tuple):
        return type(value)(*(_selected(own, chosen) for own in value))
    if isinstance(value, list):
        return [_selected(own, chosen) for own in value]
    if isinstance(value, dict):
        return {key: _selected(own, chosen) for key, own in value.items()}
    return np.broadcast_to(value, chosen.shape)[chosen][:, None, None]


@lru_cache(maxsize=256)
def _spread_noise(df: float) -> np.ndarray:
    return scipy.special.chdtri(df, _SPREAD) / df


def _chi_square(df: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Over its degrees of freedom, by Wilson and Hilferty's approximation."""
    variance = 2 / (9 * np.maximum(df, 1))
    return np.maximum(1 - variance + np.sqrt(variance) * scipy.special.ndtri(quantiles), 0) ** 3


def _probit(modality: Modality) -> np.ndarray:
    return scipy.special.ndtri(np.clip(modality.mean, 1e-9, 1 - 1e-9))


def _probit_covariance(first: Modality, second: Modality, covariance: Any) -> np.ndarray:
    """The correlation of normal variables whose chances of being positive covary by so much.

    It inverts the tetrachoric series, taken as an exponential one.
    """
    h, k = _probit(first), _probit(second)
    leading = covariance * 2 * np.pi * np.exp((h**2 + k**2) / 2)
    bend = np.maximum(h * k * leading, 1e-12)
    return np.minimum(leading * np.log1p(bend) / bend, _MOST_CORRELATION)


def _deviations(
    modalities: Sequence[Modality], variance: Variance, along: np.ndarray
) -> list[np.ndarray]:
    """Each modality's normal deviation, when that of the contrast is `along`."""
    if len(modalities) == 1:
        return [along]
    first, second = modalities
    a, b = (own.variance.whole + _TINY for own in modalities)
    between = _probit_covariance(first, second, (a + b - variance.whole) / 2)
    within = np.sqrt(_probit_covariance(first, first, a)) * np.sqrt(
        _probit_covariance(second, second, b)
    )
    r = np.clip(between / within, -1, 1 - 1e-12)
    sd = np.sqrt((np.sqrt(a) - np.sqrt(b)) ** 2 + 2 * (1 - r) * np.sqrt(a) * np.sqrt(b))
    loadings = (np.sqrt(a) - r * np.sqrt(b)) / sd, (r * np.sqrt(a) - np.sqrt(b)) / sd
    across = scipy.special.ndtri(_ACROSS)
    return [own * along + np.sqrt(np.maximum(1 - own**2, 0)) * across for own in loadings]


def _estimate(modality: Modality, deviation: np.ndarray) -> np.ndarray:
    """Its probit is normal, which skews it away from the nearer bound."""
    share = _probit_covariance(modality, modality, modality.variance.whole)
    return scipy.special.ndtr((_probit(modality) + np.sqrt(share) * deviation) / np.sqrt(1 - share))


def _growths(modality: Modality, estimate: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """[part of the variance, ...]: how its estimate goes with the estimate itself.

    It is a power of θ(1−θ), as among beta variables: 2 for a small variance, 1 for a binomial's.
    """
    variance = modality.variance
    binomial = modality.mean * (1 - modality.mean) + _TINY
    of_one_read = (variance.cases + variance.interaction * modality.sample.readers) * patients
    of_one = np.array([0 * binomial, of_one_read, variance.cases * patients])
    powers = 2 * binomial / (binomial + of_one.clip(0, binomial))
    return np.exp(powers * np.log(estimate * (1 - estimate) / binomial + _TINY))


def _chance(clearance: np.ndarray) -> np.ndarray:
    """That clearance[study, step, point] is positive. Where there is no test, nothing is shown."""
    clearance = np.where(np.isnan(clearance), -1, clearance)
    is_shown = clearance > 0
    in_steps = np.diff(scipy.special.ndtr(_STEPS)) @ is_shown[:, :-1]
    study, step, point = np.nonzero(is_shown[:, :-1] != is_shown[:, 1:])
    before = clearance[study, step, point]
    after = clearance[study, step + 1, point]
    edge = _STEPS[step] + np.diff(_STEPS)[step] * before / (before - after)
    beyond_edge = scipy.special.ndtr(_STEPS[step + 1]) - scipy.special.ndtr(edge)
    changes = np.bincount(study, np.where(after > 0, beyond_edge, -beyond_edge), len(clearance))
    return (in_steps.sum(axis=-1) + changes) / _POINTS
