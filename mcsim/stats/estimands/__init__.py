"""Estimands: what is computed from each reading. A config names one as its `merit`."""

from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.estimands.rates import Sensitivity, Specificity

ESTIMANDS: dict[str, type[BuiltInEstimand]] = {
    "auc": Auc,
    "sensitivity": Sensitivity,
    "specificity": Specificity,
    "partial_auc": PartialAuc,
    "d_prime": DPrime,
}
