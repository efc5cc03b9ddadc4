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
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.inference.fixed_cases import over_readers
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.suited import Sample, fewest_patients, suited_test, suits_hillis

_POINTS = 101


def _quantiles(step: int, shift: int) -> np.ndarray:
    """[point]: one coordinate of the lattice. The shifts leave the coordinates least correlated."""
    return ((step * np.arange(_POINTS) + shift) % _POINTS + 0.5) / _POINTS


_SPREAD = np.array([_quantiles(1, 0), _quantiles(43, 30)])
"""Two independent draws of the readers' mean square."""
_CASES = np.array([_quantiles(31, 67), _quantiles(20, 44)])
"""Two independent draws of the cases' mean square."""
_ACROSS = _quantiles(52, 22)
"""What two modalities' estimates do apart from their difference."""
_ALONG = _quantiles(14, 76)
"""The estimate of the contrast itself."""
_STEPS = np.array([-5.5, -2.2, -1, 0, 1, 2.2, 5.5])
"""Normal deviations of the estimate, between which the edge of rejection is interpolated."""
_MOST_CORRELATION = 0.95
_TINY = 1e-300


class Variance(NamedTuple):
    """What is expected of the variance of one contrast. The fields may be arrays."""

    readers: Any
    interaction: Any
    cases: Any
    untested: Any
    """What the test leaves out, as fixed readers or fixed cases add from study to study. Negative
    where a method overstates the variance."""

    @property
    def spread(self) -> Any:
        return self.readers + self.interaction

    @property
    def whole(self) -> Any:
        return self.readers + self.interaction + self.cases + self.untested

    def possible(self) -> Variance:
        """The same variance with no negative part, except that of the cases in a crossover."""
        readers = np.maximum(self.readers, 0)
        interaction = np.maximum(self.interaction, 0)
        return Variance(readers, interaction, np.maximum(self.cases, -interaction), self.untested)


class Modality(NamedTuple):
    mean: Any
    variance: Variance
    sample: Sample


class _Scatter(NamedTuple):
    """A contrast's estimates on the lattice, and how its variance grows with them."""

    estimates: np.ndarray
    growths: np.ndarray
    """[readers, interaction or cases, ...]: factors on those parts of the variance."""


class Outlook(NamedTuple):
    """What is expected of the test of one modality or a difference, in an array of studies."""

    estimand: Estimand
    modalities: Sequence[Modality]
    variance: Variance
    spread_df: Any
    fixed_cases: Any = False

    @property
    def test_names(self) -> np.ndarray:
        """The name of the test that each study makes."""
        names = np.empty(np.shape(self.variance.whole), object)
        for chosen in self._alike():
            names[chosen] = _selected(self, chosen)._test(np.zeros((1, 1))).test
        return names.astype(str)

    def rejection_rate(self, hypotheses: Hypotheses, is_lower_better: bool = False) -> np.ndarray:
        """The chance of rejecting the null: chance, a goal, no difference or a margin."""
        if is_lower_better:  # every test is the same on a scale that is turned over
            ends = sum(end for end in self.estimand.bounds if np.isfinite(end))
            turned = [own._replace(mean=ends - own.mean) for own in self.modalities]
            goal = None if hypotheses.goal is None else ends - hypotheses.goal
            turned_hypotheses = hypotheses.model_copy(update={"goal": goal})
            return self._replace(modalities=turned).rejection_rate(turned_hypotheses)
        null = hypotheses.null(self.estimand, is_difference=len(self.modalities) == 2)
        if null.is_one_sided:
            return self.margin_power(-null.value, hypotheses.alpha)
        return self.power(null.value, hypotheses.alpha)

    def power(self, null: float, level: float) -> np.ndarray:
        """The chance that the two-sided test rejects."""

        def chance(test: Inference) -> np.ndarray:
            above, below = test.clearances(null, level)
            return _chance(above) + _chance(below)

        return self._each(_STEPS[:, None], chance)

    def margin_power(self, margin: float, level: float) -> np.ndarray:
        """The chance of showing that the true value lies above minus this margin."""
        return self._each(_STEPS[:, None], lambda t: _chance(t.margin_clearance(margin, level)))

    def width(self, level: float) -> np.ndarray:
        """The mean width of the interval."""

        def mean_width(test: Inference) -> np.ndarray:
            low, high = test.interval(level)
            return np.nan_to_num(high - low).mean(axis=(-2, -1))

        return self._each(scipy.special.ndtri(_ALONG)[None], mean_width)

    @property
    def _samples(self) -> list[Sample]:
        return [modality.sample for modality in self.modalities]

    def _alike(self) -> list[np.ndarray]:
        """Masks of the studies that make the same kind of test, and so are measured together."""
        is_hillis = suits_hillis(self._samples, self.estimand)
        is_hillis = np.broadcast_to(is_hillis, np.shape(self.variance.whole))
        return [chosen for chosen in (is_hillis, ~is_hillis) if chosen.any()]

    def _each(self, along: np.ndarray, measure: Callable[[Inference], np.ndarray]) -> np.ndarray:
        """For each study, a measure of its tests on the lattice."""
        found = np.empty(np.shape(self.variance.whole))
        for chosen in self._alike():
            found[chosen] = measure(_selected(self, chosen)._test(along))
        return found

    def _test(self, along: np.ndarray) -> Inference:
        """[study, step, point], where the estimate lies `along` normal deviations from its mean."""
        patients = fewest_patients(self._samples, self.estimand)
        scatters = self._scatters(along, patients)

        def estimated(scatter: _Scatter, variance: Variance, draw: int) -> Inference:
            """The estimates, with one of the two independent draws of each mean square."""
            of_readers, of_interaction, of_cases = scatter.growths
            interaction = variance.interaction * of_interaction
            spread = variance.readers * of_readers + interaction
            spread_noise = np.array([_spread_noise(df)[draw] for df in self.spread_df.flat])[
                :, None
            ]
            cases_noise = _chi_square(patients - 1, _CASES[draw])
            # The covariance over cases is a mean square less the interaction's, which is steadier.
            cases = (variance.cases * of_cases + interaction) * cases_noise - interaction
            return Inference(scatter.estimates, spread * spread_noise, cases, self.spread_df)

        def arm(index: int) -> Inference:
            """One modality, whose variance goes with the difference's as their estimates do."""
            own = self.modalities[index].variance
            other = self.modalities[1 - index].variance
            alike = estimated(scatters[index], own, draw=0)
            apart = estimated(scatters[index], own, draw=1)
            covariance = (own.whole - other.whole + self.variance.whole) / 2
            share = np.minimum(covariance**2 / (own.whole * self.variance.whole + _TINY), 1)
            spread = share * alike.spread + (1 - share) * apart.spread
            cases = share * alike.cases + (1 - share) * apart.cases
            return Inference(alike.estimate, spread, cases, self.spread_df)

        tested = estimated(scatters[-1], self.variance, draw=0)
        if np.all(self.fixed_cases):
            plain = Inference(tested.estimate, tested.spread, 0 * tested.spread, self.spread_df)
            return over_readers(plain, self.estimand.bounds, len(self.modalities) == 1)
        return suited_test(tested, self.estimand, self._samples, lambda: [arm(0), arm(1)])

    def _scatters(self, along: np.ndarray, patients: np.ndarray) -> list[_Scatter]:
        """The scatter of each modality, and then of any difference."""
        low, high = self.estimand.bounds
        span = high - low
        if np.isinf(span):
            return _normal_scatters(self.modalities, self.variance.whole, along)
        shares = [
            Modality(
                (own.mean - low) / span, Variance(*np.divide(own.variance, span**2)), own.sample
            )
            for own in self.modalities
        ]
        scatters = _share_scatters(shares, self.variance.whole / span**2, along, patients)
        values = [own._replace(estimates=low + span * own.estimates) for own in scatters]
        if len(shares) == 2:
            first, second, difference = values
            values[-1] = difference._replace(estimates=first.estimates - second.estimates)
        return values


def _selected(value: Any, chosen: np.ndarray) -> Any:
    """An outlook, or any part of one, with every array in it as [chosen study, 1, 1]."""
    if isinstance(value, np.ndarray | np.generic | int | float):
        of_each_study = np.empty(chosen.shape, np.result_type(value))
        of_each_study[...] = value  # several times quicker than np.broadcast_to, at these sizes
        return of_each_study[chosen].reshape(-1, 1, 1)
    if isinstance(value, tuple):
        return type(value)(*[_selected(own, chosen) for own in value])
    if isinstance(value, list):
        return [_selected(own, chosen) for own in value]
    if isinstance(value, dict):
        return {key: _selected(own, chosen) for key, own in value.items()}
    return value


@lru_cache(maxsize=256)
def _spread_noise(df: float) -> np.ndarray:
    return scipy.special.chdtri(df, _SPREAD) / df


def _chi_square(df: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Quantiles of a χ² over its degrees of freedom, by Wilson and Hilferty's approximation."""
    variance = 2 / (9 * np.maximum(df, 1))
    return np.maximum(1 - variance + np.sqrt(variance) * scipy.special.ndtri(quantiles), 0) ** 3


def _probit(modality: Modality) -> np.ndarray:
    return scipy.special.ndtri(np.clip(modality.mean, 1e-9, 1 - 1e-9))


def _probit_covariance(first: Modality, second: Modality, covariance: Any) -> np.ndarray:
    """The correlation of normal variables whose chances of being positive covary by so much.

    It inverts the tetrachoric series, taken as an exponential one.
    """
    h = _probit(first)
    k = _probit(second)
    leading = covariance * 2 * np.pi * np.exp((h**2 + k**2) / 2)
    bend = np.maximum(h * k * leading, 1e-12)
    return np.minimum(leading * np.log1p(bend) / bend, _MOST_CORRELATION)


def _deviations(a: Any, b: Any, correlation: Any, along: np.ndarray) -> list[np.ndarray]:
    """Two modalities' normal deviations, when that of their difference is `along`.

    `a` and `b` are the variances of their estimates.
    """
    r = np.clip(correlation, -1, 1 - 1e-12)
    sd_a = np.sqrt(a)
    sd_b = np.sqrt(b)
    sd = np.sqrt((sd_a - sd_b) ** 2 + 2 * (1 - r) * sd_a * sd_b)
    with_difference = (sd_a - r * sd_b) / sd, (r * sd_a - sd_b) / sd  # their correlations
    across = scipy.special.ndtri(_ACROSS)
    return [own * along + np.sqrt(np.maximum(1 - own**2, 0)) * across for own in with_difference]


def _normal_scatters(
    modalities: Sequence[Modality], variance: Any, along: np.ndarray
) -> list[_Scatter]:
    """With no bounds, estimates are normal, and their variances do not change with them."""
    along = along + np.zeros(_POINTS)
    deviations = [along]
    if len(modalities) == 2:
        a, b = (own.variance.whole + _TINY for own in modalities)
        deviations = _deviations(a, b, (a + b - variance) / (2 * np.sqrt(a) * np.sqrt(b)), along)
    estimates = [
        own.mean + np.sqrt(own.variance.whole) * deviation
        for own, deviation in zip(modalities, deviations, strict=True)
    ]
    if len(modalities) == 2:
        first, second = modalities
        estimates.append(first.mean - second.mean + np.sqrt(variance) * along)
    return [_Scatter(own, np.ones((3, *own.shape))) for own in estimates]


def _share_scatters(
    modalities: Sequence[Modality], variance: Any, along: np.ndarray, patients: np.ndarray
) -> list[_Scatter]:
    """Between 0 and 1, estimates are skewed, and their variances shrink towards the bounds.

    A last step is added to `along` that covers the whole distribution, to scale each growth so
    that its mean is 1.
    """
    steps = np.vstack([along + np.zeros(_POINTS), scipy.special.ndtri(_ALONG)])
    deviations = [steps]
    if len(modalities) == 2:
        first, second = modalities
        a = first.variance.whole + _TINY
        b = second.variance.whole + _TINY
        covariance = (a + b - variance) / 2
        sd_a = np.sqrt(_probit_covariance(first, first, a))
        sd_b = np.sqrt(_probit_covariance(second, second, b))
        correlation = _probit_covariance(first, second, covariance) / (sd_a * sd_b)
        deviations = _deviations(a, b, correlation, steps)
    estimates = list(map(_estimate, modalities, deviations, strict=True))
    growths = [
        _growths(modality, estimate, patients)
        for modality, estimate in zip(modalities, estimates, strict=True)
    ]
    if len(modalities) == 2:
        of_a, of_b = growths
        growths.append(a * of_a + b * of_b - 2 * covariance * np.sqrt(of_a * of_b))
        estimates.append(estimates[0] - estimates[1])
    scatters = []
    for estimate, growth in zip(estimates, growths, strict=True):
        mean_growth = growth[..., -1:, :].mean(axis=-1, keepdims=True)
        scatters.append(
            _Scatter(estimate[..., :-1, :], growth[..., :-1, :] / (mean_growth + _TINY))
        )
    return scatters


def _estimate(modality: Modality, deviation: np.ndarray) -> np.ndarray:
    """The estimate at a deviation. Its probit is normal, which skews it from the nearer bound."""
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
    """[study]: the chance that clearance[study, step, point] is positive. NaN counts as not."""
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
