"""Overrides, applied so that each takes effect, whatever their order and whatever is swept."""

import itertools
from typing import Any

from mcsim.config.document import Document, contests, overlap, with_value
from mcsim.config.sweep import model_keys
from mcsim.errors import InputError


def _keys(dotted: str) -> list[str]:
    if dotted.startswith("sweep."):
        return dotted.split(".", 1)
    in_model = model_keys(dotted)
    return ["model", *in_model] if in_model else dotted.split(".")


def _target(keys: list[str]) -> list[str]:
    """The setting that an override decides: a sweep's axis decides the parameter that it names."""
    swept = model_keys(keys[1]) if keys[0] == "sweep" and len(keys) == 2 else None
    return ["model", *swept] if swept else keys


def _refuse_contests(overrides: dict[str, Any]) -> None:
    for outer, inner in itertools.permutations(overrides, 2):
        keys, other = _keys(outer), _keys(inner)
        if keys[0] == other[0] == "sweep":
            clash = _target(keys) == _target(other) or contests(keys, overrides[outer], other)
        elif "sweep" in (keys[0], other[0]):
            clash = _target(keys) == _target(other)
        else:
            clash = contests(keys, overrides[outer], other)
        if clash:
            raise InputError(f"--set {inner}: is also set by --set {outer}; leave one out")


def _sweep_after(sweep: dict[str, Any], keys: list[str], value: Any) -> dict[str, Any]:
    """A value that is set is not swept. If it is part of a swept component, it holds for each."""
    kept = {}
    for axis, values in sweep.items():
        swept = model_keys(axis)
        if swept and contests(keys, value, swept):
            continue
        if swept and len(swept) < len(keys) and overlap(swept, keys):
            listed = values if isinstance(values, list) else [values]
            values = [with_value(item, keys[len(swept) :], value) for item in listed]
        kept[axis] = values
    return kept


def apply_overrides(data: Any, overrides: dict[str, Any], document: Document) -> Any:
    """The data with each dotted key set. The document's places then point to the overrides."""
    _refuse_contests(overrides)
    # Whole sections come before their parts, and the sweep before the values that leave it.
    for dotted in sorted(overrides, key=lambda key: (_keys(key)[0] != "sweep", len(_keys(key)))):
        keys, value = _keys(dotted), overrides[dotted]
        try:
            data = with_value(data, keys, value)
            if keys[0] == "model" and keys[1:] and isinstance(data.get("sweep"), dict):
                data["sweep"] = _sweep_after(data["sweep"], keys[1:], value)
        except ValueError as error:
            raise InputError(f"--set {dotted}: {error}") from error
        places = document.places.items()
        document.places = {path: at for path, at in places if list(path[: len(keys)]) != keys}
        for length in range(1, len(keys) + 1):
            document.places.setdefault(tuple(keys[:length]), "--set")
    return data
