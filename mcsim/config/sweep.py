"""The grid of a sweep: study sizes, and any parameters of the model."""

import itertools
import json
import math
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Spec, as_list, refuse_unknown, whole
from mcsim.data.design import Cell
from mcsim.model.model import Model

_Listed = BeforeValidator(as_list)
_IN_MODALITY = re.compile(r"modalities\.(.*?)(\.(?:cases|readers|noise)(?:\..*)?)?", re.DOTALL)


def model_keys(axis: str, modalities: Iterable[object] = ()) -> list[str] | None:
    """Where in the model an axis such as `noise.variance` points, if it does.

    A modality's name may hold dots. It is the longest of `modalities` that fits, or else it ends
    where a role begins.
    """
    if axis in ("cases", "readers"):  # far more likely to be a misspelt size
        return None
    axis = axis.removeprefix("model.")
    for name in sorted(map(str, modalities), key=len, reverse=True):
        if f"{axis}.".startswith(prefix := f"modalities.{name}."):
            return ["modalities", name, *axis[len(prefix) - 1 :].split(".")[1:]]
    if found := _IN_MODALITY.fullmatch(axis):
        return ["modalities", found[1], *(found[2] or "").split(".")[1:]]
    keys = axis.split(".")
    return keys if keys[0] in Model.model_fields and keys != ["modalities"] else None


def modality_names(config: Any) -> list[object]:
    """Those in a config's data, which may not be valid yet."""
    for key in ("model", "modalities"):
        config = config.get(key) if isinstance(config, dict) else None
    return list(config) if isinstance(config, dict) else []


class Sweep(Spec):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[list[Any], _Listed]]

    n_readers: Annotated[tuple[Annotated[int, whole(1, limits.READERS)], ...], _Listed]
    n0: Annotated[tuple[Annotated[int, whole(1, limits.CASES)], ...], _Listed]
    n1: Annotated[tuple[Annotated[int, whole(1, limits.CASES)], ...], _Listed]
    k: Annotated[tuple[Annotated[int, whole(1, limits.READINGS)], ...], _Listed] = (1,)

    @model_validator(mode="before")
    @classmethod
    def _check_axes(cls, data: Any) -> Any:
        if isinstance(data, dict):
            examples = ["cases.separation", "cases.variance", "readers.variance", "noise.variance"]
            sizes = [key for key in data if not model_keys(str(key))]
            refuse_unknown(sizes, [*cls.model_fields, *examples])
            for key in data.keys() - sizes:
                if f"model.{key}" in data:
                    raise KeyProblem(f"repeats model.{key}", key)
        return data

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        for axis, values in self.axes.items():
            seen = set()
            for index, value in enumerate(values):
                label = value if isinstance(value, int | float) else json.dumps(value, default=repr)
                if label in seen:
                    raise KeyProblem(f"{value} is listed twice", axis, index)
                seen.add(label)
        models = math.prod(map(len, self.parameters.values()))
        amounts = (models, "models", limits.MODELS), (self.size, "cells", limits.CELLS)
        if fault := limits.excess(*amounts):
            raise ValueError(fault)
        return self

    @property
    def parameters(self) -> dict[str, list[Any]]:
        """The axes that are parameters of the model, as written."""
        return self.__pydantic_extra__

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    @property
    def sizes(self) -> dict[str, tuple[int, ...]]:
        return {axis: getattr(self, axis) for axis in Cell._fields}

    @property
    def axes(self) -> dict[str, Any]:
        return self.sizes | self.parameters

    @cached_property
    def cells(self) -> list[Cell]:
        return [Cell(*values) for values in itertools.product(*self.sizes.values())]
