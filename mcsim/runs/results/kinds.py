"""The kinds of result, and the one check that a function was given the kind that it needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import xarray as xr

from mcsim.common.wording import joined
from mcsim.errors import InputError
from mcsim.runs.results.stored_merits import has_expansion
from mcsim.simulation import performance
from mcsim.simulation.measurements import MEASUREMENTS
from mcsim.simulation.predicting import predicted
from mcsim.simulation.variables import FIXED_LABELS, Variable
from mcsim.stats.design import Cell
from mcsim.stats.theory.terms import PART_NAMES, TEN, THREE

KIND_ATTRIBUTE = "mcsim_kind"


@dataclass(frozen=True)
class Kind:
    name: str
    """What it declares itself as. Its files are marked so too, and replace only their like."""
    description: str
    variables: tuple[str, ...] = ()
    """Those that a dataset must still have, to be of this kind."""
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
ANALYSIS = Kind("analysis", "an analysis from mcsim.analyze")
STORED_ANALYSIS = Kind("analysis", "the arrays of an analysis, which mcsim.load opens", ("scores",))
TERMS = Kind("terms", "the terms from mcsim.linear_terms", whole_dims=("component", "study"))
RESULTS = EXPERIMENT, PREDICTION
PRODUCTS = *RESULTS, ANALYSIS, SIZING
"""What `table`, `save`, `load`, `export`, `report` and `plot` all take."""

_OF_DATASETS = EXPERIMENT, PREDICTION, SIZING, GALLERY


def declare(dataset: xr.Dataset, kind: Kind) -> None:
    dataset.attrs[KIND_ATTRIBUTE] = kind.name


def kind_of(data: Any) -> Kind | None:
    """A dataset declares its kind in an attribute, and an analysis in its class."""
    if isinstance(data, xr.Dataset):
        possible = _possible_kinds(data.attrs.get(KIND_ATTRIBUTE))
        return next((kind for kind in possible if set(kind.variables) <= set(data.data_vars)), None)
    if isinstance(data, xr.DataArray):
        is_terms = "study" in data.dims and data.sizes.get("component") == len(PART_NAMES)
        return TERMS if is_terms else None
    return ANALYSIS if getattr(type(data), "kind_name", None) == ANALYSIS.name else None


def _possible_kinds(declared: object) -> Iterable[Kind]:
    if not isinstance(declared, str):
        return _OF_DATASETS  # formats 1 and 2 declare none, so their variables must tell
    if declared == EXPERIMENT.name:
        return RESULTS  # without its simulated variance, a run is still a prediction
    return [kind for kind in (*_OF_DATASETS, STORED_ANALYSIS) if kind.name == declared]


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
        expected = joined([kind.description for kind in kinds], "or")
        raise InputError(f"this needs {expected}, not {_described(data)}")
    if kind is ANALYSIS:
        return kind
    if lacking := [name for name in kind.attrs if name not in data.attrs]:
        raise InputError(f"this needs {kind.description} with its attribute '{lacking[0]}'")
    for dim in (*kind.whole_dims, *dims):
        _require_dimension(data, dim)
    may_be_empty = "observer"  # in the gallery of a model that has none
    if empty := [dim for dim, size in data.sizes.items() if not size and dim != may_be_empty]:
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
    if variable not in predicted.VARIANCES and not has_expansion(result):
        return "a result of the AUC, since only the AUC has coefficients"
    return "the whole result"


def require_variables(result: xr.Dataset, variables: Iterable[Variable]) -> None:
    lengths = {dim: len(labels) for dim, labels in FIXED_LABELS.items()}
    lengths["term"] = len(TEN if has_expansion(result) else THREE)
    for variable in variables:
        if variable.optional and variable.name not in result:
            continue
        if lacking := [name for name in variable.names if name not in result]:
            raise InputError(
                f"this needs {_source_of(variable, result)}; '{lacking[0]}' is missing"
            )
        for dim in variable.dims:
            if dim in lengths and result.sizes.get(dim) != lengths[dim]:
                raise InputError(f"this needs every value of '{dim}', and not a selection")


def require_whole_sizing(sizing: xr.Dataset) -> None:
    """Its text and its page need more than its figures and its export do."""
    if "test" not in sizing:
        raise InputError("this sizing lacks 'test', as those of earlier versions do; size it again")
