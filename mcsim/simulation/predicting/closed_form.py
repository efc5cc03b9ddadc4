"""Which models and estimands have their moments in closed form."""

from functools import lru_cache

import numpy as np

from mcsim.model.model import Model
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.rates import Rate
from mcsim.stats.theory.binormal import unrated_level
from mcsim.stats.theory.normal_moments import Moments, auc_moments, rate_moments, rating_moments

_MOST_THRESHOLDS = 40  # the integrals are over their square; beyond it, probes are quicker


@lru_cache(maxsize=256)
def closed_form(model: Model, estimand: Estimand) -> Moments | None:
    """Of the AUC or a rate."""
    form, cuts = model.normal_form, model.thresholds
    if form is None:
        return None
    if isinstance(estimand, Auc) and cuts is None:
        return auc_moments(form, model.pairs)
    if isinstance(estimand, Auc) and cuts is not None and len(cuts) <= _MOST_THRESHOLDS:
        return rating_moments(form, np.array(cuts), model.pairs)
    if isinstance(estimand, Rate):
        threshold = unrated_level(estimand.threshold, cuts)
        return rate_moments(form, estimand.truth, threshold, model.pairs)
    return None
