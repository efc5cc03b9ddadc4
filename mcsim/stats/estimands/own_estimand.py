"""A user's figure of merit."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.common.plugins.calling import blaming, real_array
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError
from mcsim.stats.estimands.estimand import Estimand

_MOST_PAIRS = 1 << 24  # in one call, since a function may well compare all pairs of cases


class UserFunction(Estimand):
    """A function of (absent, present), with cases on the last axis, as for `mcsim.wilcoxon`."""

    def __init__(self, code: UserCode) -> None:
        code.check_parameters(positional=2)
        self.code, self.kind = code, code.name
        try:
            low, high = map(float, getattr(code.target(), "bounds", (-math.inf, math.inf)))
        except TypeError, ValueError:
            raise ValueError(f"{code.label}.bounds must be two numbers") from None
        self._bounds = low, high

    @property
    def failure(self) -> str:
        return f"the figure of merit {self.code.label} returned NaN or infinity"

    @cached_property
    def _whereabouts(self) -> str:
        """A worker is sent a copy with each task, and its caches must know it again."""
        return digest([self.identity(), self.describe(), self.code.load_id])

    def __hash__(self) -> int:
        return hash(self._whereabouts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self._whereabouts == other._whereabouts

    @property
    def label(self) -> str:
        return self.kind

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
        step = max(1, _MOST_PAIRS // (len(absent) * len(present)))
        parts = [slice(first, first + step) for first in range(0, absent.shape[1], step)]
        return np.concatenate([self._called(absent[:, part], present[:, part]) for part in parts])

    def _called(self, absent: np.ndarray, present: np.ndarray) -> np.ndarray:
        who = f"the figure of merit {self.code.label}"
        scores = (np.array(part.T, np.float64, order="C") for part in (absent, present))
        with blaming(who), np.errstate(all="ignore"):
            values = self.code.target()(*scores, **self.code.parameters)
        values = real_array(values, absent.shape[1:], who)
        values[np.isinf(values)] = np.nan
        low, high = self.bounds
        if (values < low).any() or (values > high).any():
            raise InputError(f"{who} returned values outside its bounds, {low:g} to {high:g}")
        return values
