"""A model of marks: how many suspicious sites and lesions a case has, and which are marked."""

import math
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator
from scipy.special import pdtr

from mcsim.common import limits
from mcsim.common.fields import NonNegative, Real, Spec, real
from mcsim.stats.design import Cell

_NEGLIGIBLE = 1e-4  # the share of cases whose Poisson number of sites is cut short
_ROUNDING = 0.011  # so that three chances of 0.33 add up


def _chances(values: Any) -> tuple[float, ...]:
    chances = tuple(map(real, values))
    if min(chances, default=0) < 0 or abs(sum(chances) - 1) > _ROUNDING:
        raise ValueError("as a list, needs chances of 0 or more that add up to 1")
    return chances


def _sites(value: Any) -> float | tuple[float, ...]:
    if isinstance(value, list | tuple):
        if len(value) - 1 > limits.SITES:
            raise ValueError(f"a case can have up to {limits.SITES} sites")
        return _chances(value)
    mean = real(value)
    if not 0 <= mean <= limits.SITES / 2:
        raise ValueError(f"must be a mean from 0 to {limits.SITES // 2}, or a list of chances")
    return mean


def _lesions(value: Any) -> int | tuple[float, ...]:
    if not isinstance(value, list | tuple):
        count = real(value)
        if not (count.is_integer() and 1 <= count <= limits.LESION_SHARES):
            raise ValueError(
                f"must be a whole number from 1 to {limits.LESION_SHARES}, or a list of the "
                "chances of 1, 2, ... lesions"
            )
        return int(count)
    chances = _chances(value)
    multiple = math.lcm(*np.flatnonzero(chances) + 1)
    if multiple > limits.LESION_SHARES:
        raise ValueError(
            f"the possible numbers need a common multiple of at most {limits.LESION_SHARES}, as "
            f"1 to 6 have, and not {multiple:,}; give some of them a chance of 0"
        )
    return chances


def _as_plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def _normalised(chances: Any) -> np.ndarray:
    return np.trim_zeros(np.divide(chances, np.sum(chances)), "b")


class MarkModel(Spec):
    """The rest of the model scores each site as an absent case, and each lesion as a present."""

    sites: Annotated[Any, PlainValidator(_sites), PlainSerializer(_as_plain)] = 1.0
    lesions: Annotated[Any, PlainValidator(_lesions), PlainSerializer(_as_plain)] = 1
    threshold: Real | None = None
    case_variance: NonNegative = 0.0

    @cached_property
    def site_chances(self) -> tuple[float, ...]:
        """Those of 0, 1, 2, ... sites."""
        if isinstance(self.sites, tuple):
            return tuple(_normalised(self.sites))
        at_most = pdtr(np.arange(limits.SITES), self.sites)
        return tuple(np.diff(at_most[at_most < 1 - _NEGLIGIBLE], prepend=0, append=1))

    @cached_property
    def lesion_chances(self) -> tuple[float, ...]:
        """Those of 0, 1, 2, ... lesions, in a case that has any."""
        if isinstance(self.lesions, tuple):
            return 0.0, *_normalised(self.lesions)
        return *[0.0] * self.lesions, 1.0

    @property
    def most_sites(self) -> int:
        return max(len(self.site_chances) - 1, 1)

    @property
    def most_lesions(self) -> int:
        return len(self.lesion_chances) - 1

    @cached_property
    def shares(self) -> int:
        """How many equal shares a case's weight is cut into, so that its lesions can divide them.

        Every case then has as many scores as any other, however many lesions it has.
        """
        return math.lcm(*np.flatnonzero(self.lesion_chances))

    def drawn_cell(self, cell: Cell) -> Cell:
        """The cell whose cases are the sites, of either truth's cases, and the lesions."""
        sites = max(cell.n0, cell.n1) * self.most_sites
        return cell._replace(n0=sites, n1=cell.n1 * self.most_lesions)
