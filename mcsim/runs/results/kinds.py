"""The kinds of result, and the one check that a function was given the kind that it needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from mcsim.errors import InputError
from mcsim.simulation import performance
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.predicting import predicted
from mcsim.simulation.variables import FIXED_LABELS, Variable
from mcsim.stats.design import Cell


@dataclass(frozen=True)
class Kind:
    name: str
    """As the kinds of its files are marked, so that they replace only their like."""
    description: str
    marks: tuple[str, ...]
    """The variables or keys by which it is known."""
    attrs: tuple[str, ...] = ()
    whole_dims: tuple[str, ...] = ()
    """Dimensions that must not have been selected away."""


_ATTRS = "name", "seed", "config", "figure_of_merit", "fully_crossed", "independent_cases"
EXPERIMENT = Kind("result", "a result of mcsim.run", ("ten_term", "variance"), _ATTRS)
PREDICTION = Kind("prediction", "a prediction", ("ten_term",), _ATTRS)
SIZING = Kind(
    "sizing", "a sizing", ("cases_needed", "width", "best"), ("measure",), ("n_readers", "n_cases")
)
GALLERY = Kind(
    "gallery",
    "a gallery from mcsim.sample_images",
    ("absent", "present", "template"),
    whole_dims=("observer", "sample", "row", "column"),
)
ANALYSIS = Kind("analysis", "an analysis from mcsim.analyze", ("modalities", "differences"))
TERMS = Kind("terms", "the terms from mcsim.linear_terms", (), whole_dims=("component", "study"))
RESULTS = EXPERIMENT, PREDICTION


def kind_of(data: Any) -> Kind | None:
    if isinstance(data, xr.DataArray):
        return TERMS if "study" in data.dims and data.sizes.get("component") == 4 else None
    if isinstance(data, xr.Dataset):
        kinds = (EXPERIMENT, PREDICTION, SIZING, GALLERY)
        return next((kind for kind in kinds if set(kind.marks) <= set(data.data_vars)), None)
    is_analysis = isinstance(data, Mapping) and hasattr(data, "study")
    return ANALYSIS if is_analysis else None


def _described(data: Any) -> str:
    if kind := kind_of(data):
        return kind.description
    if isinstance(data, xr.DataArray):
        return "a single variable"
    if isinstance(data, xr.Dataset):
        return "a dataset without its variables"
    return "a path; mcsim.load reads a file" if isinstance(data, str) else type(data).__name__


def require(
    data: Any, *kinds: Kind, needs: Iterable[Variable] = (), dims: Iterable[str] = ()
) -> Kind:
    """Refuse all but one of these kinds, with the variables and dimensions that are needed."""
    kind = kind_of(data)
    if kind is None or kind not in kinds:
        expected = " or ".join(kind.description for kind in kinds)
        raise InputError(f"this needs {expected}, not {_described(data)}")
    if kind is ANALYSIS:
        return kind
    if lacking := [name for name in kind.attrs if name not in data.attrs]:
        raise InputError(f"this needs {kind.description} with its attribute '{lacking[0]}'")
    for dim in (*kind.whole_dims, *dims):
        _require_dimension(data, dim)
    if empty := [dim for dim, size in data.sizes.items() if not size and dim != "observer"]:
        raise InputError(f"this needs some values along '{empty[0]}', and the selection has none")
    if kind in RESULTS:
        if sizes := [size for size in Cell._fields if size not in data.coords]:
            raise InputError(f"this needs {kind.description} with its coordinate '{sizes[0]}'")
        require_variables(data, needs)
    return kind


def _require_dimension(data: Any, dim: str) -> None:
    if dim not in data.dims:
        raise InputError(f"this needs the dimension '{dim}'; select with lists to keep it")


def _source_of(variable: Variable, result: xr.Dataset) -> str:
    """What a result must be, to have this variable."""
    for measurement in MEASUREMENTS:
        if variable in measurement.variables:
            return f"a result that was run with `{measurement.key}: true`"
    if variable in performance.VARIABLES:
        return "simulated variances, from mcsim.run"
    if variable not in predicted.VARIANCES and result.attrs.get("figure_of_merit") != "auc":
        return "a result of the AUC, since only the AUC has coefficients"
    return "the whole result"


def require_variables(result: xr.Dataset, variables: Iterable[Variable]) -> None:
    for variable in variables:
        if variable.optional and variable.name not in result:
            continue
        if lacking := [name for name in variable.names if name not in result]:
            raise InputError(
                f"this needs {_source_of(variable, result)}; '{lacking[0]}' is missing"
            )
        for dim in variable.dims:
            if dim in FIXED_LABELS and result.sizes.get(dim) != len(FIXED_LABELS[dim]):
                raise InputError(f"this needs every value of '{dim}', and not a selection")
            if dim == "term" and result.sizes.get(dim) != _terms(result):
                raise InputError("this needs every value of 'term', and not a selection")


def _terms(result: xr.Dataset) -> int:
    return 10 if result.attrs.get("figure_of_merit") == "auc" else 3
