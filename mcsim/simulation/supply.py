"""A supply of studies from one set of random streams."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.model.pipeline import pipelines
from mcsim.model.stages import Noise
from mcsim.simulation.sampler import Draws, Sampler
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.layout import Layout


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
        for window in self.windows():
            wanted = window.stop - window.start
            stop = window.stop + (-wanted % LANES if at_once % LANES == 0 else 0)
            scores = self._next_block(samplers, layout, slice(window.start, stop), ranks_only)
            for first in range(0, wanted, at_once):
                absent, present = (
                    np.ascontiguousarray(part[..., first : first + at_once]) for part in scores
                )
                batch = Batch(layout, absent, present, self.model.patients(self.cell))
                yield batch, min(at_once, wanted - first)

    def _next_block(
        self, samplers: list[Sampler], layout: Layout, studies: slice, ranks_only: bool
    ) -> list[np.ndarray]:
        """Each truth's scores [row, case, study]. A reading is copied while it is in cache."""
        units = set(zip(layout.modality.tolist(), layout.reader.tolist(), strict=True))
        readings = (
            [(sampler.rated if ranks_only else sampler.scores)(s[:, studies]) for s in both]
            for modality, sampler in enumerate(samplers)
            for reader, *both in sampler.block(self.block_studies)
            if (modality, reader) in units
        )
        scores: list[np.ndarray] = []
        for row, reading in enumerate(readings):
            if not row:
                scores = [np.empty((len(layout.reader), *s.shape), s.dtype) for s in reading]
            for truth, values in enumerate(reading):
                # Modalities, or a plug-in's calls, may differ in precision.
                kept = np.result_type(scores[truth], values)
                scores[truth] = scores[truth].astype(kept, copy=False)
                scores[truth][row] = values
        if not layout.crossed_readings:
            for part, read in zip(scores, layout.read, strict=True):
                part[~read] = np.nan
        return scores
