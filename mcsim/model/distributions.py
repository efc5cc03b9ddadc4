"""Any univariate SciPy distribution, in each of the three roles."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, model_validator

from mcsim.common.fields import KeyProblem, Real, Spec, refuse_unknown
from mcsim.errors import InputError, suggestion
from mcsim.model.normal import ShiftingReaders
from mcsim.model.roles import Component
from mcsim.model.stream import Stream

# Nanoseconds a draw, where SciPy solves an equation for each. Work is cut finer for these.
_SLOW_DRAWS = {
    "gausshyper": 1e6,
    "ksone": 1e6,
    "kstwo": 5e5,
    "rel_breitwigner": 5e5,
    "studentized_range": 4e7,
    "zipfian": 1e4,
}


def is_frozen(value: Any) -> bool:
    return type(value).__name__ in ("rv_continuous_frozen", "rv_discrete_frozen")


def _shapes(family: Any) -> list[str]:
    return (family.shapes or "").replace(",", " ").split()


def frozen_as_data(frozen: Any) -> dict[str, Any]:
    """A frozen SciPy distribution, as a config would name it."""
    from scipy import stats

    family, name = frozen.dist, str(frozen.dist.name)
    if type(getattr(stats, name, None)) is not type(family):
        raise ValueError("is no distribution of scipy.stats; draw from it in a class of your own")
    positional = dict(zip([*_shapes(family), "loc", "scale"], frozen.args, strict=False))
    return {"kind": "scipy", "name": name, **positional, **frozen.kwds}


class Distribution(Spec):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Real]

    name: str

    @model_validator(mode="before")
    @classmethod
    def _without_kind(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("kind") == "scipy":
            return {key: value for key, value in data.items() if key != "kind"}
        return data

    @cached_property
    def family(self) -> Any:
        from scipy import stats  # half a second, which most models do not need

        kinds = stats.rv_continuous | stats.rv_discrete
        families = {name: item for name, item in vars(stats).items() if isinstance(item, kinds)}
        if self.name not in families:
            hint = suggestion(self.name, families)
            raise KeyProblem(f"scipy.stats has no distribution '{self.name}'; {hint}", "name")
        return families[self.name]

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        given = self.__pydantic_extra__
        shapes = _shapes(self.family)
        refuse_unknown(given, [*shapes, "loc", *["scale"] * hasattr(self.family, "pdf")])
        if missing := [shape for shape in shapes if shape not in given]:
            raise KeyProblem(f"'{self.name}' needs this parameter", missing[0])
        if np.isnan(self.family.support(**given)).any():
            raise ValueError(f"{given} lies outside the range that '{self.name}' allows")
        return self

    def sample(self, rng: Stream, shape: tuple[int, ...]) -> np.ndarray:
        given = self.__pydantic_extra__
        exact = {
            key: int(x) if x.is_integer() and abs(x) < 2**53 else x for key, x in given.items()
        }
        loc = exact.pop("loc", 0)  # a discrete distribution's `rvs` would truncate it
        who = f"the SciPy distribution '{self.name}' {given}"
        try:
            with np.errstate(all="ignore"):
                values = self.family.rvs(size=shape, random_state=rng, **exact) + float(loc)
        except (ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"{who} cannot be drawn from: {error}") from error
        if not np.isfinite(values).all():
            raise InputError(f"{who} drew NaN or infinity")
        return np.ascontiguousarray(values, np.float64)


class _PerTruth(Component):
    """Either `absent` and `present`, or one distribution's keys in line, for both."""

    kind: Literal["scipy"] = "scipy"
    absent: Distribution
    present: Distribution

    @model_validator(mode="wrap")
    @classmethod
    def _share_one_distribution(cls, data: Any, validate: Any) -> Any:
        if isinstance(data, dict) and not data.keys() & {"absent", "present"}:
            own = {key: value for key, value in data.items() if key in cls.model_fields}
            both = Distribution.model_validate({k: v for k, v in data.items() if k not in own})
            data = own | {"absent": both, "present": both}
        return validate(data)

    def identity(self) -> Any:
        return super().describe()

    def describe(self) -> dict[str, Any]:
        """In the form that was written, to which sweep axes and overrides point."""
        described = super().describe()
        if self.absent is self.present:
            del described["present"]
            described |= described.pop("absent")
        return described

    @property
    def _draw_nanoseconds(self) -> float:
        return max(_SLOW_DRAWS.get(part.name, 20.0) for part in (self.absent, self.present))

    def cost(self, n_cases: int) -> float:
        return self._draw_nanoseconds * n_cases

    def sample(self, rng: Stream, truth: int, shape: tuple[int, ...]) -> np.ndarray:
        return (self.present if truth else self.absent).sample(rng, shape)


class ScipyCases(_PerTruth):
    separation: Real = 0.0

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        return self.sample(rng, truth, shape) + truth * self.separation


class ScipyReaders(_PerTruth, ShiftingReaders):
    def cost(self, n_cases: int) -> float:
        return 3.0 * n_cases + 2 * (self._draw_nanoseconds - 20)

    def effects(self, rng: Stream, studies: int) -> Any:
        return np.array([self.sample(rng, truth, (studies,)) for truth in (0, 1)])


class ScipyNoise(_PerTruth):
    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        noise = self.sample(rng, truth, scores.shape)
        return np.add(noise, scores, out=noise)
