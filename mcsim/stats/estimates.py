"""An estimand on a batch of studies: what every method starts from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mcsim.stats.batch import Batch
from mcsim.stats.covariances.crossed import (
    CrossedCovariances,
    placement_terms,
    suits_patient_sums,
    suits_sums,
)
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.estimands.estimand import Estimand


@dataclass(frozen=True)
class Estimates:
    """An estimand on a batch. It keeps what has been computed, for other methods and contrasts."""

    batch: Batch
    estimand: Estimand
    level: float = 0.05
    """The significance level, for a method that makes its own interval."""
    resamples: int = 2000
    seed: tuple[int, ...] = (0,)
    """For a method that draws random numbers: a seed, then the key of its stream."""
    needs_covariances: bool = True
    """Whether any built-in method will work from it. If not, its values are had more cheaply."""
    _computed: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.estimand.check_weights(self.batch)

    def once[T](self, compute: Callable[[Estimates], T]) -> T:
        """What `compute` gives for these estimates, which is kept for later calls."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return self._computed[compute]

    @cached_property
    def covariances(self) -> Covariances:
        """The unbiased covariances, if the estimand is a mean of successes."""
        return self.estimand.covariances(self.batch)

    @cached_property
    def influence(self) -> Influence:
        return self.estimand.influence(self.batch)

    @cached_property
    def of_rows(self) -> np.ndarray:
        """[row, study]: the estimand in each reading."""
        return self.estimand.of_rows(self.batch)

    @cached_property
    def values(self) -> np.ndarray:
        """[unit, study]: the estimand, averaged over each unit's readings."""
        if self.estimand.is_mean_of_successes and self.needs_covariances:
            return self.covariances.values
        return self.batch.layout.by_unit(self.of_rows)

    @cached_property
    def _means(self) -> np.ndarray:
        """[modality, study]"""
        layout = self.batch.layout
        modalities = range(layout.n_modalities)
        return np.array([self.values[layout.units_of(m)].mean(axis=0) for m in modalities])

    def of(self, contrast: np.ndarray) -> np.ndarray:
        """[study]: the estimate of a modality or a difference, with readers weighed equally."""
        parts = [weight * self._means[m] for m, weight in enumerate(contrast) if weight]
        return np.sum(parts, axis=0)

    def with_placement_factors(self, factors: tuple[float, float]) -> Covariances | None:
        """The covariances by `placement_terms`, or None if there are no crossed sums to use."""
        is_suited = suits_sums(self.batch) or suits_patient_sums(self.batch)
        if not (self.estimand.has_crossed_sums and is_suited):
            return None
        assert isinstance(self.covariances, CrossedCovariances)
        return replace(self.covariances, terms_of=partial(placement_terms, factors=factors))

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed[0], spawn_key=self.seed[1:]))
