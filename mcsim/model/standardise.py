"""Models whose score is a sum of built-in draws, rewritten to be drawn quickly and exactly.

Locations are added up once, in float64, and the rest is scaled to be near 1. So a huge `loc` or a
tiny `scale` costs no precision, and float32 serves wherever its rounding would not matter.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcsim.model.additive import Pair, Summand, normal_pair, parts_cases, summands
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import ScipyDistribution
from mcsim.model.normal_components import ClusteredCases, NormalCases, NormalNoise, NormalReaders
from mcsim.model.stages import SHARED, Pipeline, in_steps, without_rounding_error
from mcsim.model.summing import Scale, centred, summed

_SMALLEST_SHARE = 1e-3  # of the whole width; rounding would matter to a narrower summand
_FINEST_STEPS = 10**9  # in 1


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
    shifts = [normal_pair([part.variance] * 2) for _, part in pipeline.reader_thresholds]
    return _Summands(
        noise=[summands(part) for _, part in pipeline.noise],
        cases=[summands(part) for _, part in pipeline.cases],
        interactions=[normal_pair(part.case_interaction) for _, part in pipeline.readers],
        readers=[summands(part) for _, part in pipeline.readers] + shifts,
    )


def _both_truths(pairs: list[Pair]) -> list[Summand]:
    return [summand for pair in pairs for summand in pair]


def is_additive(pipeline: Pipeline) -> bool:
    """Whether its score is a sum of built-in draws whose locations can be added up beforehand."""
    parts = [part for _, part in (*pipeline.cases, *pipeline.readers, *pipeline.noise)]
    normal = (NormalCases, ClusteredCases, NormalReaders, NormalNoise)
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


def _scale(pipelines: list[Pipeline]) -> Scale:
    """Choose float32 in multiples of the scores' width, or else float64 in any common step."""
    width = max(_width(pipeline, truth) for pipeline in pipelines for truth in (0, 1))
    separations = [abs(_separation(pipeline, with_middles=True)) for pipeline in pipelines]
    size = max(width, *separations)
    if all(_suits_float32(pipeline, size) for pipeline in pipelines):
        return Scale(width, np.dtype(np.float32))
    return Scale(_common_step(pipelines), np.dtype(np.float64))


def standardised(pipelines: list[Pipeline]) -> list[Pipeline]:
    """Each modality's pipeline, as written, on the scale that suits them all."""
    scale = _scale(pipelines)
    pairs = [pair for pipeline in pipelines for pair in _summands(pipeline).every]
    is_compiled = all(summand.is_compiled for summand in _both_truths(pairs))
    found = []
    for written in pipelines:
        pipeline = _on_scale(written, scale)
        separation = in_steps(_separation(written, scale.drops_middles), scale.score_unit)
        if is_compiled:
            own_layer = written.modality + 1 if len(pipelines) > 1 else SHARED
            found.append(replace(pipeline, summed=summed(pipeline, scale, separation, own_layer)))
        else:
            found.append(centred(pipeline, separation))
    return found


def _on_scale(written: Pipeline, scale: Scale) -> Pipeline:
    offset = _offset(written, scale.drops_middles)
    pipeline = replace(written, score_unit=scale.score_unit, offset=offset)
    if written.thresholds is None:
        return pipeline
    largest = np.finfo(scale.dtype).max
    thresholds = pipeline.as_drawn(written.thresholds).clip(-largest, largest)
    return replace(pipeline, thresholds=thresholds.astype(scale.dtype))
