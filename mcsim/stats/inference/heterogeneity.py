"""The test that a contrast is the same in several subgroups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcsim.stats.covariances.joint_errors import Errors, JointErrors
from mcsim.stats.inference.cautious import CautiousT
from mcsim.stats.inference.plain import Inference
from mcsim.stats.inference.recovery import (
    Limits,
    Recovered,
    correlation,
    no_narrower_than,
    of_difference,
)

_READERS_FOR_WELCH = 3


@dataclass(frozen=True)
class _AnyPair(Recovered):
    """Its limits are [..., pair, study]. With two subgroups, its interval is their difference's."""

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """It leaves out 0 just when that of some pair does."""
        _, low, high = self.limits(level)
        return np.fmax.reduce(low, axis=-2), np.fmin.reduce(high, axis=-2)


@np.errstate(invalid="ignore", divide="ignore")
def _with_both_panels(
    by_t: CautiousT, first: CautiousT, second: CautiousT, are_apart: np.ndarray
) -> CautiousT:
    """Welch's degrees of freedom, for subgroups that have three or more readers of their own."""
    readers = first.random_readers + second.random_readers
    squares = [own.spread**2 / (own.random_readers - 1) for own in (first, second)]
    df = (first.spread + second.spread) ** 2 / sum(squares)
    is_pooled = are_apart & (by_t.random_readers >= _READERS_FOR_WELCH) & np.isfinite(df)
    return replace(
        by_t,
        spread_df=np.where(is_pooled, df, by_t.spread_df),
        random_readers=np.where(is_pooled, readers - 1, by_t.random_readers),
    )


def heterogeneity(found: Sequence[Inference], errors: Sequence[Errors]) -> Inference:
    """Every two subgroups are compared, and the pairs share the level by Bonferroni's bound.

    Its estimate is the first subgroup's less the second's.
    """
    pairs = np.array(np.triu_indices(len(found), k=1))
    joint = JointErrors(errors)
    first, second, by_t = (
        joint.of_sum(pairs, np.reshape(weights, (2, 1, 1))) for weights in ([1, 0], [0, 1], [1, -1])
    )
    correlated = correlation(first, second, by_t)
    are_apart = np.array([[not errors[a].panel & errors[b].panel] for a, b in pairs.T])
    by_welch = _with_both_panels(by_t, first, second, are_apart)

    @np.errstate(invalid="ignore")  # at the tiniest levels, critical values are infinite
    def limits(level: Any) -> Limits:
        level = np.divide(level, pairs.shape[1])
        each = [np.broadcast_arrays(own.estimate, *own.interval(level)) for own in found]
        stacked = np.stack(each, axis=-2)  # [field, ..., subgroup, study]
        one, other = (Limits(*stacked[..., places, :]) for places in pairs)
        by_pair = level[..., None, :] if level.ndim else level
        # Each subgroup's limits rest on its own readers' degrees of freedom, and not on both's.
        ratio = np.fmin(by_welch.critical_value(by_pair) / by_t.critical_value(by_pair), 1)
        estimate, low, high = of_difference(one, other, correlated)
        pooled = Limits(estimate, *(estimate + ratio * (end - estimate) for end in (low, high)))
        return no_narrower_than(pooled, by_welch, by_pair)

    estimate = found[0].estimate - found[1].estimate
    return _AnyPair(estimate, by_t.spread[0], by_t.cases[0], by_t.spread_df[0], limits)
