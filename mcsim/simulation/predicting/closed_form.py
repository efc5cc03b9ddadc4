"""Which models and estimands have their moments in closed form."""

from functools import lru_cache

from mcsim.model.model import Model
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.normal_moments import Moments


@lru_cache(maxsize=256)
def closed_form(model: Model, estimand: Estimand) -> Moments | None:
    if model.normal_form is None:
        return None
    return estimand.normal_moments(model.normal_form, model.thresholds, model.pairs)
