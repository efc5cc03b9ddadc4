"""What every estimand offers, to simulated and real studies alike."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mcsim.analysis.covariances import Covariances
from mcsim.analysis.influence import Influence
from mcsim.analysis.pairs import AUC_TERMS, Terms
from mcsim.common.fields import Spec
from mcsim.data.batch import Batch

_SCORES_AT_ONCE = 1 << 22


class Estimand:
    nanoseconds: ClassVar[float] = 5.0
    """Roughly, for each score."""
    has_covariances: ClassVar[bool] = False
    """Whether it is a mean of successes, with `influence`, `covariances` and coefficients."""
    terms: ClassVar[Terms] = AUC_TERMS
    least_cases: ClassVar[int] = 1

    @property
    def truths(self) -> list[int]:
        """Those whose cases it depends on."""
        return sorted(set().union(*self.terms))

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def chance(self) -> float:
        """Its value for a reader who guesses. NaN if that is not known."""
        return math.nan

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """[study], from one reading's scores [case, study]."""
        raise NotImplementedError

    def rescaled(self, convert: Callable[[float], float]) -> "Estimand | None":
        """The same estimand of scores that `convert` has shifted and scaled, if there is one.

        It saves turning simulated draws back into the model's own units.
        """
        return None

    def covariances(self, batch: Batch) -> Covariances:
        """Each reader's estimate, with unbiased covariances over cases and noise."""
        raise NotImplementedError

    def influence(self, batch: Batch) -> Influence:
        raise NotImplementedError

    def of_rows(self, batch: Batch) -> np.ndarray:
        """[row, study]"""
        rows = zip(batch.absent, batch.present, *batch.layout.read, strict=True)
        return np.array([self.values(a[read0], p[read1]) for a, p, read0, read1 in rows])

    def resampled(self, scores: np.ndarray, n0: int, counts: np.ndarray) -> np.ndarray:
        """[row, resample], from one study's scores[row, case] with the absent cases first, and
        how often each resample holds each case, counts[case, resample]. NaN if it holds too few."""
        found = np.full((len(scores), counts.shape[1]), np.nan)
        for row, values in zip(scores, found, strict=True):
            held = counts.T.astype(int) * ~np.isnan(row)
            sizes = np.stack([held[:, :n0].sum(axis=1), held.sum(axis=1)], axis=1)
            for absent, total in np.unique(sizes, axis=0):  # resamples of one size go together
                if min(absent, total - absent) < self.least_cases:
                    continue
                alike = np.flatnonzero((sizes == (absent, total)).all(axis=1))
                for part in np.array_split(alike, -(-len(alike) * total // _SCORES_AT_ONCE)):
                    drawn = np.tile(row, len(part)).repeat(held[part].ravel()).reshape(-1, total)
                    values[part] = self.values(*np.split(drawn.T.copy(), [absent]))
        return found

    def identity(self) -> Any:
        """Plain data that changes whenever the values would."""
        raise NotImplementedError


class BuiltInEstimand(Spec, Estimand):
    """Its parameters and its methods in one class."""

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """As a user's function is called, with the cases last, so that a subclass can be one."""
        return self.values(absent.T, present.T)
