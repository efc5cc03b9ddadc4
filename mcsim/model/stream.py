"""The random generator that components are handed."""

import json
import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from pydantic import ValidationError

from mcsim.common.plugins.scipy_types import is_distribution
from mcsim.common.problems import problems
from mcsim.errors import InputError
from mcsim.kernels.random.draws import add_normals, draw
from mcsim.kernels.random.simple import draw_exponential, draw_uniform
from mcsim.kernels.random.words import raw_words
from mcsim.kernels.simd import LANES
from mcsim.model.distributions import specs
from mcsim.model.distributions.scipy_objects import distribution_as_data

STREAM_VERSION = 4
"""Raised whenever the same seed and config would give other numbers."""

FLOAT64 = np.dtype(np.float64)


def _shape(size: Any) -> tuple[int, ...]:
    return tuple(np.atleast_1d(size).tolist())


def _is_plain(size: Any, dtype: Any = FLOAT64, out: Any = None) -> bool:
    """Whether a call asks for a new float64 array. NumPy answers the others, and names faults."""
    if size is None or out is not None or np.dtype(dtype) != FLOAT64:
        return False
    return all(type(length) is int and length >= 0 for length in _shape(size))


def _as_json(value: Any) -> Any:
    """A SciPy distribution or NumPy's numbers, as data that JSON can hold."""
    if is_distribution(value):
        return distribution_as_data(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"expected a SciPy distribution or a dict, not {type(value).__name__}")


@lru_cache(maxsize=256)
def _named_distribution(description: str) -> specs.Distribution:
    try:
        return specs.distribution(json.loads(description))
    except ValidationError as error:
        keys, cause = problems(error)[0]
        raise InputError(f"{description}: {'.'.join(map(str, keys))}: {cause}") from None


class Stream(np.random.Generator):
    """A NumPy generator whose commonest draws are compiled, and ten to fifty times as fast."""

    def __init__(self, seed: int, *key: int) -> None:
        self._seeds = np.random.SeedSequence(seed, spawn_key=key)
        super().__init__(np.random.SFC64(self._seeds))

    @cached_property
    def plain(self) -> np.random.Generator:
        """The same stream, with NumPy's own methods."""
        return np.random.Generator(self.bit_generator)

    def spawn(self, n_children: int) -> list[Any]:
        """Plain generators, since NumPy could not start a Stream from a bit generator."""
        return self.plain.spawn(n_children)

    @cached_property
    def lanes(self) -> np.ndarray:
        """Further SFC64 generators, started as NumPy starts one, from the next seed words."""
        # Each has three words of seed and a counter of 1. The first three seeded this generator.
        seed_words = self._seeds.generate_state(3 + 3 * LANES, np.uint64)[3:]
        state = np.ones((4, LANES), np.uint64)
        state[:3] = seed_words.reshape(LANES, 3).T
        raw_words(state.ravel(), 12)  # NumPy too discards twelve words, to mix the state
        return state.ravel()

    def draw(self, distribution: Any, size: int | tuple[int, ...]) -> np.ndarray:
        """Draw from a SciPy distribution object, or from one that a dict names as in a config."""
        if not isinstance(distribution, specs.Distribution):
            distribution = _named_distribution(json.dumps(distribution, default=_as_json))
        shape = _shape(size)
        loc, scale = distribution.loc_and_scale
        if table := distribution.table:
            drawn = draw(self.lanes, table.exact, math.prod(shape), float(loc), float(scale))
            return drawn.reshape(shape)
        drawn = distribution.sample_exactly(self.plain, math.prod(shape))
        return loc + scale * drawn.reshape(shape)

    def normals(self, shape: tuple[int, ...], mean: float = 0.0, sd: float = 1.0) -> np.ndarray:
        drawn = draw(self.lanes, None, math.prod(shape), float(mean), float(sd))
        self._end_normals()
        return drawn.reshape(shape)

    def _end_normals(self) -> None:
        """One step goes unused. The study that `sample` gives for a seed depends on that."""
        raw_words(self.lanes, 1)

    def jitter(self, scores: np.ndarray, sd: float, shift: np.ndarray | None = None) -> np.ndarray:
        """scores[case, study] + shift[study] + normal noise."""
        if sd == 0:
            return scores if shift is None else scores + shift
        by_study = np.zeros(scores.shape[1]) + (0 if shift is None else shift)
        noisy = add_normals(self.lanes, np.ascontiguousarray(scores, float), by_study, float(sd))
        self._end_normals()
        return noisy

    def standard_normal(self, size: Any = None, dtype: Any = FLOAT64, out: Any = None) -> Any:
        if not _is_plain(size, dtype, out):
            return self.plain.standard_normal(size, dtype, out)
        return self.normals(_shape(size))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if (shape := _result_shape(size, scale, loc)) is None:
            return self.plain.normal(loc, scale, size)
        if np.ndim(loc) == np.ndim(scale) == 0:
            return self.normals(shape, loc, scale)
        return loc + np.multiply(scale, self.normals(shape))

    def random(self, size: Any = None, dtype: Any = FLOAT64, out: Any = None) -> Any:
        if not _is_plain(size, dtype, out):
            return self.plain.random(size, dtype, out)
        return draw_uniform(self.lanes, math.prod(_shape(size))).reshape(_shape(size))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        if (shape := _result_shape(size, scale)) is None:
            return self.plain.exponential(scale, size)
        drawn = draw_exponential(self.lanes, math.prod(shape)).reshape(shape)
        return np.multiply(drawn, scale, out=drawn)


def _result_shape(size: Any, scale: Any, loc: Any = 0.0) -> tuple[int, ...] | None:
    """The shape of the array that a call asks for, as NumPy would broadcast it.

    It is None if the call asks for a single number, or is invalid. NumPy then answers it.
    """
    shape = np.broadcast_shapes(np.shape(loc), np.shape(scale))
    if size is not None:
        if not _is_plain(size) or np.broadcast_shapes(shape, _shape(size)) != _shape(size):
            return None
        shape = _shape(size)
    return shape if shape and np.min(scale, initial=0) >= 0 else None
