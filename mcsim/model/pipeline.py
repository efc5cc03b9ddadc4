"""From a model to the pipelines that draw it."""

from functools import lru_cache

import numpy as np

from mcsim.common.blas import one_blas_thread
from mcsim.model.imaging.classifier import Classifier
from mcsim.model.imaging.ideal import Ideal
from mcsim.model.imaging.observers import Observer
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.model import Model
from mcsim.model.reader_thresholds import ReaderThresholds
from mcsim.model.stages import OBSERVERS_NOISE, SHARED, Pipeline, Stage
from mcsim.model.standardise import is_additive, standardised

_STACKS = 98  # all image stacks pick the same image numbers, which pairs the modalities
_THRESHOLDS = 100  # added to the readers' layer, for a random stream apart from their effects'


@lru_cache(maxsize=256)
def pipelines(model: Model) -> list[Pipeline]:
    """A pipeline a modality, in the quickest form that draws the same distribution."""
    written = as_written(model)
    return standardised(written) if all(map(is_additive, written)) else written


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


def is_drawn_singly(model: Model) -> bool:
    """Whether some component works through its studies one by one, and takes long over each."""
    return any(isinstance(part, Ideal | Classifier) for part in model.all_components)


def _as_written(model: Model, modality: int) -> Pipeline:
    cases = _case_stages(model, modality)
    readers = _stages(model, modality, "readers")
    noise = _stages(model, modality, "noise")
    is_stack = [isinstance(part, ImageStacks) for _, part in cases]
    observers = [stage for stage in readers if isinstance(stage.component, Observer)]
    for layer, observer in observers:  # there is at most one, and it has one stage of images
        images = cases[0]
        alone = layer == SHARED or images.layer != SHARED
        with one_blas_thread():
            attached = observer.attach(images.component, alone)
        cases = [Stage(images.layer, attached.cases)]
        readers = [stage for stage in readers if stage.layer != layer]
        if attached.readers:
            readers.insert(0, Stage(layer, attached.readers))
        if attached.noise:
            noise.insert(0, Stage(OBSERVERS_NOISE, attached.noise))
    cases = [
        Stage(_STACKS if paired else layer, part)
        for (layer, part), paired in zip(cases, is_stack, strict=True)
    ]
    cuts = model.rating_scales[modality]
    thresholds = None if cuts is None else np.array(cuts)
    return Pipeline(modality, cases, readers, noise, thresholds, _threshold_stages(model, modality))


def _threshold_stages(model: Model, modality: int) -> list[Stage]:
    stages = (
        Stage(_THRESHOLDS + layer, ReaderThresholds.of(part))
        for layer, part in _stages(model, modality, "readers")
    )
    return [stage for stage in stages if any(stage.component)]


def _stages(model: Model, modality: int, role: str) -> list[Stage]:
    """A modality's components of one role: any shared one, and then any of its own."""
    shared = Stage(SHARED, getattr(model, role))
    own = Stage(modality + 1, getattr(model.own_layers[modality], role))
    return [stage for stage in (shared, own) if stage.component is not None]


def _case_stages(model: Model, modality: int) -> list[Stage]:
    """A modality's cases, with any `auc` as a separation, and without the training images."""
    stages: list[Stage] = []
    for layer, part in _stages(model, modality, "cases"):
        if model.unrated_form is not None:
            # The first stage carries all of the separation.
            separation = 0 if stages else model.unrated_form.separation[modality]
            part = part.model_copy(update={"separation": separation})
        if model.has_learner and isinstance(part, ImageStacks):
            part = part.held_out()
        stages.append(Stage(layer, part))
    return stages
