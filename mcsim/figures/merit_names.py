"""What a figure calls the figure of merit of a result. No user's code is loaded to find out."""

import itertools
import json
from contextlib import suppress
from typing import Any

import xarray as xr

from mcsim.common.plugins.user_code import names_user_code
from mcsim.figures.style import text
from mcsim.runs.config.axes import values_at, with_settings
from mcsim.stats.estimands import ESTIMANDS
from mcsim.stats.estimands.auc import Auc


def merit_name(shown: xr.Dataset) -> str:
    """The name for the cells that a figure shows, such as "AUC", or "AUC or d′" for a sweep."""
    try:
        name = " or ".join(dict.fromkeys(_label(merit) for merit in _merits(shown)))
    except KeyError, TypeError, ValueError:  # a kind that is not registered here, or an object
        name = shown.attrs["figure_of_merit"]
    return text(name, 24)


def variance_label(shown: xr.Dataset) -> str:
    return f"variance of {merit_name(shown)}"


def _merits(shown: xr.Dataset) -> list[Any]:
    """The `merit` of the stored config, at each of its swept values that is shown."""
    stored = json.loads(shown.attrs["config"])
    axes = {}
    for axis, values in stored["sweep"].items():
        if axis.partition(".")[0] == "merit":
            axes[axis] = values
            with suppress(KeyError):  # the coordinate was dropped or renamed, so any may be shown
                axes[axis] = values_at(values, shown.coords[axis])
    return [
        with_settings(stored, dict(zip(axes, combination, strict=True))).get("merit")
        for combination in itertools.product(*axes.values())
    ]


def _label(merit: dict[str, Any] | None) -> str:
    if merit is None:
        return Auc().label
    kind = merit["kind"]
    if names_user_code(kind):
        return kind.rpartition(":")[2]  # without its file
    return ESTIMANDS[kind].model_validate(merit).label
