"""The table of a planned study: its power or width, and the cases that it needs."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.planning.cheapest import cheapest_design, price, with_cheapest_row
from mcsim.planning.checker import Checker
from mcsim.planning.planned import Planned
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.sizing import Sizing

_READERS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
_CASES = (20, 50, 100, 150, 200, 300, 500, 1000)
_RANGE = 0.1, 0.9


def _sizes(planned: Planned, request: SizeRequest) -> tuple[np.ndarray, np.ndarray]:
    """The readers and the cases to tabulate. Usual ones that are too few are left out."""
    least_readers, *least_cases = planned.least_sizes
    chosen = []
    for name, least, usual in (
        ("readers", least_readers, _READERS),
        ("cases", sum(least_cases), _CASES),
    ):
        sizes = getattr(request, name) or [n for n in usual if n >= least] or [least, 2 * least]
        if sizes[0] < least:
            raise InputError(
                f"{keyword(name)}: must be at least {least} for this design, not {sizes[0]}"
            )
        chosen.append(np.array(sizes))
    compared = 0 if planned.design.crossed else chosen[0][-1]
    if fault := limits.excess(
        (compared, "readers of a design that is not crossed", limits.PAIRED_ROWS)
    ):
        raise InputError(f"{keyword('readers')}: {fault}")
    return chosen[0], chosen[1]


def sized(planned: Planned, request: SizeRequest) -> Sizing:
    """With prices, every table is for the groups and the prevalence of the cheapest design."""
    readers, cases = _sizes(planned, request)
    check = Checker(request.simulate)
    grid = xr.Dataset()
    if request.cost:
        planned, cheapest, grid = cheapest_design(planned, request, check)
        readers = np.union1d(readers[readers >= planned.least_sizes[0]], cheapest)
        cases = np.unique(cases.clip(sum(planned.least_sizes[1:])))
    column = readers[:, None]
    first = planned.basis.endpoints[0]
    by_readers = _needs(planned, readers, check)
    if request.cost:
        by_readers["cost_needed"] = price(
            planned, request.cost, readers, by_readers["cases_needed"]
        )
        grid = with_cheapest_row(grid, planned, pd.DataFrame(by_readers, readers))
    by_size = {
        "variance": planned.outlook(first, column, cases).variance.whole,
        "width": planned.width(column, cases),
    }
    if planned.effect or planned.margin:
        by_size["power"] = planned.power(column, cases)
    variables = {
        **{name: (("n_readers", "n_cases"), values) for name, values in by_size.items()},
        **{name: ("n_readers", values) for name, values in by_readers.items()},
        "alpha": ("alpha_term", first.alpha(planned.basis.readings).clip(0)),
    }
    coords = {"n_readers": readers, "n_cases": cases, "alpha_term": np.arange(1, 8)}
    sizing = Sizing(variables, coords, _attrs(planned) | {"simulate": int(request.simulate)})
    sizing.update(grid)
    return sizing


def _needs(planned: Planned, readers: np.ndarray, check: Checker) -> dict[str, np.ndarray]:
    """The variables along readers."""
    found = {"cases_needed": planned.fewest_cases(readers), "best": np.abs(planned.best(readers))}
    targets = np.full(len(readers), planned.target)
    if any(
        map(partial(check.wants, planned), readers.tolist(), found["cases_needed"], strict=True)
    ):
        found |= _simulated(planned, readers, found["cases_needed"], check)
        measure = "width" if planned.for_width else "power"
        is_lost = np.isnan(found["cases_needed"]) & np.isfinite(found["formula_cases"])
        found["best"] = np.where(is_lost, found[f"simulated_{measure}"], found["best"])
        is_moved = np.abs(found["cases_needed"] - found["formula_cases"]) > 0
        targets[is_moved] = found[f"formula_{measure}"][is_moved]
    needed = found["cases_needed"]
    found["n0_needed"], found["n1_needed"] = planned.split(needed)
    if planned.basis.endpoints[0].plausible is not None:
        low, high = (replace(planned, quantile=q).fewest_cases(readers, targets) for q in _RANGE)
        found["cases_needed_low"] = np.fmin(low, needed)
        found["cases_needed_high"] = np.maximum(high, needed)
    return found | {"test": np.array([*map(planned.test, readers.tolist(), needed, strict=True)])}


def _simulated(
    planned: Planned, readers: np.ndarray, totals: np.ndarray, check: Checker
) -> dict[str, np.ndarray]:
    rows = check.rows(planned, readers.tolist(), totals)
    found = {name: np.array([row.get(name, np.nan) for row in rows]) for name in max(rows, key=len)}
    needed = found["cases_needed"]
    formula = np.abs(planned.merit(readers, np.nan_to_num(needed)))
    name = "formula_width" if planned.for_width else "formula_power"
    return found | {"formula_cases": totals, name: np.where(np.isnan(needed), np.nan, formula)}


def _attrs(planned: Planned) -> dict[str, Any]:
    basis = planned.basis
    zeroed = sorted({index for endpoint in basis.endpoints for index in endpoint.zeroed})
    return {
        "name": basis.name,
        "contrast": " - ".join(basis.modalities),
        "modalities": json.dumps(basis.modalities),
        "endpoint": " and ".join(endpoint.label for endpoint in basis.endpoints),
        "true_values": json.dumps({e.label: e.planned.means.tolist() for e in basis.endpoints}),
        "either_way": int(planned.is_either_way),
        "method": planned.method,
        "measure": "width" if planned.for_width else "power",
        "target": planned.target,
        "effect": planned.effect,
        "margin": planned.margin or 0.0,
        "fixed_readers": int(planned.fixed_readers),
        "algorithm": planned.design.algorithm or "",
        "level": planned.level,
        "design": planned.design.description,
        "groups": planned.design.groups,
        "prevalence": planned.prevalence,
        "readings": basis.readings,
        "per_patient": float(max(basis.per_patient, *basis.cases_a_patient)),
        "zeroed": ", ".join(f"α{index + 1}" for index in zeroed),
        "assumed": json.dumps(basis.assumed),
        "origin": basis.origin,
        "account": json.dumps(basis.account),
        "checksums": json.dumps(basis.checksums),
    }
