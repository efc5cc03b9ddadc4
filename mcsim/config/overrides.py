"""Overrides, applied so that each takes effect, whatever their order and whatever is swept."""

import itertools
from typing import Any

from mcsim.config.document import Document, contests, overlap, with_value
from mcsim.config.sweep import modality_names, model_keys
from mcsim.errors import InputError, keyword

OVERRIDES = keyword("overrides")


def _keys(dotted: str, names: list[object]) -> list[str]:
    if dotted.startswith("sweep."):
        return dotted.split(".", 1)
    in_model = model_keys(dotted, names)
    return ["model", *in_model] if in_model else dotted.split(".")


def _target(keys: list[str], names: list[object]) -> list[str]:
    """The setting that an override decides: a sweep's axis decides the parameter that it names."""
    swept = model_keys(keys[1], names) if keys[0] == "sweep" and len(keys) == 2 else None
    return ["model", *swept] if swept else keys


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
        swept = model_keys(axis, names)
        if swept and contests(keys, value, swept):
            continue
        if swept and len(swept) < len(keys) and overlap(swept, keys):
            listed = values if isinstance(values, list) else [values]
            values = [with_value(item, keys[len(swept) :], value) for item in listed]
        kept[axis] = values
    return kept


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
            if keys[0] == "model" and keys[1:] and isinstance(data.get("sweep"), dict):
                data["sweep"] = _sweep_after(data["sweep"], keys[1:], value, names)
        except ValueError as error:
            raise InputError(f"{OVERRIDES}: {dotted}: {error}") from error
        places = document.places.items()
        document.places = {path: at for path, at in places if list(path[: len(keys)]) != keys}
        for length in range(1, len(keys) + 1):
            document.places.setdefault(tuple(keys[:length]), OVERRIDES)
    return data
