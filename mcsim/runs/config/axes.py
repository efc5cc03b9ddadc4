"""The axes of a sweep: what each points to, how its values are written, and how they are named."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Real, Spec, refuse_unknown, whole
from mcsim.common.plugins.identity import digest
from mcsim.common.plugins.user_code import names_user_code
from mcsim.common.problems import problems
from mcsim.model.model import Model
from mcsim.runs.config.document import with_value

_IN_MODALITY = re.compile(
    r"modalities\.(?P<name>.*?)(?:\.(?P<setting>(?:cases|readers|noise|thresholds)(?:\..*)?))?",
    re.DOTALL,
)
_BESIDE_THE_MODEL = "design", "merit", "analysis"
_WHOLE_NUMBERS = "n_readers", "n0", "n1", "n_cases", "k", "design.groups", "analysis.resamples"
_ENCODED_TABLE = re.compile(r"[A-Za-z0-9+/=]{50,}")


def setting_keys(axis: str, modalities: Iterable[object] = ()) -> list[str] | None:
    """The keys in a config that an axis such as `noise.variance` or `design.groups` points to.

    None if it points to no setting, as an axis of sizes does not.
    """
    if axis in ("cases", "readers"):  # far more likely to be a misspelt size
        return None
    if axis == "model" or axis.split(".")[0] in _BESIDE_THE_MODEL:
        return axis.split(".")
    axis = axis.removeprefix("model.")
    if axis.startswith("modalities."):
        return ["model", "modalities", *_keys_in_modalities(axis, modalities)]
    keys = axis.split(".")
    if keys[0] in Model.model_fields and axis != "modalities":
        return ["model", *keys]
    return None


def _keys_in_modalities(axis: str, modalities: Iterable[object]) -> list[str]:
    """The modality's name, and then the keys within that modality.

    A name may hold dots. It is the longest of `modalities` that fits, or else it ends where a role
    begins.
    """
    for name in sorted(map(str, modalities), key=len, reverse=True):
        path = f"modalities.{name}"
        if axis == path:
            return [name]
        if axis.startswith(f"{path}."):
            return [name, *axis.removeprefix(f"{path}.").split(".")]
    name, setting = split_modality(axis)
    return [name, *setting.split(".")] if setting else [name]


def split_modality(axis: str) -> tuple[str, str]:
    """For `modalities.A.noise.variance`, "A" and "noise.variance". Either may be empty."""
    found = _IN_MODALITY.fullmatch(axis)
    if not found:
        return "", ""
    return found["name"], found["setting"] or ""


def modality_names(config: Any) -> list[object]:
    """The names of the modalities in a config's data, which may not be valid yet."""
    model = config.get("model") if isinstance(config, dict) else None
    modalities = model.get("modalities") if isinstance(model, dict) else None
    return list(modalities) if isinstance(modalities, dict) else []


def label_of(value: Any) -> str | None:
    """The `label` that a mapping on an axis may carry. A plug-in's keys are all its own."""
    if isinstance(value, dict) and "label" in value and not names_user_code(value.get("kind")):
        return str(value["label"])
    return None


def _without_label(value: Any) -> Any:
    if label_of(value) is None:
        return value
    return {key: item for key, item in value.items() if key != "label"}


def with_settings(data: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """A copy of a config's data, at one value of each of some axes."""
    model = _without_label(values.get("model", data.get("model")))
    names = [str(name) for name in modality_names({"model": model})]
    paths = {axis: setting_keys(axis, names) or [] for axis in values}
    # Whole sections and components are set first, so that they do not undo their parameters.
    for axis in sorted(paths, key=lambda axis: len(paths[axis])):
        match paths[axis]:
            case ["model", "modalities", name, *_] if name not in names:
                raise KeyProblem(f"the model has no modality '{name}'", "sweep", axis)
        try:
            data = with_value(data, paths[axis], _without_label(values[axis]))
        except ValueError as error:
            raise KeyProblem(str(error), "sweep", axis) from error
    return data


def dimension_name(axis: str) -> str:
    """What a result calls the dimension of an axis."""
    return "cell" if axis == "cells" else axis.removeprefix("model.")


def coordinates(values: list[Any]) -> list[Any]:
    """What a result calls the values of a swept setting: the numbers, or else a text for each."""
    if all(type(value) in (int, float) and abs(value) < 2**63 for value in values):
        return values
    return [_as_text(value) for value in values]


def values_at(values: list[Any], wanted: Any) -> list[Any]:
    """Those values of a swept setting that a result calls by the `wanted` coordinates.

    Raises KeyError for one that is none of theirs, as after a user has renamed it.
    """
    by_coordinate = dict(zip(coordinates(values), values, strict=True))
    return [by_coordinate[coordinate] for coordinate in np.ravel(wanted).tolist()]


def _as_text(value: Any) -> str:
    value = label_of(value) or value
    if isinstance(value, str):
        return value
    return json.dumps(_with_short_tables(value), default=_object_name)


def _with_short_tables(value: Any) -> Any:
    """A distribution's table is too long to show, so a digest stands for it."""
    if isinstance(value, list | tuple):
        return [_with_short_tables(item) for item in value]
    if not isinstance(value, dict):
        return value
    shortened = {key: _with_short_tables(item) for key, item in value.items()}
    table = value.get("table")
    if isinstance(table, str) and _ENCODED_TABLE.fullmatch(table):
        shortened["table"] = digest(table)[:8]
    return shortened


def _object_name(value: Any) -> str:
    return getattr(value, "__name__", None) or repr(value)


class _Range(Spec, extra="ignore"):
    start: Real = Field(alias="from")
    to: Real
    count: Annotated[int, whole(2, limits.CELLS)]
    spacing: Literal["linear", "log"] = "linear"

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_keys(cls, data: Any) -> Any:
        refuse_unknown(data, ["from", "to", "count", "spacing"])
        return data

    def values(self) -> np.ndarray:
        if self.spacing == "linear":
            return np.linspace(self.start, self.to, self.count)
        if min(self.start, self.to) <= 0:
            raise KeyProblem("a log range must lie above 0", "spacing")
        return np.geomspace(self.start, self.to, self.count)


def _is_range(written: Any) -> bool:
    if not isinstance(written, dict) or "kind" in written:
        return False
    return "from" in written or "to" in written


def axis_values(axis: str, written: Any) -> Any:
    """The values as a list, with a range written out. A range of sizes is rounded."""
    if isinstance(written, list | tuple):
        return written
    if not _is_range(written):
        return [written]
    try:
        values = _Range.model_validate(written).values()
    except ValidationError as error:
        keys, cause = problems(error)[0]
        raise KeyProblem(cause, "sweep", axis, *keys) from None
    except KeyProblem as error:
        raise KeyProblem(str(error), "sweep", axis, *error.keys) from None
    if axis in _WHOLE_NUMBERS:
        rounded = [int(value + 0.5 + 1e-9) for value in values]
        return list(dict.fromkeys(rounded))  # without repeats
    # The last digits are noise, which would show in the result as 0.30000000000000004 or 1e-17.
    step = np.abs(np.diff(values)).min()
    return [0.0 if abs(value) < 1e-9 * step else float(f"{value:.12g}") for value in values]
