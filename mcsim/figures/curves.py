"""A prediction between the simulated cells, where the formula gives one."""

import json
import re

import numpy as np
import xarray as xr

from mcsim.errors import InputError
from mcsim.figures.slices import BALANCED
from mcsim.runs.config.axes import setting_keys
from mcsim.runs.config.config_loading import load_config
from mcsim.runs.execution.assembly import outline
from mcsim.runs.execution.experiment import predict
from mcsim.runs.results.selection import SIZES
from mcsim.stats.theory.expansion import weights

_POINTS, _PREDICTED_POINTS = 200, 41
_USERS_OWN = re.compile(r'"kind": "[^"]*:|"file":')
_Curve = tuple[np.ndarray, np.ndarray]


def curve(series: xr.Dataset, along: str, name: str) -> _Curve:
    """The variable `name` of a series that has only the axis `along`, at many more places."""
    x, y = series[along].values, series[name].values
    if along in (*SIZES, BALANCED, "n_cases", "prevalence"):
        return _by_sizes(series, along, x, y) if len(x) > 1 and y.min() > 0 else (x, y)
    if len(x) > 1 and not series["pilot_studies"].any() and not along.startswith("analysis"):
        return _in_closed_form(series, along, name) or (x, y)
    return x, y


def _by_sizes(series: xr.Dataset, along: str, x: np.ndarray, y: np.ndarray) -> _Curve:
    """Each term scales as it does in a crossed study. What that leaves, such as the effect of
    uneven groups, is interpolated."""
    dense = np.union1d(np.geomspace(x[0], x[-1], _POINTS), x)
    first = {size: np.ravel(series[size])[0] for size in SIZES}
    total, sizes = first["n0"] + first["n1"], first | {along: dense}
    if along in (BALANCED, "n_cases"):
        sizes |= {size: first[size] * dense / x[0] for size in ("n0", "n1")}
    elif along == "prevalence":
        sizes |= {"n0": total * (1 - dense), "n1": total * dense}
    factors = weights(sizes["n_readers"], sizes["n0"], sizes["n1"], sizes["k"])
    if series.sizes["term"] == 3:  # of Eq. 116, which leaves the cases open
        factors = factors[:, [0, 3, 7]] if along in ("n_readers", "k") else np.ones((len(dense), 3))
    scaled = factors / factors[0] @ series["contribution"].values[0]
    if scaled.min() <= 0:
        return x, y
    rest = np.interp(np.log(dense), np.log(x), np.log(y / scaled[np.searchsorted(dense, x)]))
    return dense, scaled * np.exp(rest)


def _in_closed_form(series: xr.Dataset, along: str, name: str) -> _Curve | None:
    """Predicted afresh, if the axis takes any number and the config gives the result's values."""
    x, stored = series[along].values, json.loads(series.attrs["config"])
    spaced = np.geomspace if x[0] > 0 and x[-1] >= 30 * x[0] else np.linspace
    dense = np.union1d(spaced(x[0], x[-1], _PREDICTED_POINTS), x)
    data = {key: stored[key] for key in ("model", "design", "merit") if key in stored}
    data["sweep"] = {k: v for k, v in stored["sweep"].items() if not k.startswith("analysis")}
    if _USERS_OWN.search(json.dumps(data)):
        return None  # drawing never runs a user's code, nor reads a user's files
    try:
        grid, sweep = outline(load_config(data)), {size: series[size].item() for size in SIZES}
        for axis, values in data["sweep"].items():
            if setting_keys(axis) and (dim := axis.removeprefix("model.")) != along:
                sweep[axis] = [values[grid.get_index(dim).get_loc(series[dim].item())]]
        found = predict(data | {"seed": 0, "sweep": sweep | {along: dense}}, progress=False)
        if "modality" in found.dims:
            found = found.sel(modality=series["modality"].item())
        y = found[name].values.ravel()
    except InputError, KeyError:
        return None
    return (dense, y) if np.allclose(y[np.searchsorted(dense, x)], series[name], 1e-6, 0) else None
