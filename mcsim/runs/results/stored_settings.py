"""The settings of a run, from its stored config as data. No user's code is loaded to find out."""

import itertools
import json
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from mcsim.runs.config.axes import dimension_name, setting_keys, values_at, with_settings
from mcsim.runs.config.sweep import Sweep
from mcsim.simulation.measurements.analysed.analysis_options import AnalysisOptions
from mcsim.stats.design import Design
from mcsim.stats.methods import METHODS


def is_axis_of(section: str, axis: str) -> bool:
    """Whether an axis sweeps this top-level key of a config, or a part of it."""
    return (setting_keys(axis) or [])[:1] == [section]


def stored_sections(result: xr.Dataset, section: str, only_shown: bool = True) -> list[Any]:
    """A top-level key of the config, at each of its swept values.

    If `only_shown`, the values that were selected away go.
    """
    stored = json.loads(result.attrs["config"])
    axes = {}
    for axis, values in stored["sweep"].items():
        if not is_axis_of(section, axis):
            continue
        axes[axis] = values
        if only_shown:
            with suppress(KeyError):  # the coordinate was dropped or renamed, so any may be shown
                axes[axis] = values_at(values, result.coords[dimension_name(axis)])
    return [
        with_settings(stored, dict(zip(axes, combination, strict=True))).get(section)
        for combination in itertools.product(*axes.values())
    ]


def designs_by_cell(shown: xr.Dataset) -> dict[str, Design]:
    """By label, the design of each listed cell at hand. It is empty if none has its own."""
    stored = json.loads(shown.attrs["config"])
    entries = stored["sweep"].get("cells") or ()
    if not any(isinstance(entry, dict) and entry.get("design") is not None for entry in entries):
        return {}
    sweep = Sweep.model_validate(stored["sweep"])
    common = Design.model_validate(stored.get("design") or {})
    cells = zip(sweep.cell_labels, sweep.cells_listed or (), strict=True)
    designs = {str(label): cell.design or common for label, cell in cells}
    with suppress(KeyError):  # the coordinate was dropped or renamed, so any may be shown
        return {label: designs[label] for label in np.ravel(shown.coords["cell"]).tolist()}
    return designs


def designs_of(shown: xr.Dataset) -> list[Design]:
    """The distinct designs of the cells at hand."""
    designs = list(designs_by_cell(shown).values()) or [
        Design.model_validate(section or {}) for section in stored_sections(shown, "design")
    ]
    return list(dict.fromkeys(designs))


def analyses_of(shown: xr.Dataset) -> list[AnalysisOptions]:
    """The distinct options of `analysis` in the cells at hand, without any user's method."""
    found = []
    for section in stored_sections(shown, "analysis"):
        options = dict(section) if isinstance(section, dict) else {}  # `true` is the defaults
        methods = options.get("methods")
        if not isinstance(methods, list):
            methods = [methods]
        options["methods"] = [name for name in methods if isinstance(name, str) and name in METHODS]
        if not options["methods"]:
            del options["methods"]
        found.append(AnalysisOptions.model_validate(options))
    return list(dict.fromkeys(found))
