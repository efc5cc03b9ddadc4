"""A finished plan as a labelled dataset."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from mcsim import __version__
from mcsim.config.schema import Config
from mcsim.execution.plan import Plan
from mcsim.execution.snapshot import Snapshot
from mcsim.model.stream import STREAM_VERSION
from mcsim.results.agreement import verdict
from mcsim.results.storage import FORMAT_VERSION, keep_resume
from mcsim.simulation import diagnostics, performance, predicted
from mcsim.simulation.prediction import Prediction
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import FIXED_LABELS, Arrays, Variable
from mcsim.simulation.work import Work
from mcsim.theory.expansion import MERIT_TERMS, TEN_NAMES

_VERSIONS = json.dumps(
    {"mcsim": __version__} | {name: version(name) for name in ("numpy", "numba", "scipy")}
)


def build_dataset(plan: Plan) -> xr.Dataset:
    config = plan.config
    by_model = [_predicted(config, parts) for parts in plan.predictions]
    arrays = {name: np.array([model[name] for model in by_model]) for name in by_model[0]}
    arrays |= diagnostics.chain_diagnostics(config.models, plan.seed)
    if tallies := [_stacked(works, len(config.models)) for works in plan.by_measurement]:
        arrays |= performance.simulated(tallies[0], arrays)
        for measurement, tally in zip(config.measurements, tallies, strict=False):
            arrays |= measurement.simulated(tally, arrays)
    result = _labelled(config, arrays)
    if plan.sweep:
        result.attrs["verdict"] = str(verdict(result))
        keep_resume(result, Snapshot.of(plan).to_bytes())
    return result


def _predicted(config: Config, predictions: list[Prediction]) -> Arrays:
    if config.merit:
        arrays = predicted.merit_arrays(predictions, config.sweep.cells)
    else:
        arrays = predicted.auc_arrays(predictions[0], config.design.crossed)
    for measurement in config.measurements:
        arrays |= measurement.predicted(predictions)
    return arrays


def _stacked(works: list[Work], models: int) -> Tally:
    sums = np.array([work.tally.sums for work in works])
    return Tally(sums.reshape(models, -1, *sums.shape[1:]))


def _declared(config: Config) -> list[Variable]:
    return [
        *performance.VARIABLES,
        *(variable for measurement in config.measurements for variable in measurement.variables),
        *(predicted.MERIT_VARIABLES if config.merit else predicted.AUC_VARIABLES),
        *diagnostics.VARIABLES,
    ]


def _label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=_object_name)


def _object_name(value: Any) -> str:
    return getattr(value, "__name__", None) or repr(value)


def _parameter_labels(config: Config) -> dict[str, list[Any]]:
    labels = {}
    for axis, values in config.sweep.parameters.items():
        numeric = all(type(value) in (int, float) and abs(value) < 2**63 for value in values)
        labels[axis.removeprefix("model.")] = values if numeric else list(map(_label, values))
    return labels


def outline(config: Config) -> xr.Dataset:
    """What the config alone says of its result: the labels of the grid, and the attributes."""
    coords: dict[str, Any] = _parameter_labels(config)
    if config.model.modalities:
        coords["modality"] = list(config.model.contrasts)
        coords["is_difference"] = "modality", config.model.is_difference
    coords |= {axis: list(values) for axis, values in config.sweep.sizes.items()}
    attrs = {
        "name": config.name,
        "config": json.dumps(config.describe(), ensure_ascii=False),
        "seed": str(config.seed),
        "figure_of_merit": config.merit.kind if config.merit else "auc",
        "fully_crossed": int(config.design.crossed),
        "independent_cases": int(all(model.per_patient == 1 for model in config.models)),
        "fingerprint": config.fingerprint(),
        "versions": _VERSIONS,
        "stream_version": STREAM_VERSION,
        "format_version": FORMAT_VERSION,
    }
    return xr.Dataset(coords=coords, attrs=attrs)


def _labelled(config: Config, arrays: Arrays) -> xr.Dataset:
    """Unfold each array's models over the swept parameters, and its cells over the sizes."""
    grid = outline(config)
    labels: dict[str, Any] = FIXED_LABELS | {
        "term": list(MERIT_TERMS if config.merit else TEN_NAMES)
    }
    for measurement in config.measurements:
        labels |= measurement.labels()
    lengths = {name: len(values) for name, values in labels.items()} | dict(grid.sizes)
    by_model = [dim for dim in grid.dims if dim not in config.sweep.sizes]
    variables, used = {}, dict[str, Any]()
    for variable in _declared(config):
        own = [dim for dim in variable.dims if dim in labels]
        dims = [*by_model, *(config.sweep.sizes if variable.by_cell else ()), *own]
        for name in filter(arrays.__contains__, variable.names):
            values = arrays[name].swapaxes(1, 2) if variable.by_cell else arrays[name]
            variables[name] = dims, values.reshape([lengths[dim] for dim in dims])
            used |= {dim: labels[dim] for dim in own}
    return xr.Dataset(variables, {**grid.coords, **used}, grid.attrs)
