"""The table of a planned study: its power or width, and the cases that it needs."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from mcsim.common import limits
from mcsim.errors import InputError, keyword
from mcsim.planning.cheapest import costs, price
from mcsim.planning.planned import Planned
from mcsim.planning.request import SizeRequest
from mcsim.planning.result import Sizing

_READERS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
_CASES = (20, 50, 100, 150, 200, 300, 500, 1000)
_RANGE = {"cases_needed_low": 0.1, "cases_needed_high": 0.9}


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
    (readers, cases), basis = _sizes(planned, request), planned.basis
    column, first = readers[:, None], basis.endpoints[0]
    by_readers = {"cases_needed": planned.fewest_cases(readers)}
    if request.simulate:
        by_readers |= _simulated(planned, readers, by_readers["cases_needed"])
    by_readers["n0_needed"], by_readers["n1_needed"] = planned.split(by_readers["cases_needed"])
    if first.plausible is not None:
        by_readers |= {
            name: replace(planned, quantile=q).fewest_cases(readers) for name, q in _RANGE.items()
        }
    by_readers["best"] = np.abs(planned.merit(column, planned.searched).max(axis=1))
    by_size = {
        "variance": planned.outlook(first, column, cases).variance.whole,
        "width": planned.width(column, cases),
    }
    if planned.effect or planned.margin:
        by_size["power"] = planned.power(column, cases)
    variables = {
        **{name: (("n_readers", "n_cases"), values) for name, values in by_size.items()},
        **{name: ("n_readers", values) for name, values in by_readers.items()},
        "alpha": ("alpha_term", first.alpha(basis.readings).clip(0)),
    }
    coords = {"n_readers": readers, "n_cases": cases, "alpha_term": np.arange(1, 8)}
    sizing = Sizing(variables, coords, _attrs(planned))
    if request.cost:
        sizing.update(_with_check(planned, request, costs(planned, request)))
        cheapest = planned.with_groups(sizing["cheapest_groups"].item())
        sizing.attrs["cheapest_design"] = cheapest.design.description
    return sizing.assign_attrs(report=str(sizing))


def _simulated(planned: Planned, readers: np.ndarray, totals: np.ndarray) -> dict[str, np.ndarray]:
    from mcsim.execution.progress import progress_bar  # the engine, which a formula does without
    from mcsim.planning.checking import checked

    rows = []
    with progress_bar(len(readers), len(readers) > 1) as bar:
        for count, total in zip(readers.tolist(), totals, strict=True):
            rows.append(checked(planned, count, total))
            bar.update(1)
    found = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    formula = (
        np.abs(planned.merit(readers, np.nan_to_num(found["cases_needed"])))
        + 0 * found["cases_needed"]
    )
    return found | {
        "formula_cases": totals,
        "formula_width" if planned.for_width else "formula_power": formula,
    }


def _with_check(planned: Planned, request: SizeRequest, grid: xr.Dataset) -> xr.Dataset:
    """The cheapest design is simulated too, which may change its cases."""
    if not request.simulate or request.cost is None:
        return grid
    readers = grid["cheapest_readers"].item()
    best = replace(
        planned.with_groups(grid["cheapest_groups"].item()),
        prevalence=grid["cheapest_prevalence"].item(),
    )
    found = _simulated(best, np.array([readers]), grid["cheapest_cases"].values.ravel())
    total = found["cases_needed"].item()
    simulated = {
        f"cheapest_{name}": value.item()
        for name, value in found.items()
        if name.startswith("simulated")
    }
    cost = price(best, request.cost, readers, total)
    return grid.assign(simulated | {"cheapest_cases": total, "cheapest_cost": cost})


def _attrs(planned: Planned) -> dict[str, Any]:
    basis = planned.basis
    zeroed = sorted({index for endpoint in basis.endpoints for index in endpoint.zeroed})
    return {
        "name": basis.name,
        "contrast": " - ".join(basis.modalities),
        "modalities": json.dumps(basis.modalities),
        "endpoint": " and ".join(endpoint.name for endpoint in basis.endpoints).replace(
            "auc", "AUC"
        ),
        "measure": "width" if planned.for_width else "power",
        "target": planned.target,
        "effect": planned.effect,
        "margin": planned.margin or 0.0,
        "fixed_readers": int(planned.fixed_readers),
        "algorithm": planned.design.algorithm or "",
        "level": planned.level,
        "design": planned.design.description,
        "groups": planned.design.groups,
        "prevalence": basis.prevalence,
        "readings": basis.readings,
        "per_patient": float(max(basis.per_patient, *basis.cases_a_patient)),
        "zeroed": ", ".join(f"α{index + 1}" for index in zeroed),
        "assumed": json.dumps(basis.assumed),
        "origin": basis.origin,
        "checksums": json.dumps(basis.checksums),
    }
