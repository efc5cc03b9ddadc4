"""The marks of a study in which readers say where lesions are, and their reduction to scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

UNMARKED = -np.inf
"""The score of a lesion that was missed, and the false score of a case with no false mark."""


class Sites(NamedTuple):
    """What takes the place of a batch's cases. Each site lies in one of the study's cases."""

    absent: np.ndarray
    """[row, site], and NaN where its case was not read."""
    absent_case: np.ndarray  # [site]
    present: np.ndarray
    present_case: np.ndarray
    present_weights: np.ndarray | None = None

    @classmethod
    def of_cases(cls, scores: np.ndarray, truth: np.ndarray) -> Self:
        """Each case is its own site, with scores[row, case]."""
        absent, present = (np.flatnonzero(truth == own) for own in (0, 1))
        return cls(scores[:, absent], absent, scores[:, present], present)


@dataclass(frozen=True)
class Marks:
    read: np.ndarray
    """[row, case]: whether that reading read the case."""
    lesion_case: np.ndarray  # [lesion]
    lesion_weight: np.ndarray
    """[lesion]: those of a case add up to 1."""
    row: np.ndarray  # [mark]
    case: np.ndarray  # [mark]
    lesion: np.ndarray
    """[mark]: the lesion that it hits, or −1 if it is false."""
    score: np.ndarray  # [mark]
    is_forced: bool = False
    """Whether every read has just one mark, as in an LROC study."""

    def _highest(self, chosen: np.ndarray) -> np.ndarray:
        scores = np.where(self.read, UNMARKED, np.nan)
        np.maximum.at(scores, (self.row[chosen], self.case[chosen]), self.score[chosen])
        return scores

    @cached_property
    def highest(self) -> np.ndarray:
        """[row, case]: the score of its highest mark of either kind."""
        return self._highest(np.ones(len(self.score), bool))

    @cached_property
    def false_scores(self) -> np.ndarray:
        """[row, case]: the score of its highest false mark."""
        return self._highest(self.lesion < 0)

    @cached_property
    def lesion_scores(self) -> np.ndarray:
        """[row, lesion]"""
        scores = np.where(self.read[:, self.lesion_case], UNMARKED, np.nan)
        hits = self.lesion >= 0
        scores[self.row[hits], self.lesion[hits]] = self.score[hits]
        return scores

    def mean_scores(self) -> np.ndarray:
        """[row, case]: that of its lesions' marks, or if it has no lesion of its false ones."""
        counted = (self.lesion >= 0) | ~np.isin(self.case, self.lesion_case)
        places = np.ravel_multi_index((self.row[counted], self.case[counted]), self.read.shape)
        totals = np.bincount(places, self.score[counted], self.read.size)
        counts = np.bincount(places, minlength=self.read.size)
        return (totals / np.where(counts > 0, counts, np.nan)).reshape(self.read.shape)

    @property
    def n_lesions(self) -> int:
        """Those in the cases that were read."""
        return int(self.read.any(axis=0)[self.lesion_case].sum())

    def lesions_against_cases(self, *, all_cases: bool, weighted: bool) -> Sites:
        """Lesions, and the false scores of the cases without any, or of all cases."""
        cases = np.arange(self.read.shape[1])
        if not all_cases:
            cases = np.setdiff1d(cases, self.lesion_case)
        counts = self.lesion_weight > 0 if weighted else slice(None)
        return Sites(
            self.false_scores[:, cases],
            cases,
            self.lesion_scores[:, counts],
            self.lesion_case[counts],
            self.lesion_weight[counts] if weighted else None,
        )

    def localised(self) -> Sites:
        """For an LROC study. A lesion that was not found lies below every absent case.

        So does one with no more than the reading's lowest absent score, as in RJafroc.
        """
        sites = self.lesions_against_cases(all_cases=False, weighted=False)
        lowest = np.fmin.reduce(sites.absent, axis=1, keepdims=True, initial=np.inf)
        return sites._replace(present=np.where(sites.present <= lowest, UNMARKED, sites.present))

    def found_lesions(self, cuts: np.ndarray) -> Sites:
        """1 for a lesion whose mark reaches its row's cut, and otherwise 0."""
        scores = self.lesion_scores
        found = np.where(np.isnan(scores), np.nan, scores >= cuts[:, None])
        return Sites(found[:, :0], self.lesion_case[:0], found, self.lesion_case)

    def false_counts(self, cuts: np.ndarray) -> Sites:
        """For every case, how many of its false marks reach their row's cut."""
        counts = np.where(self.read, 0.0, np.nan)
        reaching = (self.lesion < 0) & (self.score >= cuts[self.row])
        np.add.at(counts, (self.row[reaching], self.case[reaching]), 1)
        cases = np.arange(counts.shape[1])
        return Sites(counts, cases, counts[:, :0], cases[:0])

    def froc(self, row: int, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each cut: one reading's false marks per case, and the share of lesions it found."""

        def reaching(is_of_kind: np.ndarray) -> np.ndarray:
            scores = np.sort(self.score[is_of_kind & (self.row == row)])
            return len(scores) - np.searchsorted(scores, cuts)

        cases = self.read[row].sum()
        lesions = self.read[row, self.lesion_case].sum()
        return reaching(self.lesion < 0) / cases, reaching(self.lesion >= 0) / lesions

    def part(self, read: np.ndarray, rows: np.ndarray) -> Marks:
        """Those of some reads [row, case], in a mask of the rows."""
        kept = read[self.row, self.case] & rows[self.row]
        return Marks(
            read[rows],
            self.lesion_case,
            self.lesion_weight,
            (rows.cumsum() - 1)[self.row[kept]],
            self.case[kept],
            self.lesion[kept],
            self.score[kept],
            self.is_forced,
        )
