"""The area under the empirical ROC curve."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mcsim.kernels.moments.pair_terms import auc_terms, shared_products
from mcsim.kernels.ranking.concordance import concordance, thinned_concordance
from mcsim.kernels.ranking.overlaps import overlap_sums, table_products
from mcsim.kernels.ranking.placements import sorted_placements
from mcsim.kernels.ranking.resampled import weighted_aucs
from mcsim.kernels.ranking.thinned_overlaps import thinned_overlaps
from mcsim.kernels.ranking.wins import doubled_wins
from mcsim.stats.batch import ABSENT, PRESENT, Batch
from mcsim.stats.covariances.crossed import CrossedCovariances, suits_patient_sums, suits_sums
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import Covariances, PairCovariances
from mcsim.stats.covariances.patients import patient_covariances
from mcsim.stats.estimands.estimand import BuiltInEstimand
from mcsim.stats.layout import Layout
from mcsim.stats.theory.binormal import Binormal
from mcsim.stats.theory.normal_moments import (
    Moments,
    NormalForm,
    RatingScales,
    auc_moments,
    rating_moments,
)


class Auc(BuiltInEstimand):
    title: ClassVar[str] = "AUC"
    sources: ClassVar[dict[str, str]] = {
        "Bamber (1975)": (
            "Bamber D. The area above the ordinal dominance graph and the area below the receiver "
            "operating characteristic graph. Journal of Mathematical Psychology 1975;12:387–415."
        )
    }
    is_empirical: ClassVar[bool] = True
    ranks_only: ClassVar[bool] = True
    is_wilcoxon: ClassVar[bool] = True
    has_expansion: ClassVar[bool] = True
    has_crossed_sums: ClassVar[bool] = True
    nanoseconds: ClassVar[float] = 0.0  # a pipeline's cost includes ranking
    is_mean_of_successes: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True

    kind: Literal["auc"] = "auc"

    @property
    def result_key(self) -> str:
        return "auc"

    @property
    def case_worth(self) -> int:
        return 2  # a hard case loses half of its comparisons

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def chance(self) -> float:
        return 0.5

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        return doubled_wins(absent, present) / (2 * len(absent) * len(present))

    def normal_moments(
        self, form: NormalForm, scales: RatingScales, pairs: np.ndarray
    ) -> Moments | None:
        return rating_moments(form, scales, pairs) if any(scales) else auc_moments(form, pairs)

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        return scores.area()

    def rescaled(self, convert: Callable[[float], float]) -> Self:
        return self

    def influence(self, batch: Batch) -> Influence:
        absent, present = _weighted_placements(batch) if batch.is_weighted else batch.placements
        trials = 2 * batch.total_weight.prod(axis=0)
        return Influence(batch, {ABSENT: absent, PRESENT: present}, trials)

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        return weighted_aucs(scores, scores.argsort(), n0, counts)

    def covariances(self, batch: Batch) -> Covariances:
        if suits_sums(batch) or suits_patient_sums(batch):
            return CrossedCovariances.of(batch, self.terms)
        if not batch.has_plain_cases:
            return patient_covariances(self.influence(batch), self.terms)
        layout = batch.layout
        sums = batch.placements
        aucs = sums.absent.sum(axis=1) / (2 * layout.workload.prod(axis=0)[:, None])
        by_pair, listed, tables = _sums_over_pairs(batch, aucs)
        by_absent = shared_products(sums.absent, layout.read[ABSENT], layout.shared[ABSENT])
        by_present = shared_products(sums.present, layout.read[PRESENT], layout.shared[PRESENT])
        estimates = auc_terms(by_absent, by_present, by_pair, layout.shared, listed, tables)
        return PairCovariances(batch, self.terms, layout.by_unit(aucs), estimates, by_pair)


def _weighted_placements(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """For each truth, [row, case, study]: the sum of 2s, weighted by the other truth's cases."""
    rows, n0, studies = batch.absent.shape
    scores = batch.score_rows()
    sums = np.zeros(scores.shape)
    sorted_placements(scores, scores.argsort(), n0, batch.unequal_weights, sums)
    by_row = sums.reshape(studies, rows, -1).transpose(1, 2, 0)
    return by_row[:, :n0].copy(), by_row[:, n0:].copy()


def _sums_over_pairs(batch: Batch, aucs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `concordance`; and the numbers of some pairs of rows, with their `table_products`."""
    layout = batch.layout
    scores = batch.absent, batch.present
    if batch.thins_pairs_of_cases and layout.is_scattered:
        listed, rows = _overlapping(layout, partly=False)
        if thinned := thinned_overlaps(*scores, rows, aucs):
            by_pair, tables = thinned
            return by_pair, listed, tables
    listed, rows = _overlapping(layout, partly=True)
    overlaps = overlap_sums(*scores, rows)
    if batch.thins_pairs_of_cases and not layout.is_scattered:
        by_pair = thinned_concordance(*scores, _shared_means(layout, aucs, rows, overlaps))
    else:
        by_pair = concordance(*scores)
    return by_pair, listed, table_products(overlaps)


def _shared_means(layout: Layout, aucs: Any, pairs: np.ndarray, overlaps: Any) -> np.ndarray:
    """[a, b, study]: row a's mean of 2s where it overlaps row b, from the `overlap_sums` of the
    pairs that overlap partly."""
    means = np.repeat(2 * aucs[:, None], len(aucs), axis=1)
    first, second = pairs.T
    comparisons = layout.shared[:, first, second].prod(axis=0)[:, None]
    means[first, second] = overlaps[:, 2] / comparisons
    means[second, first] = overlaps[:, 3] / comparisons
    return means


def _overlapping(layout: Layout, *, partly: bool) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and the rows of the pairs that share cases of both truths; if `partly`, of only
    those that do not share all."""
    first, second = np.triu_indices(len(layout.reader))
    shared = layout.shared[:, first, second]
    differ = shared < np.maximum(layout.workload[:, first], layout.workload[:, second])
    listed = np.flatnonzero(shared.all(axis=0) & (differ.any(axis=0) | (not partly)))
    return listed, np.column_stack([first[listed], second[listed]])
