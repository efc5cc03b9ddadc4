"""iRoeMetz's .irm files: two modalities of the normal model, as `key: value` lines."""

from typing import Any

from mcsim.config.document import Document, with_value
from mcsim.errors import InputError, suggestion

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


def _entries(text: str, name: str) -> dict[str, tuple[str, str]]:
    """Each key's value and place."""
    spelling = {key.lower(): key for key in _KEYS}
    entries: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        written, colon, value = (" ".join(part.split()) for part in line.partition(":"))
        key, place = spelling.get(written.lower()), f"{name}, line {number}"
        if key is None and (not colon or written.startswith("#")):
            if written.replace("=", " ").lower().startswith(tuple(f"{k} " for k in spelling)):
                raise InputError(f"{place}: a colon must follow the key")
            continue  # a heading or a comment
        if key is None:
            raise InputError(f"{place}: {written}: unknown key; {suggestion(written, _KEYS)}")
        if key in entries:
            raise InputError(f"{place}: {key}: repeats the key of {entries[key][1]}")
        entries[key] = value, f"{place} ({key})"
    if missing := [key for key in _REQUIRED if key not in entries]:
        raise InputError(f"{name}: these keys are needed: {', '.join(missing)}")
    return entries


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
    return document
