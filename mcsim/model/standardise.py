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
    normal_pair,
    parts_cases,
    summands,
)
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import ScipyDistribution
from mcsim.model.normal_components import NormalCases, NormalNoise, NormalReaders
from mcsim.model.stages import SHARED, Noise, Pipeline, Stage, in_steps
from mcsim.model.stream import FLOAT32, FLOAT64

_SMALLEST_SHARE = 1e-3  # of the whole width; rounding would matter to a narrower summand
_FINEST_STEPS = 10**9  # in 1
_NOTHING = normal_pair((0, 0))


class _Scale(NamedTuple):
    unit: float
    dtype: np.dtype


def is_additive(pipeline: Pipeline) -> bool:
    parts = [part for _, part in (*pipeline.cases, *pipeline.readers, *pipeline.noise)]
    normal = (NormalCases, NormalReaders, NormalNoise)
    if not all(type(part) in normal or isinstance(part, PerTruth) for part in parts):
        return False
    # A reader's factor scales the noise's location too, so that cannot be added up beforehand.
    has_spread = any(part.noise_spread for _, part in pipeline.readers)
    return not (has_spread and any(s.loc for _, part in pipeline.noise for s in summands(part)))


def _pairs(pipeline: Pipeline) -> tuple[list[Pair], list[Pair]]:
    """The summands that differ from case to case, noise first; and then the readers' effects."""
    by_case = [summands(part) for _, part in (*pipeline.noise, *pipeline.cases)]
    by_case += [normal_pair(part.case_interaction) for _, part in pipeline.readers]
    return by_case, [summands(part) for _, part in pipeline.readers]


def _separation(pipeline: Pipeline, middles: bool) -> float:
    """Summed without rounding, then cut to 14 digits, so that locs of 0.1 and 1.1 differ by 1."""
    terms = [part.separation or 0.0 for _, part in pipeline.cases]
    for absent, present in (pair for pairs in _pairs(pipeline) for pair in pairs):
        terms += [present.loc, -absent.loc, middles * present.middle, middles * -absent.middle]
    return float(f"{math.fsum(terms):.14g}")


def _width(pipeline: Pipeline, truth: int) -> float:
    return math.hypot(*(pair[truth].width for pairs in _pairs(pipeline) for pair in pairs))


def _common_step(pipelines: list[Pipeline]) -> float:
    """Where scores are sums of scaled counts, a unit in which those sums are exact. Otherwise 1.

    In the model's own unit, 6 × 0.1 would not tie with 5 × 0.1 + 0.1.
    """
    pairs = [pair for pipeline in pipelines for pairs in _pairs(pipeline) for pair in pairs]
    drawn = [summand for pair in pairs for summand in pair if summand.scale]
    counts = [summand.distribution for summand in drawn]
    if not all(isinstance(d, ScipyDistribution) and not d.is_continuous for d in counts):
        return 1.0
    steps = [Fraction(summand.scale).limit_denominator(_FINEST_STEPS) for summand in drawn]
    numerator = math.gcd(*(step.numerator for step in steps))
    return numerator / math.lcm(*(step.denominator for step in steps)) or 1.0


def _scale(pipelines: list[Pipeline]) -> _Scale:
    """Float32 and the scores' width as the unit, or else float64 and any common step."""
    unit = max(_width(pipeline, truth) for pipeline in pipelines for truth in (0, 1))
    size = max(unit, *(abs(_separation(pipeline, middles=True)) for pipeline in pipelines))
    for pipeline in pipelines:
        by_case, by_reader = _pairs(pipeline)
        every = [summand for pair in by_case + by_reader for summand in pair]
        spread = max((part.noise_spread for _, part in pipeline.readers), default=0)
        noise = by_case[: len(pipeline.noise)]
        steady = by_case[len(noise) :] if spread > 1 else by_case  # some readers have no noise
        if not (
            all(
                s.fits_float32 and (s.width == 0 or s.width > _SMALLEST_SHARE * size) for s in every
            )
            and parts_cases(steady, size)
            and not (spread and any(abs(s.middle) > 1e-6 * s.width for pair in noise for s in pair))
        ):
            return _Scale(_common_step(pipelines), FLOAT64)
    return _Scale(unit, FLOAT32)


def standardised(pipelines: list[Pipeline], how: Noise) -> list[Pipeline]:
    """Each modality's pipeline, as written, becomes one of additive stages."""
    scale = _scale(pipelines)
    return [_standardised(pipeline, scale, how, len(pipelines) > 1) for pipeline in pipelines]


def _standardised(written: Pipeline, scale: _Scale, how: Noise, several: bool) -> Pipeline:
    def drawer(pair: Pair) -> Drawer:
        return Drawer(pair, *scale)

    def in_units(variances: Any) -> tuple[float, float]:
        return float(variances[0] / scale.unit**2), float(variances[1] / scale.unit**2)

    is_float32, own = scale.dtype == FLOAT32, written.modality + 1 if several else SHARED
    cases = [Stage(layer, AdditiveCases(drawer(summands(part)))) for layer, part in written.cases]
    separation = in_steps(_separation(written, is_float32), scale.unit)
    cases[-1] = Stage(cases[-1].layer, replace(cases[-1].component, separation=separation))
    readers = {
        layer: AdditiveReaders(
            drawer(summands(part)), in_units(part.case_interaction), part.noise_spread
        )
        for layer, part in written.readers
    }
    noise = [
        Stage(layer, AdditiveNoise(drawer(summands(part))))
        for layer, part in written.noise
        if isinstance(part, PerTruth)
    ]
    normal = np.sum(
        [(0, 0), *(p.variance for _, p in written.noise if isinstance(p, NormalNoise))], axis=0
    )
    spread_elsewhere = any(part.noise_spread for layer, part in readers.items() if layer != own)
    if normal.any() and (how is Noise.APART or spread_elsewhere):
        noise.append(Stage(_free_layer(noise, own), AdditiveNoise(drawer(normal_pair(normal)))))
    elif normal.any():
        last = readers.get(own, AdditiveReaders(drawer(_NOTHING), (0.0, 0.0)))
        readers[own] = last.with_noise(in_units(normal), rereading=how is Noise.REDRAWN)
        if how is Noise.REDRAWN:
            noise.append(Stage(_free_layer(noise, own), RereadNoise(readers[own])))

    pairs = [pair for pairs in _pairs(written) for pair in pairs]
    offset = math.fsum(pair[0].loc + is_float32 * pair[0].middle for pair in pairs)
    pipeline = Pipeline(
        written.modality,
        cases,
        [Stage(*item) for item in readers.items()],
        noise,
        None,
        scale.unit,
        offset,
    )
    if written.thresholds is None:
        return pipeline
    largest = np.finfo(scale.dtype).max
    thresholds = pipeline.as_drawn(written.thresholds).clip(-largest, largest)
    return replace(pipeline, thresholds=thresholds.astype(scale.dtype))


def _free_layer(noise: list[Stage], own: int) -> int:
    """The summed normal noise needs a stream that no other noise uses."""
    return own if all(stage.layer != own for stage in noise) else own + 100
