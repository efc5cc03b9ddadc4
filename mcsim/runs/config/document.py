"""Plain config data that remembers where each key came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcsim.common import limits
from mcsim.common.fields import Keys
from mcsim.errors import InputError

_ALTERNATIVES = {"replicates": "precision", "auc": "separation"}
_ALTERNATIVES |= {second: first for first, second in _ALTERNATIVES.items()}


@dataclass
class Document:
    name: str
    data: Any = None
    places: dict[tuple[str, ...], str] = field(default_factory=dict)

    def fault(self, keys: Keys, message: str) -> str:
        """'file, line: key: message', at the nearest key that was written."""
        names = tuple(map(str, keys))
        outward = (names[:length] for length in range(len(names), -1, -1))
        place = next((self.places[path] for path in outward if path in self.places), self.name)
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        return f"{place}: {dotted.removeprefix('.')}: {message}" if keys else f"{place}: {message}"


def with_value(data: Any, keys: list[str], value: Any) -> dict[str, Any]:
    """A copy with one value set. It displaces its alternative, as `auc` does `separation`."""
    if isinstance(data, bool):  # a section that was only switched on or off
        data = None
    if not isinstance(data, dict | None):
        raise ValueError(f"'{keys[0]}' cannot be set, since what should hold it is not a mapping")
    copy = {str(key): item for key, item in (data or {}).items()}
    if len(keys) > 1:
        value = with_value(copy.get(keys[0]), keys[1:], value)
    elif value is not None:
        copy.pop(_ALTERNATIVES.get(keys[0], ""), None)
    return copy | {keys[0]: value}


def overlap(outer: list[str], inner: list[str]) -> bool:
    """Whether `inner` is the same setting as `outer`, its alternative, or a part of it."""
    alternative = [*outer[:-1], _ALTERNATIVES.get(outer[-1])]
    return inner[: len(outer)] == outer or inner == alternative


def contests(outer: list[str], value: Any, inner: list[str]) -> bool:
    """Whether setting `outer` to this value also decides the setting `inner`."""
    if not overlap(outer, inner) or (value is None and inner[: len(outer)] != outer):
        return False
    for key in inner[len(outer) :]:
        if not isinstance(value, dict):
            break
        if key not in value:
            return value.get(_ALTERNATIVES.get(key)) is not None
        value = value[key]
    return True


def read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(f"{path}: a config has a limit of {limits.CONFIG_BYTES // 1024} KiB")
    return content
