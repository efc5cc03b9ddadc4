"""A supply of studies from one set of random streams."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from mcsim.kernels.simd import LANES
from mcsim.model.model import Model
from mcsim.model.pipeline import as_written, pipelines
from mcsim.model.stages import Pipeline
from mcsim.simulation.drawing.by_stages import StageSampler
from mcsim.simulation.drawing.compiled import CompiledSampler
from mcsim.simulation.drawing.marking import Census, MarkSampler
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Block, Draws, Replay, Sampler, Scores
from mcsim.simulation.rounds import MOST_VALUES
from mcsim.stats.batch import Batch
from mcsim.stats.design import Cell, Design
from mcsim.stats.grouping import Effects
from mcsim.stats.layout import Layout, ListedLayout
from mcsim.stats.missing_reads import Mask


def drawing_cost(model: Model, nest: Nest) -> float:
    """Rough nanoseconds to draw and rank one study."""
    n_readers, n0, n1, _ = model.drawn_cell(nest.largest)
    return sum(own.cost(n0 + n1, n_readers, nest.n_rows) for own in pipelines(model))


@lru_cache(maxsize=4)
def _effects_at(model: Model, design: Design, n0: int, n1: int) -> Effects | None:
    """Every round of a cell needs them, and they take sorts to find."""
    patients = model.patients(Cell(1, n0, n1), design)
    return Effects.of(patients) if patients and model.has_correlated_cases(design) else None


@dataclass(frozen=True)
class Supply:
    """The streams' studies from `start` up to `stop`. They are drawn in blocks."""

    model: Model
    nest: Nest
    key: tuple[int, ...]  # the seed, then what tells these streams from all others
    block_studies: int
    start: int = 0
    stop: int = 1
    is_as_written: bool = False
    """Whether the model's components draw one by one. Otherwise it takes its quickest form."""
    whole: Supply | None = None
    """That of a larger nest, which keeps its one block for each of its cells in turn."""
    fold: int | None = None
    """With missing reads: that of all its studies, which share the mask that its `key` gives."""
    times_read: int = 1
    """How often its cell's readers go through the readings that the design has for them."""
    design: Design = field(default_factory=Design)
    """That whose real patients, if it has any, take the place of the model's."""
    links_truths: bool = True
    """If not, a patient's absent cases are drawn as if they were strangers to its present ones."""
    _kept: dict[Draws, list[dict[tuple[int, int], Scores]]] = field(
        default_factory=dict, init=False, compare=False
    )

    @property
    def seed(self) -> int:
        return self.key[0]

    @property
    def mask(self) -> Mask:
        """Without missing reads, all supplies have the same, and so share their lists of cases."""
        return self.key if self.design.missing else ()

    @property
    def cell(self) -> Cell:
        return self.nest.largest

    @cached_property
    def _pipelines(self) -> list[Pipeline]:
        return as_written(self.model) if self.is_as_written else pipelines(self.model)

    @property
    def _is_compiled(self) -> bool:
        return self._pipelines[0].summed is not None

    @property
    def _units(self) -> tuple[float, np.ndarray] | None:
        if any(self.model.rating_scales):  # ratings are their own scale
            return None
        return self._pipelines[0].score_unit, np.array([own.offset for own in self._pipelines])

    def of(self, cell: Cell) -> Supply:
        """That of one of its cells. Compiled draws take hardly longer than copies would."""
        is_worth_keeping = len(self.nest.cells) > 1 and not self._is_compiled
        return replace(self, nest=Nest.of(cell), whole=self if is_worth_keeping else None)

    def _kept_block(self, draws: Draws) -> list[dict[tuple[int, int], Scores]] | None:
        """For each modality, the scores by (reader, reading). None if there is no room for them."""
        if draws not in self._kept:
            values = (
                len(self._pipelines) * self.nest.n_rows * self.model.scores_in_reading(self.cell)
            )
            if (len(self._kept) + 1) * values * self.block_studies > MOST_VALUES:
                return None
            self._kept[draws] = [
                dict(zip(self.nest.rows(), sampler.block(self.block_studies), strict=True))
                for sampler in self.samplers(draws)
            ]
        return self._kept[draws]

    def samplers(self, draws: Draws | None = None) -> list[Sampler]:
        """One for each modality, about to draw the first of the `blocks`."""
        draws = draws or Draws()
        return [self._sampler(pipeline, draws) for pipeline in self._pipelines]

    def _sampler(self, pipeline: Pipeline, draws: Draws) -> Sampler:
        if self.whole and (kept := self.whole._kept_block(draws)):
            return Replay(pipeline, self.nest, kept[pipeline.modality])
        marks = self.model.marks
        if marks is None:
            return self._scorer(pipeline, self.nest, draws)
        scorer = self._scorer(pipeline, Nest(tuple(map(marks.drawn_cell, self.nest.cells))), draws)
        census = Census(marks, (*self.key, draws.cases), self.cell.n0, self.cell.n1)
        skipped = 0 if self._is_compiled else self.start % self.block_studies
        return MarkSampler(scorer, self.nest, census, self.start - skipped)

    def _scorer(self, pipeline: Pipeline, nest: Nest, draws: Draws) -> Sampler:
        """The sampler of the model's components."""
        if self._is_compiled:
            effects = self._effects(draws)
            return CompiledSampler(pipeline, nest, self.key, draws, self.start, effects)
        groups_itself = self.model.has_even_patients(self.design) and self.model.per_patient > 1
        effects = None if groups_itself else self._effects(draws)
        sampler = StageSampler(pipeline, nest, self.key, draws, effects)
        sampler.skip(self.start // self.block_studies, self.block_studies)
        return sampler

    def _effects(self, draws: Draws) -> Effects | None:
        """Which cases share the effects of clustered components. None if none do."""
        _, n0, n1, _ = self.cell
        if draws.siblings:
            return Effects.of((np.arange(n0) % (n0 // 2), n0 + np.arange(n1) % (n1 // 2)))
        effects = _effects_at(self.model, self.design, n0, n1)
        return effects.unlinked() if effects and not self.links_truths else effects

    def with_unlinked_truths(self) -> Supply:
        """The same readers, with cases whose estimates aim at the population's value."""
        if not self.model.has_linked_truths(self.design):
            return self
        return replace(self, links_truths=False, whole=None)

    def layout(self, design: Design) -> Layout:
        cell = self.cell
        layout = design.layout(
            cell._replace(k=cell.k // self.times_read), self.model.names, self.mask
        )
        if self.times_read == 1:
            return layout
        repeated = [lists.read_over(self.times_read) for lists in layout.case_lists]
        return ListedLayout(repeated, cell.n0, cell.n1)

    def blocks(self) -> Iterator[Block]:
        """What its samplers draw, one after another. Compiled ones need draw no whole block."""
        size = self.block_studies
        if self._is_compiled:
            for first in range(self.start, self.stop, size):
                wanted = min(self.stop - first, size)
                yield Block(min(wanted + -wanted % LANES, size), slice(0, wanted))
        else:
            for first in range(self.start // size * size, self.stop, size):
                yield Block(size, slice(max(self.start - first, 0), min(self.stop - first, size)))

    def batches(
        self, design: Design, at_once: int, draws: Draws | None = None, *, ranks_only: bool
    ) -> Iterator[tuple[Batch, int]]:
        """Whole studies, up to `at_once` at a time, and how many of each batch are wanted.

        A last batch is filled up to a multiple of LANES, which the kernels prefer. If `ranks_only`,
        scores may be on another scale than the model's, and the batch then has its `units`.
        """
        layout = self.layout(design)
        patients = self.model.patients(self.cell, self.design)
        if len({cuts is None for cuts in self.model.rating_scales}) > 1:
            ranks_only = False  # ratings and scores have no units in common
        units = self._units if ranks_only else None
        for part in self._parts_to_hold(layout, at_once):
            samplers = part.samplers(draws)
            for block in part.blocks():
                window = block.window
                wanted = window.stop - window.start
                filling = -wanted % LANES if at_once % LANES == 0 else 0
                filled = block._replace(window=slice(window.start, window.stop + filling))
                scores = self._next_block(samplers, layout, filled, ranks_only)
                for first in range(0, wanted, at_once):
                    absent, present = (
                        np.ascontiguousarray(own[..., first : first + at_once]) for own in scores
                    )
                    if self.model.marks:
                        batch = Batch.of_equal_shares(layout, absent, present)
                    else:
                        batch = Batch(layout, absent, present, patients, units=units)
                    yield batch, min(at_once, wanted - first)

    def _parts_to_hold(self, layout: Layout, at_once: int) -> Iterator[Supply]:
        """Its studies, in parts of which the wanted ones of a block fit in memory together."""
        scores = len(layout.reader) * self.model.scores_in_reading(self.cell)
        most = at_once * max(1, MOST_VALUES // (scores * at_once))
        if self._is_compiled:
            studies = at_once if at_once >= LANES else most  # a strip is drawn whole in any case
            yield replace(self, block_studies=min(self.block_studies, studies))
        elif self.block_studies <= most:
            yield self
        else:  # each part draws the block again
            for start in range(self.start, self.stop, most):
                yield replace(self, start=start, stop=min(start + most, self.stop))

    def _next_block(
        self, samplers: list[Sampler], layout: Layout, block: Block, ranks_only: bool
    ) -> list[np.ndarray]:
        """Each truth's scores [row, case, study]. A reading is copied while it is in cache."""
        scores: list[np.ndarray] = []
        for row, reading in enumerate(self._next_rows(samplers, layout, block, ranks_only)):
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
        self, samplers: list[Sampler], layout: Layout, block: Block, ranks_only: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each row of the layout, its absent and present scores [case, study]."""
        for sampler, lists in zip(samplers, layout.case_lists, strict=True):
            convert = sampler.rated if ranks_only else sampler.scores
            for reading in sampler.readings(block.studies, lists):
                absent = reading.absent[..., block.window]
                yield convert(absent), convert(reading.present[..., block.window])
