"""A user's figure of merit."""

import math
from typing import Any

import numpy as np

from mcsim.analysis.estimands.base import Estimand
from mcsim.errors import InputError
from mcsim.plugins.calling import blaming, checked
from mcsim.plugins.user_code import UserCode


class UserFunction(Estimand):
    """A function of (absent, present), with cases on the last axis, as for `mcsim.wilcoxon`."""

    def __init__(self, code: UserCode) -> None:
        code.check_parameters(positional=2)
        self.code, self.kind = code, code.name
        try:
            low, high = map(float, getattr(code.target(), "bounds", (-math.inf, math.inf)))
        except (TypeError, ValueError):
            raise ValueError(f"{code.label}.bounds must be two numbers") from None
        self._bounds = low, high

    @property
    def bounds(self) -> tuple[float, float]:
        return self._bounds

    def describe(self) -> dict[str, Any]:
        return self.code.describe()

    def as_data(self) -> Any:
        return self.code.as_data()

    def identity(self) -> Any:
        return self.code.identity()

    def values(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        who = f"the figure of merit {self.code.label}"
        scores = (np.array(part.T, np.float64, order="C") for part in (absent, present))
        with blaming(who):
            values = self.code.target()(*scores, **self.code.parameters)
        values = checked(values, absent.shape[1:], who)
        low, high = self.bounds
        if values.min() < low or values.max() > high:
            raise InputError(f"{who} returned values outside its bounds, {low:g} to {high:g}")
        return values
