"""A study's calls at its threshold: their counts, and the measures that mix the two truths."""

from typing import NamedTuple, Self

import numpy as np

from mcsim.stats.estimands.of_calls import OF_CALLS
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.at_prevalence import Bayes
from mcsim.studies.analysis_request import Request
from mcsim.studies.estimator import AtPrevalence, Estimator, units_of
from mcsim.studies.study import Study
from mcsim.studies.thresholds import Thresholds

# The unbiased covariances take no account of which cases a reader calls positive. DeLong's, which
# for a share are Taylor's linearisation, do.
_METHOD = "delong"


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
        reads = np.bincount(study.truth, self.read[rows].sum(axis=0), minlength=2)
        positive = np.bincount(study.truth, self.is_positive[rows].sum(axis=0), minlength=2)
        negative = reads - positive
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

    def estimator(self, kind: str, request: Request, rates: list[Estimates]) -> Estimator | None:
        """That of a predictive value or the accuracy, if it has a value. `rates` are by truth."""
        study = self.study
        measure = OF_CALLS[kind]
        test = request.of(kind).tested_by(_METHOD, request.interval)
        if request.prevalence is not None:
            of_rates = [Estimator(study, test, rate) for rate in rates]
            return AtPrevalence(Bayes(measure, request.prevalence), test, of_rates)
        if measure.call is not None and self.rows_without(measure.call).size:
            return None
        batch = study.batch_of(measure.calls(self.is_positive, self.read, study.truth))
        estimates = Estimates(batch, measure, request.alpha, needs_covariances=False)
        return Estimator(study, test, estimates)
