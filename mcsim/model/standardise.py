"""From an additive model's components to the stages that draw it."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mcsim.model.additive import (
    AdditiveCases,
    AdditiveNoise,
    AdditiveReaders,
    Drawer,
    Pair,
    RereadNoise,
    Summand,
    normal_pair,
    parts_cases,
    summands,
)
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import ScipyDistribution
from mcsim.model.normal_components import NormalCases, NormalNoise, NormalReaders
from mcsim.model.stages import SHARED, Noise, Pipeline, Stage, in_steps, without_rounding_error
from mcsim.model.stream import FLOAT32, FLOAT64

_SMALLEST_SHARE = 1e-3  # of the whole width; rounding would matter to a narrower summand
_FINEST_STEPS = 10**9  # in 1
_NOTHING = normal_pair((0, 0))
_SPARE_LAYERS = 100  # added to a layer's number, to give a random stream that is not in use


class _Scale(NamedTuple):
    """Scores are drawn as multiples of `score_unit`, in this type of float."""

    score_unit: float
    dtype: np.dtype

    def drawer(self, pair: Pair) -> Drawer:
        return Drawer(pair, self.score_unit, self.dtype)

    def variances(self, variances: Any) -> tuple[float, float]:
        """The model's variances for the two truths, as those of what is drawn."""
        absent, present = variances
        return float(absent / self.score_unit**2), float(present / self.score_unit**2)


class _Summands(NamedTuple):
    """All that a pipeline adds up to make a score, apart from its separation."""

    noise: list[Pair]
    cases: list[Pair]
    interactions: list[Pair]
    readers: list[Pair]

    @property
    def every(self) -> list[Pair]:
        return self.noise + self.cases + self.interactions + self.readers


def _summands(pipeline: Pipeline) -> _Summands:
    return _Summands(
        noise=[summands(part) for _, part in pipeline.noise],
        cases=[summands(part) for _, part in pipeline.cases],
        interactions=[normal_pair(part.case_interaction) for _, part in pipeline.readers],
        readers=[summands(part) for _, part in pipeline.readers],
    )


def _both_truths(pairs: list[Pair]) -> list[Summand]:
    return [summand for pair in pairs for summand in pair]


def is_additive(pipeline: Pipeline) -> bool:
    """Whether its score is a sum of built-in draws whose locations can be added up beforehand."""
    parts = [part for _, part in (*pipeline.cases, *pipeline.readers, *pipeline.noise)]
    normal = (NormalCases, NormalReaders, NormalNoise)
    if not all(type(part) in normal or isinstance(part, PerTruth) for part in parts):
        return False
    if not any(part.noise_spread for _, part in pipeline.readers):
        return True
    # A reader's factor would scale the noise's location too.
    return not any(summand.loc for summand in _both_truths(_summands(pipeline).noise))


def _separation(pipeline: Pipeline, with_middles: bool) -> float:
    """What present cases gain over absent ones by separations, locs, and middles if asked."""
    terms = [part.separation or 0.0 for _, part in pipeline.cases]
    for absent, present in _summands(pipeline).every:
        terms += [present.loc, -absent.loc]
        if with_middles:
            terms += [present.middle, -absent.middle]
    return without_rounding_error(math.fsum(terms))


def _offset(pipeline: Pipeline, with_middles: bool) -> float:
    """What every score gains by the absent cases' locs, and by their middles if asked."""
    absent = [summand for summand, _ in _summands(pipeline).every]
    if with_middles:
        return math.fsum(summand.loc + summand.middle for summand in absent)
    return math.fsum(summand.loc for summand in absent)


def _width(pipeline: Pipeline, truth: int) -> float:
    return math.hypot(*(pair[truth].width for pair in _summands(pipeline).every))


def _is_count(summand: Summand) -> bool:
    distribution = summand.distribution
    return isinstance(distribution, ScipyDistribution) and not distribution.is_continuous


def _common_step(pipelines: list[Pipeline]) -> float:
    """A step of which all scores are whole multiples, if they are sums of scaled counts; or 1.

    Such sums are exact in steps. In the model's own numbers, 6 × 0.1 would not tie with
    5 × 0.1 + 0.1.
    """
    pairs = [pair for pipeline in pipelines for pair in _summands(pipeline).every]
    drawn = [summand for summand in _both_truths(pairs) if summand.scale]
    if not all(map(_is_count, drawn)):
        return 1.0
    steps = [Fraction(summand.scale).limit_denominator(_FINEST_STEPS) for summand in drawn]
    numerator = math.gcd(*(step.numerator for step in steps))
    denominator = math.lcm(*(step.denominator for step in steps))
    return numerator / denominator or 1.0


def _suits_float32(pipeline: Pipeline, size: float) -> bool:
    """Whether float32 would round scores of about this `size` too little to matter."""
    found = _summands(pipeline)
    for summand in _both_truths(found.every):
        is_wide_enough = summand.width == 0 or summand.width > _SMALLEST_SHARE * size
        if not (summand.fits_float32 and is_wide_enough):
            return False

    noise_spread = max((part.noise_spread for _, part in pipeline.readers), default=0)
    by_case = found.cases + found.interactions
    if noise_spread <= 1:  # beyond that, some readers have next to no noise
        by_case = found.noise + by_case
    if not parts_cases(by_case, size):
        return False

    # In float32 the noise's middle is added beforehand, where no reader's factor can scale it.
    noise = _both_truths(found.noise)
    is_off_centre = any(abs(summand.middle) > 1e-6 * summand.width for summand in noise)
    return not (noise_spread and is_off_centre)


def _scale(pipelines: list[Pipeline]) -> _Scale:
    """Choose float32 in multiples of the scores' width, or else float64 in any common step."""
    width = max(_width(pipeline, truth) for pipeline in pipelines for truth in (0, 1))
    separations = [abs(_separation(pipeline, with_middles=True)) for pipeline in pipelines]
    size = max(width, *separations)
    if all(_suits_float32(pipeline, size) for pipeline in pipelines):
        return _Scale(width, FLOAT32)
    return _Scale(_common_step(pipelines), FLOAT64)


def standardised(pipelines: list[Pipeline], how: Noise) -> list[Pipeline]:
    """Each modality's pipeline, as written, becomes one of additive stages."""
    scale = _scale(pipelines)
    return [_standardised(pipeline, scale, how, len(pipelines) > 1) for pipeline in pipelines]


def _standardised(written: Pipeline, scale: _Scale, how: Noise, several: bool) -> Pipeline:
    own_layer = written.modality + 1 if several else SHARED
    readers, noise = _readers_and_noise(written, scale, how, own_layer)
    pipeline = Pipeline(
        written.modality,
        _cases(written, scale),
        readers,
        noise,
        thresholds=None,
        score_unit=scale.score_unit,
        offset=_offset(written, with_middles=scale.dtype == FLOAT32),
    )
    if written.thresholds is None:
        return pipeline
    largest = np.finfo(scale.dtype).max
    thresholds = pipeline.as_drawn(written.thresholds).clip(-largest, largest)
    return replace(pipeline, thresholds=thresholds.astype(scale.dtype))


def _cases(written: Pipeline, scale: _Scale) -> list[Stage]:
    """The stages that draw the cases. The last one adds all of the separation."""
    *earlier, last = [
        Stage(layer, AdditiveCases(scale.drawer(summands(part)))) for layer, part in written.cases
    ]
    separation = _separation(written, with_middles=scale.dtype == FLOAT32)
    separated = replace(last.component, separation=in_steps(separation, scale.score_unit))
    return [*earlier, Stage(last.layer, separated)]


def _readers_and_noise(
    written: Pipeline, scale: _Scale, how: Noise, own_layer: int
) -> tuple[list[Stage], list[Stage]]:
    """The stages that draw the readers, and those that draw the noise.

    All normal noise is drawn as one normal. Where it can, and `how` allows it, that is merged with
    the reader×case effect of the modality's `own_layer`.
    """
    readers = {
        layer: AdditiveReaders(
            scale.drawer(summands(part)), scale.variances(part.case_interaction), part.noise_spread
        )
        for layer, part in written.readers
    }
    noise = []
    normal_variances = np.zeros(2)
    for layer, part in written.noise:
        if isinstance(part, NormalNoise):
            normal_variances += part.variance
        else:
            noise.append(Stage(layer, AdditiveNoise(scale.drawer(summands(part)))))

    if normal_variances.any():
        free_layer = _free_layer(noise, own_layer)
        is_scaled_by_others = any(
            part.noise_spread for layer, part in readers.items() if layer != own_layer
        )
        if how is Noise.APART or is_scaled_by_others:
            drawer = scale.drawer(normal_pair(normal_variances))
            noise.append(Stage(free_layer, AdditiveNoise(drawer)))
        else:
            own = readers.get(own_layer, AdditiveReaders(scale.drawer(_NOTHING), (0.0, 0.0)))
            is_redrawn = how is Noise.REDRAWN
            readers[own_layer] = own.with_noise(scale.variances(normal_variances), is_redrawn)
            if is_redrawn:
                noise.append(Stage(free_layer, RereadNoise(readers[own_layer])))
    return [Stage(layer, part) for layer, part in readers.items()], noise


def _free_layer(noise: list[Stage], own_layer: int) -> int:
    """A layer for the summed normal noise, whose random stream no other noise uses."""
    is_taken = any(stage.layer == own_layer for stage in noise)
    return own_layer + _SPARE_LAYERS if is_taken else own_layer
