"""The cheapest readers, cases, prevalence and groups that reach the target."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.planning.checker import Checker
from mcsim.planning.planned import Planned
from mcsim.planning.size_request import Prices, SizeRequest

_READERS = np.array([*range(3, 21), *range(22, 41, 2), 45, 50])
_MOST_GROUPS = 6
_MOST_CHECKED = 6
PREVALENCES = np.arange(2, 19) / 20
_MANY_CASES = 10**6  # at which the rounding of their split is negligible
_CASES_IF_OUT_OF_REACH = 1000


def _quantities(planned: Planned, n_readers: Any, total: Any) -> dict[str, Any]:
    """How many there are of each thing that has one of the `Prices`."""
    _, present = planned.split(total)
    reads = planned.reads(n_readers, total)
    return {"reader": n_readers, "case": total, "present": present, "read": reads}


def price(planned: Planned, prices: Prices, n_readers: Any, total: Any) -> Any:
    """What a study of this size costs."""
    quantities = _quantities(planned, n_readers, total)
    return sum(getattr(prices, name) * quantity for name, quantity in quantities.items())


def cost_items(planned: Planned, prices: Prices, cheapest: xr.Dataset) -> dict[str, list[float]]:
    """For each thing with a price: how many the cheapest design has, and the price of one."""
    sizes = cheapest["cheapest_readers"].item(), cheapest["cheapest_cases"].item()
    return {
        name: [float(quantity), getattr(prices, name)]
        for name, quantity in _quantities(planned, *sizes).items()
        if getattr(prices, name)
    }


def searches_prevalence(planned: Planned, request: SizeRequest) -> bool:
    """An effect in a merit that depends on the prevalence would be another effect at each one."""
    is_kept = request.prevalence is not None or planned.basis.depends_on_prevalence
    return not is_kept and 0 < planned.prevalence < 1


def _best_prevalence(planned: Planned, prices: Prices, readers: np.ndarray) -> np.ndarray:
    """[readers, 1]: the prevalence that does best for what the cases cost at the planned one."""
    column = readers[:, None]

    def cost_of_many_cases(option: Planned) -> np.ndarray:
        return price(option, prices, column, _MANY_CASES) - price(option, prices, column, 0)

    needed = np.nan_to_num(planned.fewest_cases(readers), nan=_CASES_IF_OUT_OF_REACH)[:, None]
    varied = replace(planned, prevalence=PREVALENCES)
    affordable = needed * cost_of_many_cases(planned) / cost_of_many_cases(varied)
    return PREVALENCES[varied.goodness(column, affordable).argmax(axis=1), None]


def _costs(planned: Planned, request: SizeRequest) -> xr.Dataset:
    """Over readers and groups: the least cost of each, with its cases and prevalence."""
    prices = request.cost
    assert prices is not None
    if not (prices.case or prices.read) or not (prices.reader or prices.read):
        raise InputError(
            f"{keyword('cost')} must give both readers and cases a price, of their own or by the "
            "read"
        )
    readers = np.array(request.readers or _READERS)
    has_set_groups = planned.design.crossover or planned.design.like or planned.basis.has_own_cases
    keeps_groups = request.groups or has_set_groups
    groups = [planned.design.groups] if keeps_groups else list(range(1, _MOST_GROUPS + 1))
    costs, cases, prevalences = np.full((3, len(readers), len(groups)), np.nan)
    for column, count in enumerate(groups):
        option = planned.with_groups(count)
        least_readers, *_ = option.design.least_sizes(len(planned.basis.modalities))
        if count > 1 and not keeps_groups:  # groups that were not asked for have two readers each
            least_readers *= 2
        rows = readers >= max(option.least.n_readers, least_readers)
        if not rows.any():
            continue
        if searches_prevalence(planned, request):
            option = replace(option, prevalence=_best_prevalence(option, prices, readers[rows]))
        totals = option.fewest_cases(readers[rows])[:, None]
        costs[rows, column] = price(option, prices, readers[rows, None], totals).ravel()
        cases[rows, column] = totals.ravel()
        prevalences[rows, column] = np.where(np.isnan(totals), np.nan, option.prevalence).ravel()
    coords = {"cost_readers": readers, "cost_groups": groups}
    found = {"cost": costs, "cost_cases": cases, "cost_prevalence": prevalences}
    return xr.Dataset({name: (tuple(coords), values) for name, values in found.items()}, coords)


def _as_planned(planned: Planned, cell: xr.Dataset) -> Planned:
    grouped = planned.with_groups(cell["cost_groups"].item())
    return replace(grouped, prevalence=cell["cost_prevalence"].item())


def cheapest_design(
    planned: Planned, request: SizeRequest, checker: Checker
) -> tuple[Planned, int, xr.Dataset]:
    """The plan with the cheapest groups and prevalence, its readers, and the costs of all.

    The cheapest is checked by simulation where that is wanted. If that makes it dearer than
    another, the other is checked in turn.
    """
    assert request.cost is not None
    grid = _costs(planned, request)
    is_checked = xr.full_like(grid["cost"], False, dtype=bool)
    while grid["cost"].count() and is_checked.sum() < _MOST_CHECKED:
        place = grid["cost"].argmin(...)
        if is_checked[place]:
            break
        cell = grid[place]
        option = _as_planned(planned, cell)
        readers = cell["cost_readers"].item()
        (row,) = checker.rows(option, [readers], [cell["cost_cases"].item()])
        total = row["cases_needed"]
        grid["cost_cases"][place] = total
        grid["cost"][place] = price(option, request.cost, readers, total)
        is_checked[place] = True
    costs = grid["cost"].where(is_checked)
    if not costs.count():
        how = " in simulation" if is_checked.any() else ""
        raise InputError(
            f"{planned.basis.name}: no design of up to {grid['cost_readers'].max().item()} readers "
            f"reaches the target{how}"
        )
    best = grid[costs.argmin(...)]
    return _as_planned(planned, best), best["cost_readers"].item(), grid


def with_cheapest_row(grid: xr.Dataset, planned: Planned, rows: pd.DataFrame) -> xr.Dataset:
    """The costs, with the cheapest of the tabulated rows added as the `cheapest_` variables.

    It is chosen last, since simulation may have changed any of those rows.
    """
    readers = rows["cost_needed"].idxmin()
    row = rows.loc[readers]
    cheapest = {
        "readers": readers,
        "cases": row["cases_needed"],
        "prevalence": planned.prevalence,
        "groups": planned.groups(readers),
        "cost": row["cost_needed"],
    }
    cheapest |= row.filter(regex="^simulated").dropna().to_dict()
    if readers in grid["cost_readers"]:
        place = {"cost_readers": readers, "cost_groups": planned.design.groups}
        grid["cost"].loc[place] = row["cost_needed"]
        grid["cost_cases"].loc[place] = row["cases_needed"]
        grid["cost_prevalence"].loc[place] = planned.prevalence
    return grid.assign({f"cheapest_{name}": value for name, value in cheapest.items()})
