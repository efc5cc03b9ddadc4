"""What an axis of a sweep points to, and the ways to write its values."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, Real, Spec, refuse_unknown, whole
from mcsim.common.plugins.user_code import names_user_code
from mcsim.common.problems import problems
from mcsim.model.model import Model

_IN_MODALITY = re.compile(r"modalities\.(.*?)(\.(?:cases|readers|noise)(?:\..*)?)?", re.DOTALL)
_SECTIONS = "model", "design", "merit", "analysis"
_COUNTS = "n_readers", "n0", "n1", "n_cases", "k", "design.groups", "analysis.resamples"


def setting_keys(axis: str, modalities: Iterable[object] = ()) -> list[str] | None:
    """Where in a config an axis such as `noise.variance` or `design.groups` points, if it does.

    A modality's name may hold dots. It is the longest of `modalities` that fits, or else it ends
    where a role begins.
    """
    if axis in ("cases", "readers"):  # far more likely to be a misspelt size
        return None
    if axis == "model" or axis.split(".")[0] in _SECTIONS[1:]:
        return axis.split(".")
    axis = axis.removeprefix("model.")
    for name in sorted(map(str, modalities), key=len, reverse=True):
        if f"{axis}.".startswith(prefix := f"modalities.{name}."):
            return ["model", "modalities", name, *axis[len(prefix) - 1 :].split(".")[1:]]
    if found := _IN_MODALITY.fullmatch(axis):
        return ["model", "modalities", found[1], *(found[2] or "").split(".")[1:]]
    keys = axis.split(".")
    return ["model", *keys] if keys[0] in Model.model_fields and keys != ["modalities"] else None


def modality_names(config: Any) -> list[object]:
    """Those in a config's data, which may not be valid yet."""
    for key in ("model", "modalities"):
        config = config.get(key) if isinstance(config, dict) else None
    return list(config) if isinstance(config, dict) else []


def split_label(value: Any) -> tuple[str | None, Any]:
    """A mapping on an axis may carry its `label`. A plug-in's keys are all its own."""
    if isinstance(value, dict) and "label" in value and not names_user_code(value.get("kind")):
        return str(value["label"]), {key: item for key, item in value.items() if key != "label"}
    return None, value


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


def axis_values(axis: str, written: Any) -> Any:
    """A list, with a range written out. Sizes are rounded, and any repeats then dropped."""
    if not (
        isinstance(written, dict) and written.keys() & {"from", "to"} and "kind" not in written
    ):
        return written if isinstance(written, list | tuple) else [written]
    try:
        values = _Range.model_validate(written).values()
    except ValidationError as error:
        keys, cause = problems(error)[0]
        raise KeyProblem(cause, "sweep", axis, *keys) from None
    except KeyProblem as error:
        raise KeyProblem(str(error), "sweep", axis, *error.keys) from None
    if axis in _COUNTS:
        return list(dict.fromkeys(int(value + 0.5 + 1e-9) for value in values))
    step = np.abs(np.diff(values)).min()
    return [0.0 if abs(value) < 1e-9 * step else float(f"{value:.12g}") for value in values]
