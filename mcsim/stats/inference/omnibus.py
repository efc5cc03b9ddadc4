"""The test that all modalities are equal (Hillis, 2007)."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from mcsim.stats.inference.plain import Inference
from mcsim.stats.layout import Layout

_POOLED_TESTS = {"hillis", "readers_t", "stated"}


class Omnibus(NamedTuple):
    f: Any
    df1: int
    df2: Any
    hillis_p_value: Any
    p_value: Any
    test: str


def omnibus(differences: list[Inference], layout: Layout) -> Omnibus:
    """The test of all modalities, from that of every pair of them.

    If Hillis's test would not hold its level for some pair, Bonferroni's bound takes its place.
    """
    f, df1, df2, p_value = _f_test(differences, layout)
    tests = {difference.test for difference in differences}
    if tests <= _POOLED_TESTS:
        return Omnibus(f, df1, df2, p_value, p_value, tests.pop())
    least = np.fmin.reduce([difference.p_value(0) for difference in differences])
    return Omnibus(f, df1, df2, p_value, np.minimum(len(differences) * least, 1), "bonferroni")


def omnibus_rejects(differences: list[Inference], layout: Layout, level: float) -> np.ndarray:
    """[study]: whether `omnibus` would reject, were it given each study alone.

    Bonferroni's bound is read from intervals, which take far less time than their p-values.
    """
    is_pooled = np.full(np.shape(differences[0].estimate), True)
    for difference in differences:
        is_pooled &= difference.test in _POOLED_TESTS
        if difference.test != "stated":  # a study alone gets a cautious test for a variance of 0
            is_pooled &= difference.test_variance != 0
    rejects = np.zeros_like(is_pooled)
    if is_pooled.any():
        *_, p_value = _f_test(differences, layout)
        rejects |= is_pooled & (p_value < level)
    if not is_pooled.all():
        for difference in differences:
            low, high = difference.interval(level / len(differences))
            rejects |= ~is_pooled & ((low > 0) | (high < 0))
    return rejects


def _f_test(differences: list[Inference], layout: Layout) -> tuple[Any, int, Any, Any]:
    """F, its two degrees of freedom, and its p. Each mean square is a mean over the pairs."""
    modalities = layout.n_modalities
    squares, spread, cases = np.mean([(d.estimate**2, d.spread, d.cases) for d in differences], 0)
    spreads_over_df = [np.where(d.spread > 0, d.spread / d.spread_df, 0) for d in differences]
    with np.errstate(divide="ignore", invalid="ignore"):
        pair_df = np.where(spread > 0, spread / np.mean(spreads_over_df, axis=0), np.inf)
    # Modalities with readers of their own have more freedom, but none beyond their panels'.
    spread_df = np.minimum((modalities - 1) * pair_df, max(len(layout.readings) - modalities, 1))
    pooled = Inference(np.sqrt(squares), spread, cases, spread_df)
    f = squares / pooled.se**2
    df1 = modalities - 1
    by_f = scipy.special.fdtrc(df1, np.where(np.isinf(pooled.df), 1, pooled.df), f)
    by_chi_square = scipy.special.chdtrc(df1, df1 * f)
    return f, df1, pooled.df, np.where(np.isinf(pooled.df), by_chi_square, by_f)
