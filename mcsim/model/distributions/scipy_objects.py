"""SciPy's distribution objects as plain data, which can be stored, compared and sent to workers.

Those with a name in `scipy.stats` become that name and their parameters, and others their table.
"""

from functools import lru_cache
from typing import Any

import numpy as np
lazy from scipy import stats

from mcsim.common.plugins.scipy_types import derives_from, is_frozen
from mcsim.model.distributions import specs


def distribution_as_data(item: Any) -> dict[str, Any]:
    """A SciPy object as a config would give it. Raises a ValueError if it cannot be drawn from."""
    lowest = item.support()[0]
    if np.size(lowest) != 1:
        raise ValueError("must be one distribution, and not an array of them")
    return _named(item) or _tabulated(item)


def _named(item: Any) -> dict[str, Any] | None:
    """The object by its name in `scipy.stats` and its parameters, or None if it has no name."""
    if is_frozen(item):
        is_scipys = type(getattr(stats, str(item.dist.name), None)) is type(item.dist)
        return specs.frozen_as_data(item) if is_scipys else None
    if isinstance(item, stats.Mixture):
        parts = []
        for component, weight in zip(item.components, item.weights, strict=True):
            if (part := _named(component)) is None:
                return None
            parts.append(part | {"weight": weight})
        return {"kind": "mixture", "parts": parts}
    if isinstance(item, stats.Normal):
        return {"kind": "scipy", "name": "norm", "loc": item.mu, "scale": item.sigma}
    if isinstance(item, stats.Uniform):
        return {"kind": "scipy", "name": "uniform", "loc": item.a, "scale": item.b - item.a}
    if isinstance(item, stats.Logistic):
        return {"kind": "scipy", "name": "logistic"}
    if isinstance(item, stats.Binomial):
        return {"kind": "scipy", "name": "binom", "n": item.n, "p": item.p}
    return None


@lru_cache(maxsize=64)
def _tabulated(item: Any) -> dict[str, Any]:
    label = type(item.dist).__name__ if is_frozen(item) else " ".join(str(item).split())
    if np.isnan(item.support()).any():
        raise ValueError(f"{label} has parameters outside the range that it allows")
    if is_frozen(item):
        table = specs.table_of(item, item.ppf, is_discrete=isinstance(item.dist, stats.rv_discrete))
    else:
        table = specs.table_of(item, item.icdf, derives_from(item, "DiscreteDistribution"))
    if table is None:
        raise ValueError(
            f"{label} cannot be tabulated exactly enough; give it as a frozen distribution of "
            "scipy.stats, or draw from it in a class of your own"
        )
    return {"kind": "scipy", "object": label, "table": table.to_text()}
