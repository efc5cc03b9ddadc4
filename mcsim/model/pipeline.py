"""From a model to the pipelines that draw it."""

from functools import lru_cache

import numpy as np

from mcsim.common.blas import one_blas_thread
from mcsim.model.imaging.observers import Observer
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.model import ROLES, Model
from mcsim.model.stages import SHARED, Noise, Pipeline, Stage
from mcsim.model.standardise import is_additive, standardised

_OBSERVERS_NOISE = 99  # a layer of its own, and so a random stream of its own
_STACKS = 98  # all image stacks pick the same image numbers, which pairs the modalities


@lru_cache(maxsize=256)
def pipelines(model: Model, noise: Noise) -> list[Pipeline]:
    """A pipeline a modality, in the quickest form that draws the same distribution."""
    written = as_written(model)
    return standardised(written, noise) if all(map(is_additive, written)) else written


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
    if model.has_learner:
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
