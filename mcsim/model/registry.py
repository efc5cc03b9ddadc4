"""From a config's `kind` to a component."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from mcsim.common.fields import KeyProblem, Spec, shown
from mcsim.common.plugins.user_code import UserCode, names_user_code
from mcsim.errors import suggestion
from mcsim.model.distributions.in_roles import (
    DistributedCases,
    DistributedNoise,
    DistributedReaders,
)
from mcsim.model.distributions.specs import KINDS
from mcsim.model.imaging.arrays import ArraySource
from mcsim.model.imaging.classifier import Classifier
from mcsim.model.imaging.ideal import Ideal
from mcsim.model.imaging.images import GaussianImages
from mcsim.model.imaging.lumpy import LumpyImages
from mcsim.model.imaging.observers import Channelised, OwnTemplate, Template
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.normal_components import ClusteredCases, NormalCases, NormalNoise, NormalReaders
from mcsim.model.plugin import Plugin
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.own_estimand import UserFunction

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
    "merit": ESTIMANDS,
}


def _resolve(role: str, data: Any, info: ValidationInfo) -> Any:
    wrap: Callable[[UserCode], Any] = UserFunction if role == "merit" else partial(Plugin, role)
    kinds = BUILT_IN[role]
    # The exact type, since a subclass of a built-in is the user's own code.
    if data is None or type(data) in (*kinds.values(), Plugin, UserFunction):
        return data
    if isinstance(data, str | float | int | list):
        raise ValueError(f"must be a mapping such as {{kind: ...}}, not {shown(data)}")
    if not isinstance(data, Mapping):
        return wrap(UserCode.from_object(data))
    kind = data.get("kind", "normal" if "normal" in kinds else None)
    if names_user_code(kind):
        lists = {key: v.open().tolist() for key, v in data.items() if isinstance(v, ArraySource)}
        return wrap(UserCode.from_config({**data, **lists}, info))
    if not isinstance(kind, str) or kind not in kinds:
        hint = f"{suggestion(kind, kinds)} Your own is named as file.py:Name"
        raise KeyProblem(f"{shown(kind)} is no kind of {role}; {hint}", "kind")
    return kinds[kind].model_validate(data, context=info.context)


def _field(role: str) -> tuple[Any, Any]:
    describe = PlainSerializer(lambda component: component and component.describe())
    return PlainValidator(lambda data, info: _resolve(role, data, info)), describe


CasesField = Annotated[Any, *_field("cases")]
ReadersField = Annotated[Any, *_field("readers")]
NoiseField = Annotated[Any, *_field("noise")]
MeritField = Annotated[Any, *_field("merit")]
