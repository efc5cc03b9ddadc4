"""A user's component, held to the protocol of its role."""

import inspect
import math
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.common.plugins.calling import USER_FAULTS, blaming, checked, explain
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError
from mcsim.model.normal_components import ClusteredCases, NormalCases, ShiftingReaders
from mcsim.model.roles import Cases, Noise, Readers
from mcsim.model.stream import Stream

_PROTOCOLS = {"cases": Cases, "readers": Readers, "noise": Noise}


class Plugin:
    takes_vectors = True

    def __init__(self, role: str, code: UserCode) -> None:
        self.role = role
        self.code = code
        self.kind = code.label
        self.describe = code.describe
        self.identity = code.identity
        self.as_data = code.as_data
        if inspect.isclass(code.target()):
            code.check_parameters()
        self.case_shape = ()
        with code.watched():
            for name, method in inspect.getmembers(_PROTOCOLS[role], inspect.isfunction):
                if not name.startswith("_"):
                    self._check_method(name, list(inspect.signature(method).parameters))
            if role == "cases":  # a trial draw of 3 cases for 2 studies shows the shape of one
                self.case_shape = self.draw(Stream(0), 0, (3, 2)).shape[2:]
        self.values_per_case = math.prod(self.case_shape)
        instance = self.instance
        self._nanoseconds = getattr(instance, "nanoseconds", 10.0 * self.values_per_case)
        if not (isinstance(self._nanoseconds, int | float) and 0 < self._nanoseconds < math.inf):
            raise InputError(f"{code.label}.nanoseconds must be a number above 0")
        # A subclass of a built-in component keeps what the sampler does for that one.
        shifting = instance if isinstance(instance, ShiftingReaders) else ShiftingReaders()
        self.noise_spread = shifting.noise_spread
        self.threshold_variance = shifting.threshold_variance
        self.threshold_spread = shifting.threshold_spread
        self.grouping = instance.grouping if isinstance(instance, ClusteredCases) else None
        if self.grouping and not self.grouping.is_even:
            raise InputError(
                f"{code.label} draws in its own way, so give one per_patient and no both_truths"
            )
        if isinstance(instance, NormalCases) and instance.auc is not None:
            raise InputError(f"{code.label} draws in its own way, so give a separation, not an auc")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "instance"}

    @cached_property
    def instance(self) -> Any:
        target = self.code.target()
        try:
            return target(**self.code.parameters) if inspect.isclass(target) else target
        except USER_FAULTS as error:
            raise InputError(f"{self.code.label} could not be made: {explain(error)}") from error

    def _check_method(self, method: str, arguments: list[str]) -> None:
        """Refuse an instance that lacks a method, whose `arguments` begin with self."""
        needed = (
            f"as {self.role}, {self.code.label} needs a method {method}({', '.join(arguments)})"
        )
        if not hasattr(self.instance, method):
            public = [name for name in dir(self.instance) if not name.startswith("_")]
            raise InputError(f"{needed}; it has {', '.join(public) or 'none'}")
        try:
            inspect.signature(getattr(self.instance, method)).bind(*arguments[1:])
        except TypeError as error:
            raise InputError(f"{needed}; its arguments differ") from error

    def _call(self, method: str, *arguments: Any) -> Any:
        bound = getattr(self.instance, method)
        with blaming(self._who(method)):
            return bound(*arguments)

    def _who(self, method: str) -> str:
        return f"the {self.role} component {self.code.label}.{method}"

    def cost(self, n_cases: int) -> float:
        return self._nanoseconds * n_cases

    def draw(self, rng: Stream, *arguments: Any) -> Any:
        drawn = self._call("draw", rng, *arguments)
        if self.role == "cases":
            _, shape = arguments
            return checked(drawn, shape, self._who("draw"), vectors=True)
        if isinstance(drawn, np.ndarray) and drawn.dtype.kind == "f" and np.isnan(drawn).any():
            raise InputError(f"{self._who('draw')} returned NaN")
        return drawn

    # Inputs are copied, since other readers and readings will use them again.
    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        seen = self._call("read", rng, np.array(cases), truth, reader)
        return checked(seen, cases.shape[:2], self._who("read"), vectors=True)

    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        noisy = self._call("perturb", rng, np.array(scores), truth, reader)
        return checked(noisy, scores.shape[:2], self._who("perturb"))

    def noise_scale(self, reader: Any) -> np.ndarray:
        return self._call("noise_scale", reader)
