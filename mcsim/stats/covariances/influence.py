"""What each patient does to a row's estimate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.kernels.moments.pair_terms import add_excess, excess_products
from mcsim.kernels.ranking.study_lanes import fills_lanes
from mcsim.stats.batch import Batch


@dataclass(frozen=True)
class Influence:
    """The successes behind an estimand that is a mean of them, as an AUC or a rate is."""

    batch: Batch
    successes: dict[int, np.ndarray]
    """For each truth that matters, [row, case, study]: a case's successes, and 0 if unread. They
    are not yet multiplied by the case's own weight."""
    trials: np.ndarray
    """[row]: what the weighted sum of one truth's successes is out of."""

    @cached_property
    def values(self) -> np.ndarray:
        """[row, study]: the estimates, which either truth's successes give alike."""
        truth, successes = next(iter(self.successes.items()))
        if self.batch.is_weighted:
            totals = np.einsum("rc,rcs->rs", self.batch.read_weights[truth], successes)
        else:
            totals = successes.sum(axis=1)
        return totals / self.trials[:, None]

    def products(self, truth: int) -> np.ndarray:
        """[pair of rows, study]: the sum over patients of the products of one truth's `effects`."""
        batch = self.batch
        if not fills_lanes(batch.absent):
            effects = self.effects({truth: 1})
            return (effects @ effects.mT)[:, *np.triu_indices(len(self.trials))].T
        patients, of_case = np.unique(batch.patient_of[truth], return_inverse=True)
        weights = batch.read_weights[truth] / self.trials[:, None]
        shares = np.ascontiguousarray(batch.patient_shares[truth][:, patients])
        return excess_products(self.successes[truth], weights, of_case, shares, self.values)

    def effects(self, factors: dict[int, Any]) -> np.ndarray:
        """[study, row, patient]: how far a patient's part of the value exceeds its share of it.

        That excess is multiplied by each given truth's factors[row, patient], and summed.
        """
        batch = self.batch
        effects = np.zeros((batch.studies, len(self.trials), batch.n_patients))
        for truth, factor in factors.items():
            trials_a_case = self.trials / batch.total_weight[truth]
            expected = self.values * trials_a_case[:, None]
            scale = np.empty(effects.shape[1:])
            scale[:] = factor / self.trials[:, None]
            weights = batch.read_weights[truth]
            patients = batch.patient_of[truth]
            add_excess(self.successes[truth], expected, weights, patients, scale, effects)
        return effects
