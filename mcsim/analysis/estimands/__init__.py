"""Estimands: what is computed from each reading. A config names one as its `merit`."""

from mcsim.analysis.estimands.base import BuiltInEstimand
from mcsim.analysis.estimands.partial_auc import PartialAuc
from mcsim.analysis.estimands.rates import Sensitivity, Specificity

ESTIMANDS: dict[str, type[BuiltInEstimand]] = {
    "sensitivity": Sensitivity,
    "specificity": Specificity,
    "partial_auc": PartialAuc,
}
