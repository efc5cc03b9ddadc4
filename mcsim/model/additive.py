"""The summands of a model whose score is a sum of built-in draws."""

import math
from typing import Any, NamedTuple

import numpy as np

from mcsim.model.distributions.draw_tables import QUANTILE_PARTS, DrawTable
from mcsim.model.distributions.in_roles import PerTruth
from mcsim.model.distributions.specs import Distribution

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
    def is_compiled(self) -> bool:
        """Whether a kernel can draw it. Otherwise SciPy's own sampler does."""
        return self.distribution is None or self.table is not None

    @property
    def width(self) -> float:
        """The standard deviation of a normal with the same quartiles. Any tails leave it finite."""
        if self.table is None:
            return self.scale
        between_quartiles = self.table.quantile(0.75) - self.table.quantile(0.25)
        if not between_quartiles:  # most of it is one atom
            return self.scale * float(self.table.quantiles.std())
        return self.scale * between_quartiles / _NORMAL_QUARTILES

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
