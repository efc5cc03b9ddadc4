"""What a config may say under `analysis`."""

from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    model_validator,
)

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, as_list, whole
from mcsim.stats.hypothesis_test import Hypotheses
from mcsim.stats.methods.by_name import MethodField, method_label


class AnalysisOptions(Hypotheses):
    methods: Annotated[tuple[MethodField, ...], BeforeValidator(as_list)] | None = None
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
