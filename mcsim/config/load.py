"""One way in for every form of config."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from pydantic import ValidationError

from mcsim.common import limits
from mcsim.common.fields import Keys
from mcsim.common.problems import problems
from mcsim.config.document import Document, read_limited
from mcsim.config.irm import parse_irm
from mcsim.config.overrides import apply_overrides
from mcsim.config.schema import Config
from mcsim.config.sweep import model_keys
from mcsim.config.yaml_text import parse_yaml
from mcsim.errors import InputError
from mcsim.model.stream import STREAM_VERSION

_MOST_FAULTS = 10


def load_config(source: Any, overrides: Mapping[str, Any] | None = None) -> Config:
    """A Config from a YAML or .irm path, a dict, a Config, or a result (a dataset or .nc path).

    `overrides` maps dotted keys, such as "model.noise.variance", to values.
    """
    if isinstance(source, Config) and not overrides:
        return source
    folder = Path()
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.suffix.lower() == ".nc":
            from mcsim.results.storage import load

            return _from_result(load(path), str(path), overrides)
        parse = parse_irm if path.suffix.lower() == ".irm" else parse_yaml
        document, folder = parse(read_limited(path), str(path)), path.parent
        if isinstance(document.data, dict) and document.data.get("name") is None:
            document.data["name"] = path.stem
    elif hasattr(source, "attrs"):
        return _from_result(source, "result", overrides)
    elif isinstance(source, Config):
        document = Document("config", source.as_data())
    else:
        document = Document("config", source)
    return _validate(document, folder, overrides or {})


def _from_result(result: Any, name: str, overrides: Mapping[str, Any] | None) -> Config:
    try:
        document = Document(name, json.loads(result.attrs["config"]))
    except (KeyError, ValueError) as error:
        raise InputError(f"{name}: holds no mcsim config") from error
    stored = _validate(document, Path(), {})
    # Under other streams the numbers differ anyway, and fingerprints may be made differently.
    comparable = result.attrs.get("stream_version") == STREAM_VERSION
    if comparable and stored.fingerprint() != result.attrs.get("fingerprint"):
        raise InputError(f"{name}: a plug-in or image file has changed since this result was made")
    return _validate(document, Path(), overrides) if overrides else stored


def _validate(document: Document, folder: Path, overrides: Mapping[str, Any]) -> Config:
    if document.data is None:
        raise InputError(f"{document.name}: is empty")
    data = _plain(document.data, (), document)
    changes = {
        str(dotted): _plain(value, tuple(str(dotted).split(".")), Document("--set"))
        for dotted, value in overrides.items()
    }
    data = apply_overrides(data, changes, document)
    try:
        return Config.model_validate(data, context={"folder": folder, "load_id": uuid4().hex})
    except ValidationError as error:
        faults = [document.fault(_as_written(keys, data), text) for keys, text in problems(error)]
        raise InputError("\n".join(faults[:_MOST_FAULTS])) from None


def _as_written(keys: Keys, data: Any) -> Keys:
    """A swept parameter's first value is checked inside the model, but was written in the sweep."""
    if keys[:1] == ("model",) and isinstance(data.get("sweep"), dict):
        for axis in data["sweep"]:
            if (swept := model_keys(axis)) and list(keys[1 : 1 + len(swept)]) == swept:
                return "sweep", axis
    return keys


def _plain(value: Any, keys: Keys, document: Document) -> Any:
    """NumPy values, ranges, tuples and paths as JSON would hold them. Other objects stay."""
    if len(keys) > limits.CONFIG_DEPTH:
        raise InputError(document.fault(keys[:1], f"is nested past {limits.CONFIG_DEPTH} levels"))
    if isinstance(value, range | np.ndarray) and len(value) > limits.CONFIG_VALUES:
        raise InputError(
            document.fault(keys, f"is past the limit of {limits.CONFIG_VALUES:,} values")
        )
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, (*keys, str(key)), document) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, (*keys, index), document) for index, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(document.fault(keys, f"must be a finite number, not {value}"))
    if isinstance(value, bytes | set):
        raise InputError(document.fault(keys, "must be a number, text, a list or a mapping"))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
