"""From a study to the rows of its long table."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.stats.batch import ABSENT, PRESENT
from mcsim.stats.covariances.of_units import Covariances, without_rounding
from mcsim.stats.covariances.one_shot import coefficients, contributions
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.omnibus import omnibus
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.suited import Sample, suited_test
from mcsim.stats.methods import METHODS, default_method
from mcsim.stats.methods.own_method import UserMethod
from mcsim.stats.methods.unbiased import unbiased
from mcsim.stats.theory.terms import SEVEN, THIRTEEN
from mcsim.studies.analysis_request import Request
from mcsim.studies.long_table import MERIT, Claim, Row
from mcsim.studies.study import Study

Compared = tuple[int, ...]
"""The place of one modality, or those of two for the first less the second."""


def _number(value: Any) -> float | None:
    number = np.asarray(value).item()
    return None if math.isnan(number) else float(number)


def _interval(ends: tuple[np.ndarray, np.ndarray]) -> list[float] | None:
    low, high = map(_number, ends)
    return None if low is None or high is None else [low, high]


def _by_name(names: Sequence[str], values: np.ndarray) -> dict[str, float | None]:
    return dict(zip(names, map(_number, values), strict=True))


def _pairs(study: Study, reference: str | None) -> list[Compared]:
    """The differences to report. A subgroup may lack the reference, and then has none."""
    places = range(len(study.modalities))
    if reference is None:
        return list(itertools.combinations(places, 2))
    if reference not in study.modalities:
        return []
    of_reference = study.modalities.index(reference)
    return [(place, of_reference) for place in places if place != of_reference]


def _add_holm(tests: Sequence[Row | Claim], most_true: int) -> None:
    """Holm's adjustment, where no more than `most_true` of the hypotheses can be true."""
    made = [(test.p_value, test) for test in tests if test.p_value is not None]
    made.sort(key=lambda pair: pair[0])
    running = 0.0
    for rank, (p_value, test) in enumerate(made):
        hypotheses = min(len(made) - rank, most_true)
        running = max(running, min(1.0, hypotheses * p_value))
        test.p_holm = running


def _add_holm_to_claims(differences: list[Row], reference: str | None) -> None:
    """Without a reference, both directions of every pair are one family. Only one of two
    modalities can be inferior to the other, so the pairs bound its true hypotheses."""
    forward = [row.claims[0] for row in differences]
    backward = [row.claims[1] for row in differences]
    families = [forward + backward] if reference is None else [forward, backward]
    for family in families:
        _add_holm(family, len(differences))


class EndpointRows:
    """Makes the rows of one endpoint. Without `estimates`, they hold no numbers but counts."""

    def __init__(
        self, study: Study, request: Request, endpoint: str, estimates: Estimates | None
    ) -> None:
        self._study = study
        self._layout = study.batch.layout
        self._request = request
        self._endpoint = endpoint
        self._estimator = _Estimator(study, request, estimates) if estimates else None
        is_higher_better = estimates is None or estimates.estimand.is_higher_better
        self._has_claims = request.margin is not None and is_higher_better
        self._singles = [(place,) for place in range(len(study.modalities))]

    def __iter__(self) -> Iterator[Row]:
        """Each modality and each difference, followed by its readers; then the omnibus test."""
        pairs = _pairs(self._study, self._request.reference)
        means = {compared: self._mean(compared) for compared in [*self._singles, *pairs]}
        differences = [means[pair] for pair in pairs]
        _add_holm(differences, len(differences))
        if self._has_claims:
            _add_holm_to_claims(differences, self._request.reference)
        for compared, mean in means.items():
            yield mean
            yield from self._readers(compared)
        if len(self._singles) > 1:
            row = self._blank(())
            if self._estimator:
                self._estimator.fill_omnibus(row)
            yield row

    @property
    def has_own_estimate(self) -> bool:
        """Whether the method's estimate is another than the readers' mean."""
        estimator = self._estimator
        compared: Sequence[Compared] = self._singles
        if self._request.settled(self._request.estimand).is_for_differences_only:
            compared = _pairs(self._study, self._request.reference)
        return estimator is not None and not all(map(estimator.gives_mean, compared))

    def _blank(self, compared: Compared, reader: str | None = None) -> Row:
        names = tuple(self._study.modalities[place] for place in compared)
        return Row(self._endpoint, names, reader)

    def _count_cases(self, row: Row, readings: np.ndarray) -> None:
        """`readings` is a mask of the study's rows."""
        row.n0 = int(self._layout.read[ABSENT][readings].any(axis=0).sum())
        row.n1 = int(self._layout.read[PRESENT][readings].any(axis=0).sum())

    def _mean(self, compared: Compared) -> Row:
        row = self._blank(compared)
        if not row.is_difference:
            self._count_cases(row, self._layout.modality == compared[0])
        elif self._has_claims:
            first, second = row.modalities
            row.claims = [Claim(first, second), Claim(second, first)]
        if self._estimator:
            self._estimator.fill_mean(row, compared)
        return row

    def _readers(self, compared: Compared) -> list[Row]:
        layout = self._layout
        rows = []
        for unit in _units(self._study, compared)[0]:
            row = self._blank(compared, self._study.readers[layout.unit_reader[unit]])
            if not row.is_difference:
                self._count_cases(row, layout.unit == unit)
                row.readings = int(layout.readings[unit])
            rows.append(row)
        if self._estimator and rows:
            self._estimator.fill_readers(rows, compared)
        return rows


def _units(study: Study, compared: Compared) -> Sequence[np.ndarray]:
    """For each of the modalities, the units of the readers who read in all of them."""
    layout = study.batch.layout
    if len(compared) == 1:
        return [layout.units_of(compared[0])]
    return layout.units_of_both(*compared)


class _Estimator:
    """Makes the tests of one endpoint, and writes their numbers into rows."""

    def __init__(self, study: Study, request: Request, estimates: Estimates) -> None:
        self._study = study
        self._layout = study.batch.layout
        self._estimates = estimates
        self._estimand = estimates.estimand
        self._test = request.settled(estimates.estimand)
        self._fixed = request.fixed_modalities(study.modalities, study.algorithm_names)
        self._inferences: dict[Compared, Inference] = {}

    def _contrast(self, compared: Compared) -> np.ndarray:
        weights = np.zeros(len(self._study.modalities))
        for place, sign in zip(compared, (1, -1), strict=False):
            weights[place] = sign
        return weights

    def _infer(self, compared: Compared) -> Inference:
        if compared not in self._inferences:
            arguments = self._estimates, self._contrast(compared), self._fixed
            is_called = len(compared) > 1 or not self._test.is_for_differences_only
            if isinstance(self._test.method, UserMethod) and is_called:
                self._test.method.try_on(*arguments)
            self._inferences[compared] = self._test.infer(*arguments)
        return self._inferences[compared]

    def gives_mean(self, compared: Compared) -> bool:
        """Whether the method's estimate is the readers' mean."""
        mean = self._estimates.of(self._contrast(compared))
        return np.allclose(self._infer(compared).estimate, mean)

    def fill_mean(self, row: Row, compared: Compared) -> None:
        found = self._infer(compared)
        level = self._test.alpha
        row.estimate = _number(found.estimate)
        row.variance = _number(found.variance)
        row.se = _number(found.se)
        row.df = _number(found.df)
        row.test = found.test
        row.ci = _interval(found.margin_interval(level) if row.claims else found.interval(level))
        self._keep_within_bounds(row)
        if found.has_hillis_values:
            row.hillis_ci = _interval(found.hillis_interval(level))
            if row.is_difference:
                row.hillis_p_value = _number(found.hillis_p_value(0))
        if row.is_difference:
            row.p_value = _number(found.p_value(0))
        elif row.endpoint == MERIT:  # no value of a rate beside it stands for chance
            null = self._test.null(self._estimand, is_difference=False)
            row.p_value = _number(found.p_value(null.value))
        if self._test.margin is not None:
            for claim, direction in zip(row.claims, [compared, compared[::-1]], strict=False):
                one_way = self._infer(direction)
                claim.p_value = _number(one_way.margin_p_value(self._test.margin))
                claim.limit = _number(one_way.margin_interval(level)[0])
        if self._estimand.has_expansion:
            self._fill_expansion(row, self._contrast(compared))

    def _fill_expansion(self, row: Row, contrast: np.ndarray) -> None:
        covariances = self._estimates.covariances
        variance = unbiased(self._estimates, contrast, self._fixed).variance
        row.coefficients = _by_name(THIRTEEN.names, coefficients(covariances, contrast))
        row.contributions = _by_name(SEVEN.names, contributions(covariances, contrast, variance))

    def fill_omnibus(self, row: Row) -> None:
        pairs = _pairs(self._study, reference=None)
        differences = [self._infer(pair) for pair in pairs]
        found = omnibus(differences, self._layout)
        if all(difference.has_hillis_values for difference in differences):
            row.f = _number(found.f)
            row.df1 = found.df1
            row.df = _number(found.df2)
            row.hillis_p_value = _number(found.hillis_p_value)
        row.p_value = _number(found.p_value)
        row.test = found.test

    def fill_readers(self, rows: list[Row], compared: Compared) -> None:
        found = self._reader_tests(compared)
        lows, highs = found.interval(self._test.alpha)
        for place, row in enumerate(rows):
            row.estimate = _number(found.estimate[place])
            row.variance = _number(found.variance[place])
            row.ci = _interval((lows[place], highs[place]))
            self._keep_within_bounds(row)

    def _keep_within_bounds(self, row: Row) -> None:
        """An estimand with one bound has a t interval, which may pass it."""
        bounds = self._estimand.bounds
        is_own = self._test.built_in and not self._test.has_published_interval
        if row.ci and is_own and not row.is_difference and np.isinf(bounds).any():
            row.ci = np.clip(row.ci, *bounds).tolist()

    @cached_property
    def _covariances(self) -> Covariances:
        """The method's; or the default's, if the method states none."""
        first = (0,)
        if stated := self._infer(first).covariances:
            return stated
        default = METHODS[default_method(self._estimand)]
        return default(self._estimates, self._contrast(first)).covariances

    def _reader_tests(self, compared: Compared) -> Inference:
        """The test of each reader alone, over cases."""
        covariances = self._covariances
        units = _units(self._study, compared)
        arms = [self._readers_alone(*pair) for pair in zip(compared, units, strict=True)]
        samples = [self._sample(own) for own in units]
        if len(compared) == 1:
            bias = covariances.unit_bias(units[0])
            found = suited_test(arms[0], self._estimand, samples, lambda: arms, bias)
            return self._test.of_single_value(found)
        first, second = arms
        shared = covariances.own_covariances(min(compared), max(compared))
        variance = without_rounding(first.cases + second.cases - 2 * shared)
        difference = Inference(first.estimate - second.estimate, 0, variance, np.inf)
        return suited_test(difference, self._estimand, samples, lambda: arms)

    def _readers_alone(self, modality: int, units: np.ndarray) -> Inference:
        places = units - self._layout.units_of(modality)[0]
        variance = self._covariances.own_covariances(modality, modality)[places]
        return Inference(self._covariances.values[units], 0, variance, np.inf)

    def _sample(self, units: np.ndarray) -> Sample:
        """What the estimate of each of these units rests on."""
        layout = self._layout
        rows = layout.first_row[units]
        overlap = np.diagonal(self._estimates.batch.overlap, axis1=1, axis2=2)
        patients = {truth: 1 / overlap[truth, rows, None] for truth in self._estimand.truths}
        workload = self._estimates.batch.effective_workload
        reads = workload[:, rows, None] * layout.readings[units, None]
        return Sample(
            readers=1,
            is_fixed=True,
            counted=patients,
            patients=patients,
            reads=dict(enumerate(reads)),
        )
