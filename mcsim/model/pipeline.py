"""One modality's components in the order in which the sampler calls them."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcsim.common.blas import one_blas_thread
from mcsim.data.design import Cell
from mcsim.model.imaging.observers import Observer
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.model import ROLES, Model
from mcsim.model.normal import NormalNoise, StandardisedCases, StandardisedReaders
from mcsim.theory.normal import CASE, NOISE, READER, READER_CASE, NormalForm

SHARED = 0
_OBSERVERS_NOISE = 99  # a layer of its own, and so a random stream of its own
_STACKS = 98  # all image stacks pick the same image numbers, which pairs the modalities
_RANKING_NANOSECONDS = 0.5


class Noise(Enum):
    """How a normal model's internal noise is drawn."""

    APART = auto()
    MERGED = auto()
    """As one draw with the reader×case effect, which is quicker for a single reading."""
    REDRAWN = auto()
    """A second reading of a MERGED study, drawn given that one draw."""


class Stage(NamedTuple):
    layer: int
    """SHARED, or 1 + the modality. Modalities replay a shared layer's random streams."""
    component: Any


@dataclass(frozen=True)
class Pipeline:
    modality: int
    cases: list[Stage]
    readers: list[Stage]
    noise: list[Stage]
    thresholds: np.ndarray | None
    unit: float = 1.0
    """What the drawn values must be multiplied by to be the model's scores."""

    def cost(self, cell: Cell) -> float:
        """Rough nanoseconds a study."""
        n = cell.n0 + cell.n1
        cases, readers, noise = (
            sum(stage.component.cost(n) for stage in stages)
            for stages in (self.cases, self.readers, self.noise)
        )
        return cases + cell.n_readers * (readers + cell.k * (noise + _RANKING_NANOSECONDS * n))


@lru_cache(maxsize=256)
def pipelines(model: Model, noise: Noise) -> list[Pipeline]:
    """A pipeline a modality. A normal model is standardised, and drawn in float32."""
    form = model.normal_form
    if form is None or not _suits_float32(model, form):
        return as_written(model)
    return [_standardised(model, form, m, noise) for m in range(len(model.own_layers))]


@lru_cache(maxsize=256)
def as_written(model: Model) -> list[Pipeline]:
    """A pipeline a modality, with a stage for each of the model's components."""
    return [_as_written(model, modality) for modality in range(len(model.own_layers))]


def values_per_case(model: Model) -> int:
    """The most numbers that are in memory for one case."""
    if all(part.values_per_case == 1 for part in model.all_components):
        return 1
    stages = as_written(model)
    return max(stage.component.values_per_case for pipeline in stages for stage in pipeline.cases)


def _as_written(model: Model, modality: int) -> Pipeline:
    layers = {SHARED: model, modality + 1: model.own_layers[modality]}
    cases, readers, noise = (
        [Stage(index, part) for index, layer in layers.items() if (part := getattr(layer, role))]
        for role in ROLES
    )
    if (form := model.normal_form) is not None:
        # An `auc` has become a separation; the first stage carries all of it.
        cases = [
            Stage(layer, part.model_copy(update={"separation": separation}))
            for (layer, part), separation in zip(
                cases, (form.separation[modality], 0), strict=False
            )
        ]
    if any(isinstance(part, Observer) for part in model.all_components):
        cases = [
            Stage(layer, part.held_out() if isinstance(part, ImageStacks) else part)
            for layer, part in cases
        ]
    is_stack = [isinstance(part, ImageStacks) for _, part in cases]
    for layer, observer in [stage for stage in readers if isinstance(stage.component, Observer)]:
        alone = layer == SHARED or cases[0].layer != SHARED
        with one_blas_thread():
            attached = observer.attach(cases[0].component, alone)
        cases = [Stage(cases[0].layer, attached.cases)]
        readers = [stage for stage in readers if stage.layer != layer]
        if attached.readers:
            readers.insert(0, Stage(layer, attached.readers))
        if attached.noise:
            noise.insert(0, Stage(_OBSERVERS_NOISE, attached.noise))
    cases = [
        Stage(_STACKS if paired else layer, part)
        for (layer, part), paired in zip(cases, is_stack, strict=True)
    ]
    thresholds = None if model.thresholds is None else np.array(model.thresholds)
    return Pipeline(modality, cases, readers, noise, thresholds)


def _suits_float32(model: Model, form: NormalForm) -> bool:
    """No effect may be so small beside the others that rounding would matter to it."""
    if any(part.kind != "normal" for part in model.all_components):
        return False
    total = form.total.sum(axis=1)
    variances = np.concatenate([form.shared.ravel(), form.own.ravel()])
    scale = max(total.max(), np.abs(form.separation).max() ** 2)
    return bool(total.min() > 0 and variances[variances > 0].min() > 1e-6 * scale)


def _standardised(model: Model, form: NormalForm, modality: int, how: Noise) -> Pipeline:
    unit = float(form.total.sum(axis=1).max()) ** 0.5
    shared, own = form.shared / unit**2, form.own[modality] / unit**2
    layers = {SHARED: shared, modality + 1: own} if model.modalities else {SHARED: shared}
    last = max(layers)
    noise = shared[NOISE] + own[NOISE]
    merged = layers[last][READER_CASE] + noise
    if how is Noise.MERGED:
        layers[last][READER_CASE] = merged
    elif how is Noise.REDRAWN:
        # Two readings' draws have the correlation `lasting`; the same stream gives the first.
        lasting = layers[last][READER_CASE] / np.where(merged > 0, merged, 1)
        layers[last][READER_CASE], noise = lasting**2 * merged, (1 - lasting**2) * merged
    cases, readers = [], []
    for layer, variances in layers.items():
        if layer == last or variances[CASE].any():
            separation = form.separation[modality] / unit if layer == last else 0.0
            drawn = StandardisedCases(separation=separation, variance=tuple(variances[CASE]))
            cases.append(Stage(layer, drawn))
        if variances[[READER, READER_CASE]].any():
            effect, interaction = tuple(variances[READER]), tuple(variances[READER_CASE])
            reading = StandardisedReaders(variance=effect, case_interaction=interaction)
            readers.append(Stage(layer, reading))
    noises = [] if how is Noise.MERGED else [Stage(last, NormalNoise(variance=tuple(noise)))]
    thresholds = None
    if model.thresholds is not None:
        thresholds = np.clip(np.array(model.thresholds) / unit, -1e30, 1e30).astype(np.float32)
    return Pipeline(modality, cases, readers, noises, thresholds, unit)
