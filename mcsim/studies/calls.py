"""A study's calls at its threshold: their counts, and the measures that mix the two truths."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from mcsim.stats.estimands.of_calls import OF_CALLS, OfCalls
from mcsim.stats.estimands.rates import Sensitivity
from mcsim.stats.estimates import Estimates
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.at_prevalence import Bayes
from mcsim.stats.inference.plain import Inference
from mcsim.stats.marks import Sites
from mcsim.studies.analysis_request import Request
from mcsim.studies.estimator import AtPrevalence, Compared, Estimator, units_of
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds

# The unbiased covariances take no account of which cases a reader calls positive. DeLong's, which
# for a share are Taylor's linearisation, do.
OF_CALLS_METHOD = "delong"
_UNLIKE = 0.01  # the p below which chance does not explain a difference in prevalence


class Counts(NamedTuple):
    """Of reads, with no weights."""

    true_positive: int
    false_negative: int
    false_positive: int
    true_negative: int


class Changes(NamedTuple):
    """Among the cases of one truth that a reader read in two modalities."""

    pairs: int
    to_positive: int
    to_negative: int


class Calls(NamedTuple):
    study: Study
    read: np.ndarray  # [row, case]
    is_positive: np.ndarray  # [row, case]

    @classmethod
    def of(cls, study: Study, thresholds: Thresholds) -> Self:
        scores = thresholds.applied(study).scores
        return cls(study, ~np.isnan(scores), scores >= thresholds.cut)

    def counts(self, modality: str, reader: str | None = None) -> Counts:
        study = self.study
        rows = study.modality == study.modalities.index(modality)
        if reader is not None:
            rows &= study.reader == study.readers.index(reader)
        of_truth = study.truth[:, None] == [0, 1]  # a case that was left out may have neither
        positive = self.is_positive[rows].sum(axis=0) @ of_truth
        negative = self.read[rows].sum(axis=0) @ of_truth - positive
        return Counts(*map(int, (positive[1], negative[1], positive[0], negative[0])))

    def changes(self, modality: str, before: str) -> dict[str, Changes]:
        """By truth: how calls changed from `before`. Repeated readings are paired in order."""
        layout = self.study.batch.layout
        compared = tuple(map(self.study.modalities.index, (modality, before)))
        pairs = [
            (layout.first_row[new] + reading, layout.first_row[old] + reading)
            for new, old in zip(*units_of(self.study, compared), strict=True)
            for reading in range(layout.readings[[new, old]].min())
        ]
        new, old = np.reshape(pairs, (-1, 2)).astype(int).T
        both = self.read[new] & self.read[old]
        changed = both & (self.is_positive[new] != self.is_positive[old])
        masks = both, changed & self.is_positive[new], changed & self.is_positive[old]
        return {
            name: Changes(*(int(mask[:, self.study.truth == truth].sum()) for mask in masks))
            for name, truth in (("present", 1), ("absent", 0))
        }

    def rows_without(self, call: int) -> np.ndarray:
        """The readings that never made this call, and so have no predictive value for it."""
        return np.flatnonzero(~(self.read & (self.is_positive == call)).any(axis=1))

    def prevalence(self, modality: int) -> float:
        """Among the cases that were read in it, as a mean over readers and with any weights."""
        study = self.study
        layout = study.batch.layout
        absent, present = study.batch.total_weight
        return float(layout.by_unit(present / (absent + present))[layout.units_of(modality)].mean())

    def have_one_prevalence(self, modalities: Sequence[int]) -> bool:
        """Whether their prevalences are too near to make a difference in predictive values.

        They are if their log odds differ by at most the standard error for independent reads.
        """
        prevalences = np.array([self.prevalence(modality) for modality in modalities])
        reads = min(self.read[self.study.modality == modality].sum() for modality in modalities)
        by_chance = np.sqrt(2 / (reads * prevalences.mean() * (1 - prevalences.mean())))
        gap = np.ptp(np.log(prevalences / (1 - prevalences)))
        return bool(gap <= by_chance)

    def are_comparable(self, compared: Compared, request: Request) -> bool:
        """Whether two modalities may have been read on one population, as their test assumes.

        Their prevalences are compared as the share of reads that are of present cases.
        """
        if self.have_one_prevalence(compared):
            return True
        study = self.study
        truths = np.where(self.read, study.truth, np.nan)
        batch = study.batch_of(Sites.of_cases(truths, np.ones_like(study.truth)))
        estimates = Estimates(batch, Sensitivity(threshold=1), needs_covariances=False)
        test = request.of("").tested_by(OF_CALLS_METHOD)
        return bool(Estimator(study, test, estimates).infer(compared).p_value(0) >= _UNLIKE)

    def estimator(self, kind: str, request: Request, rates: list[Estimates]) -> Estimator:
        """That of a predictive value or the accuracy. `rates` are by truth."""
        study = self.study
        measure = OF_CALLS[kind]
        test = request.of(kind).tested_by(OF_CALLS_METHOD, request.interval)
        if request.prevalence is not None:
            of_rates = [Estimator(study, test, rate) for rate in rates]
            return AtPrevalence(Bayes(measure, request.prevalence), test, of_rates)
        return _AtOwnPrevalence(self, measure, test, request)


class _AtOwnPrevalence(Estimator):
    """It withholds what rests on a reading without the call, or on unlike prevalences."""

    def __init__(
        self, calls: Calls, measure: OfCalls, test: HypothesisTest, request: Request
    ) -> None:
        study = calls.study
        is_positive = calls.is_positive.copy()
        lacking = np.empty(0, int)
        if measure.call is not None:
            lacking = calls.rows_without(measure.call)
            is_positive[lacking] = measure.call  # so that every row of the batch has some case
        batch = study.batch_of(measure.calls(is_positive, calls.read, study.truth))
        super().__init__(
            study, test, Estimates(batch, measure, test.alpha, needs_covariances=False)
        )
        self._calls = calls
        self._request = request
        self._lacking = batch.layout.unit[lacking]
        self._unknown = set(study.modality[lacking].tolist())

    def infer(self, compared: Compared) -> Inference:
        if self._unknown.isdisjoint(compared) and self._are_comparable(compared):
            return super().infer(compared)
        unknown = np.full(1, np.nan)
        return Inference(unknown, unknown, unknown, unknown)

    def _are_comparable(self, compared: Compared) -> bool:
        return len(compared) == 1 or self._calls.are_comparable(compared, self._request)

    def reader_tests(self, compared: Compared) -> Inference:
        found = super().reader_tests(compared)
        units = units_of(self.study, compared)
        is_withheld = np.isin(units, self._lacking).any(axis=0) | (
            not self._are_comparable(compared)
        )
        return replace(found, estimate=np.where(is_withheld[:, None], np.nan, found.estimate))
