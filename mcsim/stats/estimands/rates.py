"""Sensitivity and specificity. A score that reaches the threshold is called positive."""

from collections.abc import Callable
from typing import ClassVar, Literal, Self

import numpy as np

from mcsim.common.fields import Real
from mcsim.kernels.moments.pair_terms import shared_products
from mcsim.kernels.ranking.ratings import count_reaching
from mcsim.kernels.simd import LANES
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import Covariances, PairCovariances
from mcsim.stats.covariances.pairs import CaseTerms
from mcsim.stats.covariances.patients import patient_covariances
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.theory.binormal import Binormal, unrated_level
from mcsim.stats.theory.normal_moments import Moments, NormalForm, RatingScales, rate_moments


class Rate(BuiltInEstimand):
    """The share of one truth's cases that are called rightly."""

    nanoseconds: ClassVar[float] = 0.0
    is_mean_of_successes: ClassVar[bool] = True
    has_threshold: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    truth: ClassVar[int]
    success_type: ClassVar[type[np.number]] = np.int32

    kind: str
    threshold: Real

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def chance(self) -> float:
        return 0.5

    def _right(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Whether each case of its truth is called rightly. An unread case is not."""
        threshold = np.float64(self.threshold)  # a Python float would be rounded to float32
        return present >= threshold if self.truth else absent < threshold

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        scores = present if self.truth else absent
        if scores.shape[1] % LANES or not scores.flags.c_contiguous or scores.dtype.kind != "f":
            return self._right(absent, present).mean(axis=0)
        with np.errstate(over="ignore"):
            threshold = scores.dtype.type(self.threshold)
        if float(threshold) < self.threshold:  # the least score of this type that reaches it
            threshold = np.nextafter(threshold, np.inf, dtype=scores.dtype)
        reaching = count_reaching(scores, threshold)
        return (reaching if self.truth else len(scores) - reaching) / len(scores)

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        reaching = scores.share_reaching(self.truth, self.threshold)
        return reaching if self.truth else 1 - reaching

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self.at_threshold(convert(self.threshold))

    def at_threshold(self, threshold: float) -> Self:
        return self.model_copy(update={"threshold": threshold})

    def normal_moments(self, form: NormalForm, scales: RatingScales, pairs: np.ndarray) -> Moments:
        cuts = [unrated_level(self.threshold, thresholds) for thresholds in scales]
        return rate_moments(form, self.truth, cuts, pairs)

    def influence(self, batch: Batch) -> Influence:
        right = self._right(batch.absent, batch.present).astype(self.success_type)
        return Influence(batch, {self.truth: right}, batch.total_weight[self.truth])

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        cases = slice(n0, None) if self.truth else slice(n0)
        right = self._right(scores[:, cases], scores[:, cases])
        read = ~np.isnan(scores[:, cases])
        with np.errstate(invalid="ignore"):
            return (right @ counts[cases]) / (read @ counts[cases])

    def covariances(self, batch: Batch) -> Covariances:
        if not batch.has_plain_cases:
            return patient_covariances(self.influence(batch), self.terms)
        layout = batch.layout
        truth = self.truth
        right = self._right(batch.absent, batch.present).astype(self.success_type)
        rates = right.sum(axis=1) / layout.workload[truth, :, None]
        shifted = self._shifted(right, rates, layout.read[truth])
        products, totals = shared_products(shifted, layout.read[truth], layout.shared[truth])
        shared = layout.shared[truth][np.triu_indices(len(layout.reader))][:, None]
        estimates = (products - totals / shared.clip(1)) / (shared - 1).clip(1)
        return PairCovariances(batch, self.terms, layout.by_unit(rates), estimates[None])

    def _shifted(self, right: np.ndarray, means: np.ndarray, read: np.ndarray) -> np.ndarray:
        """Numbers with the covariances of `right`, whose products lose no digits."""
        return right


class Sensitivity(Rate):
    truth: ClassVar[int] = PRESENT
    terms: ClassVar[CaseTerms] = ((PRESENT,),)
    kind: Literal["sensitivity"] = "sensitivity"


class Specificity(Rate):
    truth: ClassVar[int] = ABSENT
    terms: ClassVar[CaseTerms] = ((ABSENT,),)
    kind: Literal["specificity"] = "specificity"


class MeanOfAbsent(Specificity):
    """The mean of a number that each absent case has, in the place of a right call."""

    threshold: float = 1

    def _right(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return np.nan_to_num(absent)

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return absent.mean(axis=0)
