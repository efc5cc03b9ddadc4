"""A user's component, held to the protocol of its role."""

import inspect
import math
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.errors import InputError, RunError
from mcsim.model.roles import Cases, Noise, Readers
from mcsim.model.stream import Stream
from mcsim.plugins.user_code import UserCode, explain

_PROTOCOLS = {"cases": Cases, "readers": Readers, "noise": Noise}


def checked(values: Any, shape: tuple[int, ...], who: str, vectors: bool = False) -> np.ndarray:
    """A private float64 copy of what user code returned, if it is fit to be scores."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        what = f"{array.dtype} values" if array.ndim else type(values).__name__
        raise InputError(f"{who} returned {what}, not an array of real numbers")
    if (array.shape[: len(shape)] if vectors else array.shape) != shape:
        raise InputError(f"{who} returned shape {array.shape}, where {shape} is needed")
    if not np.isfinite(array).all():
        raise InputError(f"{who} returned {'NaN' if np.isnan(array).any() else 'infinity'}")
    return np.array(array, np.float64, order="C")


class Plugin:
    takes_vectors = True

    def __init__(self, role: str, code: UserCode) -> None:
        self.role, self.code, self.is_live = role, code, code.live is not None
        self.describe, self.identity = code.describe, code.identity
        if inspect.isclass(code.target()):
            code.check_parameters()
        for name, method in inspect.getmembers(_PROTOCOLS[role], inspect.isfunction):
            if not name.startswith("_"):
                self._check_method(name, list(inspect.signature(method).parameters))
        self.case_shape = self.draw(Stream(0), 0, (3, 2)).shape[2:] if role == "cases" else ()
        self.values_per_case = math.prod(self.case_shape)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "instance"}

    @cached_property
    def instance(self) -> Any:
        target = self.code.target()
        try:
            return target(**self.code.parameters) if inspect.isclass(target) else target
        except Exception as error:
            raise InputError(f"{self.code.label} could not be made: {explain(error)}") from error

    def _check_method(self, method: str, arguments: list[str]) -> None:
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
        try:
            return getattr(self.instance, method)(*arguments)
        except Exception as error:
            raise RunError(f"{self._who(method)} raised {explain(error)}") from error

    def _who(self, method: str) -> str:
        return f"the {self.role} component {self.code.label}.{method}"

    def cost(self, n_cases: int) -> float:
        return getattr(self.instance, "nanoseconds", 10.0 * self.values_per_case) * n_cases

    def draw(self, rng: Stream, *arguments: Any) -> Any:
        drawn = self._call("draw", rng, *arguments)
        if self.role == "cases":
            return checked(drawn, arguments[1], self._who("draw"), vectors=True)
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
