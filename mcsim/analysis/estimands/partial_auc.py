"""The area under the empirical ROC curve, up to a false-positive fraction."""

from typing import Literal

import numpy as np

from mcsim.analysis.estimands.base import BuiltInEstimand
from mcsim.common.fields import Probability
from mcsim.kernels.ranking.roc import partial_area


class PartialAuc(BuiltInEstimand):
    kind: Literal["partial_auc"] = "partial_auc"
    max_fpf: Probability

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        negated = (np.negative(scores.T, order="C") for scores in (absent, present))
        return partial_area(*map(np.sort, negated), self.max_fpf)
