"""Estimands: what is computed from each reading. A config names one as its `merit`."""

from mcsim.stats.estimands import located
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.d_prime import DPrime
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.estimands.fitted import BinormalFit, ProperFit
from mcsim.stats.estimands.partial_auc import PartialAuc
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.estimands.sensitivity_at import SensitivityAt
from mcsim.stats.estimands.utility import ExpectedUtility

ESTIMANDS: dict[str, type[BuiltInEstimand]] = {
    "auc": Auc,
    "sensitivity": Sensitivity,
    "specificity": Specificity,
    "partial_auc": PartialAuc,
    "d_prime": DPrime,
    "binormal": BinormalFit,
    "proper": ProperFit,
    "sensitivity_at": SensitivityAt,
    "expected_utility": ExpectedUtility,
    "wafroc": located.Wafroc,
    "afroc": located.Afroc,
    "wafroc1": located.Wafroc1,
    "afroc1": located.Afroc1,
    "highest_rating": located.HighestRating,
    "lroc": located.Lroc,
    "partial_lroc": located.PartialLroc,
    "lroc_at": located.LrocAt,
}
