"""The table of a planned study: its power or width, and the cases that it needs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.planning.aims import NoEffect, stated_hypotheses
from mcsim.planning.basis import Basis
from mcsim.planning.cheapest import (
    PREVALENCES,
    cheapest_design,
    cost_items,
    price,
    searches_prevalence,
    with_cheapest_row,
)
from mcsim.planning.checker import Checker
from mcsim.planning.choices import planned_study
from mcsim.planning.detectable import EffectSearch, middle_size, rounded_up
from mcsim.planning.plan_attrs import plan_attrs
from mcsim.planning.planned import Planned
from mcsim.planning.planned_design import with_implied_sizes
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.sizing import Sizing
from mcsim.stats.theory.terms import SEVEN

_READERS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
_CASES = (20, 50, 100, 150, 200, 300, 500, 1000)
_RANGE = {"low": 0.1, "high": 0.9}
_MOST_SUGGESTED_READERS = 50
_BY_SIZE = "n_readers", "n_cases"


def sized(basis: Basis, request: SizeRequest) -> Sizing:
    """The sizing. Given sizes and no effect, it has the effects that those can detect."""
    hypotheses = stated_hypotheses(basis, request)
    request = with_implied_sizes(basis, request, hypotheses)
    if hypotheses.fixed_cases:
        _refuse_with_fixed_cases(request)
    try:
        planned = planned_study(basis, request)
    except NoEffect:
        if not request.asks_detectable_effect:
            raise
        return _at_detectable_effect(basis, request)
    sizing = _tabulated_plan(planned, request)
    # The source has an effect of its own. Others are tried too, unless that is slow and unasked.
    has_effect = any(aim.effect for aim in planned.aims.values())
    if has_effect and request.asks_detectable_effect and (basis.is_quickly_moved or request.power):
        sizing.update(_detectable_effects(EffectSearch(basis, request), request))
    return sizing


def _refuse_with_fixed_cases(request: SizeRequest) -> None:
    fixed_cases = keyword("fixed_cases")
    if request.cost:
        raise InputError(
            f"with {fixed_cases} only the readers can be chosen, and the fewest are the cheapest; "
            f"leave out {keyword('cost')}"
        )
    if request.simulate:
        raise InputError(
            f"{keyword('simulate')} cannot check a plan with {fixed_cases}, since each simulated "
            "study would have other cases, and so another true effect; leave it out"
        )


def _detectable_effects(search: EffectSearch, request: SizeRequest) -> dict[str, Any]:
    readers, cases = _sizes(search.example, request)
    found = {"detectable_effect": search.smallest(readers, cases, None)}
    if search.example.basis.is_pilot:
        for (end, quantile), outer in zip(_RANGE.items(), (np.fmin, np.maximum), strict=True):
            at_end = search.smallest(readers, cases, quantile)
            found[f"detectable_effect_{end}"] = outer(at_end, found["detectable_effect"])
    return {name: (_BY_SIZE, values) for name, values in found.items()}


def _at_detectable_effect(basis: Basis, request: SizeRequest) -> Sizing:
    """The sizing for the effect that the middle one of the given sizes can detect."""
    search = EffectSearch(basis, request)
    found = _detectable_effects(search, request)
    _, effects = found["detectable_effect"]
    readers, cases = _sizes(search.example, request)
    if np.isnan(effects).all():
        search.refuse_for_margins(readers, cases)
    row, column = middle_size(basis.name, effects)
    given = {int(readers[row]): int(cases[column])}
    sizing = _tabulated_plan(search.plan_at(rounded_up(effects[row, column])), request, given)
    sizing.update(found)
    sizing.attrs |= {"given_readers": int(readers[row]), "given_cases": int(cases[column])}
    return sizing


def _sizes(planned: Planned, request: SizeRequest) -> tuple[np.ndarray, np.ndarray]:
    """The readers and the cases to tabulate."""
    readers = _tabulated("readers", request.readers, _READERS, planned.least.n_readers)
    least_cases = int(np.max(planned.least_total(readers)))
    if not planned.design_for(int(readers.max())).crossed:
        compared = readers.max(), "readers of a design that is not crossed", limits.PAIRED_ROWS
        if fault := limits.excess(compared):
            raise InputError(f"{keyword('readers')}: {fault}")
    return readers, _tabulated("cases", request.cases, _CASES, least_cases)


def _tabulated_plan(
    planned: Planned, request: SizeRequest, given: dict[int, int] | None = None
) -> Sizing:
    """With prices, it is for the groups and the prevalence of the cheapest design.

    `given` has the cases for some number of readers, if the plan's effect was found from those.
    """
    readers, cases = _sizes(planned, request)
    if request.simulate and not planned.can_be_simulated:
        lacking = planned.basis.unmodelled
        raise InputError(
            f"{planned.basis.name}: the models that check a plan have no {lacking}, so only the "
            f"formula can size this study; leave out {keyword('simulate')}"
        )
    checker = Checker(request.simulate)
    extras = xr.Dataset()
    if request.cost:
        planned, cheapest, extras = cheapest_design(planned, request, checker)
        readers = np.union1d(readers[readers >= planned.least.n_readers], cheapest)
        cases = np.unique(cases.clip(planned.least_cases))
    if planned.test.fixed_cases:
        extras = _readers_needed(planned, cases)
        if not given:
            readers = np.union1d(readers, extras["readers_needed"].dropna("n_cases").astype(int))
        by_readers = _among_fixed_cases(planned, readers, cases)
    else:
        by_readers = _needs(planned, readers, checker, given or {})
    if not planned.basis.has_truths:
        del by_readers["n0_needed"], by_readers["n1_needed"]
    attrs = plan_attrs(planned) | {"simulate": int(request.simulate)}
    if np.isnan(by_readers.get("formula_cases", by_readers["cases_needed"])).all():
        attrs["more_readers"] = json.dumps(_with_more_readers(planned))
    if not planned.can_be_simulated:
        sizes = zip(readers.tolist(), by_readers["cases_needed"], strict=True)
        rough = [count for count, total in sizes if planned.is_beyond_formula(count, total)]
        attrs["rough_readers"] = json.dumps(rough)
    if request.cost:
        needed = by_readers["cases_needed"]
        by_readers["cost_needed"] = price(planned, request.cost, readers, needed)
        extras = with_cheapest_row(extras, planned, pd.DataFrame(by_readers, readers))
        attrs["cost_items"] = json.dumps(cost_items(planned, request.cost, extras))
        searched = PREVALENCES[[0, -1]].tolist() if searches_prevalence(planned, request) else []
        attrs["cost_prevalences"] = json.dumps(searched)

    column = readers[:, None]
    first, *others = planned.basis.endpoints
    by_size = {
        "variance": planned.outlook(first, column, cases).variance.whole,
        "width": planned.width(column, cases),
    }
    if planned.has_power:
        by_size["power"] = planned.power(column, cases)
    if planned.has_power and others:
        needed = by_readers["cases_needed"]
        for endpoint in planned.basis.endpoints:
            name = f"power_{endpoint.estimand.kind}"
            by_size[name] = planned.power_of(endpoint, column, cases)
            at_need = planned.power_of(endpoint, readers, np.nan_to_num(needed))
            by_readers[f"{name}_at_need"] = np.where(np.isnan(needed), np.nan, at_need)
    variables = {
        **{name: (_BY_SIZE, values) for name, values in by_size.items()},
        **{name: ("n_readers", values) for name, values in by_readers.items()},
        "alpha": ("alpha_term", first.alpha(planned.basis.readings).clip(0)),
    }
    coords = {"n_readers": readers, "n_cases": cases, "alpha_term": np.arange(len(SEVEN)) + 1}
    sizing = Sizing(variables, coords, attrs)
    sizing.update(extras)
    return sizing


def _with_more_readers(planned: Planned) -> list[int]:
    """Where no tabulated readers are enough: the fewest who are, more readers, and their cases.

    The fewest would need next to unlimited cases, so the size is given for half as many again.
    """
    if planned.test.fixed_cases or planned.basis.has_lone_reader:
        return []
    fewest = planned.fewest_readers(most=_MOST_SUGGESTED_READERS)
    if np.isnan(fewest):
        return []
    more = int(fewest + fewest // 2)
    cases = planned.fewest_cases(np.array([more])).item()
    if np.isnan(cases) or planned.is_beyond_formula(more, cases):
        return []
    return [int(fewest), more, int(cases)]


def _readers_needed(planned: Planned, cases: np.ndarray) -> xr.Dataset:
    """For each number of fixed cases, with the range that a pilot allows."""

    def fewest(quantile: float | None) -> np.ndarray:
        return np.array([replace(planned, quantile=quantile).fewest_readers(n) for n in cases])

    needed = fewest(None)
    found = {"readers_needed": needed}
    if planned.basis.is_pilot:
        found["readers_needed_low"] = np.fmin(fewest(_RANGE["low"]), needed)
        found["readers_needed_high"] = np.maximum(fewest(_RANGE["high"]), needed)
    return xr.Dataset({name: ("n_cases", values) for name, values in found.items()})


def _among_fixed_cases(
    planned: Planned, readers: np.ndarray, cases: np.ndarray
) -> dict[str, np.ndarray]:
    """The variables along readers, where only the given numbers of cases can be had."""
    goodness = planned.goodness(readers[:, None], cases)
    is_enough = goodness >= planned.least_goodness
    needed = np.where(is_enough.any(axis=1), cases[is_enough.argmax(axis=1)], np.nan)
    absent, present = planned.split(needed)
    return {
        "cases_needed": needed,
        "best": np.abs(goodness.max(axis=1)),
        "n0_needed": absent,
        "n1_needed": present,
        "test": planned.test_names(readers, needed),
    }


def _tabulated(name: str, given: list[int] | None, usual: Sequence[int], least: int) -> np.ndarray:
    """The readers or the cases to tabulate. Usual ones that are too few are left out."""
    sizes = given or [size for size in usual if size >= least] or [least, 2 * least]
    if sizes[0] < least:
        raise InputError(
            f"{keyword(name)}: must be at least {least} for this design, not {sizes[0]}"
        )
    return np.array(sizes)


def _needs(
    planned: Planned, readers: np.ndarray, checker: Checker, given: dict[int, int]
) -> dict[str, np.ndarray]:
    """The variables along readers."""
    by_formula = planned.fewest_cases(readers)
    for n_readers, total in given.items():
        by_formula[readers == n_readers] = total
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
        ends = [replace(planned, quantile=quantile) for quantile in _RANGE.values()]
        low, high = (end.fewest_cases(readers, targets) for end in ends)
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
