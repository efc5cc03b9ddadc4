"""The table of a planned study: its power or width, and the cases that it needs."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common import limits
from mcsim.common.wording import joined
from mcsim.errors import InputError, keyword
from mcsim.planning.basis import Endpoint
from mcsim.planning.cheapest import cheapest_design, price, with_cheapest_row
from mcsim.planning.checker import Checker
from mcsim.planning.planned import Planned
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.sizing import Sizing
from mcsim.stats.theory.terms import SEVEN

_READERS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
_CASES = (20, 50, 100, 150, 200, 300, 500, 1000)
_RANGE = 0.1, 0.9
_DECIMALS = 3  # of an estimand that lies between 0 and 1


def sized(planned: Planned, request: SizeRequest) -> Sizing:
    """The sizing. With prices, it is for the groups and the prevalence of the cheapest design."""
    readers = _tabulated("readers", request.readers, _READERS, planned.least.n_readers)
    cases = _tabulated("cases", request.cases, _CASES, planned.least_cases)
    if not planned.design.crossed:
        compared = readers.max(), "readers of a design that is not crossed", limits.PAIRED_ROWS
        if fault := limits.excess(compared):
            raise InputError(f"{keyword('readers')}: {fault}")
    checker = Checker(request.simulate)
    costs = xr.Dataset()
    if request.cost:
        planned, cheapest, costs = cheapest_design(planned, request, checker)
        readers = np.union1d(readers[readers >= planned.least.n_readers], cheapest)
        cases = np.unique(cases.clip(planned.least_cases))
    by_readers = _needs(planned, readers, checker)
    if request.cost:
        needed = by_readers["cases_needed"]
        by_readers["cost_needed"] = price(planned, request.cost, readers, needed)
        costs = with_cheapest_row(costs, planned, pd.DataFrame(by_readers, readers))

    column = readers[:, None]
    first = planned.basis.endpoints[0]
    by_size = {
        "variance": planned.outlook(first, column, cases).variance.whole,
        "width": planned.width(column, cases),
    }
    if planned.effect or planned.test.margin:
        by_size["power"] = planned.power(column, cases)
    variables = {
        **{name: (("n_readers", "n_cases"), values) for name, values in by_size.items()},
        **{name: ("n_readers", values) for name, values in by_readers.items()},
        "alpha": ("alpha_term", first.alpha(planned.basis.readings).clip(0)),
    }
    coords = {"n_readers": readers, "n_cases": cases, "alpha_term": np.arange(len(SEVEN)) + 1}
    sizing = Sizing(variables, coords, _attrs(planned) | {"simulate": int(request.simulate)})
    sizing.update(costs)
    return sizing


def _tabulated(name: str, given: list[int] | None, usual: Sequence[int], least: int) -> np.ndarray:
    """The readers or the cases to tabulate. Usual ones that are too few are left out."""
    sizes = given or [size for size in usual if size >= least] or [least, 2 * least]
    if sizes[0] < least:
        raise InputError(
            f"{keyword(name)}: must be at least {least} for this design, not {sizes[0]}"
        )
    return np.array(sizes)


def _needs(planned: Planned, readers: np.ndarray, checker: Checker) -> dict[str, np.ndarray]:
    """The variables along readers."""
    by_formula = planned.fewest_cases(readers)
    found = {"cases_needed": by_formula, "best": np.abs(planned.best(readers))}
    targets = np.full(len(readers), planned.target)
    sizes = zip(readers.tolist(), by_formula, strict=True)
    if any(checker.wants(planned, n_readers, total) for n_readers, total in sizes):
        found |= _simulated(planned, readers, by_formula, checker)
        is_lost = np.isnan(found["cases_needed"]) & np.isfinite(by_formula)
        found["best"] = np.where(is_lost, found[f"simulated_{planned.measure}"], found["best"])
        # Where simulation set the size, its range is for what the formula gives at that size.
        is_moved = np.abs(found["cases_needed"] - by_formula) > 0
        targets[is_moved] = found[f"formula_{planned.measure}"][is_moved]
    needed = found["cases_needed"]
    found["n0_needed"], found["n1_needed"] = planned.split(needed)
    if planned.basis.is_pilot:
        low, high = (replace(planned, quantile=q).fewest_cases(readers, targets) for q in _RANGE)
        found["cases_needed_low"] = np.fmin(low, needed)
        found["cases_needed_high"] = np.maximum(high, needed)
    found["test"] = planned.test_names(readers, needed)
    return found


def _simulated(
    planned: Planned, readers: np.ndarray, totals: np.ndarray, checker: Checker
) -> dict[str, np.ndarray]:
    """The variables that simulation adds or changes. They are NaN where it was not wanted."""
    rows = checker.rows(planned, readers.tolist(), totals)
    names = max(rows, key=len)
    found = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    needed = found["cases_needed"]
    formula = np.abs(planned.goodness(readers, np.nan_to_num(needed)))
    found["formula_cases"] = totals
    found[f"formula_{planned.measure}"] = np.where(np.isnan(needed), np.nan, formula)
    return found


def _label(endpoint: Endpoint) -> str:
    """The estimand's name, with its parameters. A threshold is the source's and not its own."""
    estimand = endpoint.estimand
    if estimand.has_threshold:
        return estimand.label
    return estimand.full_label


def _definition(endpoint: Endpoint) -> str:
    """The estimand as a protocol names it, with the works that define it."""
    estimand = endpoint.estimand
    name = f"empirical {_label(endpoint)}" if estimand.is_empirical else _label(endpoint)
    return f"{name}, as in {joined([*estimand.sources])}" if estimand.sources else name


def _decimals(endpoint: Endpoint) -> int:
    """How many decimals its values and widths are shown with."""
    extent = endpoint.span
    if math.isinf(extent):
        extent = np.abs([endpoint.moments.means, endpoint.planned.means]).max() or 1
    return max(_DECIMALS - math.floor(math.log10(extent)), 0)


def _attrs(planned: Planned) -> dict[str, Any]:
    basis = planned.basis
    test = planned.test
    zeroed = sorted({name for endpoint in basis.endpoints for name in endpoint.zeroed})
    true_values = {_label(own): own.planned.means.tolist() for own in basis.endpoints}
    return {
        "name": basis.name,
        "contrast": " - ".join(basis.modalities),
        "modalities": json.dumps(basis.modalities),
        "endpoint": joined([*true_values]),
        "definition": joined([_definition(own) for own in basis.endpoints]),
        "decimals": _decimals(basis.endpoints[0]),
        "true_values": json.dumps(true_values),
        "either_way": int(planned.is_either_way),
        "method": test.method_label,
        "single_test": planned.single_test_name(),
        "measure": planned.measure,
        "target": planned.target,
        "effect": planned.effect,
        "margin": test.margin or 0.0,
        "fixed_readers": int(test.fixed_readers),
        "algorithm": planned.design.algorithm or "",
        "level": test.alpha,
        "design": planned.design.description,
        "is_crossed": int(planned.design.crossed),
        "groups": planned.design.groups,
        "prevalence": planned.prevalence,
        "depends_on_prevalence": int(basis.depends_on_prevalence),
        "readings": basis.readings,
        "per_patient": float(basis.patient_size),
        "zeroed": ", ".join(zeroed),
        "assumed": json.dumps(basis.assumed),
        "origin": basis.origin,
        "account": json.dumps(basis.account),
        "checksums": json.dumps(basis.checksums),
    }
