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
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import Distribution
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
    def width(self) -> float:
        """Like a standard deviation, but finite for any tails."""
        if self.distribution is None or self.distribution.table is None:
            return self.scale
        quantiles = self.distribution.table.quantiles
        between = quantiles[768] - quantiles[256] or np.ptp(quantiles)
        return self.scale * float(between) / _NORMAL_QUARTILES

    @property
    def middle(self) -> float:
        """Of scale·X."""
        table = self.distribution.table if self.distribution else None
        return self.scale * float(table.quantiles[512]) if table else 0.0

    def new_ties(self, size: float) -> float:
        """How often float32 would tie two scores of this size, if only this summand parted them."""
        if self.distribution is None:
            return _FLOAT32_STEP * size / self.scale if self.scale else 1.0
        table = self.distribution.table
        if table is None or table.stepped:
            return 1.0
        values = self.scale * table.quantiles - self.middle
        steps = _FLOAT32_STEP * (size + np.minimum(np.abs(values[1:]), np.abs(values[:-1])))
        return float(np.mean(steps / np.maximum(np.diff(values) * 1024, steps)))

    @property
    def fits_float32(self) -> bool:
        if self.distribution is None:
            return True
        table = self.distribution.table
        return bool(table and np.ptp(table.quantiles) * self.scale <= _LARGEST_FLOAT32 * self.width)


Pair = tuple[Summand, Summand]


def summands(part: Any) -> Pair:
    """What a built-in component adds to absent and to present cases, apart from a separation."""
    if isinstance(part, PerTruth):
        absent, present = (Summand(*d.loc_and_scale[::-1], d) for d in part.distributions)
        return absent, present
    return normal_pair(part.variance)


def normal_pair(variances: Any) -> Pair:
    return Summand(math.sqrt(variances[0])), Summand(math.sqrt(variances[1]))


def parts_cases(pairs: list[Pair], size: float) -> bool:
    """Whether, in float32, some one of these would keep each truth's scores from tying."""
    return all(
        min((pair[truth].new_ties(size) for pair in pairs), default=1) < _MOST_NEW_TIES
        for truth in (0, 1)
    )


@dataclass(frozen=True, eq=False)
class Drawer:
    """Draws a pair of summands in `unit`s, less their locs, and in float32 their middles."""

    pair: Pair
    unit: float
    dtype: np.dtype

    @cached_property
    def _lookups(self) -> list[Lookup | None]:
        lookups: list[Lookup | None] = []
        for summand in self.pair:
            if summand.distribution is None or (table := summand.distribution.table) is None:
                lookups.append(None)
                continue
            centre = summand.middle / summand.scale if self.dtype == FLOAT32 else 0
            lookups.append(
                table.lookup(centre, in_steps(summand.scale, self.unit), self.dtype.type)
            )
        return lookups

    @property
    def nanoseconds(self) -> float:
        return max(
            s.distribution.nanoseconds if s.distribution else _NORMAL_NANOSECONDS for s in self.pair
        )

    def draw(self, rng: Stream, truth: int, shape: tuple[int, ...], mean: float = 0) -> np.ndarray:
        summand, lookup = self.pair[truth], self._lookups[truth]
        if lookup is not None:
            return rng.from_table(lookup, shape, mean)
        if summand.distribution is None:
            return rng.normals(shape, mean, summand.scale / self.unit, self.dtype)
        values = summand.distribution.sample_exactly(rng.plain, math.prod(shape))
        return mean + in_steps(summand.scale, self.unit) * values.reshape(shape)

    def add(self, rng: Stream, truth: int, scores: np.ndarray, factor: Any) -> np.ndarray:
        """scores + factor·draws, where `factor` is a number or [study]."""
        summand, lookup = self.pair[truth], self._lookups[truth]
        if lookup is not None:
            return rng.add_from_table(lookup, scores, factor)
        if summand.distribution is None:
            return rng.jitter(scores, factor * (summand.scale / self.unit))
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


def reread_variances(lasting: Any, noise: Any) -> tuple[Any, Any]:
    """For the second reading of a study whose first drew both variances as one normal.

    The first is the variance that it takes from that same draw, and the second that of a new one.
    """
    merged = lasting + noise
    kept = lasting**2 / np.where(merged > 0, merged, 1)
    return kept, np.maximum(merged - kept, 0)


@dataclass(frozen=True)
class AdditiveReaders:
    """A reader is the two effects, and a factor on the noise.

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

    def draw(self, rng: Stream, studies: int) -> tuple[np.ndarray, np.ndarray, Any]:
        absent, present = self.drawer.draw(rng, 0, (studies,)), self.drawer.draw(rng, 1, (studies,))
        if not self.noise_spread:
            return absent, present, 1.0
        spread, dtype = self.noise_spread, self.drawer.dtype
        return absent, present, np.exp(rng.normals((studies,), -(spread**2), spread, dtype))

    def noise_scale(self, reader: Any) -> Any:
        return reader[2]

    def variances(self, truth: int, reader: Any) -> tuple[Any, Any]:
        return self.interaction[truth], self.merged_noise[truth] * reader[2] ** 2

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        lasting, noise = self.variances(truth, reader)
        variance = reread_variances(lasting, noise)[0] if self.rereading else lasting + noise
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
        return rng.jitter(
            scores, reread_variances(*self.readers.variances(truth, reader))[1] ** 0.5
        )
