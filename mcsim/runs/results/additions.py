"""What a user has added to a result, which must outlast whatever is written in its place."""

import json

import xarray as xr

from mcsim.runs.results.kinds import KIND_ATTRIBUTE
from mcsim.simulation import diagnostics, performance
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.predicting import predicted
from mcsim.simulation.variables import names_of
from mcsim.stats.design import Cell

_OWN_ATTRIBUTES = {
    KIND_ATTRIBUTE,
    "name",
    "config",
    "seed",
    "verdict",
    "figure_of_merit",
    "merit_span",
    "merit_titles",
    "fully_crossed",
    "independent_cases",
    "fingerprint",
    "versions",
    "stream_version",
    "format_version",
}
_OWN_VARIABLES = {
    *Cell._fields,
    "is_difference",
    *names_of(performance.VARIABLES),
    *names_of(predicted.AUC_VARIABLES),
    *names_of(predicted.MERIT_VARIABLES),
    *names_of([predicted.IMPOSSIBLE, predicted.CLUSTERED, predicted.LINKED_MEAN]),
    *predicted.MERIT_MOMENTS.names,
    *names_of(diagnostics.VARIABLES),
    *names_of(variable for measurement in MEASUREMENTS for variable in measurement.variables),
}


def _added_attributes(result: xr.Dataset) -> dict[str, object]:
    added = {name: value for name, value in result.attrs.items() if name not in _OWN_ATTRIBUTES}
    configured_name = json.loads(result.attrs.get("config", "{}")).get("name")
    if result.attrs.get("name", configured_name) != configured_name:
        added["name"] = result.attrs["name"]
    return added


def additions(result: xr.Dataset) -> list[str]:
    """Each variable and attribute that mcsim did not make, as a message names it."""
    own = _OWN_VARIABLES | set(result.dims)
    found = [f"variable '{name}'" for name in result.variables if name not in own]
    found += [f"attribute '{name}'" for name in _added_attributes(result)]
    for name, variable in result.variables.items():
        found += [f"attribute '{key}' of '{name}'" for key in variable.attrs]
    return found


def keep_attributes(earlier: xr.Dataset, result: xr.Dataset) -> None:
    """Give the result the attributes that the user put on the earlier one and its variables."""
    result.attrs |= _added_attributes(earlier)
    for name in earlier.variables.keys() & result.variables.keys():
        result.variables[name].attrs |= earlier.variables[name].attrs
