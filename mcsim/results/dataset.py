"""A finished plan as an xarray Dataset. docs/results.md describes every variable."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from mcsim import __version__
from mcsim.config.schema import Config
from mcsim.config.sweep import model_keys
from mcsim.model.stream import STREAM_VERSION
from mcsim.results.agreement import verdict
from mcsim.results.predicted import Arrays, predicted_arrays
from mcsim.results.storage import FORMAT_VERSION
from mcsim.simulation.diagnostics import chain_diagnostics
from mcsim.simulation.one_shot import Analysed
from mcsim.simulation.performance import MERIT_TERMS
from mcsim.simulation.plan import Plan
from mcsim.simulation.tally import Tally
from mcsim.theory.bounds import CONSTRAINTS, MOMENTS
from mcsim.theory.expansion import COMPONENTS, TEN_NAMES

_VERSIONS = json.dumps(
    {"mcsim": __version__} | {name: version(name) for name in ("numpy", "numba", "scipy")}
)


def build_dataset(plan: Plan) -> xr.Dataset:
    config = plan.config
    by_model = [predicted_arrays(config, parts) for parts in plan.predictions]
    arrays = {
        name: (dims, np.array([model[name][1] for model in by_model]))
        for name, (dims, _) in by_model[0].items()
    }
    if plan.sweep:
        arrays = _simulated_arrays(plan, arrays) | arrays
    arrays |= {name: (("modality",), found) for name, found in chain_diagnostics(config).items()}
    result = _labelled(config, arrays)
    if plan.sweep:
        result.attrs["verdict"] = str(verdict(result))
    return result


def _simulated_arrays(plan: Plan, predicted: Arrays) -> Arrays:
    config, dims = plan.config, ("cell", "modality")
    sums = np.array([work.tally.sums for work in plan.sweep])
    tally = Tally(sums.reshape(len(config.models), -1, *sums.shape[1:]))
    mean, mean_se = tally.mean, tally.mean_se
    variance, variance_se = tally.variance[..., 0], tally.variance_se[..., 0]
    expected, expected_se = predicted["ten_term"][1], predicted["ten_term_se"][1]
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.where(
            variance == expected, 0, (variance - expected) / np.hypot(variance_se, expected_se)
        )
    values = {
        "auc_mean": mean[..., 0],
        "auc_mean_se": mean_se[..., 0],
        "variance": variance,
        "variance_se": variance_se,
        "z": z,
        "replicates": tally.counts[..., 0].astype(np.int64),
    }
    if config.analysis:
        for index, name in enumerate(Analysed.QUANTITIES, 1):
            values |= {name: mean[..., index], f"{name}_se": mean_se[..., index]}
        values["estimator_bias"] = values["estimated_variance"] - expected
        values["estimator_bias_se"] = np.hypot(values["estimated_variance_se"], expected_se)
    arrays: Arrays = {name: (dims, array) for name, array in values.items()}
    if config.decompose:
        arrays["measured_component"] = (*dims, "component"), mean[..., 1:]
        arrays["measured_component_se"] = (*dims, "component"), mean_se[..., 1:]
    return arrays


def _axis_labels(values: list[Any]) -> list[Any]:
    if all(type(value) in (int, float) and abs(value) < 2**63 for value in values):
        return values
    return [v if isinstance(v, str) else json.dumps(v, default=repr) for v in values]


def _labelled(config: Config, arrays: Arrays) -> xr.Dataset:
    """Unfold each [model, ...] array over the swept parameters, and `cell` over the sizes."""
    parameters = {
        ".".join(model_keys(axis) or ()): _axis_labels(values)
        for axis, values in config.sweep.parameters.items()
    }
    sizes = {axis: list(values) for axis, values in config.sweep.sizes.items()}
    labels: dict[str, Any] = parameters | sizes
    labels |= {
        "modality": list(config.model.contrasts),
        "term": list(MERIT_TERMS if config.merit else TEN_NAMES),
        "component": list(COMPONENTS),
        "constraint": list(CONSTRAINTS),
        "equation": [75, *MOMENTS],
        "alpha_term": np.arange(1, 8),
        "beta_term": np.arange(1, 4),
        "delta_term": np.arange(1, 4),
    }
    variables = {}
    for name, (dims, values) in arrays.items():
        if dims[:2] == ("cell", "modality"):
            dims, values = ("modality", "cell", *dims[2:]), values.swapaxes(1, 2)
        kept = [dim for dim in dims if dim != "modality" or config.model.modalities]
        full = [
            *parameters,
            *(axis for dim in kept for axis in (sizes if dim == "cell" else [dim])),
        ]
        variables[name] = full, values.reshape([len(labels[axis]) for axis in full])
    coords = {axis: labels[axis] for dims, _ in variables.values() for axis in dims}
    if config.model.modalities:
        coords["is_difference"] = "modality", config.model.is_difference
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
    return xr.Dataset(variables, coords, attrs)
