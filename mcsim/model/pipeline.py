"""One modality's components in the order in which the sampler calls them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcsim.common.blas import one_blas_thread
from mcsim.data.design import Cell
from mcsim.model.imaging.observers import Observer
from mcsim.model.model import ROLES, Model
from mcsim.model.normal import NormalNoise, StandardisedCases, StandardisedReaders
from mcsim.theory.normal import CASE, NOISE, READER, READER_CASE, NormalForm

SHARED = 0
_OBSERVERS_NOISE = 99  # a layer of its own, and so a random stream of its own
_RANKING_NANOSECONDS = 0.5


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

    def cost(self, cell: Cell) -> float:
        """Rough nanoseconds a study."""
        n = cell.n0 + cell.n1
        cases, readers, noise = (
            sum(stage.component.cost(n) for stage in stages)
            for stages in (self.cases, self.readers, self.noise)
        )
        return cases + cell.n_readers * (readers + cell.k * (noise + _RANKING_NANOSECONDS * n))


@lru_cache(maxsize=256)
def pipelines(model: Model, *, ranks_only: bool, one_reading: bool) -> list[Pipeline]:
    """A pipeline a modality.

    If only ranks are wanted, a normal model is standardised and drawn in float32. If there is
    also one reading, its reader×case effect and noise are one draw.
    """
    form = model.normal_form
    modalities = range(len(model.own_layers))
    if ranks_only and form is not None and _suits_float32(model, form):
        return [_standardised(model, form, modality, one_reading) for modality in modalities]
    return [_as_written(model, modality) for modality in modalities]


def values_per_case(model: Model) -> int:
    """The most numbers that are in memory for one case."""
    if all(part.values_per_case == 1 for part in model.all_components):
        return 1
    stages = pipelines(model, ranks_only=False, one_reading=False)
    return max(stage.component.values_per_case for pipeline in stages for stage in pipeline.cases)


@lru_cache(maxsize=256)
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


def _standardised(model: Model, form: NormalForm, modality: int, one_reading: bool) -> Pipeline:
    unit = float(form.total.sum(axis=1).max()) ** 0.5
    shared, own = form.shared / unit**2, form.own[modality] / unit**2
    layers = {SHARED: shared, modality + 1: own} if model.modalities else {SHARED: shared}
    last = max(layers)
    noise = shared[NOISE] + own[NOISE]
    if one_reading:
        layers[last][READER_CASE] += noise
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
    noises = [] if one_reading else [Stage(last, NormalNoise(variance=tuple(noise)))]
    thresholds = None
    if model.thresholds is not None:
        thresholds = np.clip(np.array(model.thresholds) / unit, -1e30, 1e30).astype(np.float32)
    return Pipeline(modality, cases, readers, noises, thresholds)
