"""The true value that a user states, for a method whose estimate has a target of its own."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from pydantic import ValidationInfo

from mcsim.common.fields import KeyProblem, shown
from mcsim.common.plugins.calling import blaming, checked
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import UserCode, names_user_code
from mcsim.common.wording import joined
from mcsim.errors import suggestion

_KEY = "true_value"
_KNOWN = "contrast", "model", "n_readers", "n0", "n1", "k"

Contrasts = Mapping[str, np.ndarray]
"""Weights on the modalities, by name."""


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


@dataclass(frozen=True)
class StatedValue:
    given: float | dict[str, float] | UserCode = field(compare=False)
    """A number, numbers by the names of modalities or differences, or a function."""
    parameters: dict[str, Any] = field(compare=False)
    """Those of the method, which a function may ask for."""
    whereabouts: str = ""
    """By which a worker's cache knows a function again, since each task brings a new copy."""

    @classmethod
    def of(cls, data: Any, parameters: dict[str, Any], info: ValidationInfo | None) -> Self:
        if info is not None and names_user_code(data):
            try:
                data = UserCode.from_config({"kind": data}, info)
            except KeyProblem as problem:
                raise KeyProblem(str(problem), _KEY) from problem
        if isinstance(data, UserCode):
            offered = *_KNOWN, *parameters
            try:
                data.check_parameters(offered=offered)
            except KeyProblem as problem:
                raise KeyProblem(f"{data.label} may take only {joined(offered)}", _KEY) from problem
            return cls(data, parameters, digest([data.identity(), parameters, data.load_id]))
        if _is_number(data):
            return cls(float(data), parameters, digest(float(data)))
        if isinstance(data, Mapping) and all(map(_is_number, data.values())):
            by_name = {str(name): float(value) for name, value in data.items()}
            return cls(by_name, parameters, digest(by_name))
        forms = "a number, numbers by modality or difference, or file.py:function"
        raise KeyProblem(f"must be {forms}, not {shown(data)}", _KEY)

    def described(self, describe_code: Callable[[UserCode], Any]) -> Any:
        return describe_code(self.given) if isinstance(self.given, UserCode) else self.given

    def fault(self, contrasts: Contrasts, wanted: list[str]) -> str | None:
        """Why it does not give each of the `wanted` contrasts one value, if it does not."""
        if isinstance(self.given, UserCode):
            return None
        if not isinstance(self.given, dict):
            if len(wanted) == 1:
                return None
            return f"one number cannot serve {joined(wanted)}; give a number for each by its name"
        if len(contrasts) == 1:
            return "must be one number, since the model has no modalities"
        for name in self.given:
            if name not in contrasts:
                return f"there is no modality or difference '{name}'; {suggestion(name, contrasts)}"
        for name in wanted:
            if math.isnan(self._by_name(contrasts, name)):
                return f"has no value for {name}"
        return None

    def value(self, contrasts: Contrasts, name: str, known: dict[str, Any]) -> float:
        """That of one contrast. A function is handed those things `known` that it asks for."""
        if isinstance(self.given, dict):
            return self._by_name(contrasts, name)
        if not isinstance(self.given, UserCode):
            return self.given
        function = self.given.target()
        offered = known | {"contrast": contrasts[name].astype(int)} | self.parameters
        asked = inspect.signature(function).parameters.keys() & offered.keys()
        who = f"the true value {self.given.label}"
        with blaming(who):
            returned = function(**{key: offered[key] for key in asked})
        return checked(returned, (), who).item()

    def _by_name(self, contrasts: Contrasts, name: str) -> float:
        """As it is given, or else from the modalities'. NaN if one of those is lacking."""
        assert isinstance(self.given, dict)
        by_modality = zip(contrasts, contrasts[name], strict=False)  # the modalities come first
        parts = (weight * self.given.get(own, math.nan) for own, weight in by_modality if weight)
        return self.given.get(name, sum(parts))
