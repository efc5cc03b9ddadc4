"""Sensitivity and specificity. A score that reaches the threshold is called positive."""

from typing import ClassVar, Literal

import numpy as np

from mcsim.analysis.covariances import Covariances
from mcsim.analysis.estimands.base import BuiltInEstimand
from mcsim.common.fields import Real
from mcsim.data.batch import ABSENT, PRESENT, Batch
from mcsim.kernels.moments.pair_terms import shared_products


class _Rate(BuiltInEstimand):
    """The share of one truth's cases that are called rightly."""

    has_covariances: ClassVar[bool] = True
    truth: ClassVar[int]

    threshold: Real

    def _right(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        threshold = np.float64(self.threshold)  # a Python float would be rounded to float32
        return present >= threshold if self.truth else absent < threshold

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self._right(absent, present).mean(axis=0)

    def covariances(self, batch: Batch) -> Covariances:
        layout, truth = batch.layout, self.truth
        right = self._right(batch.absent, batch.present).astype(np.int32)
        products, totals = shared_products(right, layout.read[truth], layout.shared[truth])
        shared = layout.shared[truth][np.triu_indices(len(layout.reader))][:, None]
        estimates = (products - totals / shared.clip(1)) / (shared - 1).clip(1)
        rates = right.sum(axis=1) / layout.workload[truth, :, None]
        return Covariances(layout, ((truth,),), layout.by_unit(rates), estimates[None])


class Sensitivity(_Rate):
    truth: ClassVar[int] = PRESENT
    kind: Literal["sensitivity"] = "sensitivity"


class Specificity(_Rate):
    truth: ClassVar[int] = ABSENT
    kind: Literal["specificity"] = "specificity"
