"""The tests of one endpoint of a study, and their numbers in the rows of its long table."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.stats.covariances.joint_errors import Errors
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.one_shot import coefficients, contributions
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.at_prevalence import Bayes, at_prevalence
from mcsim.stats.inference.omnibus import omnibus
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.recovery import Limits
from mcsim.stats.inference.suited import Sample, suited_test
from mcsim.stats.methods import METHODS, default_method
from mcsim.stats.methods.own_method import UserMethod
from mcsim.stats.methods.unbiased import unbiased
from mcsim.stats.theory.terms import SEVEN, THIRTEEN
from mcsim.studies.long_table import MERIT, Claim, Row
from mcsim.studies.study import Study

Compared = tuple[int, ...]
"""The place of one modality, or those of two for the first less the second."""


def number(value: Any) -> float | None:
    plain = np.asarray(value).item()
    return None if math.isnan(plain) else float(plain)


def interval(ends: tuple[np.ndarray, np.ndarray]) -> list[float] | None:
    low, high = map(number, ends)
    return None if low is None or high is None else [low, high]


def _by_name(names: Sequence[str], values: np.ndarray) -> dict[str, float | None]:
    return dict(zip(names, map(number, values), strict=True))


def units_of(study: Study, compared: Compared) -> Sequence[np.ndarray]:
    """For each of the modalities, the units of the readers who read in all of them."""
    layout = study.batch.layout
    if len(compared) == 1:
        return [layout.units_of(compared[0])]
    return layout.units_of_both(*compared)


class Estimator:
    def __init__(self, study: Study, test: HypothesisTest, estimates: Estimates) -> None:
        self.study = study
        self.test = test
        self.estimates = estimates
        self.estimand: Estimand = estimates.estimand
        self._layout = study.batch.layout
        self._fixed = test.fixed_modalities(study.modalities, study.algorithm_names)
        self._inferences: dict[Compared, Inference] = {}

    def _contrast(self, compared: Compared) -> np.ndarray:
        weights = np.zeros(len(self.study.modalities))
        for place, sign in zip(compared, (1, -1), strict=False):
            weights[place] = sign
        return weights

    def infer(self, compared: Compared) -> Inference:
        return self._inferred(compared)

    def _inferred(self, compared: Compared) -> Inference:
        if compared not in self._inferences:
            self._inferences[compared] = self._made(self._contrast(compared))
        return self._inferences[compared]

    def _made(self, contrast: np.ndarray) -> Inference:
        arguments = self.estimates, contrast, self._fixed
        is_called = np.count_nonzero(contrast) > 1 or not self.test.is_for_differences_only
        if isinstance(self.test.method, UserMethod) and is_called:
            self.test.method.try_on(*arguments)
        return self.test.infer(*arguments)

    def errors(self, compared: Compared) -> Errors:
        contrast = self._contrast(compared)
        return Errors.of(self.estimates, contrast, self._fixed, self.test.fixed_cases)

    def gives_mean(self, compared: Compared) -> bool:
        """Whether the method's estimate is the readers' mean."""
        mean = self.estimates.of(self._contrast(compared))
        return np.allclose(self.infer(compared).estimate, mean)

    def fill_mean(self, row: Row, compared: Compared) -> None:
        found = self.infer(compared)
        level = self.test.alpha
        row.estimate = number(found.estimate)
        row.variance = number(found.variance)
        row.se = number(found.se)
        row.df = number(found.df)
        row.test = None if row.estimate is None else found.test
        row.ci = interval(found.margin_interval(level) if row.claims else found.interval(level))
        self._keep_within_bounds(row)
        if found.has_hillis_values:
            row.hillis_ci = interval(found.hillis_interval(level))
            if row.is_difference:
                row.hillis_p_value = number(found.hillis_p_value(0))
        # No value of a rate beside the merit stands for chance.
        if row.is_difference:
            row.p_value = number(found.p_value(0))
        elif row.endpoint == MERIT or row.goal:
            null = self.test.null(self.estimand, is_difference=False)
            row.p_value = number(found.p_value(null.value))
        if row.goal:
            self._fill_goal(row.goal, row)
        for claim, direction in zip(row.claims, [compared, compared[::-1]], strict=False):
            self._fill_margin(claim, direction)
        if self.estimand.has_expansion:
            self._fill_expansion(row, self._contrast(compared))

    def _fill_goal(self, claim: Claim, row: Row) -> None:
        assert self.test.goal is not None
        if row.p_value is None or row.estimate is None or row.ci is None:
            return
        is_better = (row.estimate < self.test.goal) == claim.is_lower_better
        claim.p_value = row.p_value / 2 if is_better else 1 - row.p_value / 2
        claim.p_holm = claim.p_value
        claim.limit = row.ci[claim.is_lower_better]

    def _fill_margin(self, claim: Claim, compared: Compared) -> None:
        assert self.test.margin is not None
        sign = -1 if claim.is_lower_better else 1
        gain = self.infer(compared[::sign])
        claim.p_value = number(gain.margin_p_value(self.test.margin))
        claim.limit = number(sign * gain.margin_interval(self.test.alpha)[0])

    def _fill_expansion(self, row: Row, contrast: np.ndarray) -> None:
        covariances = self.estimates.covariances
        variance = unbiased(self.estimates, contrast, self._fixed).variance
        row.coefficients = _by_name(THIRTEEN.names, coefficients(covariances, contrast))
        row.contributions = _by_name(SEVEN.names, contributions(covariances, contrast, variance))

    def fill_omnibus(self, row: Row) -> None:
        pairs = itertools.combinations(range(len(self.study.modalities)), 2)
        differences = [self.infer(pair) for pair in pairs]
        found = omnibus(differences, self._layout)
        if all(difference.has_hillis_values for difference in differences):
            row.f = number(found.f)
            row.df1 = found.df1
            row.df = number(found.df2)
            row.hillis_p_value = number(found.hillis_p_value)
        row.p_value = number(found.p_value)
        row.test = found.test

    def fill_readers(self, rows: list[Row], compared: Compared) -> None:
        limits, variances = self._of_readers(compared)
        for row, estimate, low, high, variance in zip(rows, *limits, variances, strict=True):
            row.estimate = number(estimate)
            if row.estimate is not None:
                row.variance = number(variance)
                row.ci = interval((low, high))
                self._keep_within_bounds(row)

    def _of_readers(self, compared: Compared) -> tuple[Limits, np.ndarray]:
        """Each reader's own estimate and interval, and its variance."""
        found = self.reader_tests(compared)
        return Limits(found.estimate, *found.interval(self.test.alpha)), found.variance

    def _keep_within_bounds(self, row: Row) -> None:
        """An estimand with one bound has a t interval, which may pass it."""
        bounds = self.estimand.bounds
        is_own = self.test.built_in and not self.test.has_published_interval
        if row.ci and is_own and not row.is_difference and np.isinf(bounds).any():
            row.ci = np.clip(row.ci, *bounds).tolist()

    @cached_property
    def _covariances(self) -> Covariances:
        """The method's; or the default's, if the method states none."""
        first = (0,)
        if stated := self._inferred(first).covariances:
            return stated
        default = METHODS[default_method(self.estimand)]
        return default(self.estimates, self._contrast(first)).covariances

    def reader_tests(self, compared: Compared) -> Inference:
        """The test of each reader alone, over cases. With fixed cases there is none."""
        units = units_of(self.study, compared)
        if self.test.fixed_cases:
            first, *second = (self.estimates.values[own] for own in units)
            return Inference(first - sum(second), 0, np.full_like(first, np.nan), np.inf)
        covariances = self._covariances
        arms = [self._readers_alone(*pair) for pair in zip(compared, units, strict=True)]
        samples = [self._sample(own) for own in units]
        if len(compared) == 1:
            bias = covariances.unit_bias(units[0])
            found = suited_test(arms[0], self.estimand, samples, lambda: arms, bias)
            return self.test.of_single_value(found)
        shared = covariances.own_covariances(min(compared), max(compared))
        variance = without_rounding(arms[0].cases + arms[1].cases - 2 * shared)
        difference = Inference(arms[0].estimate - arms[1].estimate, 0, variance, np.inf)
        return suited_test(difference, self.estimand, samples, lambda: arms)

    def _readers_alone(self, modality: int, units: np.ndarray) -> Inference:
        places = units - self._layout.units_of(modality)[0]
        variance = self._covariances.own_covariances(modality, modality)[places]
        return Inference(self._covariances.values[units], 0, variance, np.inf)

    def _sample(self, units: np.ndarray) -> Sample:
        """What the estimate of each of these units rests on."""
        layout = self._layout
        rows = layout.first_row[units]
        overlap = np.diagonal(self.estimates.batch.overlap, axis1=1, axis2=2)
        patients = {truth: 1 / overlap[truth, rows, None] for truth in self.estimand.truths}
        workload = self.estimates.batch.effective_workload
        reads = workload[:, rows, None] * layout.readings[units, None]
        return Sample(
            readers=1,
            is_fixed=True,
            counted=patients,
            patients=patients,
            reads=dict(enumerate(reads)),
        )


class AtPrevalence(Estimator):
    """A measure of calls at a stated prevalence. `rates` are by truth."""

    def __init__(self, bayes: Bayes, test: HypothesisTest, rates: list[Estimator]) -> None:
        super().__init__(rates[0].study, test, rates[0].estimates)
        self.estimand = bayes.measure
        self._bayes = bayes
        self._rates = rates

    def _made(self, contrast: np.ndarray) -> Inference:
        rates = [rate.estimates for rate in self._rates]
        return at_prevalence(self._bayes, rates, self.test, contrast, self._fixed)

    def _of_readers(self, compared: Compared) -> tuple[Limits, np.ndarray]:
        """A reader's difference gets no interval."""
        each = []
        for modality, units in zip(compared, units_of(self.study, compared), strict=True):
            rates = [rate.reader_tests((modality,)) for rate in self._rates]
            places = units - self._layout.units_of(modality)[0]
            each.append([own[places] for own in self._bayes.limits(rates, 0, self.test.alpha)])
        first, *second = (Limits(*own) for own in each)
        unknown = np.full_like(first.estimate, np.nan)
        if second:
            return Limits(first.estimate - second[0].estimate, unknown, unknown), unknown
        return first, unknown
