"""What a config may say under `analysis`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from mcsim.analysis.methods import METHODS
from mcsim.analysis.methods.function import UserMethod
from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Positive, Probability, Spec, as_list, shown, whole
from mcsim.errors import suggestion
from mcsim.plugins.user_code import UserCode, names_user_code


def _method(data: Any, info: ValidationInfo) -> str | UserMethod:
    """A built-in's name, or the user's function: alone, or as the `kind` beside parameters."""
    described = dict(data) if isinstance(data, Mapping) else {"kind": data}
    if names_user_code(described.get("kind")):
        return UserMethod(UserCode.from_config(described, info))
    if not isinstance(data, str) or data not in METHODS:
        hint = f"{suggestion(data, METHODS)} Your own is named as file.py:function"
        raise ValueError(f"{shown(data)} is no method; {hint}")
    return data


def _described(method: str | UserMethod) -> Any:
    if isinstance(method, str):
        return method
    described = method.code.describe()
    return described if method.code.parameters else described["kind"]


def method_label(method: str | UserMethod) -> str:
    if isinstance(method, str):
        return method
    parameters = ", ".join(f"{key}={value}" for key, value in method.code.parameters.items())
    return f"{method.code.name}({parameters})" if parameters else method.code.name


_Method = Annotated[Any, PlainValidator(_method), PlainSerializer(_described)]


class AnalysisOptions(Spec):
    alpha: Probability = 0.05
    methods: Annotated[tuple[_Method, ...], BeforeValidator(as_list)] | None = None
    margin: Positive | None = None
    fixed_readers: bool = False
    resamples: Annotated[int, whole(10, limits.RESAMPLES)] = 200

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        labels = [*map(method_label, self.methods or ())]
        if fault := limits.excess((len(labels), "methods", limits.METHODS)):
            raise KeyProblem(fault, "methods")
        for index, label in enumerate(labels):
            if label in labels[:index]:
                raise KeyProblem(f"two methods are called {label}", "methods", index)
        return self

    def _with_methods(self, view: str) -> dict[str, Any]:
        methods = [m if isinstance(m, str) else getattr(m.code, view)() for m in self.methods or ()]
        return self.describe() | {"methods": methods or None}

    def as_data(self) -> Any:
        return self._with_methods("as_data")

    def identity(self) -> Any:
        return self._with_methods("identity")
