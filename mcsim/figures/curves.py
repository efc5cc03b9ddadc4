"""A prediction between the simulated cells, where the formula gives one."""

import json
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcsim.common.plugins.user_code import names_user_code
from mcsim.errors import InputError
from mcsim.figures.axis_words import BALANCED
from mcsim.figures.slices import suits_log_scale
from mcsim.runs.config.axes import dimension_name, setting_keys, values_at
from mcsim.runs.execution.experiment import predict
from mcsim.runs.results.extrapolation import scaling
from mcsim.runs.results.selection import SIZES, terms_of

_POINTS = 200
_PREDICTED_POINTS = 41
_SIZE_AXES = (*SIZES, BALANCED, "n_cases", "prevalence")


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray


def curve(series: xr.Dataset, along: str, name: str) -> Curve:
    """The variable `name` of a series that has only the axis `along`, at many more places.

    Where no formula gives those, it is at the series' own places.
    """
    cells = Curve(series[along].values, series[name].values)
    if len(cells.x) < 2:
        return cells
    if along in _SIZE_AXES:
        return _by_sizes(series, along, cells) or cells
    if series["pilot_studies"].any() or along.startswith("analysis"):
        return cells
    return _in_closed_form(series, along, name, cells) or cells


def _by_sizes(series: xr.Dataset, along: str, cells: Curve) -> Curve | None:
    """Each term of the first cell, scaled as it is in a crossed study.

    What that leaves unexplained, such as the effect of uneven groups, is interpolated.
    """
    if not cells.y.min() > 0:
        return None
    x = np.union1d(np.geomspace(cells.x[0], cells.x[-1], _POINTS), cells.x)
    terms = terms_of(series)
    factors = scaling(terms, _sizes_at(series, along, x))
    factors = np.broadcast_to(factors, (len(x), len(terms)))
    scaled = factors / factors[0] @ series["contribution"].values[0]
    if scaled.min() <= 0:
        return None
    unexplained = cells.y / scaled[np.searchsorted(x, cells.x)]
    return Curve(x, scaled * np.exp(np.interp(np.log(x), np.log(cells.x), np.log(unexplained))))


def _sizes_at(series: xr.Dataset, along: str, x: np.ndarray) -> dict[str, Any]:
    """The sizes of a study at each place along an axis, from those of the first cell."""
    first = {size: np.ravel(series[size])[0] for size in SIZES}
    if along in (BALANCED, "n_cases"):
        return first | {size: first[size] * x / x[0] for size in ("n0", "n1")}
    if along == "prevalence":
        total = first["n0"] + first["n1"]
        return first | {"n0": total * (1 - x), "n1": total * x}
    return first | {along: x}


def _in_closed_form(series: xr.Dataset, along: str, name: str, cells: Curve) -> Curve | None:
    """Predicted afresh, if the axis takes any number and the config gives the result's values."""
    stored = json.loads(series.attrs["config"])
    sections = {key: stored[key] for key in ("model", "design", "merit") if key in stored}
    axes = {
        axis: values
        for axis, values in stored["sweep"].items()
        if setting_keys(axis) and not axis.startswith("analysis")
    }
    if _names_users_own([sections, axes]):
        return None  # drawing never runs a user's code, nor reads a user's files
    spaced = np.geomspace if suits_log_scale(cells.x) else np.linspace
    x = np.union1d(spaced(cells.x[0], cells.x[-1], _PREDICTED_POINTS), cells.x)
    try:
        sweep = {size: series[size].item() for size in SIZES}
        for axis, values in axes.items():
            dim = dimension_name(axis)
            sweep[axis] = x if dim == along else values_at(values, series[dim])
        found = predict(sections | {"seed": 0, "sweep": sweep}, progress=False)
        if "modality" in found.dims:
            found = found.sel(modality=series["modality"].item())
        y = found[name].values.ravel()
    except InputError, KeyError:
        return None
    if len(y) != len(x):  # the config has no such axis
        return None
    agrees = np.allclose(y[np.searchsorted(x, cells.x)], cells.y, rtol=1e-6, atol=0)
    return Curve(x, y) if agrees else None


def _names_users_own(data: Any, key: str = "") -> bool:
    """Whether a config's data, found under this key or axis, names a plug-in or a file."""
    setting = key.rpartition(".")[2]
    if setting == "file":
        return True
    if isinstance(data, dict):
        return any(_names_users_own(value, inner) for inner, value in data.items())
    if isinstance(data, list):
        return any(_names_users_own(value, key) for value in data)
    return setting == "kind" and names_user_code(data)
