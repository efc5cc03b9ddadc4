"""The cheapest readers, cases, prevalence and groups that reach the target."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.planning.planned import Planned
from mcsim.planning.request import Prices, SizeRequest

_READERS = np.array([*range(3, 21), *range(22, 41, 2), 45, 50])
_MOST_GROUPS = 6
_PREVALENCES = np.arange(2, 19) / 20


def price(planned: Planned, prices: Prices, n_readers: Any, total: Any) -> Any:
    cases = prices.case * total + prices.present * planned.split(total)[1]
    return prices.reader * n_readers + cases + prices.read * planned.reads(n_readers, total)


def _best_prevalence(planned: Planned, prices: Prices, readers: np.ndarray) -> np.ndarray:
    """[readers, 1]: the one that does best for what the cases would cost at the planned one."""
    column, many = readers[:, None], 10**6
    totals = np.nan_to_num(planned.fewest_cases(readers), nan=1000)[:, None]
    varied = replace(planned, prevalence=_PREVALENCES)
    usual, each = (
        price(p, prices, column, many) - price(p, prices, column, 0) for p in (planned, varied)
    )
    return _PREVALENCES[varied.merit(column, totals * usual / each).argmax(axis=1), None]


def costs(planned: Planned, request: SizeRequest) -> xr.Dataset:
    """Over readers and groups: the least cost of each, with its cases and prevalence."""
    prices = request.cost
    assert prices is not None
    if not (prices.case or prices.read) or not (prices.reader or prices.read):
        raise InputError(
            f"{keyword('cost')} must give both readers and cases a price, of their own or "
            f"by the read"
        )
    readers = np.array(request.readers or _READERS)
    keeps_groups = request.groups or planned.design.crossover
    groups = [planned.design.groups] if keeps_groups else list(range(1, _MOST_GROUPS + 1))
    names = "cost", "cost_cases", "cost_prevalence"
    found = np.full((len(names), len(readers), len(groups)), np.nan)
    for column, count in enumerate(groups):
        option = planned.with_groups(count)
        # Unless the groups were asked for, each has two readers or more.
        in_groups = option.design.least_sizes(len(planned.basis.modalities))[0] * (
            1 if keeps_groups or count == 1 else 2
        )
        rows = readers >= max(option.least_sizes[0], in_groups)
        if not rows.any():
            continue
        if request.prevalence is None and 0 < planned.prevalence < 1:
            option = replace(option, prevalence=_best_prevalence(option, prices, readers[rows]))
        totals = option.fewest_cases(readers[rows])[:, None]
        values = (
            price(option, prices, readers[rows, None], totals),
            totals,
            option.prevalence + 0 * totals,
        )
        found[:, rows, column] = np.array(values)[..., 0]
    if np.isnan(found[0]).all():
        raise InputError(
            f"{planned.basis.name}: no design of up to {readers.max()} readers reaches the target"
        )
    dims = "cost_readers", "cost_groups"
    grid = xr.Dataset(
        {n: (dims, v) for n, v in zip(names, found, strict=True)},
        dict(zip(dims, (readers, groups), strict=True)),
    )
    best = grid.isel(grid["cost"].argmin(...))
    cheapest = {
        name: best[f"cost_{name}"].item() for name in ("readers", "cases", "prevalence", "groups")
    }
    cheapest["cost"] = best["cost"].item()
    return grid.assign({f"cheapest_{name}": value for name, value in cheapest.items()})
