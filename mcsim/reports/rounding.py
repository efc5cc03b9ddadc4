"""A measure's numbers as text, with no more digits than its Monte Carlo errors support."""

import math
from typing import NamedTuple, Self

import numpy as np

from mcsim.common.text_report import DASH
from mcsim.runs.results.chosen_measures import Measure

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SMALL = 0.01  # a measure that stays below this is given in a power of ten
_ROUNDING_ERROR = 1e-12
_NO_ERROR = 1e-6  # of the largest; the root of a rounding error is about so small
_ALIKE = 10  # errors within this factor of each other give their values the same decimals
_EXACT_DIGITS = 4


def _decimals(size: float, digits: int = 1) -> int:
    """The decimals that show so many significant digits of a positive number."""
    return max(digits - 1 - math.floor(math.log10(size) + 1e-9), 0)


class Rounding(NamedTuple):
    factor: float
    unit: str
    decimals: int | None
    """Those of every value, or None if each has its own."""
    largest_error: float
    """In the unit. It is 0 if the values are exact."""

    @classmethod
    def of(cls, measure: Measure) -> Self:
        sizes = abs(measure.value)
        largest = float(sizes.max()) if sizes.count() else 0
        factor = 1.0
        unit = ""
        if measure.in_percent:
            factor = 100
            unit = "(%)"
        elif _ROUNDING_ERROR < largest < _SMALL:
            power = 3 * math.floor(math.log10(largest) / 3 + 1 / 3)
            factor = 10.0**-power
            unit = f"(10{str(power).translate(_RAISED)})"

        errors = np.empty(0)
        if measure.se is not None:
            errors = measure.se.where(sizes.notnull()).values.ravel()
            errors = factor * errors[np.isfinite(errors) & (errors > _ROUNDING_ERROR * largest)]
        decimals = None
        if errors.size:
            if measure.in_percent or errors.max() <= _ALIKE * errors.min():
                decimals = _decimals(float(np.median(errors)))
        elif measure.is_count:
            decimals = 0
        elif measure.in_percent or measure.name == "z":
            decimals = 1
        return cls(factor, unit, decimals, errors.max(initial=0))

    def text(self, value: float, se: float = 0, with_error: bool = False) -> str:
        """A value in the unit, and perhaps its error in parentheses."""
        if not math.isfinite(value):
            return DASH
        value = float(f"{value * self.factor:.12g}")  # so that 94.75% and 5.25% still add up
        se *= self.factor
        if self.decimals is not None:
            decimals = self.decimals
        elif se > _ROUNDING_ERROR * abs(value):
            decimals = _decimals(se)
        else:
            decimals = _decimals(abs(value), _EXACT_DIGITS) if abs(value) > _ROUNDING_ERROR else 0
        if not (with_error and self.largest_error and math.isfinite(se)):
            return f"{value:z,.{decimals}f}"
        if se <= _NO_ERROR * self.largest_error:
            return f"{value:z,.{decimals}f} (0)"
        if round(se, decimals) == 0:
            decimals = _decimals(se)
        return f"{value:z,.{decimals}f} ({se:,.{decimals}f})"

    def error_bound(self) -> str:
        """The largest error, rounded up to two digits."""
        decimals = _decimals(self.largest_error, 2)
        return f"{math.ceil(self.largest_error * 10**decimals) / 10**decimals:,.{decimals}f}"
