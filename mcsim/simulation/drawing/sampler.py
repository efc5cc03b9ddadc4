"""What every sampler offers: cases, then each reader, then each reading."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcsim.kernels.ranking.ratings import rate
from mcsim.kernels.ranking.wins import doubled_wins
from mcsim.model.stages import Pipeline
from mcsim.simulation.drawing.nesting import Nest
from mcsim.stats.case_lists import CaseList, CaseLists
from mcsim.stats.estimands.estimand import Estimand

type Scores = tuple[np.ndarray, np.ndarray]
"""The absent and the present scores [case, study] of one reading. See also `MarkSampler`."""

type Estimate = tuple[np.ndarray, int]
"""An estimand of one reading in each study, as numerators and their denominator."""


class Draws(NamedTuple):
    """Which samples are drawn. Samplers with the same number share that role's draws.

    They share the noise only if they share both.
    """

    cases: int = 0
    readers: int = 0
    siblings: bool = False
    """For probes: the first half of the clustered cases are of different patients, and the second
    half are of the same patients again."""


class Block(NamedTuple):
    """Studies that are drawn together."""

    studies: int
    window: slice
    """Those of them that are wanted."""


class Reading(NamedTuple):
    """One reading in each study of a block."""

    absent: np.ndarray
    """[case, study], as drawn. It has every case, whether it was read or not."""
    present: np.ndarray
    cases: CaseList
    """The cases that were read."""
    completeness: float
    """The share of the cell's K readings that its reader makes."""


class Sampler:
    """Draws block after block of one modality's studies."""

    def __init__(self, pipeline: Pipeline, nest: Nest) -> None:
        self.pipeline = pipeline
        self.nest = nest
        self.cell = nest.largest
        self.thresholds = pipeline.thresholds
        self._estimand: Estimand | None = None
        self._rescaled: Estimand | None = None

    def block(self, studies: int) -> Iterator[Scores]:
        """Draw each reader's readings in turn.

        They are on the pipeline's scale, and have yet to be rated at any thresholds.
        """
        raise NotImplementedError

    def readings(self, studies: int, lists: CaseLists) -> Iterator[Reading]:
        """Draw a block of one cell, and yield those of its readings that a layout has.

        The others are drawn too, so that a study's scores are the same in any layout.
        """
        k = self.cell.k
        for row, (absent, present) in enumerate(self.block(studies)):
            reader, reading = divmod(row, k)
            made = lists.of_reader.get(reader, ())
            if reading < len(made):
                yield Reading(absent, present, lists.distinct[made[reading]], len(made) / k)

    def estimates(self, estimand: Estimand, block: Block) -> Iterator[Estimate]:
        """Draw a block, and yield the estimand of each reading on all of the cases."""
        for absent, present in self.block(block.studies):
            yield self.estimate(estimand, absent, present, block.window)

    def estimate(
        self, estimand: Estimand, absent: np.ndarray, present: np.ndarray, window: slice
    ) -> Estimate:
        """An estimand of drawn scores, for the studies in a window, by its quickest way."""
        has_shares = present.ndim == 3  # as a `MarkSampler` gives them, and many of them tie
        present = present.reshape(-1, present.shape[-1])
        if estimand.is_wilcoxon:
            wins = doubled_wins(absent, present, self.thresholds, is_tied=has_shares)
            return wins[window], 2 * len(absent) * len(present)
        if estimand is not self._estimand:
            self._estimand = estimand
            self._rescaled = estimand.rescaled(self.as_rated)
        rescaled = self._rescaled
        if rescaled is not None:
            return rescaled.values(self.rated(absent), self.rated(present))[window], 1
        return estimand.values(self.scores(absent[:, window]), self.scores(present[:, window])), 1

    def rated(self, drawn: np.ndarray) -> np.ndarray:
        """What `block` drew, on a scale that has the order of the study's scores."""
        return drawn if self.thresholds is None else rate(drawn, self.thresholds)

    def as_rated(self, score: float) -> float:
        """One of the study's scores, on the scale of `rated`."""
        return self.pipeline.as_drawn(score).item() if self.thresholds is None else score

    def scores(self, drawn: np.ndarray) -> np.ndarray:
        """What `block` drew, as ratings or on the model's own scale."""
        pipeline = self.pipeline
        if self.thresholds is not None or (pipeline.score_unit == 1 and pipeline.offset == 0):
            return self.rated(drawn)
        scores = np.multiply(drawn, pipeline.score_unit, dtype=np.float64)
        if pipeline.offset:
            scores += pipeline.offset
        return scores


class Replay(Sampler):
    """Hands one cell its part of a block that was drawn for a whole nest."""

    def __init__(self, pipeline: Pipeline, nest: Nest, kept: dict[tuple[int, int], Scores]) -> None:
        super().__init__(pipeline, nest)
        self._kept = kept

    def block(self, studies: int) -> Iterator[Scores]:
        return (self._kept[row] for row in self.nest.rows())
