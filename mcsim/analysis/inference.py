"""Tests and intervals from an estimate and the two parts of its variance.

The same classes serve studies that were done and studies that are only planned, whose parts are
expected values. docs/studies.md gives the formulas.
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.special on first use, so plain runs do without it

from mcsim.kernels.moments.score_interval import score_ends

_NORMAL_DF = 1e7  # as good as infinite, for the noncentral t
_SURE = 300  # a noncentrality at which every test rejects
_INVERSE_DF = np.linspace(0, 1, 4097)


@lru_cache(maxsize=16)
def _log_critical_values(level: float) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(scipy.special.stdtrit(1 / _INVERSE_DF, 1 - level / 2))


def critical_value(df: Any, level: float) -> np.ndarray:
    """Of a two-sided t test. Many studies take it from a table, which is right to seven digits."""
    if np.size(df) < 16 or np.any(df < 1):
        return scipy.special.stdtrit(df, 1 - level / 2)
    place = np.nan_to_num((len(_INVERSE_DF) - 1) / df)
    below = np.minimum(place.astype(int), len(_INVERSE_DF) - 2)
    low, high = (_log_critical_values(level)[index] for index in (below, below + 1))
    return np.where(np.isnan(df), np.nan, np.exp(low + (place - below) * (high - low)))


@dataclass(frozen=True)
class Inference:
    """Hillis's t test. Fields are arrays over studies, and NaN where a study cannot tell."""

    estimate: Any
    spread: Any
    """The part of the variance that is read from how readers differ; never negative."""
    cases: Any
    """The rest, from covariances over cases; unbiased, and so sometimes negative."""
    spread_df: Any
    covariances: Any = field(default=None, kw_only=True)
    """The `Covariances` behind it, if there are any."""

    @property
    def variance(self) -> np.ndarray:
        return self.spread + self.cases

    @cached_property
    def _test_variance(self) -> np.ndarray:
        return self.spread + np.maximum(self.cases, 0)

    @cached_property
    def _spread_share(self) -> np.ndarray:
        return self.spread / np.where(self._test_variance == 0, 1, self._test_variance)

    @cached_property
    def se(self) -> np.ndarray:
        """NaN if it is 0, since there is then no test."""
        return np.sqrt(np.where(self._test_variance > 0, self._test_variance, np.nan))

    @cached_property
    def df(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.isnan(self.se), np.nan, self.spread_df / self._spread_share**2)

    def p_above(self, null: float) -> np.ndarray:
        """One-sided, against a true value of `null` or less."""
        return scipy.special.stdtr(self.df, (null - self.estimate) / self.se)

    def p_value(self, null: Any) -> np.ndarray:
        return 2 * scipy.special.stdtr(self.df, -np.abs(self.estimate - null) / self.se)

    def hillis_interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        half = self.se * critical_value(self.df, level)
        return self.estimate - half, self.estimate + half

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The values that a two-sided test at this significance level does not reject."""
        return self.hillis_interval(level)

    def _reach(self, null: Any, level: float) -> np.ndarray:
        """How far from `null` an estimate must lie to reject it."""
        return self.se * critical_value(self.df, level)

    def power(
        self, null: Any, level: float, *, above_only: bool = False, untested: Any = 0
    ) -> np.ndarray:
        """The chance of rejecting `null`, if the fields are expected values.

        The estimate may have an `untested` variance too, such as that of readers taken as fixed.
        """
        sd = np.sqrt(self.se**2 + untested)
        shift = np.clip((self.estimate - null) / sd, -_SURE, _SURE)
        df, critical = np.minimum(self.df, _NORMAL_DF), self._reach(null, level) / sd

        def passing(noncentrality: np.ndarray) -> np.ndarray:
            chance = scipy.special.nctdtr(df, -noncentrality, -critical)
            return np.where(np.isnan(chance), noncentrality > critical, chance)  # far in a tail

        chance = passing(shift) + (0 if above_only else passing(-shift))
        return np.where(np.isnan(self.se), self.estimate != null, chance.clip(0, 1))


class _Shape(NamedTuple):
    shrinkage: float
    """The power of θ(1−θ) by which the variance falls towards 0 or 1."""
    cushion: float
    """Over the number of cases, it keeps that ratio finite at an estimate of 0 or 1."""
    case_worth: int
    """How many trials a case counts as. In an AUC, a case seldom loses all its comparisons."""


# Chosen on 700 normal models, and checked on others in experiments/intervals.py.
_GROWTH = 5 / 3  # the power of θ(1−θ) by which the variance grows towards ½
_AUC = _Shape(shrinkage=3 / 2, cushion=0.03, case_worth=3)
_RATE = _Shape(shrinkage=4 / 3, cushion=0.05, case_worth=1)


@dataclass(frozen=True)
class BoundedInference(Inference):
    """A score-type test for one AUC or rate, whose variance falls as it nears 0 or 1.

    A value θ is tested with the variance that the estimate would have if θ were true. Where the
    study saw too few errors to show that variance, a floor after Wilson takes over.
    """

    n_readers: Any
    n_cases: Any
    """Of the truth that has fewer; or patients, where they have several cases."""
    is_rate: bool

    @property
    def _shape(self) -> _Shape:
        return _RATE if self.is_rate else _AUC

    def _scaled_variance(self, theta: Any) -> np.ndarray:
        cushion = self._shape.cushion / self.n_cases
        ratio = (_binomial(theta) + cushion) / (_binomial(self.estimate) + cushion)
        return self._test_variance * ratio ** np.where(ratio > 1, _GROWTH, self._shape.shrinkage)

    @property
    def _seen(self) -> np.ndarray:
        return _binomial(self.estimate) * (1 - 0.5 / self.n_readers)

    @property
    def _trials(self) -> np.ndarray:
        return self.n_cases * self._shape.case_worth

    def _floor(self, theta: Any) -> np.ndarray:
        """Errors that the study did not see may lie in a few cases that every reader fails."""
        return np.maximum(_binomial(theta) - self._seen, 0) / self._trials

    @cached_property
    def _score_df(self) -> np.ndarray:
        """Fewer than Hillis's: the cases' part is estimated too, and the spread may be too low."""
        share = self._spread_share
        with np.errstate(divide="ignore", invalid="ignore"):
            return 1 / (share / self.spread_df + (1 - share) ** 2 / (self.n_cases - 1))

    def p_value(self, null: Any) -> np.ndarray:
        distance = np.abs(self.estimate - null)
        with np.errstate(divide="ignore", invalid="ignore"):
            t, z = (distance / np.sqrt(v) for v in (self._scaled_variance(null), self._floor(null)))
        p = 2 * np.maximum(scipy.special.stdtr(self._score_df, -t), scipy.special.ndtr(-z))
        return np.where((distance == 0) & ~np.isnan(self._test_variance), 1, p)

    def _squared_critical_values(self, level: float) -> tuple[np.ndarray, float]:
        return critical_value(self._score_df, level) ** 2, scipy.special.ndtri(level / 2) ** 2

    def _reach(self, null: Any, level: float) -> np.ndarray:
        t, z = self._squared_critical_values(level)
        return np.sqrt(np.maximum(t * self._scaled_variance(null), z * self._floor(null)))

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        (t, z), shape = self._squared_critical_values(level), self._shape
        reach, cushion = t * self._test_variance, shape.cushion / self.n_cases
        given = np.broadcast_arrays(self.estimate, reach, cushion, self._seen, z / self._trials)
        sixths = round(6 * _GROWTH), round(6 * shape.shrinkage)
        ends = score_ends(*np.array(given, float).reshape(len(given), -1), sixths)
        low, high = ends.reshape(2, *given[0].shape)
        return low, high


def _binomial(theta: Any) -> Any:
    return np.maximum(theta * (1 - theta), 0)
