"""Estimands: what is computed from each reading. A config names one as its `merit`."""

from mcsim.analysis.estimands.auc import Auc
from mcsim.analysis.estimands.base import BuiltInEstimand
from mcsim.analysis.estimands.d_prime import DPrime
from mcsim.analysis.estimands.partial_auc import PartialAuc
from mcsim.analysis.estimands.rates import Sensitivity, Specificity

ESTIMANDS: dict[str, type[BuiltInEstimand]] = {
    "auc": Auc,
    "sensitivity": Sensitivity,
    "specificity": Specificity,
    "partial_auc": PartialAuc,
    "d_prime": DPrime,
}
