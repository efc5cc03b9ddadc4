"""What a plan for an outcome takes from its pilot, beyond the terms."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mcsim.planning.basis import Endpoint
from mcsim.planning.pilot_error import Plausible
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.studies.study import Study
lazy from mcsim.planning.study_check.score_models import ScoreModel, model_of


class Units(NamedTuple):
    """An outcome's terms are estimated in standard units, in which rounding can be told from 0."""

    mean: float
    sd: float

    @classmethod
    def of(cls, study: Study, estimand: Estimand) -> Units | None:
        """None unless the study is of an outcome that has units."""
        if study.outcome is None or np.isfinite(estimand.bounds).all():
            return None
        return cls(np.nanmean(study.scores), np.nanstd(study.scores) or 1)

    def standardised(self, study: Study) -> Study:
        return replace(study, scores=(study.scores - self.mean) / self.sd)

    def restored(self, endpoint: Endpoint) -> Endpoint:
        means = self.mean + self.sd * endpoint.moments.means
        coefficients = self.sd**2 * endpoint.moments.coefficients
        assert endpoint.plausible is not None
        return replace(
            endpoint,
            moments=replace(endpoint.moments, means=means, coefficients=coefficients),
            plausible=Plausible(*(self.sd**2 * own for own in endpoint.plausible)),
        )


def with_outcome_model(endpoint: Endpoint, study: Study) -> Endpoint:
    @cache
    def model(names: tuple[str, ...], are_fixed: bool) -> ScoreModel:
        estimates = Estimates(study.batch, endpoint.estimand)
        chosen = [*map(study.modalities.index, names)]
        return model_of(study, estimates, chosen, are_fixed, is_pilot=True)

    return replace(endpoint, outcome_model=model)
