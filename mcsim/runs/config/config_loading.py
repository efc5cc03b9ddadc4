"""One way in for every form of config."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr
from pydantic import ValidationError

from mcsim.common import limits
from mcsim.common.fields import Keys
from mcsim.common.files import PathLike
from mcsim.common.plugins.scipy_types import is_distribution
from mcsim.common.plugins.user_code import Infinity
from mcsim.common.problems import problems
from mcsim.errors import InputError
from mcsim.model.distributions.scipy_objects import distribution_as_data
from mcsim.model.imaging.arrays import ArraySource
from mcsim.runs.config.axes import modality_names, setting_keys
from mcsim.runs.config.document import Document, read_limited, starts_with
from mcsim.runs.config.irm import parse_irm
from mcsim.runs.config.overrides import OVERRIDES, apply_overrides
from mcsim.runs.config.schema import Config
from mcsim.runs.config.yaml_text import parse_yaml
from mcsim.runs.results.kinds import RESULTS, kind_of, require
from mcsim.runs.results.storage import load

ConfigSource = PathLike | Mapping[str, Any] | Config | xr.Dataset
Overrides = Mapping[str, Any] | None

_MOST_FAULTS = 10
_IMAGE_KEYS = "absent", "present", "training_absent", "training_present", "channels", "template"
_FIRST_WITH_THESE_FINGERPRINTS = 2  # a format version


class ConfigError(InputError):
    """A config is not valid. The message names the place of each fault."""

    causes: list[str]
    """The faults without their places, for a caller that made the config itself."""


def load_config(source: ConfigSource, overrides: Overrides = None) -> Config:
    """Read and validate an experiment, without running it.

    Parameters
    ----------
    source : path, dict, Config or xarray.Dataset
        A YAML or .irm file, the same data as a dict, or a result (in memory or as a .nc file).
        In a dict, a ``kind`` may be a class, and a distribution may be a SciPy object.
    overrides : dict, optional
        Values by dotted key, such as ``{"noise.variance": 1}``, that replace the config's.

    Returns
    -------
    Config

    Examples
    --------
    >>> mcsim.load_config("configs/roe_metz.yaml", {"noise.variance": 1}).model.noise.variance
    (1.0, 1.0)
    """
    return load_with_sizes(source, overrides, {})


def load_with_sizes(source: ConfigSource, overrides: Overrides, sizes: dict[str, int]) -> Config:
    """As `load_config`, but the sweep gets those of these sizes that it leaves out."""
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"{OVERRIDES}: must be a dict of dotted keys and their values")
    if isinstance(source, Config) and not overrides:
        return source
    folder = Path()
    if isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111, as this one never raises
        if path.suffix.lower() == ".nc":
            return _from_result(load(path), str(path), overrides, path.parent)
        parse = parse_irm if path.suffix.lower() == ".irm" else parse_yaml
        document = parse(read_limited(path), str(path))
        folder = path.parent
        if isinstance(document.data, dict) and document.data.get("name") is None:
            document.data["name"] = path.stem
    elif kind_of(source) or isinstance(source, xr.Dataset | xr.DataArray):
        require(source, *RESULTS)
        return _from_result(source, "result", overrides)
    elif isinstance(source, Config):
        document = Document(source.name, source.as_data())
    else:
        document = Document("config", source)
    if sizes and isinstance(document.data, Mapping):
        sweep = document.data.get("sweep") or {}
        if isinstance(sweep, Mapping) and not sweep.keys() & {"cells", "n_cases"}:
            document.data = {**document.data, "sweep": {**sizes, **sweep}}
    return _validate(document, folder, overrides or {})


def _from_result(result: Any, name: str, overrides: Overrides, folder: Path = Path()) -> Config:
    """The config that a result holds. Files that have moved are looked for in `folder`."""
    try:
        document = Document(name, json.loads(result.attrs["config"]))
    except (KeyError, ValueError) as error:
        raise InputError(f"{name}: holds no mcsim config") from error
    stored = _validate(document, Path(), {}, moved_to=folder)
    comparable = result.attrs.get("format_version", 0) >= _FIRST_WITH_THESE_FINGERPRINTS
    if comparable and stored.fingerprint() != result.attrs.get("fingerprint"):
        raise InputError(f"{name}: a plug-in or image file has changed since this result was made")
    if not overrides:
        return stored
    return _validate(Document(name, stored.as_data()), Path(), overrides)


def _validate(
    document: Document, folder: Path, overrides: Mapping[str, Any], moved_to: Path | None = None
) -> Config:
    if document.data is None:
        raise InputError(f"{document.name}: is empty")
    data = _plain(document.data, (), document)
    changes = {
        str(dotted): _plain(value, tuple(str(dotted).split(".")), Document(OVERRIDES))
        for dotted, value in overrides.items()
    }
    data = apply_overrides(data, changes, document)
    context = {"folder": folder, "moved_to": moved_to, "load_id": uuid4().hex}
    try:
        return Config.model_validate(data, context=context)
    except ValidationError as error:
        found = problems(error)[:_MOST_FAULTS]
        faults = [_fault(document, _as_written(keys, data), text, changes) for keys, text in found]
        refusal = ConfigError("\n".join(faults))
        refusal.causes = [text for _, text in found]
        raise refusal from None


def _fault(document: Document, keys: Keys, text: str, overrides: Mapping[str, Any]) -> str:
    # A limit on the sweep as a whole is passed by the config and its overrides together.
    if keys == ("sweep",) and overrides:
        return f"{document.name} with {OVERRIDES} {', '.join(overrides)}: {text}"
    return document.fault(keys, text)


def _as_written(keys: Keys, data: Any) -> Keys:
    """The keys at which a faulty value was written.

    A swept parameter's first value is checked inside the model, but was written in the sweep.
    """
    sweep = data.get("sweep") if isinstance(data, dict) else None
    if not isinstance(sweep, dict):
        return keys
    for axis, values in sweep.items():
        swept = setting_keys(axis, modality_names(data))
        if not swept or not starts_with(keys, swept):
            continue
        within_value = keys[len(swept) :]
        is_whole_section = len(swept) == 1
        if is_whole_section and within_value and isinstance(values, list):
            return "sweep", axis, 0, *within_value
        return "sweep", axis
    return keys


def _holds_images(keys: Keys) -> bool:
    """Whether an array at these keys is a stack of images, which is kept as an array."""
    match keys:
        case ("sweep", name, _) | (*_, name):  # on an axis, it is one of a list
            return str(name).rpartition(".")[2] in _IMAGE_KEYS
    return False


def _length(values: range | np.ndarray) -> int:
    if isinstance(values, np.ndarray) and values.ndim == 0:
        return 1
    return len(values)


def _plain(value: Any, keys: Keys, document: Document) -> Any:
    """NumPy values, ranges, tuples and paths as JSON would hold them. Other objects stay.

    A SciPy distribution becomes the keys that describe it, and an infinity becomes text.
    """

    def refusal(cause: object) -> InputError:
        return InputError(document.fault(keys, str(cause)))

    if len(keys) > limits.CONFIG_DEPTH:
        raise InputError(document.fault(keys[:1], f"is nested past {limits.CONFIG_DEPTH} levels"))
    if isinstance(value, np.ndarray) and value.ndim > 1 and _holds_images(keys):
        try:
            return ArraySource(value)
        except InputError as error:
            raise refusal(error) from None
    if isinstance(value, range | np.ndarray) and _length(value) > limits.CONFIG_VALUES:
        raise refusal(f"is past the limit of {limits.CONFIG_VALUES:,} values")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_distribution(value):
        try:
            value = distribution_as_data(value)
        except ValueError as error:
            raise refusal(error) from None
    if isinstance(value, Mapping):
        data = {str(key): _plain(item, (*keys, str(key)), document) for key, item in value.items()}
        if is_distribution(value.get("kind")):  # its own keys join those beside it
            data |= data["kind"]
        return data
    if isinstance(value, list | tuple | range):
        return [_plain(item, (*keys, index), document) for index, item in enumerate(value)]
    if isinstance(value, float) and math.isinf(value):
        return Infinity(value)
    if isinstance(value, float) and math.isnan(value):
        raise refusal(f"must be a finite number, not {value}")
    if isinstance(value, bytes | set):
        raise refusal("must be a number, text, a list or a mapping")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value
