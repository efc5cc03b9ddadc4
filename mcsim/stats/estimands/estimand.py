"""What every estimand offers, to simulated and real studies alike."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from mcsim.common.fields import Spec
from mcsim.stats.batch import Batch
from mcsim.stats.covariances.influence import Influence
from mcsim.stats.covariances.of_units import Covariances
from mcsim.stats.covariances.pairs import AUC_TERMS, Terms
from mcsim.stats.theory.binormal import Binormal

_SCORES_AT_ONCE = 1 << 18


def _by_cases_read(scores: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each distinct mask of the cases read, and the rows that have it."""
    read, rows = ~np.isnan(scores), defaultdict(list)
    for row, mask in enumerate(read):
        rows[mask.tobytes()].append(row)
    return [(read[alike[0]], np.array(alike)) for alike in rows.values()]


def _by_size(held: np.ndarray, n0: int) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """From counts [resample, case]: the resamples of one size, their cases [resample, place], and
    how many of those are absent."""
    sizes = np.stack([held[:, :n0].sum(axis=1), held.sum(axis=1)], axis=1)
    for absent, total in np.unique(sizes, axis=0):
        alike = np.flatnonzero((sizes == (absent, total)).all(axis=1))
        cases = np.tile(np.arange(held.shape[1]), len(alike)).repeat(held[alike].ravel())
        yield alike, cases.reshape(len(alike), total), absent


class Estimand:
    title: ClassVar[str | None] = None
    """Its name in a sentence, if that is not its kind."""
    is_empirical: ClassVar[bool] = False
    """Whether it is counted from the scores, with no model of them, as a paper should say."""
    nanoseconds: ClassVar[float] = 5.0
    """Roughly, for each score."""
    has_covariances: ClassVar[bool] = False
    """Whether it is a mean of successes, with `influence`, `covariances` and coefficients."""
    terms: ClassVar[Terms] = AUC_TERMS
    least_cases: ClassVar[int] = 1
    case_worth: ClassVar[int] = 1
    """How many trials a case counts as, in a study that is too good to show its variance."""

    @property
    def label(self) -> str:
        return self.title or str(self.kind).replace("_", " ")  # type: ignore[attr-defined]

    @property
    def truths(self) -> list[int]:
        """Those whose cases it depends on."""
        return sorted(set().union(*self.terms))

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def telling_shares(self) -> tuple[float, float]:
        """The share of each truth's cases that its value rests on."""
        return 1.0, 1.0

    @property
    def chance(self) -> float:
        """Its value for a reader who guesses. NaN if that is not known."""
        return math.nan

    @property
    def failure(self) -> str:
        """What has happened to a reading whose value is NaN."""
        return "the figure of merit has no value"

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """[study], from one reading's scores [case, study]. NaN where it fails."""
        raise NotImplementedError

    def of_binormal(self, scores: Binormal) -> np.ndarray:
        """[reader]: its value on infinitely many cases. NaN if it has no formula."""
        return np.full(scores.means.shape[1], math.nan)

    def rescaled(self, convert: Callable[[float], float]) -> Estimand | None:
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
        """[row, resample], from scores[row, case] with the absent cases first, and
        how often each resample holds each case, counts[case, resample]. NaN if it holds too few."""
        found = np.full((len(scores), counts.shape[1]), np.nan)
        for read, rows in _by_cases_read(scores):
            for resamples, cases, absent in _by_size(counts.T.astype(int) * read, n0):
                if min(absent, cases.shape[1] - absent) < self.least_cases:
                    continue
                step = max(1, _SCORES_AT_ONCE // cases.size)
                for part in np.split(rows, range(step, len(rows), step)):
                    drawn = scores[part].take(cases, axis=1).reshape(-1, cases.shape[1]).T
                    values = self.values(drawn[:absent], drawn[absent:])
                    found[part[:, None], resamples] = values.reshape(len(part), -1)
        return found

    def identity(self) -> Any:
        """Plain data that changes whenever the values would."""
        raise NotImplementedError


class BuiltInEstimand(Spec, Estimand):
    """Its parameters and its methods in one class."""

    def __call__(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        """As a user's function is called, with the cases last, so that a subclass can be one."""
        return self.values(absent.T, present.T)
