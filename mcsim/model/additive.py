"""Models whose score is a sum of built-in draws, rewritten to be drawn quickly and exactly.

Locations are added up once, in float64, and the rest is scaled to be near 1. So a huge `loc` or a
tiny `scale` costs no precision, and float32 serves wherever its rounding would not matter.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.random.table_draws import Lookup
from mcsim.model.distributions.draw_tables import QUANTILE_PARTS, DrawTable
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import Distribution
from mcsim.model.normal_components import noise_factors
from mcsim.model.stages import in_steps
from mcsim.model.stream import FLOAT32, Stream

_NORMAL_NANOSECONDS = 0.3
_NORMAL_QUARTILES = 1.349  # their distance, in standard deviations
_FLOAT32_STEP = 2.0**-22  # relative, with the last bit kept clear
_MOST_NEW_TIES = 1e-5  # as a share of all pairs of cases
_LARGEST_FLOAT32 = 1e30


class Summand(NamedTuple):
    """loc + scale·X for one truth, where X is standard normal if there is no distribution."""

    scale: float
    loc: float = 0.0
    distribution: Distribution | None = None

    @property
    def table(self) -> DrawTable | None:
        """The table that X is drawn from, if it has one."""
        return None if self.distribution is None else self.distribution.table

    @property
    def nanoseconds(self) -> float:
        return _NORMAL_NANOSECONDS if self.distribution is None else self.distribution.nanoseconds

    @property
    def width(self) -> float:
        """The standard deviation of a normal with the same quartiles. Any tails leave it finite."""
        if self.table is None:
            return self.scale
        between_quartiles = self.table.quantile(0.75) - self.table.quantile(0.25)
        extent = between_quartiles or float(np.ptp(self.table.quantiles))
        return self.scale * extent / _NORMAL_QUARTILES

    @property
    def middle(self) -> float:
        """The median of scale·X, or 0 if there is no table to give it."""
        return 0.0 if self.table is None else self.scale * self.table.quantile(0.5)

    def new_ties(self, size: float) -> float:
        """How often float32 would tie two scores of this size, if only this summand parted them."""
        if self.distribution is None:
            return _FLOAT32_STEP * size / self.scale if self.scale else 1.0
        if self.table is None or self.table.stepped:
            return 1.0
        values = self.scale * self.table.quantiles - self.middle
        steps = _FLOAT32_STEP * (size + np.minimum(np.abs(values[1:]), np.abs(values[:-1])))
        inverse_density = np.diff(values) * QUANTILE_PARTS
        return float(np.mean(steps / np.maximum(inverse_density, steps)))

    @property
    def fits_float32(self) -> bool:
        """Whether even its most extreme draws, in widths, are within the range of a float32."""
        if self.distribution is None:
            return True
        if self.table is None:
            return False
        return bool(np.ptp(self.table.quantiles) * self.scale <= _LARGEST_FLOAT32 * self.width)


Pair = tuple[Summand, Summand]
"""The summand of absent cases, and that of present ones."""


def _summand(distribution: Distribution) -> Summand:
    loc, scale = distribution.loc_and_scale
    return Summand(scale, loc, distribution)


def summands(part: Any) -> Pair:
    """What a built-in component adds to absent and to present cases, apart from a separation."""
    if isinstance(part, PerTruth):
        return _summand(part.absent), _summand(part.present)
    return normal_pair(part.variance)


def normal_pair(variances: Any) -> Pair:
    return Summand(math.sqrt(variances[0])), Summand(math.sqrt(variances[1]))


def parts_cases(pairs: list[Pair], size: float) -> bool:
    """Whether each truth has a summand that keeps float32 scores of this size from tying."""
    return all(
        min((pair[truth].new_ties(size) for pair in pairs), default=1) < _MOST_NEW_TIES
        for truth in (0, 1)
    )


@dataclass(frozen=True, eq=False)
class Drawer:
    """Draws a pair of summands as multiples of `score_unit`.

    Their locs are left out, and in float32 so are their middles.
    """

    pair: Pair
    score_unit: float
    dtype: np.dtype

    @cached_property
    def _lookups(self) -> list[Lookup | None]:
        return [self._lookup(summand) for summand in self.pair]

    def _lookup(self, summand: Summand) -> Lookup | None:
        if summand.table is None:
            return None
        centre = summand.middle / summand.scale if self.dtype == FLOAT32 else 0
        scale = in_steps(summand.scale, self.score_unit)
        return summand.table.lookup(centre, scale, self.dtype.type)

    @property
    def nanoseconds(self) -> float:
        return max(summand.nanoseconds for summand in self.pair)

    def draw(self, rng: Stream, truth: int, shape: tuple[int, ...], mean: float = 0) -> np.ndarray:
        summand = self.pair[truth]
        lookup = self._lookups[truth]
        if lookup is not None:
            return rng.from_table(lookup, shape, mean)
        if summand.distribution is None:
            return rng.normals(shape, mean, summand.scale / self.score_unit, self.dtype)
        values = summand.distribution.sample_exactly(rng.plain, math.prod(shape))
        return mean + in_steps(summand.scale, self.score_unit) * values.reshape(shape)

    def add(self, rng: Stream, truth: int, scores: np.ndarray, factor: Any) -> np.ndarray:
        """scores + factor·draws, where `factor` is a number or [study]."""
        summand = self.pair[truth]
        lookup = self._lookups[truth]
        if lookup is not None:
            return rng.add_from_table(lookup, scores, factor)
        if summand.distribution is None:
            return rng.jitter(scores, factor * (summand.scale / self.score_unit))
        return scores + factor * self.draw(rng, truth, scores.shape)


@dataclass(frozen=True)
class AdditiveCases:
    drawer: Drawer
    separation: float = 0.0
    values_per_case = 1

    def cost(self, n_cases: int) -> float:
        return self.drawer.nanoseconds * n_cases

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        return self.drawer.draw(rng, truth, shape, truth * self.separation)


class _RereadVariances(NamedTuple):
    kept: Any
    """The variance that a second reading takes from the draw of the first."""
    new: Any
    """The variance of the draw that it adds."""


def _reread_variances(lasting: Any, noise: Any) -> _RereadVariances:
    """The parts of a second reading, if the first drew its `lasting` effect and its `noise` as
    one normal."""
    merged = lasting + noise
    kept = lasting**2 / np.where(merged > 0, merged, 1)
    return _RereadVariances(kept, np.maximum(merged - kept, 0))


class _Reader(NamedTuple):
    """One reader for each study. Indexing it by a truth gives the effect on that truth's scores."""

    absent: np.ndarray
    present: np.ndarray
    noise_factor: Any


@dataclass(frozen=True)
class AdditiveReaders:
    """Readers who add an effect for each truth and a reader×case effect, and may scale the noise.

    `merged_noise` is the variance of normal noise that is drawn with the reader×case effect.
    """

    drawer: Drawer
    interaction: tuple[float, float]
    noise_spread: float = 0.0
    merged_noise: tuple[float, float] = (0.0, 0.0)
    rereading: bool = False
    takes_vectors = False

    def cost(self, n_cases: int) -> float:
        return _NORMAL_NANOSECONDS * n_cases + 2 * (self.drawer.nanoseconds - _NORMAL_NANOSECONDS)

    def draw(self, rng: Stream, studies: int) -> _Reader:
        absent = self.drawer.draw(rng, 0, (studies,))
        present = self.drawer.draw(rng, 1, (studies,))
        if not self.noise_spread:
            return _Reader(absent, present, 1.0)
        factors = noise_factors(rng, studies, self.noise_spread, self.drawer.dtype)
        return _Reader(absent, present, factors)

    def noise_scale(self, reader: _Reader) -> Any:
        return reader.noise_factor

    def variances(self, truth: int, reader: _Reader) -> tuple[Any, Any]:
        """The variance of the reader×case effect, and that of the noise that is merged with it."""
        return self.interaction[truth], self.merged_noise[truth] * reader.noise_factor**2

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: _Reader) -> np.ndarray:
        lasting, noise = self.variances(truth, reader)
        variance = _reread_variances(lasting, noise).kept if self.rereading else lasting + noise
        return rng.jitter(cases, variance**0.5, reader[truth])

    def with_noise(self, variances: tuple[float, float], rereading: bool) -> AdditiveReaders:
        return replace(self, merged_noise=variances, rereading=rereading)


@dataclass(frozen=True)
class AdditiveNoise:
    drawer: Drawer
    takes_vectors = False

    def cost(self, n_cases: int) -> float:
        return self.drawer.nanoseconds * n_cases

    def add(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any, factor: Any) -> Any:
        return self.drawer.add(rng, truth, scores, factor)


@dataclass(frozen=True)
class RereadNoise:
    """What is new in a second reading, beyond what `readers` keep of the first."""

    readers: AdditiveReaders
    takes_vectors = False

    def cost(self, n_cases: int) -> float:
        return _NORMAL_NANOSECONDS * n_cases

    def add(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any, factor: Any) -> Any:
        lasting, noise = self.readers.variances(truth, reader)
        return rng.jitter(scores, _reread_variances(lasting, noise).new ** 0.5)
