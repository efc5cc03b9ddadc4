"""Overrides, applied so that each takes effect, whatever their order and whatever is swept."""

import itertools
from typing import Any

from mcsim.errors import InputError, keyword
from mcsim.runs.config.axes import modality_names, setting_keys
from mcsim.runs.config.document import Document, contests, overlap, with_value

OVERRIDES = keyword("overrides")


def _keys(dotted: str, names: list[object]) -> list[str]:
    if dotted.startswith("sweep."):
        return dotted.split(".", 1)
    return setting_keys(dotted, names) or dotted.split(".")


def _target(keys: list[str], names: list[object]) -> list[str]:
    """The setting that an override decides: a sweep's axis decides the parameter that it names."""
    swept = setting_keys(keys[1], names) if keys[0] == "sweep" and len(keys) == 2 else None
    return swept or keys


def _refuse_contests(overrides: dict[str, Any], names: list[object]) -> None:
    for outer, inner in itertools.permutations(overrides, 2):
        keys, other = _keys(outer, names), _keys(inner, names)
        if _target(keys, names) == _target(other, names) or contests(keys, overrides[outer], other):
            raise InputError(f"{OVERRIDES}: {inner}: is also set by {outer}; leave one out")


def _sweep_after(
    sweep: dict[str, Any], keys: list[str], value: Any, names: list[object]
) -> dict[str, Any]:
    """A value that is set is not swept. If it is part of a swept component, it holds for each."""
    kept = {}
    for axis, values in sweep.items():
        swept = setting_keys(axis, names)
        is_whole_model = keys == ["model"] and swept != keys  # whose parameters stay swept
        if swept and not is_whole_model and contests(keys, value, swept):
            continue
        if swept and len(swept) < len(keys) and overlap(swept, keys):
            listed = values if isinstance(values, list) else [values]
            values = [with_value(item, keys[len(swept) :], value) for item in listed]
        kept[axis] = values
    return kept


def _without_rivals(sweep: dict[str, Any], axis: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """One way to give the sizes takes the place of the config's other ways."""
    by_truth, by_total = {"n0", "n1"}, {"n_cases", "prevalence"}
    rivals = by_total if axis in by_truth else by_truth if axis in by_total else set()
    if axis == "cells" and isinstance(sweep[axis], list):
        given = {key for cell in sweep[axis] if isinstance(cell, dict) for key in cell}
        rivals = given | (by_truth | by_total if given & (by_truth | by_total) else set())
    return {key: v for key, v in sweep.items() if key not in rivals or f"sweep.{key}" in overrides}


def apply_overrides(data: Any, overrides: dict[str, Any], document: Document) -> Any:
    """The data with each dotted key set. The document's places then point to the overrides."""
    names = modality_names(data) + modality_names(overrides)
    _refuse_contests(overrides, names)
    paths = {dotted: _keys(dotted, names) for dotted in overrides}
    # Whole sections come before their parts, and the sweep before the values that leave it.
    for dotted in sorted(paths, key=lambda key: (paths[key][0] != "sweep", len(paths[key]))):
        keys, value = paths[dotted], overrides[dotted]
        try:
            data = with_value(data, keys, value)
            if keys[0] == "sweep" and keys[1:]:
                data["sweep"] = _without_rivals(data["sweep"], keys[1], overrides)
            elif isinstance(data.get("sweep"), dict):
                data["sweep"] = _sweep_after(data["sweep"], keys, value, names)
        except ValueError as error:
            raise InputError(f"{OVERRIDES}: {dotted}: {error}") from error
        places = document.places.items()
        document.places = {path: at for path, at in places if list(path[: len(keys)]) != keys}
        for length in range(1, len(keys) + 1):
            document.places.setdefault(tuple(keys[:length]), OVERRIDES)
    return data
