"""What a config may say under `analysis`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, as_list, whole
from mcsim.common.plugins.user_code import UserCode
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.hypothesis_test import Hypotheses, HypothesisTest, Interval
from mcsim.stats.methods.by_name import MethodField, method_label


class AnalysisOptions(Hypotheses):
    """Hypotheses, and the methods that are compared on them."""

    methods: Annotated[tuple[MethodField, ...], BeforeValidator(as_list)] | None = None
    interval: Interval | None = None
    resamples: Annotated[int, whole(10, limits.RESAMPLES)] = 200

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        labels = [*map(method_label, self.methods or ())]
        if fault := limits.excess((len(labels), "methods", limits.METHODS)):
            raise KeyProblem(fault, "methods")
        if self.fixed_cases and self.methods:
            raise KeyProblem("fixed cases need no variance over cases; leave it out", "methods")
        for index, label in enumerate(labels):
            if label in labels[:index]:
                raise KeyProblem(f"two methods are called {label}", "methods", index)
        return self

    def tests(self, estimand: Estimand) -> list[HypothesisTest]:
        """One for each of its methods, or else one by the estimand's default method."""
        methods = self.methods or [None]
        return [self.tested_by(method, self.interval).settled(estimand) for method in methods]

    def as_data(self) -> Any:
        methods = [
            method if isinstance(method, str) else method.described(UserCode.as_data)
            for method in self.methods or ()
        ]
        return self.describe() | {"methods": methods or None}

    def without_methods(self) -> Self:
        return self.model_copy(update={"methods": None})
