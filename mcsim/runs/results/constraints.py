"""Whether a result keeps the constraints and bounds of Eqs. 64–74, and the sharper ones."""

import numpy as np
import xarray as xr

from mcsim.runs.results.kinds import EXPERIMENT, RESULTS, kind_of, require
from mcsim.simulation import performance
from mcsim.simulation.predicting import predicted

_ERRORS_ALLOWED = 5
_ROUNDING = 1e-12


def bounded_quantities(result: xr.Dataset) -> dict[str, tuple[xr.DataArray, ...]]:
    """For each constraint by name: the value, its standard error, and its upper limit."""
    simulated = performance.VARIABLES if kind_of(result) is EXPERIMENT else ()
    require(result, *RESULTS, needs=(*predicted.AUC_VARIABLES, *simulated))
    parts = result[["constraint_value", "constraint_se", "constraint_limit"]]
    found = {
        str(name): tuple(parts.sel(constraint=name, drop=True).values())
        for name in result["constraint"].values
    }
    case = result[["predicted_component", "predicted_component_se"]].sel(
        component="case", drop=True
    )
    case_terms, case_se = case.values()
    total, se = result["ten_term"], result["ten_term_se"]
    if not result.attrs["independent_cases"]:  # which the bounds assume
        return found
    found["Eq. 68: case terms"] = case_terms, case_se, result["case_bound"]
    found["Eq. 73: reader terms"] = total - case_terms, se + case_se, result["reader_bound"]
    if "variance" in result:
        total, se = (
            result["variance"],
            result["variance_se"] + result["variance"] / result["replicates"],
        )
    found["Eq. 74: variance"] = total, se, result["paper_bound"]
    found["sharp bound: variance"] = total, se + result["mu_se"], result["sharp_bound"]
    return found


def broken_constraints(result: xr.Dataset) -> list[str]:
    """Check Eqs. 64–74, and the sharper constraints and bounds.

    Parameters
    ----------
    result : xarray.Dataset
        From `run` or `predict`, of the AUC.

    Returns
    -------
    list of str
        Those whose value is negative, or too high, by over five standard errors.

    Examples
    --------
    >>> mcsim.broken_constraints(result)
    []
    """
    broken = []
    for name, (value, se, limit) in bounded_quantities(result).items():
        margin = _ERRORS_ALLOWED * se + _ROUNDING
        if np.any((value < -margin) | (value > limit + margin)):
            broken.append(name)
    return broken
