"""A pilot's predictive values and accuracy, as shares whose variances follow the expansion.

Each is a ratio of two counts. Taylor's linearisation turns it into the mean of a number that each
read has, whose terms are estimated as an outcome's are.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcsim.errors import InputError
from mcsim.planning.basis import Endpoint
from mcsim.planning.pilot import case_counts, cases_a_patient, rows_of
from mcsim.planning.pilot_error import Plausible
from mcsim.stats.batch import ABSENT
from mcsim.stats.estimands.of_calls import OfCalls
from mcsim.stats.estimands.outcome import Outcome
from mcsim.stats.theory.terms import SEVEN
from mcsim.studies.calls import Calls
from mcsim.studies.study import Study


class Linearised(NamedTuple):
    study: Study
    """Its cases are one sample, and each reading's mean is that reading's value."""
    estimand: Outcome
    shares: np.ndarray
    """[reading of the planned modalities]: the weighted share of its reads whose call counts."""
    patient_shares: np.ndarray
    """The same for its patients, of whom one such call is enough, and with no weights."""

    @classmethod
    def of(cls, calls: Calls, measure: OfCalls, chosen: list[int]) -> Linearised:
        study = calls.study
        rows = rows_of(study.batch.layout, chosen)
        is_right = measure.calls(calls.is_positive, calls.read, study.truth).present
        weights = calls.read * (1 if study.weights is None else np.nan_to_num(study.weights))
        counting = weights * ~np.isnan(is_right)
        shares = counting.sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        if not shares[rows].all():
            row = rows[shares[rows].argmin()]
            raise InputError(
                f"{study.name}: reader '{study.readers[study.reader[row]]}' made no "
                f"{'positive' if measure.call else 'negative'} call in modality "
                f"'{study.modalities[study.modality[row]]}', and so has no {measure.label}"
            )
        divisors = np.where(shares > 0, shares, 1)  # only a modality that is not planned has a 0
        right = (counting * np.nan_to_num(is_right)).sum(axis=1) / weights.sum(axis=1)
        values = right[:, None] / divisors
        scores = values + np.nan_to_num(is_right - values) / divisors
        scores[~calls.read] = np.nan
        return cls(
            replace(study, scores=scores, truth=np.zeros_like(study.truth)),
            Outcome.model_construct(kind=measure.kind, name=measure.label, is_share=True),
            shares[rows].ravel(),
            study.patients_among(counting[rows] > 0) / study.patients_among(calls.read[rows]),
        )

    def of_counting_calls(self, endpoint: Endpoint, pilot: Study, chosen: list[int]) -> Endpoint:
        """The endpoint with terms for each call that counts, which are those of a plain share."""

        def patients(study: Study) -> float:
            return case_counts(study, chosen)[ABSENT] / cases_a_patient(study)[ABSENT]

        share = self.shares.mean()
        moments = endpoint.moments
        coefficients = moments.coefficients * np.where(moments.terms.reader, 1, share)
        plausible = endpoint.plausible
        assert plausible is not None
        factors = np.where(SEVEN.reader, 1, share)
        n0, n1 = case_counts(pilot, chosen)
        return replace(
            endpoint,
            moments=replace(moments, coefficients=coefficients),
            plausible=Plausible(plausible.estimated * factors, plausible.draws * factors),
            counted=(share * patients(self.study) / patients(pilot), 1),
            prevalence=n1 / (n0 + n1),
            call_shares=self.patient_shares if share < 1 else None,
            unmodelled="predictive values or accuracy",
        )
