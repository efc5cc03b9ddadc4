"""From a config's `kind` to a component."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from mcsim.common.fields import Spec
from mcsim.common.plugins.resolving import described, resolved
from mcsim.common.plugins.user_code import names_user_code
from mcsim.model.distributions.in_roles import (
    DistributedCases,
    DistributedNoise,
    DistributedReaders,
)
from mcsim.model.distributions.specs import KINDS
from mcsim.model.imaging.arrays import ArraySource
from mcsim.model.imaging.channelised import Channelised
from mcsim.model.imaging.classifier import Classifier
from mcsim.model.imaging.ideal import Ideal
from mcsim.model.imaging.images import GaussianImages
from mcsim.model.imaging.lumpy import LumpyImages
from mcsim.model.imaging.observers import OwnTemplate, Template
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.normal_components import ClusteredCases, NormalCases, NormalNoise, NormalReaders
from mcsim.model.plugin import Plugin

BUILT_IN: dict[str, Mapping[str, type[Spec]]] = {
    "cases": {
        "normal": NormalCases,
        **dict.fromkeys(KINDS, DistributedCases),
        "clustered": ClusteredCases,
        "gaussian_images": GaussianImages,
        "lumpy": LumpyImages,
        "image_stacks": ImageStacks,
    },
    "readers": {
        "normal": NormalReaders,
        **dict.fromkeys(KINDS, DistributedReaders),
        "npw": Template,
        "hotelling": Template,
        "template": OwnTemplate,
        "classifier": Classifier,
        "channelised": Channelised,
        "ideal": Ideal,
    },
    "noise": {"normal": NormalNoise, **dict.fromkeys(KINDS, DistributedNoise)},
}


def _resolve(role: str, data: Any, info: ValidationInfo) -> Any:
    if isinstance(data, Plugin):
        return data
    if isinstance(data, Mapping) and names_user_code(data.get("kind")):
        # A plug-in's parameters are plain data, so it gets an array as lists.
        data = {
            key: value.open().tolist() if isinstance(value, ArraySource) else value
            for key, value in data.items()
        }
    return resolved(role, BUILT_IN[role], partial(Plugin, role), data, info)


def _field(role: str) -> tuple[Any, Any]:
    validator = PlainValidator(lambda data, info: _resolve(role, data, info))
    return validator, PlainSerializer(described)


CasesField = Annotated[Any, *_field("cases")]
ReadersField = Annotated[Any, *_field("readers")]
NoiseField = Annotated[Any, *_field("noise")]
