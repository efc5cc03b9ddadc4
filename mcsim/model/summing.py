"""An additive model's components without their locations: as terms for kernels, or as stages."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.random import recipes
from mcsim.kernels.random.table_draws import Lookup
from mcsim.model.additive import Pair, Summand, normal_pair, summands
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import Rescaled
from mcsim.model.normal_components import (
    ClusteredCases,
    NormalNoise,
    NormalReaders,
    ShiftingReaders,
)
from mcsim.model.stages import Pipeline, Stage, Summed, in_steps


class Scale(NamedTuple):
    """Scores are drawn as multiples of `score_unit`, in this type of float."""

    score_unit: float
    dtype: np.dtype

    @property
    def drops_middles(self) -> bool:
        """Whether each summand is drawn less its median, as float32 needs."""
        return self.dtype == np.float32

    def lookup(self, summand: Summand) -> Lookup:
        assert summand.table is not None
        centre = summand.middle / summand.scale if self.drops_middles else 0
        scale = in_steps(summand.scale, self.score_unit)
        return summand.table.lookup(centre, scale, self.dtype.type)


class _Term(NamedTuple):
    level: int
    layer: int
    pair: Pair
    lasting: tuple[float, float] = (0.0, 0.0)
    correlation: float = 0.0


def _case_terms(written: Pipeline) -> Iterator[_Term]:
    for layer, part in written.cases:
        if isinstance(part, ClusteredCases):
            variance = np.array(part.variance)
            effects = normal_pair(variance * part.correlation)
            yield _Term(recipes.OF_PATIENT, layer, effects, correlation=part.link)
            yield _Term(recipes.OF_CASE, layer, normal_pair(variance * (1 - part.correlation)))
        else:
            yield _Term(recipes.OF_CASE, layer, summands(part))


def _reading_terms(written: Pipeline, own_layer: int) -> Iterator[_Term]:
    """All normal noise is one term. It takes in the reader×case effect of the modality's
    `own_layer`, which no other modality has to draw again."""
    normal_variances = np.zeros(2)
    for layer, part in written.noise:
        if isinstance(part, NormalNoise):
            normal_variances += part.variance
        else:
            yield _Term(recipes.OTHER_NOISE, layer, summands(part))
    lasting = (0.0, 0.0)
    for layer, part in written.readers:
        is_correlated = isinstance(part, NormalReaders) and part.covariance
        correlation = part.correlation if is_correlated else 0.0
        yield _Term(recipes.OF_READER, layer, summands(part), correlation=correlation)
        if written.noise:
            spread = Summand(part.noise_spread)
            yield _Term(recipes.NOISE_FACTOR, layer, (spread, spread))
        if layer == own_layer and normal_variances.any():
            lasting = part.case_interaction
        else:
            yield _Term(recipes.OF_READER_AND_CASE, layer, normal_pair(part.case_interaction))
    yield _Term(recipes.NORMAL_NOISE, own_layer, normal_pair(normal_variances), lasting)


def _threshold_terms(written: Pipeline) -> Iterator[_Term]:
    """A shift of a reader's thresholds is one more effect, the same on both truths."""
    for layer, part in written.reader_thresholds:
        yield _Term(recipes.OF_READER, layer, normal_pair([part.variance] * 2), correlation=1.0)
        yield _Term(recipes.THRESHOLD_FACTOR, layer, (Summand(part.spread), Summand(part.spread)))


def summed(written: Pipeline, scale: Scale, separation: float, own_layer: int) -> Summed:
    """For a pipeline whose every distribution is normal or has a table.

    Its stages are as written, and its thresholds are on the `scale` already.
    """
    every = [*_case_terms(written), *_reading_terms(written, own_layer), *_threshold_terms(written)]
    drawn = [term for term in every if any(summand.scale for summand in term.pair)]
    drawn.sort(key=lambda term: term.level)
    records = np.zeros(len(drawn), recipes.TERM)
    lookups: list[Lookup] = []
    for record, term in zip(records, drawn, strict=True):
        is_factor = term.level in (recipes.NOISE_FACTOR, recipes.THRESHOLD_FACTOR)
        unit = 1 if is_factor else scale.score_unit
        record["level"] = term.level
        record["correlation"] = term.correlation
        if term.level == recipes.THRESHOLD_FACTOR:
            record["middle"] = written.middle
        record["lasting"] = np.divide(term.lasting, unit**2)
        for truth, summand in enumerate(term.pair):
            if summand.distribution is None:
                record["table"][truth] = recipes.NORMAL
                record["scale"][truth] = summand.scale / unit
            else:
                record["table"][truth] = len(lookups)
                record["scale"][truth] = 1
                lookups.append(scale.lookup(summand))
    layers = [term.layer for term in drawn]
    return Summed(records, layers, recipes.packed(lookups, scale.dtype), separation)


def _centred_part(part: Any, unit: float) -> Any:
    changes: dict[str, Any] = {}
    if isinstance(part, PerTruth):
        for truth, own in zip(("absent", "present"), part.distributions, strict=True):
            _, scale = own.loc_and_scale
            changes[truth] = Rescaled(other=own, scale=in_steps(scale, unit))
    else:
        changes["variance"] = np.divide(part.variance, unit**2)
    if isinstance(part, ShiftingReaders):
        changes["case_interaction"] = np.divide(part.case_interaction, unit**2)
    return part.model_copy(update=changes)


def centred(pipeline: Pipeline, separation: float) -> Pipeline:
    """For one that needs SciPy's own sampler: stages that draw in its `score_unit`."""
    cases, readers, noise = (
        [Stage(layer, _centred_part(part, pipeline.score_unit)) for layer, part in stages]
        for stages in (pipeline.cases, pipeline.readers, pipeline.noise)
    )
    separated = [
        Stage(layer, part.model_copy(update={"separation": 0.0 if index else separation}))
        for index, (layer, part) in enumerate(cases)
    ]
    moved = [
        Stage(layer, part._replace(variance=part.variance / pipeline.score_unit**2))
        for layer, part in pipeline.reader_thresholds
    ]
    return replace(pipeline, cases=separated, readers=readers, noise=noise, reader_thresholds=moved)
