"""The distributions that a config can name. Each is loc + scale·X, and X has a table if it can."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)
lazy from scipy import stats

from mcsim.common.fields import File, KeyProblem, Positive, Real, Spec, real, refuse_unknown, within
from mcsim.errors import InputError, suggestion
from mcsim.model.distributions.draw_tables import DrawTable
from mcsim.model.distributions.inversion import WORD, Cdf
from mcsim.model.distributions.score_file import read_scores
from mcsim.model.distributions.stable import stable_cdf, stable_shift, stable_table

KINDS = "scipy", "mixture", "empirical"
_TABLE_NANOSECONDS = 0.6
_SAMPLER_NANOSECONDS = 20.0
_SOLVER_NANOSECONDS = 1e6
_LANDMARKS = [0, 100, 512, -100, -1]  # among a table's quantiles: its ends, and three in its bulk
_MOST_ATOMS = 1 << 20
_MOST_PARTS = 100
_SCIPYS_FAILURES = ArithmeticError, ValueError, RuntimeError, TypeError
_STABLE = "levy_stable"
_CIRCULAR = {"vonmises": "vonmises_line", "wrapcauchy": "wrapcauchy"}
"""SciPy wraps these round after shifting and scaling. Unshifted, each is this one on a line."""


class Distribution(Spec):
    """The distribution of loc + scale·X."""

    @property
    def loc_and_scale(self) -> tuple[float, float]:
        raise NotImplementedError

    @property
    def table(self) -> DrawTable | None:
        """The table that X is drawn from, or None if no table passes its check."""
        raise NotImplementedError

    def sample_exactly(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """Draw X without a table."""
        raise NotImplementedError

    @property
    def nanoseconds(self) -> float:
        return _TABLE_NANOSECONDS if self.table else _SAMPLER_NANOSECONDS


def _shapes(family: Any) -> list[str]:
    """The names of a SciPy family's shape parameters."""
    return (family.shapes or "").replace(",", " ").split()


def frozen_as_data(frozen: Any) -> dict[str, Any]:
    """A frozen distribution of `scipy.stats`, as a config would name it."""
    family = frozen.dist
    if getattr(frozen, "parameterization", "S1") != "S1":
        raise ValueError("must have SciPy's default parameterization, S1")
    positional = dict(zip([*_shapes(family), "loc", "scale"], frozen.args, strict=False))
    return {"kind": "scipy", "name": str(family.name), **positional, **frozen.kwds}


@lru_cache(maxsize=1)
def _families() -> dict[str, Any]:
    kinds = stats.rv_continuous | stats.rv_discrete
    return {name: item for name, item in vars(stats).items() if isinstance(item, kinds)}


def _on_a_line(name: str) -> Any:
    """The SciPy family of this name, or for a circular one, its equal that is not wrapped round."""
    return _families()[_CIRCULAR.get(name, name)]


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence SciPy's warnings about the far tails. A table's own check says if it is sound."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def _atoms(item: Any, middle: float) -> DrawTable | None:
    """The table of a discrete distribution, or None if it has too many values.

    A window about the median is widened until it holds all but a word's probability.
    """
    lowest, highest = item.support()
    reach = 16
    while 2 * reach <= _MOST_ATOMS:
        values = np.arange(max(lowest, middle - reach), min(highest, middle + reach) + 1)
        probabilities = item.pmf(values)
        if abs(probabilities.sum() - 1) < WORD:
            return DrawTable.of_atoms(values[probabilities > 0], probabilities[probabilities > 0])
        reach *= 8
    return None


def table_of(item: Any, quantile: Callable[[Any], Any], is_discrete: bool) -> DrawTable | None:
    """The table of a SciPy object, or None. `quantile` is its `ppf` or its `icdf`."""
    with _quietly(), suppress(*_SCIPYS_FAILURES):
        if is_discrete:
            return _atoms(item, quantile(0.5))
        return DrawTable.of_cdf(item.cdf, quantile(np.array([0.1, 0.5, 0.9])), item.support())
    return None


@lru_cache(maxsize=256)
def _scipy_table(name: str, shapes: tuple[float, ...]) -> DrawTable | None:
    family = _on_a_line(name)
    with _quietly(), suppress(*_SCIPYS_FAILURES):
        if name == _STABLE:
            return stable_table(*shapes)
        frozen = family(*shapes)
        return table_of(frozen, frozen.ppf, is_discrete=not hasattr(family, "pdf"))
    return None


def _parameter(value: Any) -> float:
    """A distribution's parameter, which may be infinite, as a truncated one's bound often is."""
    return float(value) if str(value) in ("inf", "-inf") else real(value)


Parameter = Annotated[
    float,
    BeforeValidator(_parameter),
    PlainSerializer(lambda value: str(value) if math.isinf(value) else value),  # for JSON
]


class ScipyDistribution(Distribution):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Parameter]

    name: str

    @property
    def family(self) -> Any:
        if self.name not in _families():
            hint = suggestion(self.name, _families())
            raise KeyProblem(f"scipy.stats has no distribution '{self.name}'; {hint}", "name")
        return _families()[self.name]

    @property
    def is_continuous(self) -> bool:
        return hasattr(self.family, "pdf")

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        given = self.__pydantic_extra__
        shapes = _shapes(self.family)
        refuse_unknown(given, [*shapes, "loc", "scale"])
        if missing := [shape for shape in shapes if shape not in given]:
            raise KeyProblem(f"'{self.name}' needs this parameter", missing[0])
        for key in ("loc", "scale"):
            if math.isinf(given.get(key, 0)):
                raise KeyProblem(f"must be a finite number, not {given[key]}", key)
        if not self._is_proper():
            raise ValueError(f"{given} lies outside the range that '{self.name}' allows")
        return self

    def _is_proper(self) -> bool:
        """Whether the parameters describe a distribution that can be drawn from.

        SciPy cannot check the scale of a discrete family, and accepts many useless infinities.
        """
        shapes = self._given_shapes
        _, scale = self._as_given
        with _quietly(), suppress(*_SCIPYS_FAILURES):
            if scale <= 0 or np.isnan(self.family.support(*shapes)).any():
                return False
            return bool(np.isfinite(shapes).all()) or self.table is not None
        return False

    @property
    def _given_shapes(self) -> list[float]:
        return [self.__pydantic_extra__[name] for name in _shapes(self.family)]

    @cached_property
    def shapes(self) -> tuple[float, ...]:
        """The shape parameters in SciPy's order, with whole ones as integers."""
        return tuple(int(x) if x.is_integer() and abs(x) < 2**53 else x for x in self._given_shapes)

    @property
    def _as_given(self) -> tuple[float, float]:
        """The loc and the scale that the config gives."""
        return self.__pydantic_extra__.get("loc", 0.0), self.__pydantic_extra__.get("scale", 1.0)

    @property
    def is_wrapped(self) -> bool:
        """Whether it is circular and shifted or scaled, which only SciPy's sampler can draw."""
        return self.name in _CIRCULAR and self._as_given != (0, 1)

    @property
    def loc_and_scale(self) -> tuple[float, float]:
        loc, scale = (0.0, 1.0) if self.is_wrapped else self._as_given
        if self.name == _STABLE:
            alpha, beta = self.shapes
            loc += stable_shift(alpha, beta, scale)
        return loc, scale

    def cdf(self) -> Cdf:
        """The CDF of loc + scale·X. X must be continuous, and have a table."""
        loc, scale = self.loc_and_scale
        if self.name == _STABLE:
            cdf_of_x = stable_cdf(*self.shapes)
        else:
            cdf_of_x = _on_a_line(self.name)(*self.shapes).cdf
        return lambda value: cdf_of_x((value - loc) / scale)

    @property
    def support(self) -> np.ndarray:
        return _placed(self, np.array(_on_a_line(self.name).support(*self.shapes)))

    @property
    def table(self) -> DrawTable | None:
        return None if self.is_wrapped else _scipy_table(self.name, self.shapes)

    @property
    def nanoseconds(self) -> float:
        # Without a sampler of its own, SciPy may solve an equation for every draw.
        is_generic = type(self.family)._rvs.__qualname__.startswith("rv_")
        return _SOLVER_NANOSECONDS if is_generic and not self.table else super().nanoseconds

    def sample_exactly(self, rng: np.random.Generator, size: int) -> np.ndarray:
        who = f"the SciPy distribution '{self.name}' {self.__pydantic_extra__}"
        arguments = self.shapes + (self._as_given if self.is_wrapped else ())
        try:
            with np.errstate(all="ignore"):
                values = self.family.rvs(*arguments, size=size, random_state=rng)
        except (ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"{who} cannot be drawn from: {error}") from error
        if not np.isfinite(values).all():
            raise InputError(f"{who} drew NaN or infinity")
        return np.asarray(values, np.float64)


class _Shifted(Distribution):
    loc: Real = 0.0
    scale: Positive = 1.0

    @property
    def loc_and_scale(self) -> tuple[float, float]:
        return self.loc, self.scale


class Rescaled(_Shifted):
    """The X of another distribution, with a loc and a scale of its own."""

    other: Distribution

    @property
    def table(self) -> DrawTable | None:
        return self.other.table

    def sample_exactly(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return self.other.sample_exactly(rng, size)

    @property
    def nanoseconds(self) -> float:
        return self.other.nanoseconds


class Empirical(_Shifted):
    """The scores in a file, each as likely as the next."""

    file: File

    _values: np.ndarray = PrivateAttr()
    _counts: np.ndarray = PrivateAttr()

    @model_validator(mode="after")
    def _read(self) -> Self:
        try:
            self._values, self._counts = np.unique(read_scores(self.file), return_counts=True)
        except InputError as error:
            raise KeyProblem(str(error), "file") from error
        return self

    def identity(self) -> Any:
        content = hashlib.sha256(self._values.tobytes() + self._counts.astype(np.int64).tobytes())
        return [content.hexdigest(), self.loc, self.scale]

    @cached_property
    def table(self) -> DrawTable:
        return DrawTable.of_atoms(self._values, self._counts / self._counts.sum())


class Tabulated(_Shifted):
    """A SciPy object that has no name, as the table that it is drawn from."""

    object: str
    text: str = Field(alias="table")

    model_config = ConfigDict(serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        refuse_unknown(data, ["object", "table", "loc", "scale"])
        return data

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        try:
            _ = self.table
        except ValueError as error:
            raise KeyProblem(f"is damaged; give {self.object} again in Python", "table") from error
        return self

    @cached_property
    def table(self) -> DrawTable:
        return DrawTable.from_text(self.text)


class Part(Spec):
    """One of a mixture's distributions. A config gives its keys beside the `weight`."""

    weight: Annotated[float, within(0)] | None = None
    distribution: AnyDistribution

    @model_validator(mode="wrap")
    @classmethod
    def _in_line(cls, data: Any, validate: Any, info: ValidationInfo) -> Any:
        if isinstance(data, dict):
            rest = {key: value for key, value in data.items() if key != "weight"}
            data = {"weight": data.get("weight"), "distribution": distribution(rest, info)}
        return validate(data)

    def describe(self) -> dict[str, Any]:
        described = self.distribution.describe()
        return described if self.weight is None else described | {"weight": self.weight}


def _named(parts: Any) -> Any:
    """The parts by name. Those in a list are named 1, 2, ..., so that a sweep can point to them."""
    if isinstance(parts, list):
        parts = {str(number): part for number, part in enumerate(parts, 1)}
    if isinstance(parts, dict) and not 1 <= len(parts) <= _MOST_PARTS:
        raise ValueError(f"needs 1 to {_MOST_PARTS} parts")
    return parts


class Mixture(_Shifted):
    """A mixture of distributions, whose weights are taken as shares of their sum.

    One weight may be left out. It is then what the others leave of 1.
    """

    parts: Annotated[
        dict[str, Part],
        BeforeValidator(_named),
        PlainSerializer(lambda parts: {name: part.describe() for name, part in parts.items()}),
    ]

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        given = [part.weight for part in self.parts.values() if part.weight is not None]
        if len(given) < len(self.parts) - 1:
            raise KeyProblem("all but one need a weight", "parts")
        if len(given) < len(self.parts) and sum(given) > 1:
            raise KeyProblem(
                "the weights add up to over 1, which leaves none for the last", "parts"
            )
        if len(given) == len(self.parts) and not sum(given):
            raise KeyProblem("some weight must be above 0", "parts")
        return self

    @cached_property
    def _weighted(self) -> list[tuple[float, Distribution]]:
        """The parts that can be drawn, each after its probability."""
        rest = 1 - sum(part.weight or 0 for part in self.parts.values())
        weights = [rest if part.weight is None else part.weight for part in self.parts.values()]
        pairs = zip(weights, self.parts.values(), strict=True)
        return [(weight / sum(weights), part.distribution) for weight, part in pairs if weight]

    def identity(self) -> Any:
        return [[(weight, part.identity()) for weight, part in self._weighted], self.loc_and_scale]

    @cached_property
    def table(self) -> DrawTable | None:
        weights, parts = zip(*self._weighted, strict=True)
        if not all(part.table for part in parts):
            return None
        if all(part.table.stepped for part in parts):
            return _mixed_atoms(weights, parts)
        if all(isinstance(part, ScipyDistribution) and part.is_continuous for part in parts):
            return _mixed_cdfs(weights, parts)
        return None

    @property
    def nanoseconds(self) -> float:
        slowest = max(part.nanoseconds for _, part in self._weighted)
        return _TABLE_NANOSECONDS if self.table else _SAMPLER_NANOSECONDS + slowest

    def sample_exactly(self, rng: np.random.Generator, size: int) -> np.ndarray:
        weights, parts = zip(*self._weighted, strict=True)
        chosen = rng.choice(len(parts), size, p=weights)
        values = np.empty(size)
        for index, part in enumerate(parts):
            is_chosen = chosen == index
            count = int(np.sum(is_chosen))
            if part.table:
                drawn = part.table.pieces(rng.random(count))
            else:
                drawn = part.sample_exactly(rng, count)
            values[is_chosen] = _placed(part, drawn)
        return values


def _mixed_atoms(weights: Sequence[float], parts: Sequence[Any]) -> DrawTable:
    """The table of a mixture of discrete distributions, from the tables of those."""
    values = []
    probabilities = []
    for weight, part in zip(weights, parts, strict=True):
        atoms = part.table.pieces
        values.append(_placed(part, atoms.cubics[:, 0]))
        probabilities.append(weight * np.diff(atoms.starts, append=1))
    distinct, which = np.unique(np.concatenate(values), return_inverse=True)
    return DrawTable.of_atoms(distinct, np.bincount(which, np.concatenate(probabilities)))


def _mixed_cdfs(weights: Sequence[float], parts: Sequence[Any]) -> DrawTable | None:
    """The table of a mixture of SciPy's continuous distributions, each of which has a table."""
    landmarks = np.concatenate([_placed(part, part.table.quantiles[_LANDMARKS]) for part in parts])
    ends = [end for part in parts for end in part.support]
    cdfs = [part.cdf() for part in parts]

    def cdf(x: np.ndarray) -> np.ndarray:
        return np.sum([weight * own(x) for weight, own in zip(weights, cdfs, strict=True)], axis=0)

    with _quietly():
        return DrawTable.of_cdf(cdf, landmarks, (min(ends), max(ends)))


def _placed(part: Distribution, values: np.ndarray) -> np.ndarray:
    """Values of a distribution's X, as loc + scale·X."""
    loc, scale = part.loc_and_scale
    return loc + scale * values


def distribution(data: Any, info: ValidationInfo | None = None) -> Distribution:
    """The distribution that a config describes. Its keys say which sort it is."""
    if isinstance(data, Distribution):
        return data
    sort: type[Distribution] = ScipyDistribution
    if isinstance(data, Mapping):
        data = dict(data)
        if data.get("kind") in KINDS:
            del data["kind"]
        if "file" in data:
            sort = Empirical
        elif "parts" in data:
            sort = Mixture
        elif "table" in data:
            sort = Tabulated
    return sort.model_validate(data, context=info.context if info else None)


AnyDistribution = Annotated[
    Any,
    PlainValidator(lambda data, info: distribution(data, info)),
    PlainSerializer(lambda item: item.describe()),
]
