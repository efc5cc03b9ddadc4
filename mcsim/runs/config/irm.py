"""iRoeMetz's .irm files: two modalities of the normal model, as `key: value` lines."""

import difflib
import re
from contextlib import suppress
from typing import Any, NamedTuple

from mcsim.common.fields import real
from mcsim.errors import InputError
from mcsim.runs.config.document import Document, with_value
from mcsim.stats.design import Cell, Design

_VARIANCES = {"R": "readers.variance", "C": "cases.variance", "RC": "readers.case_interaction"}
_LAYERS = {"": "model", "A": "model.modalities.A", "B": "model.modalities.B"}
_PAIRS = {
    prefix + effect: f"{layer}.{parameter}"
    for prefix, layer in _LAYERS.items()
    for effect, parameter in _VARIANCES.items()
}
"""The setting for each variance. Its two keys end in the truth, as AR0 and AR1 do."""
_TRUTHS = "0", "1"
_MEANS_AND_SIZES = {
    "uA": "model.modalities.A.cases.separation",
    "uB": "model.modalities.B.cases.separation",
    "n0": "sweep.n0",
    "n1": "sweep.n1",
    "nr": "sweep.n_readers",
}
_OPTIONAL = {
    "# of Split-Plot Groups": "design.groups",
    "Paired Readers": "design.paired_readers",
    "Paired Normal": "design.paired_absent",
    "Paired Disease": "design.paired_present",
    "Number of Experiments": "replicates",
    "Seed for RNG": "seed",
}
_IGNORED = "Random Stream", "MLE analysis"  # which steer iRoeMetz's own generator and estimator
_REQUIRED = [*(pair + truth for pair in _PAIRS for truth in _TRUTHS), *_MEANS_AND_SIZES]
_KEYS = [*_REQUIRED, *_OPTIONAL, *_IGNORED]
_SPELLINGS = {key.lower(): key for key in _KEYS} | {"paired diesase": "Paired Disease"}
_LIKE_A_VALUE = re.compile(r"yes|no|[-+\d.e]+", re.IGNORECASE)


class _Entry(NamedTuple):
    value: str
    place: str


def _entries(text: str, name: str) -> dict[str, _Entry]:
    """The entries by key. Lines that iRoeMetz would not know are skipped, as it skips them."""
    entries: dict[str, _Entry] = {}
    skipped = {}
    for number, line in enumerate(text.splitlines(), 1):
        place = f"{name}, line {number}"
        written, colon, value = (" ".join(part.split()) for part in line.partition(":"))
        key = _SPELLINGS.get(written.lower())
        if key in entries:
            raise InputError(f"{place}: {key}: repeats the key of {entries[key].place}")
        if key is not None:
            entries[key] = _Entry(value, f"{place} ({key})")
        elif not colon and _starts_with_key(written):
            raise InputError(f"{place}: a colon must follow the key")
        elif _LIKE_A_VALUE.fullmatch(value):
            skipped[written] = place
    _refuse_misspellings(skipped, lacking=[key for key in _KEYS if key not in entries])
    if missing := [key for key in _REQUIRED if key not in entries]:
        raise InputError(f"{name}: these keys are needed: {', '.join(missing)}")
    return entries


def _starts_with_key(line: str) -> bool:
    words = line.replace("=", " ").lower()
    return any(words.startswith(f"{key} ") for key in _SPELLINGS)


def _refuse_misspellings(skipped: dict[str, str], lacking: list[str]) -> None:
    """Refuse a skipped key that is like a lacking one, since it would change the study unseen."""
    by_lower_case = {key.lower(): key for key in lacking}
    for written, place in skipped.items():
        if close := difflib.get_close_matches(written.lower(), by_lower_case, n=1, cutoff=0.8):
            meant = by_lower_case[close[0]]
            raise InputError(f"{place}: {written}: unknown key; did you mean '{meant}'?")


def _drop_remainders(data: dict[str, Any]) -> None:
    """Round the sizes down to equal groups, since iRoeMetz leaves the rest out."""
    with suppress(ValueError):  # validating the config will name the fault and its line
        design = Design.model_validate(data.get("design", {}))
        for axis, least in zip(Cell._fields, design.least_sizes(modalities=2), strict=False):
            size = real(data["sweep"][axis])
            if size.is_integer() and size > least:
                data["sweep"][axis] = size - size % least


def _set(document: Document, dotted: str, value: Any, place: str) -> None:
    keys = dotted.split(".")
    document.data = with_value(document.data, keys, value)
    document.places[tuple(keys)] = place


def parse_irm(content: bytes, name: str) -> Document:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: byte {error.start} is not UTF-8 text; save as UTF-8") from error
    entries = _entries(text, name)
    document = Document(name)
    for pair, dotted in _PAIRS.items():
        absent, present = (entries[pair + truth] for truth in _TRUTHS)
        _set(document, dotted, [absent.value, present.value], present.place)
        for truth in _TRUTHS:
            document.places[(*dotted.split("."), truth)] = entries[pair + truth].place
    for key, dotted in (_MEANS_AND_SIZES | _OPTIONAL).items():
        if key in entries:
            _set(document, dotted, entries[key].value, entries[key].place)
    _drop_remainders(document.data)
    return document
