"""A finished schedule as a labelled dataset."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from mcsim import __version__
from mcsim.model.stream import STREAM_VERSION
from mcsim.runs.config.axes import coordinates, dimension_name
from mcsim.runs.config.points import Point, in_words
from mcsim.runs.config.schema import Config
from mcsim.runs.config.setup import Setup
from mcsim.runs.config.sweep import Sweep
from mcsim.runs.execution.schedule import Grid, Schedule
from mcsim.runs.execution.snapshot import Snapshot
from mcsim.runs.results.agreement import verdict
from mcsim.runs.results.kinds import EXPERIMENT, PREDICTION, declare
from mcsim.runs.results.storage import FORMAT_VERSION, keep_resume
from mcsim.simulation import diagnostics, performance
from mcsim.simulation.predicting import predicted
from mcsim.simulation.predicting.prediction import Prediction
from mcsim.simulation.tally import Tally
from mcsim.simulation.variables import FIXED_LABELS, Arrays, Variable, names_of
from mcsim.stats.design import Cell
from mcsim.stats.estimands.own_estimand import UserFunction
from mcsim.stats.theory.terms import TEN, THREE

_NOTHING_TO_RESUME = b"prediction"
_VERSIONS = json.dumps(
    {"mcsim": __version__} | {name: version(name) for name in ("numpy", "numba", "scipy")}
)


def build_dataset(schedule: Schedule) -> xr.Dataset:
    arrays = _predicted(schedule)
    if schedule.sweep:
        arrays = _with_simulated(schedule, arrays)
    result = _labelled(schedule.config, arrays)
    declare(result, EXPERIMENT if schedule.sweep else PREDICTION)
    if schedule.sweep:
        result.attrs["verdict"] = str(verdict(result))
        keep_resume(result, Snapshot.of(schedule).to_bytes())
    else:
        keep_resume(result, _NOTHING_TO_RESUME)
    return result


def _predicted(schedule: Schedule) -> Arrays:
    """The arrays that need no simulated sweep, with the setups in front."""
    config = schedule.config
    by_setup = [
        _predicted_for(points, predictions, config)
        for points, predictions in zip(config.points, schedule.predictions, strict=True)
    ]
    some = next(filter(None, by_setup))
    arrays = {
        name: np.array([found[name] if found else _unknown(like) for found in by_setup])
        for name, like in some.items()
    }
    faults = [[point.fault for point in points] for points in config.points]
    if any(map(any, faults)):
        reasons = np.array([[in_words(fault) if fault else "" for fault in own] for own in faults])
        arrays["impossible"] = reasons[..., None].repeat(len(config.model.contrasts), axis=-1)
    if _has_independent_cases(config):
        del arrays["clustered_variance"], arrays["clustered_variance_se"]
    if not any(own.model.has_linked_truths(own.design) for own in _setups_of_points(config)):
        del arrays["clustered_mean"], arrays["clustered_mean_se"]
    if not any(own.design.missing for own in _setups_of_points(config)):
        del arrays["missing_share"]
    return arrays | diagnostics.chain_diagnostics(config.models, schedule.seed)


def _unknown(like: np.ndarray) -> np.ndarray:
    """What stands where there can be no study: NaN, or else a count of 0."""
    return np.full_like(like, np.nan if like.dtype.kind == "f" else 0)


def _predicted_for(points: list[Point], predictions: list[Prediction], config: Config) -> Arrays:
    """One setup's arrays. It has none if none of its cells can exist."""
    arrays_of = predicted.auc_arrays if config.has_expansion else predicted.merit_arrays
    setups = {point.setup.design: point.setup for point in points}
    parts = []
    for prediction in predictions:
        arrays = arrays_of(prediction)
        for measurement in setups[prediction.design].measurements:
            arrays |= measurement.predicted(prediction)
        parts.append(arrays)
    if not parts:
        return {}
    # Each prediction covers some of the cells, which go back into the sweep's order.
    covered = [(own.design, cell) for own in predictions for cell in own.cells]
    position = {place: index for index, place in enumerate(covered)}
    order = [position.get((setup.design, cell), len(covered)) for setup, cell, _ in points]
    of_model = names_of(own for own in _declared(config, parts[0]) if not own.by_cell)
    return parts[0] | {
        name: np.concatenate([*(part[name] for part in parts), _unknown(first[:1])])[order]
        for name, first in parts[0].items()
        if name not in of_model
    }


def _with_simulated(schedule: Schedule, predicted_arrays: Arrays) -> Arrays:
    config = schedule.config
    tallies = [list(map(_stacked, parts)) for parts in schedule.by_measurement]
    main_part = config.measurements[0].main_part if config.measurements else 0
    arrays = predicted_arrays | performance.simulated(tallies[0][main_part], predicted_arrays)
    if config.has_expansion:  # which needs an estimand that has a value in every study
        del arrays["failed_studies"]
    for measurement, parts in zip(config.made_measurements, tallies, strict=False):
        arrays |= measurement.simulated_in_parts(parts, arrays)
    return arrays


def _stacked(works: Grid) -> Tally:
    """The works' tallies as one, [setup, cell, ...]."""
    empty = next(work for own in works for work in own if work).job.empty_tally()
    return Tally.stacked([[work.tally if work else empty for work in own] for own in works])


def _setups_of_points(config: Config) -> list[Setup]:
    return list({id(own.setup): own.setup for row in config.points for own in row}.values())


def _has_independent_cases(config: Config) -> bool:
    return not any(own.model.has_correlated_cases(own.design) for own in _setups_of_points(config))


def _declared(config: Config, arrays: Arrays) -> list[Variable]:
    """The variables that its result may have, in their order."""
    return [
        *performance.VARIABLES,
        *(variable for own in config.made_measurements for variable in own.declared(arrays)),
        *(predicted.AUC_VARIABLES if config.has_expansion else predicted.MERIT_VARIABLES),
        predicted.IMPOSSIBLE,
        predicted.MISSING_SHARE,
        predicted.CLUSTERED,
        predicted.LINKED_MEAN,
        predicted.MERIT_MOMENTS,
        *diagnostics.VARIABLES,
    ]


def _size_dims(sweep: Sweep) -> list[str]:
    return [dimension_name(axis) for axis in sweep.sizes]


def _size_coords(sweep: Sweep) -> dict[str, Any]:
    """The axes of sizes, and each other size along the axes that decide it."""
    coords: dict[str, Any] = {}
    for axis, values in sweep.sizes.items():
        coords[dimension_name(axis)] = sweep.cell_labels if axis == "cells" else list(values)
    dims = _size_dims(sweep)
    shape = [len(values) for values in sweep.sizes.values()]
    for size, values in zip(Cell._fields, np.transpose(sweep.cells), strict=True):
        if size in dims:
            continue
        deciding = ("cell", "n_cases", "prevalence") if size in ("n0", "n1") else ("cell",)
        on_grid = xr.Variable(dims, values.reshape(shape))
        coords[size] = on_grid.isel({dim: 0 for dim in dims if dim not in deciding})
    return coords


def _merit_attrs(config: Config) -> dict[str, Any]:
    estimands = [setup.estimand for setup in config.setups]
    kinds = dict.fromkeys(estimand.kind for estimand in estimands)
    widest = max(np.ptp(estimand.bounds) for estimand in estimands)
    attrs = {"figure_of_merit": " or ".join(kinds), "merit_span": float(widest)}
    of_users = [estimand for estimand in estimands if isinstance(estimand, UserFunction)]
    if titles := {own.kind: own.label for own in of_users if own.label != own.kind}:
        attrs["merit_titles"] = json.dumps(titles, ensure_ascii=False)
    return attrs


def outline(config: Config) -> xr.Dataset:
    """What the config alone says of its result: the labels of the grid, and the attributes."""
    coords: dict[str, Any] = {
        dimension_name(axis): coordinates(values)
        for axis, values in config.sweep.parameters.items()
    }
    if config.model.modalities:
        coords["modality"] = list(config.model.contrasts)
        coords["is_difference"] = "modality", config.model.is_difference
    coords |= _size_coords(config.sweep)
    attrs = {
        "name": config.name,
        "config": json.dumps(config.describe(), ensure_ascii=False),
        "seed": str(config.seed),
        **_merit_attrs(config),
        "fully_crossed": int(all(own.design.crossed for own in _setups_of_points(config))),
        "independent_cases": int(_has_independent_cases(config)),
        "fingerprint": config.fingerprint(),
        "versions": _VERSIONS,
        "stream_version": STREAM_VERSION,
        "format_version": FORMAT_VERSION,
    }
    return xr.Dataset(coords=coords, attrs=attrs)


def _own_labels(config: Config) -> dict[str, Any]:
    """The labels of the dimensions that variables have beyond the grid."""
    terms = TEN if config.has_expansion else THREE
    labels: dict[str, Any] = FIXED_LABELS | {"term": list(terms.names)}
    for measurement in config.measurements:
        labels |= measurement.labels()
    return labels


def _labelled(config: Config, arrays: Arrays) -> xr.Dataset:
    """Unfold each array's setups over the swept parameters, and its cells over the sizes."""
    grid = outline(config)
    labels = _own_labels(config)
    lengths = {dim: len(values) for dim, values in labels.items()} | dict(grid.sizes)
    leading_dims = [dimension_name(axis) for axis in config.sweep.parameters]
    if config.model.modalities:
        leading_dims.append("modality")
    coords = dict(grid.coords)
    variables = {}
    for variable in _declared(config, arrays):
        size_dims = _size_dims(config.sweep) if variable.by_cell else []
        own_dims = [dim for dim in variable.dims if dim in labels]
        dims = [*leading_dims, *size_dims, *own_dims]
        for name in variable.names:
            if name not in arrays:
                continue
            values = arrays[name]
            if variable.by_cell:  # [setup, cell, contrast, ...] to [setup, contrast, cell, ...]
                values = values.swapaxes(1, 2)
            variables[name] = dims, values.reshape([lengths[dim] for dim in dims])
            coords |= {dim: labels[dim] for dim in own_dims}
    return xr.Dataset(variables, coords, grid.attrs)
