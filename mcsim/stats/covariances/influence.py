"""What each patient does to a row's estimate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.kernels.moments.pair_terms import add_excess
from mcsim.stats.batch import Batch


@dataclass(frozen=True)
class Influence:
    """Of an estimand that is a mean of successes, as an AUC or a rate is."""

    batch: Batch
    successes: dict[int, np.ndarray]
    """For each truth that matters, [row, case, study]: a case's successes, and 0 if unread."""
    trials: np.ndarray
    """[row]: what the sum of one truth's successes is out of."""

    @cached_property
    def values(self) -> np.ndarray:
        """[row, study]"""
        return next(iter(self.successes.values())).sum(axis=1) / self.trials[:, None]

    def effects(self, factors: dict[int, Any]) -> np.ndarray:
        """[study, row, patient]: how far a patient's share of the successes exceeds its share of
        the value. It is summed over some truths, each times its factors[row, patient]."""
        batch = self.batch
        effects = np.zeros((batch.studies, len(self.trials), batch.n_patients))
        for truth, factor in factors.items():
            expected = self.values * (self.trials / batch.layout.workload[truth])[:, None]
            scale = np.ascontiguousarray(
                factor / self.trials[:, None] + np.zeros(effects.shape[1:])
            )
            read = batch.layout.read[truth]
            patients = batch.patient_of[truth]
            add_excess(self.successes[truth], expected, read, patients, scale, effects)
        return effects
