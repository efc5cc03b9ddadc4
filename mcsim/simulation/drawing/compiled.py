"""The sampler of an additive model, whose loops run in compiled code."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from mcsim.kernels.random import recipes
from mcsim.kernels.ranking.in_lanes import MOST_CASES_IN_LANES, Way, quickest_way
from mcsim.kernels.readings import counts_of, new_memory, scores_of
from mcsim.kernels.simd import LANES
from mcsim.model.stages import Pipeline
from mcsim.simulation.drawing.nesting import Nest
from mcsim.simulation.drawing.sampler import Block, Draws, Estimate, Sampler, Scores
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.grouping import Effects, Grouping

_LEAST_STRIP_VALUES = 4096  # in one reading: enough to hide the starting of its generators
_MOST_ROWS_COUNTED = 96  # in one call, which holds the counts of them all
_OF_READERS_ALONE = recipes.OF_READER, recipes.NOISE_FACTOR, recipes.THRESHOLD_FACTOR
_OF_READINGS = recipes.NORMAL_NOISE, recipes.OTHER_NOISE


def strip_studies(cases: int) -> int:
    """How many studies of so many cases have generators in common."""
    if cases > MOST_CASES_IN_LANES:
        return 1
    studies = LANES
    while studies * cases < _LEAST_STRIP_VALUES:
        studies *= 2
    return studies


@lru_cache(maxsize=16)
def _key_words(seed: int, *key: int) -> np.ndarray:
    return np.random.SeedSequence(seed, spawn_key=key).generate_state(3, np.uint64)


def _stream_name(level: int, layer: int, modality: int, draws: Draws) -> int:
    """All that a term's draws depend on, as one number. Modalities share all but the noise."""
    parts = (
        level,
        layer,
        modality if level in _OF_READINGS else 0,
        0 if level in _OF_READERS_ALONE else draws.cases,
        0 if level <= recipes.OF_CASE else draws.readers,
    )
    return int.from_bytes(bytes(parts))


class CompiledSampler(Sampler):
    """Its studies do not depend on how they are cut into blocks, so it can `start` at any."""

    def __init__(
        self,
        pipeline: Pipeline,
        nest: Nest,
        key: tuple[int, ...],
        draws: Draws,
        start: int,
        effects: Effects | None,
    ) -> None:
        super().__init__(pipeline, nest)
        summed = pipeline.summed
        assert summed is not None
        levels = summed.terms["level"].tolist()
        names = [
            _stream_name(level, layer, pipeline.modality, draws)
            for level, layer in zip(levels, summed.layers, strict=True)
        ]
        is_lasting = recipes.OF_READER_AND_CASE in levels or summed.terms["lasting"].any()
        _, n0, n1, _ = self.cell
        if effects is None and recipes.OF_PATIENT in levels:  # each case is a patient of its own
            effects = Effects.of(Grouping().patients(n0, n1))
        self._recipe = recipes.Recipe(
            terms=summed.terms,
            key=_key_words(*key),
            names=np.array(names, np.int64),
            tables=summed.tables,
            separation=float(summed.separation),
            has_lasting_effects=bool(is_lasting),
            n0=n0,
            n1=n1,
            patient_effects=np.concatenate(effects.of_case) if effects else np.zeros(0, int),
            links=effects.links.copy() if effects else np.zeros((0, 2), int),
            strip=strip_studies(n0 + n1),
        )
        self._next_study = start

    def _take(self, studies: int) -> int:
        """The number of the first of the next studies."""
        first = self._next_study
        self._next_study += studies
        return first

    def block(self, studies: int) -> Iterator[Scores]:
        return self._scores(self._recipe, studies)

    def _scores(self, recipe: recipes.Recipe, studies: int) -> Iterator[Scores]:
        first = self._take(studies)
        memory = new_memory(recipe, first, studies)
        for reader, reading in self.nest.rows():
            is_last = bool(reading + 1 == self.nest.readings[reader])
            yield scores_of(recipe, first, studies, (reader, reading), is_last, memory)

    def reader_shifts(self, studies: int) -> np.ndarray:
        """[reader, truth, study]: what the readers of one cell add to every score of a truth.

        It takes the place of `block`, and is in the model's own units.
        """
        is_kept = self._recipe.terms["level"] == recipes.OF_READER
        effects_alone = self._recipe._replace(
            terms=self._recipe.terms[is_kept],
            names=self._recipe.names[is_kept],
            separation=0.0,
            has_lasting_effects=False,
            n0=1,
            n1=1,
        )
        first_readings = list(self._scores(effects_alone, studies))[:: self.cell.k]
        return np.array(first_readings, float)[:, :, 0] * self.pipeline.score_unit

    def _way_to_count(self, estimand: Estimand) -> Way | None:
        """None unless the estimand can be counted while its scores are drawn."""
        fits_keys = self._recipe.tables.cells.dtype == np.float32
        if not (estimand.is_wilcoxon and fits_keys and self.cell.k <= _MOST_ROWS_COUNTED):
            return None
        return quickest_way(self.cell.n0, self.cell.n1, self.thresholds)

    def estimates(self, estimand: Estimand, block: Block) -> Iterator[Estimate]:
        way = self._way_to_count(estimand)
        if way is None:
            yield from super().estimates(estimand, block)
            return
        first = self._take(block.studies)
        readers_at_once = _MOST_ROWS_COUNTED // self.cell.k
        for reader in range(0, self.cell.n_readers, readers_at_once):
            readings = self.nest.readings[reader : reader + readers_at_once]
            wins = counts_of(self._recipe, first, block.studies, reader, readings, *way)
            for row in wins[:, block.window]:
                yield row, 2 * self.cell.n0 * self.cell.n1
