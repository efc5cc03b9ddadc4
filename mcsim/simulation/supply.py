"""A supply of studies from one set of random streams."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.data.batch import Batch, Layout
from mcsim.data.design import Cell, Design
from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.model.pipeline import pipelines
from mcsim.model.stages import Noise
from mcsim.simulation.sampler import Draws, Sampler


@dataclass(frozen=True)
class Supply:
    """The streams' studies from `start` up to `stop`. They are drawn in whole blocks."""

    model: Model
    cell: Cell
    key: tuple[int, ...]  # the seed, then what tells these streams from all others
    block_studies: int
    start: int = 0
    stop: int = 1

    def samplers(self, draws: Draws | None = None, *, reread: bool = False) -> list[Sampler]:
        """One for each modality, about to draw the block in which `start` lies.

        With `reread`, the study of the same draws is read again, with the noise of `draws.noise`.
        """
        noise = Noise.APART if self.cell.k > 1 else Noise.REDRAWN if reread else Noise.MERGED
        samplers = [
            Sampler(pipeline, self.cell, self.key, draws or Draws())
            for pipeline in pipelines(self.model, noise)
        ]
        for sampler in samplers:
            sampler.skip(self.start // self.block_studies, self.block_studies)
        return samplers

    def windows(self) -> Iterator[slice]:
        """For one block after another, the studies in it that are wanted."""
        size = self.block_studies
        for first in range(self.start // size * size, self.stop, size):
            yield slice(max(self.start - first, 0), min(self.stop - first, size))

    def batches(
        self,
        design: Design,
        at_once: int,
        samplers: list[Sampler] | None = None,
        *,
        ranks_only: bool = True,
    ) -> Iterator[tuple[Batch, int]]:
        """Whole studies, up to `at_once` at a time, and how many of each batch are wanted.

        A last batch is filled up to a multiple of LANES, which the kernels prefer. If `ranks_only`,
        scores may be on another scale than the model's.
        """
        samplers = samplers or self.samplers()
        layout = design.layout(self.cell, self.model.names)
        units = set(zip(layout.modality.tolist(), layout.reader.tolist(), strict=True))
        for window in self.windows():
            wanted = window.stop - window.start
            padded = wanted + (-wanted % LANES if at_once % LANES == 0 else 0)
            kept = slice(window.start, window.start + padded)
            readings = [
                [(sampler.rated if ranks_only else sampler.scores)(_columns(s, kept)) for s in both]
                for modality, sampler in enumerate(samplers)
                for reader, *both in sampler.block(self.block_studies)
                if (modality, reader) in units
            ]
            for first in range(0, wanted, at_once):
                studies = slice(first, first + at_once)
                yield self._batch(layout, readings, studies), min(at_once, wanted - first)

    def _batch(self, layout: Layout, readings: list[list[np.ndarray]], studies: slice) -> Batch:
        both = [
            np.array([scores[:, studies] for scores in part])
            for part in zip(*readings, strict=True)
        ]
        for scores, read in zip(both, layout.read, strict=True):
            if not layout.crossed_readings:
                scores[~read] = np.nan
        return Batch(layout, both[0], both[1], self.model.patients(self.cell))


def _columns(scores: np.ndarray, studies: slice) -> np.ndarray:
    """A copy if it is narrower, so that the rest of the block can be freed."""
    return np.ascontiguousarray(scores[:, studies])
