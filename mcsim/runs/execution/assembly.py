"""A finished plan as a labelled dataset."""

import json
import re
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from mcsim import __version__
from mcsim.common.plugins.identity import digest
from mcsim.model.stream import STREAM_VERSION
from mcsim.runs.config.axes import split_label
from mcsim.runs.config.schema import Config
from mcsim.runs.config.setup import Setup
from mcsim.runs.config.sweep import Sweep
from mcsim.runs.execution.schedule import Plan
from mcsim.runs.execution.snapshot import Snapshot
from mcsim.runs.results.agreement import verdict
from mcsim.runs.results.storage import FORMAT_VERSION, keep_resume
from mcsim.simulation import diagnostics, performance
from mcsim.simulation.predicting import predicted
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import FIXED_LABELS, Arrays, Variable
from mcsim.simulation.work import Work
from mcsim.stats.design import Cell
from mcsim.stats.theory.terms import TEN, THREE

_TABLE = re.compile(r'(?<="table": ")[A-Za-z0-9+/=]{50,}')  # of a distribution; too long to show
_NOTHING_TO_RESUME = b"prediction"
_VERSIONS = json.dumps(
    {"mcsim": __version__} | {name: version(name) for name in ("numpy", "numba", "scipy")}
)


def build_dataset(plan: Plan) -> xr.Dataset:
    config = plan.config
    by_setup = [
        _predicted(config, *each) for each in zip(config.setups, plan.predictions, strict=True)
    ]
    arrays = {name: np.array([found[name] for found in by_setup]) for name in by_setup[0]}
    if all(model.per_patient == 1 for model in config.models):
        del arrays["clustered_variance"], arrays["clustered_variance_se"]
    arrays |= diagnostics.chain_diagnostics(config.models, plan.seed)
    if tallies := [_stacked(works, len(config.sweep.cells)) for works in plan.by_measurement]:
        arrays |= performance.simulated(tallies[0], arrays)
        if config.is_auc:  # which every study has
            del arrays["failed_studies"]
        for measurement, tally in zip(config.measurements, tallies, strict=False):
            arrays |= measurement.simulated(tally, arrays)
    result = _labelled(config, arrays)
    if plan.sweep:
        result.attrs["verdict"] = str(verdict(result))
        keep_resume(result, Snapshot.of(plan).to_bytes())
    else:
        keep_resume(result, _NOTHING_TO_RESUME)
    return result


def _predicted(config: Config, setup: Setup, predictions: list[Prediction]) -> Arrays:
    """Where there are several predictions, their cells are put back in the sweep's order."""
    parts = []
    for prediction in predictions:
        make = predicted.auc_arrays if config.is_auc else predicted.merit_arrays
        parts.append(make(prediction, setup.design.crossed))
        for measurement in setup.measurements:
            parts[-1] |= measurement.predicted(prediction)
    if len(parts) == 1:
        return parts[0]
    position = {cell: i for i, cell in enumerate(c for part in predictions for c in part.cells)}
    order = [position[cell] for cell in config.sweep.cells]
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def _stacked(works: list[Work], cells: int) -> Tally:
    tallies = [work.tally for work in works]
    return Tally.stacked([tallies[first : first + cells] for first in range(0, len(works), cells)])


def _declared(config: Config) -> list[Variable]:
    return [
        *performance.VARIABLES,
        *(variable for measurement in config.measurements for variable in measurement.variables),
        *(predicted.AUC_VARIABLES if config.is_auc else predicted.MERIT_VARIABLES),
        predicted.CLUSTERED,
        predicted.MERIT_MOMENTS,
        *diagnostics.VARIABLES,
    ]


def _label(value: Any) -> str:
    value = split_label(value)[0] or value
    if isinstance(value, str):
        return value
    text = json.dumps(value, default=_object_name)
    return _TABLE.sub(lambda found: digest(found[0])[:8], text)


def _object_name(value: Any) -> str:
    return getattr(value, "__name__", None) or repr(value)


def _parameter_labels(config: Config) -> dict[str, list[Any]]:
    labels = {}
    for axis, values in config.sweep.parameters.items():
        numeric = all(type(value) in (int, float) and abs(value) < 2**63 for value in values)
        labels[axis.removeprefix("model.")] = values if numeric else list(map(_label, values))
    return labels


def _size_dims(sweep: Sweep) -> list[str]:
    return ["cell" if axis == "cells" else axis for axis in sweep.sizes]


def _size_coords(sweep: Sweep) -> dict[str, Any]:
    """The axes of sizes, and each other size along those that decide it."""
    dims, shape = _size_dims(sweep), [*map(len, sweep.sizes.values())]
    coords: dict[str, Any] = {
        dim: list(range(len(values)) if dim == "cell" else values)
        for dim, values in zip(dims, sweep.sizes.values(), strict=True)
    }
    for size, values in zip(Cell._fields, np.transpose(sweep.cells), strict=True):
        deciding = ("cell", "n_cases", "prevalence") if size in ("n0", "n1") else ("cell",)
        if size not in dims:
            first = tuple(slice(None) if dim in deciding else 0 for dim in dims)
            coords[size] = [dim for dim in dims if dim in deciding], values.reshape(shape)[first]
    return coords


def _merit_attrs(config: Config) -> dict[str, Any]:
    kinds = dict.fromkeys(setup.merit.kind if setup.merit else "auc" for setup in config.setups)
    span = max(np.ptp(setup.estimand.bounds) for setup in config.setups)
    return {"figure_of_merit": " or ".join(kinds), "merit_span": float(span)}


def outline(config: Config) -> xr.Dataset:
    """What the config alone says of its result: the labels of the grid, and the attributes."""
    coords: dict[str, Any] = _parameter_labels(config)
    if config.model.modalities:
        coords["modality"] = list(config.model.contrasts)
        coords["is_difference"] = "modality", config.model.is_difference
    coords |= _size_coords(config.sweep)
    attrs = {
        "name": config.name,
        "config": json.dumps(config.describe(), ensure_ascii=False),
        "seed": str(config.seed),
        **_merit_attrs(config),
        "fully_crossed": int(all(setup.design.crossed for setup in config.setups)),
        "independent_cases": int(all(model.per_patient == 1 for model in config.models)),
        "fingerprint": config.fingerprint(),
        "versions": _VERSIONS,
        "stream_version": STREAM_VERSION,
        "format_version": FORMAT_VERSION,
    }
    return xr.Dataset(coords=coords, attrs=attrs)


def _labelled(config: Config, arrays: Arrays) -> xr.Dataset:
    """Unfold each array's setups over the swept parameters, and its cells over the sizes."""
    grid = outline(config)
    labels: dict[str, Any] = FIXED_LABELS | {
        "term": list(TEN.names if config.is_auc else THREE.names)
    }
    for measurement in config.measurements:
        labels |= measurement.labels()
    lengths = {name: len(values) for name, values in labels.items()} | dict(grid.sizes)
    by_cell, modalities = _size_dims(config.sweep), ["modality"] * bool(config.model.modalities)
    by_setup = [*_parameter_labels(config), *modalities]
    variables, used = {}, dict[str, Any]()
    for variable in _declared(config):
        own = [dim for dim in variable.dims if dim in labels]
        dims = [*by_setup, *(by_cell if variable.by_cell else ()), *own]
        for name in filter(arrays.__contains__, variable.names):
            values = arrays[name].swapaxes(1, 2) if variable.by_cell else arrays[name]
            variables[name] = dims, values.reshape([lengths[dim] for dim in dims])
            used |= {dim: labels[dim] for dim in own}
    return xr.Dataset(variables, {**grid.coords, **used}, grid.attrs)
