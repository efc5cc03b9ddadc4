"""The sampler of a model with marks. It has another sampler score the sites and the lesions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcsim.kernels.mark_scores import highest_marks, shared_marks
from mcsim.model.mark_model import MarkModel
from mcsim.model.stream import Stream
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Sampler, Scores
from mcsim.stats.marks import UNMARKED

_CASES_A_STREAM = 1 << 14  # enough to hide its starting
_CENSUS = 97  # tells these streams from those of the components


class Contents(NamedTuple):
    """What each case of some studies holds, as [case, study] with the absent cases first."""

    sites: np.ndarray
    lesions: np.ndarray
    shifts: np.ndarray


def _counts(uniform: np.ndarray, chances: tuple[float, ...]) -> np.ndarray:
    counts = np.zeros(uniform.shape, np.int8)
    for bound in np.cumsum(chances[:-1]):
        counts += uniform >= bound
    return counts


@dataclass(frozen=True)
class Census:
    """The contents of a stream's studies, which do not depend on how those are cut into blocks."""

    marks: MarkModel
    key: tuple[int, ...]
    n0: int
    n1: int

    def of_group(self, group: int, studies: int) -> Contents:
        rng = Stream(*self.key, _CENSUS, group)
        shape = self.n0 + self.n1, studies
        sites = _counts(rng.random(shape), self.marks.site_chances)
        lesions = np.zeros(shape, np.int8)
        lesions[self.n0 :] = _counts(rng.random((self.n1, studies)), self.marks.lesion_chances)
        return Contents(sites, lesions, rng.normals(shape, sd=self.marks.case_variance**0.5))


@lru_cache(maxsize=2)  # each modality asks for the same
def _contents(census: Census, first: int, studies: int) -> Contents:
    size = max(1, _CASES_A_STREAM // (census.n0 + census.n1))
    groups = range(first // size, (first + studies - 1) // size + 1)
    by_group = [census.of_group(group, size) for group in groups]
    wanted = slice(first % size, first % size + studies)
    return Contents(*(np.hstack(own)[:, wanted].copy() for own in zip(*by_group, strict=True)))


class MarkSampler(Sampler):
    """Its absent scores are false scores, and its present ones are [case, share, study]."""

    def __init__(self, scorer: Sampler, nest: Nest, census: Census, start: int) -> None:
        super().__init__(scorer.pipeline, nest)
        self.scorer = scorer
        self._census = census
        self._next_study = start
        threshold = census.marks.threshold
        self._least = UNMARKED if threshold is None else self.pipeline.as_drawn(threshold).item()
        summed = self.pipeline.summed
        self._dtype = summed.tables.cells.dtype if summed else np.dtype(float)

    def _take(self, studies: int) -> Contents:
        """Those of the next studies, with shifts on the scale of what is drawn."""
        contents = _contents(self._census, self._next_study, studies)
        self._next_study += studies
        shifts = contents.shifts / self.pipeline.score_unit
        return contents._replace(shifts=shifts.astype(self._dtype))

    def block(self, studies: int) -> Iterator[Scores]:
        marks = self._census.marks
        n0 = self.cell.n0
        sites, lesions, shifts = self._take(studies)
        for drawn in self.scorer.block(studies):
            absent, present = (np.ascontiguousarray(own, self._dtype) for own in drawn)
            yield (
                highest_marks(absent, marks.most_sites, sites[:n0], shifts[:n0], self._least),
                shared_marks(present, marks.shares, lesions[n0:], shifts[n0:], self._least),
            )


class EveryMark(MarkSampler):
    """The same studies whole: false marks [case, site, study], and [present case, lesion, study].

    They are on the model's own scale. A lesion that a case does not have is NaN.
    """

    def __init__(self, usual: MarkSampler, spare: MarkSampler) -> None:
        """`spare` has the same readers. It scores present cases' sites, which no run needs."""
        super().__init__(usual.scorer, usual.nest, usual._census, usual._next_study)
        self._spare = spare.scorer

    def block(self, studies: int) -> Iterator[Scores]:
        marks = self._census.marks
        _, n0, n1, _ = self.cell
        sites, lesions, shifts = self._take(studies)
        has_site = np.arange(marks.most_sites)[:, None] < sites[:, None]
        has_lesion = np.arange(marks.most_lesions)[:, None] < lesions[n0:, None]
        blocks = zip(self.scorer.block(studies), self._spare.block(studies), strict=True)
        for (absent, present), (further, _) in blocks:
            of_sites = np.vstack(
                [absent[: n0 * marks.most_sites], further[: n1 * marks.most_sites]]
            )
            yield (
                np.where(has_site, self._marked(of_sites, shifts), UNMARKED),
                np.where(has_lesion, self._marked(present, shifts[n0:]), np.nan),
            )

    def _marked(self, drawn: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        cases, studies = shifts.shape
        drawn = drawn.astype(self._dtype).reshape(cases, -1, studies) + shifts[:, None]
        least = self._least if self.thresholds is None else self.thresholds[0]
        return np.where(drawn >= np.float64(least), self.scores(drawn), UNMARKED)
