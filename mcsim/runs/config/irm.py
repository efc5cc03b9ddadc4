"""iRoeMetz's .irm files: two modalities of the normal model, as `key: value` lines."""

import difflib
import re
from contextlib import suppress
from typing import Any

from mcsim.common.fields import real
from mcsim.errors import InputError
from mcsim.runs.config.document import Document, with_value
from mcsim.stats.design import Cell, Design

_VARIANCES = {"R": "readers.variance", "C": "cases.variance", "RC": "readers.case_interaction"}
_LAYERS = {"": "model", "A": "model.modalities.A", "B": "model.modalities.B"}
_REQUIRED = {
    f"{prefix}{effect}{truth}": f"{layer}.{parameter}"
    for prefix, layer in _LAYERS.items()
    for effect, parameter in _VARIANCES.items()
    for truth in "01"
} | {
    "uA": "model.modalities.A.cases.separation",
    "uB": "model.modalities.B.cases.separation",
    "n0": "sweep.n0",
    "n1": "sweep.n1",
    "nr": "sweep.n_readers",
}
_KEYS = _REQUIRED | {
    "# of Split-Plot Groups": "design.groups",
    "Paired Readers": "design.paired_readers",
    "Paired Normal": "design.paired_absent",
    "Paired Disease": "design.paired_present",
    "Number of Experiments": "replicates",
    "Seed for RNG": "seed",
    "Random Stream": "",  # these two steer iRoeMetz's own generator and estimator
    "MLE analysis": "",
}
_SPELLINGS = {key.lower(): key for key in _KEYS} | {"paired diesase": "Paired Disease"}


def _entries(text: str, name: str) -> dict[str, tuple[str, str]]:
    """Each key's value and place. Lines that iRoeMetz would not know are skipped, as it does."""
    entries: dict[str, tuple[str, str]] = {}
    skipped = {}
    for number, line in enumerate(text.splitlines(), 1):
        written, colon, value = (" ".join(part.split()) for part in line.partition(":"))
        key, place = _SPELLINGS.get(written.lower()), f"{name}, line {number}"
        starts_with_key = (
            written.replace("=", " ").lower().startswith(tuple(f"{k} " for k in _SPELLINGS))
        )
        if key is None and not colon and starts_with_key:
            raise InputError(f"{place}: a colon must follow the key")
        if key is None:
            if re.fullmatch(r"yes|no|[-+\d.e]+", value, re.IGNORECASE):
                skipped[written] = place
        elif key in entries:
            raise InputError(f"{place}: {key}: repeats the key of {entries[key][1]}")
        else:
            entries[key] = value, f"{place} ({key})"
    # Skipping a slip of the pen would change the study without a word.
    lacking = {key.lower(): key for key in _KEYS if key not in entries}
    for written, place in skipped.items():
        if close := difflib.get_close_matches(written.lower(), lacking, n=1, cutoff=0.8):
            raise InputError(
                f"{place}: {written}: unknown key; did you mean '{lacking[close[0]]}'?"
            )
    if missing := [key for key in _REQUIRED if key not in entries]:
        raise InputError(f"{name}: these keys are needed: {', '.join(missing)}")
    return entries


def _drop_remainders(data: dict[str, Any]) -> None:
    """iRoeMetz gives every group the same size, and leaves the rest out."""
    with suppress(ValueError):  # validating the config will name the fault and its line
        design = Design.model_validate(data.get("design", {}))
        for axis, least in zip(Cell._fields, design.least_sizes(modalities=2), strict=False):
            if (size := real(data["sweep"][axis])).is_integer() and size > least:
                data["sweep"][axis] = size - size % least


def parse_irm(content: bytes, name: str) -> Document:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: byte {error.start} is not UTF-8 text; save as UTF-8") from error
    document, values = Document(name), {}
    entries = _entries(text, name)
    for key, target in _KEYS.items():
        if target and key in entries:
            value: Any = entries[key][0]
            path = tuple(target.split("."))
            if target.endswith(("variance", "interaction")):
                document.places[(*path, key[-1])] = entries[key][1]
                value = [entries[key[:-1] + truth][0] for truth in "01"]
            document.places[path], values[path] = entries[key][1], value
    for path, value in values.items():
        document.data = with_value(document.data, list(path), value)
    _drop_remainders(document.data)
    return document
