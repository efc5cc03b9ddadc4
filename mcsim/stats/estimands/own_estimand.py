"""A user's figure of merit."""

import math
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from mcsim.common.plugins.calling import blaming, real_array
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import UserCode
from mcsim.errors import InputError, RunError
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.trial_scores import values_by_skill

_MOST_PAIRS = 1 << 24  # in one call, since a function may well compare all pairs of cases


def _declared(code: UserCode, name: str, default: Any) -> Any:
    """An attribute of the function, or of its own class.

    A subclass of a built-in computes something else, so it inherits no name and no chance value.
    """
    target = code.target()
    is_own = name in getattr(target, "__dict__", {}) or name in vars(type(target))
    return getattr(target, name) if is_own else default


def _bounds_of(code: UserCode) -> tuple[float, float]:
    try:
        ends = np.asarray(getattr(code.target(), "bounds", (-math.inf, math.inf)), float)
        low, high = map(float, ends)
    except TypeError, ValueError:
        raise ValueError(f"{code.label}.bounds must be two numbers") from None
    if not low < high:
        raise ValueError(f"{code.label}.bounds must be two numbers, with the lower one first")
    return low, high


def _chance_of(code: UserCode, low: float, high: float) -> float:
    chance = _declared(code, "chance", None)
    if chance is None:
        return math.nan
    if not (isinstance(chance, Real) and low <= float(chance) <= high):
        raise ValueError(f"{code.label}.chance must be a number within its bounds")
    return float(chance)


def _title_of(code: UserCode) -> str:
    title = _declared(code, "title", code.name)
    if not (isinstance(title, str) and title.strip()):
        raise ValueError(f"{code.label}.title must be text")
    return title


class UserFunction(Estimand):
    """A function of (absent, present), with cases on the last axis, as for `mcsim.wilcoxon`.

    Its attributes `bounds`, `chance` and `title` declare those traits.
    """

    is_slow: ClassVar[bool] = True

    def __init__(self, code: UserCode) -> None:
        code.check_parameters(positional=2)
        self.code = code
        self.kind = code.name
        self._bounds = _bounds_of(code)
        self._chance = _chance_of(code, *self._bounds)
        self._title = _title_of(code)

    @property
    def failure(self) -> str:
        return f"the figure of merit {self.code.label} returned NaN or infinity"

    @cached_property
    def _whereabouts(self) -> str:
        """A digest by which a worker's caches know it again, since each task brings a new copy."""
        return digest([self.identity(), self.describe(), self.code.load_id])

    def __hash__(self) -> int:
        return hash(self._whereabouts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self._whereabouts == other._whereabouts

    @property
    def label(self) -> str:
        return self._title

    @property
    def chance(self) -> float:
        return self._chance

    @property
    def bounds(self) -> tuple[float, float]:
        return self._bounds

    @cached_property
    def is_higher_better(self) -> bool:
        """It is tried on normal scores. If those do not suit it, nothing speaks against it."""
        try:
            guessing, skilled = values_by_skill(self)
        except InputError, RunError:
            return True
        return not skilled < guessing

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
