"""Overrides, applied so that each takes effect, whatever their order and whatever is swept."""

import itertools
from collections.abc import Set
from typing import Any

from mcsim.errors import InputError, keyword
from mcsim.runs.config.axes import modality_names, setting_keys
from mcsim.runs.config.document import Document, contests, starts_with, with_value

OVERRIDES = keyword("overrides")

_BY_TRUTH = frozenset({"n0", "n1"})
_BY_TOTAL = frozenset({"n_cases", "prevalence"})


def apply_overrides(data: Any, overrides: dict[str, Any], document: Document) -> Any:
    """The data with each dotted key set. The document's places then point to the overrides."""
    modalities = modality_names(data) + modality_names(overrides)
    paths = {dotted: _keys(dotted, modalities) for dotted in overrides}
    _refuse_contests(overrides, paths, modalities)
    # Whole sections come before their parts, and the sweep before the values that leave it.
    for dotted in sorted(paths, key=lambda key: (paths[key][0] != "sweep", len(paths[key]))):
        keys = paths[dotted]
        value = overrides[dotted]
        try:
            data = with_value(data, keys, value)
            if axis := _axis_in(keys):
                data["sweep"] = _without_rivals(data["sweep"], axis, overrides)
            elif isinstance(data.get("sweep"), dict):
                data["sweep"] = _sweep_after(data["sweep"], keys, value, modalities)
        except ValueError as error:
            raise InputError(f"{OVERRIDES}: {dotted}: {error}") from error
        document.move(keys, OVERRIDES)
    return data


def _keys(dotted: str, modalities: list[object]) -> list[str]:
    if dotted.startswith("sweep."):  # the name of an axis has dots of its own
        return dotted.split(".", 1)
    return setting_keys(dotted, modalities) or dotted.split(".")


def _axis_in(keys: list[str]) -> str | None:
    """The axis, if these are the keys of one."""
    match keys:
        case ["sweep", axis]:
            return axis
    return None


def _target(keys: list[str], modalities: list[object]) -> list[str]:
    """The setting that an override decides: a sweep's axis decides the parameter that it names."""
    if axis := _axis_in(keys):
        return setting_keys(axis, modalities) or keys
    return keys


def _refuse_contests(
    overrides: dict[str, Any], paths: dict[str, list[str]], modalities: list[object]
) -> None:
    """Of two overrides that set one parameter, one would have no effect."""
    for outer, inner in itertools.permutations(overrides, 2):
        same_target = _target(paths[outer], modalities) == _target(paths[inner], modalities)
        if same_target or contests(paths[outer], overrides[outer], paths[inner]):
            raise InputError(f"{OVERRIDES}: {inner}: is also set by {outer}; leave one out")


def _sweep_after(
    sweep: dict[str, Any], keys: list[str], value: Any, modalities: list[object]
) -> dict[str, Any]:
    """The sweep that is left once a setting has been given this value."""
    kept = dict(sweep)
    for axis, values in sweep.items():
        swept = setting_keys(axis, modalities)
        if swept is None:
            continue
        if keys == ["model"] and swept != keys:  # another model's parameters stay swept
            continue
        if contests(keys, value, swept):
            del kept[axis]
        elif starts_with(keys, swept):  # a part of a swept component, so it holds for each
            listed = values if isinstance(values, list) else [values]
            kept[axis] = [with_value(item, keys[len(swept) :], value) for item in listed]
    return kept


def _rivals(axis: str, values: Any) -> Set[str]:
    """The axes that give the same sizes as this one, in another way."""
    if axis in _BY_TRUTH:
        return _BY_TOTAL
    if axis in _BY_TOTAL:
        return _BY_TRUTH
    if axis != "cells" or not isinstance(values, list):
        return set()
    given = {size for cell in values if isinstance(cell, dict) for size in cell}
    if given & (_BY_TRUTH | _BY_TOTAL):
        return given | _BY_TRUTH | _BY_TOTAL
    return given


def _without_rivals(sweep: dict[str, Any], axis: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """The sweep without the config's other ways to give the sizes that this axis now gives."""
    dropped = {rival for rival in _rivals(axis, sweep[axis]) if f"sweep.{rival}" not in overrides}
    return {name: values for name, values in sweep.items() if name not in dropped}
