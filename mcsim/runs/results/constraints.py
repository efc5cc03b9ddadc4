"""Whether a result keeps the constraints and bounds of Eqs. 64–74, and the sharper ones."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from mcsim.runs.results.kinds import EXPERIMENT, RESULTS, kind_of, require
from mcsim.simulation import performance
from mcsim.simulation.predicting import predicted

_ERRORS_ALLOWED = 5
_ROUNDING = 1e-12


class Bounded(NamedTuple):
    """A quantity that theory puts between 0 and an upper limit."""

    value: xr.DataArray
    se: xr.DataArray
    limit: xr.DataArray


def bounded_quantities(result: xr.Dataset) -> dict[str, Bounded]:
    """The quantity of each constraint and bound, by its name."""
    simulated = performance.VARIABLES if kind_of(result) is EXPERIMENT else ()
    require(result, *RESULTS, needs=(*predicted.AUC_VARIABLES, *simulated))
    constraints = result[["constraint_value", "constraint_se", "constraint_limit"]]
    found = {}
    for name in result["constraint"].values:
        one = constraints.sel(constraint=name, drop=True)
        found[str(name)] = Bounded(
            one["constraint_value"], one["constraint_se"], one["constraint_limit"]
        )
    if result.attrs["independent_cases"]:  # which the bounds assume
        found |= _bounds_on_parts(result) | _bounds_on_variance(result)
    return found


def _bounds_on_parts(result: xr.Dataset) -> dict[str, Bounded]:
    case_terms = result["predicted_component"].sel(component="case", drop=True)
    case_se = result["predicted_component_se"].sel(component="case", drop=True)
    reader_terms = result["ten_term"] - case_terms
    reader_se = result["ten_term_se"] + case_se
    return {
        "Eq. 68: case terms": Bounded(case_terms, case_se, result["case_bound"]),
        "Eq. 73: reader terms": Bounded(reader_terms, reader_se, result["reader_bound"]),
    }


def _bounds_on_variance(result: xr.Dataset) -> dict[str, Bounded]:
    """They are held against the simulated variance, or else against the predicted one."""
    if "variance" in result:
        variance = result["variance"]
        se = result["variance_se"] + variance / result["replicates"]
    else:
        variance = result["ten_term"]
        se = result["ten_term_se"]
    return {
        "Eq. 74: variance": Bounded(variance, se, result["paper_bound"]),
        "sharp bound: variance": Bounded(variance, se + result["mu_se"], result["sharp_bound"]),
    }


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
        allowance = _ERRORS_ALLOWED * se + _ROUNDING
        if np.any((value < -allowance) | (value > limit + allowance)):
            broken.append(name)
    return broken
