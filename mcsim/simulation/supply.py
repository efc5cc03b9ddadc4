"""A supply of studies from one set of random streams."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.model.pipeline import as_written, pipelines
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
    is_as_written: bool = False
    """Whether the model's components draw one by one. Otherwise it takes its quickest form."""

    @property
    def seed(self) -> int:
        return self.key[0]

    def samplers(self, draws: Draws | None = None, *, reread: bool = False) -> list[Sampler]:
        """One for each modality, about to draw the block in which `start` lies.

        With `reread`, the study of the same draws is read again, with the noise of `draws.noise`.
        """
        if self.cell.k > 1:
            noise = Noise.APART
        elif reread:
            noise = Noise.REDRAWN
        else:
            noise = Noise.MERGED
        by_modality = as_written(self.model) if self.is_as_written else pipelines(self.model, noise)
        samplers = [Sampler(own, self.cell, self.key, draws or Draws()) for own in by_modality]
        for sampler in samplers:
            sampler.skip(self.start // self.block_studies, self.block_studies)
        return samplers

    def layout(self, design: Design) -> Layout:
        return design.layout(self.cell, self.model.names)

    def windows(self) -> Iterator[slice]:
        """For one block after another, the studies in it that are wanted."""
        size = self.block_studies
        for first in range(self.start // size * size, self.stop, size):
            yield slice(max(self.start - first, 0), min(self.stop - first, size))

    def batches(
        self, design: Design, at_once: int, draws: Draws | None = None, *, ranks_only: bool
    ) -> Iterator[tuple[Batch, int]]:
        """Whole studies, up to `at_once` at a time, and how many of each batch are wanted.

        A last batch is filled up to a multiple of LANES, which the kernels prefer. If `ranks_only`,
        scores may be on another scale than the model's.
        """
        samplers = self.samplers(draws)
        layout = self.layout(design)
        patients = self.model.patients(self.cell)
        for window in self.windows():
            wanted = window.stop - window.start
            filling = -wanted % LANES if at_once % LANES == 0 else 0
            studies = slice(window.start, window.stop + filling)
            scores = self._next_block(samplers, layout, studies, ranks_only)
            for first in range(0, wanted, at_once):
                absent, present = (
                    np.ascontiguousarray(part[..., first : first + at_once]) for part in scores
                )
                yield Batch(layout, absent, present, patients), min(at_once, wanted - first)

    def _next_block(
        self, samplers: list[Sampler], layout: Layout, studies: slice, ranks_only: bool
    ) -> list[np.ndarray]:
        """Each truth's scores [row, case, study]. A reading is copied while it is in cache."""
        scores: list[np.ndarray] = []
        for row, reading in enumerate(self._next_rows(samplers, layout, studies, ranks_only)):
            if row == 0:
                scores = [np.empty((len(layout.reader), *own.shape), own.dtype) for own in reading]
            for truth, values in enumerate(reading):
                # Modalities, or a plug-in's calls, may differ in precision.
                widest = np.result_type(scores[truth], values)
                scores[truth] = scores[truth].astype(widest, copy=False)
                scores[truth][row] = values
        if not layout.crossed_readings:
            for part, read in zip(scores, layout.read, strict=True):
                part[~read] = np.nan
        return scores

    def _next_rows(
        self, samplers: list[Sampler], layout: Layout, studies: slice, ranks_only: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each row of the layout, its absent and present scores [case, study]."""
        for sampler, lists in zip(samplers, layout.case_lists, strict=True):
            convert = sampler.rated if ranks_only else sampler.scores
            for reading in sampler.readings(self.block_studies, lists):
                yield convert(reading.absent[:, studies]), convert(reading.present[:, studies])
