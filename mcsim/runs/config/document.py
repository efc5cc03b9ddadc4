"""Plain config data that remembers where each key came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcsim.common import limits
from mcsim.common.fields import Keys
from mcsim.errors import InputError

_ALTERNATIVES = {
    "replicates": "precision",
    "precision": "replicates",
    "auc": "separation",
    "separation": "auc",
}
"""Keys that are two ways to say one thing, so that a config may have only one of them."""


@dataclass
class Document:
    name: str
    data: Any = None
    places: dict[tuple[str, ...], str] = field(default_factory=dict)
    """For each path of keys, where it was written, such as "a.yaml, line 3"."""

    def fault(self, keys: Keys, message: str) -> str:
        """The message as "file, line: key: message"."""
        if not keys:
            return f"{self._place(keys)}: {message}"
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        return f"{self._place(keys)}: {dotted.removeprefix('.')}: {message}"

    def _place(self, keys: Keys) -> str:
        """Where this key was written, or else the nearest one that encloses it."""
        path = tuple(map(str, keys))
        while path and path not in self.places:
            path = path[:-1]
        return self.places.get(path, self.name)

    def move(self, keys: list[str], place: str) -> None:
        """Note that this key, with all that is within it, now comes from another place."""
        self.places = {
            path: old for path, old in self.places.items() if not starts_with(path, keys)
        }
        for length in range(1, len(keys) + 1):
            self.places.setdefault(tuple(keys[:length]), place)


def starts_with(keys: Sequence[object], start: Sequence[object]) -> bool:
    return list(keys[: len(start)]) == list(start)


def with_value(data: Any, keys: list[str], value: Any) -> dict[str, Any]:
    """A copy with one value set. It displaces its alternative, as `auc` does `separation`."""
    if isinstance(data, bool):  # a section that was only switched on or off
        data = None
    key, *inner = keys
    if not isinstance(data, dict | None):
        raise ValueError(f"'{key}' cannot be set, since what should hold it is not a mapping")
    copy = {str(name): item for name, item in (data or {}).items()}
    if inner:
        value = with_value(copy.get(key), inner, value)
    elif value is not None and key in _ALTERNATIVES:
        copy.pop(_ALTERNATIVES[key], None)
    return copy | {key: value}


def contests(outer: list[str], value: Any, inner: list[str]) -> bool:
    """Whether setting `outer` to this value also decides the setting `inner`."""
    if inner == [*outer[:-1], _ALTERNATIVES.get(outer[-1])]:
        return value is not None
    if not starts_with(inner, outer):
        return False
    for key in inner[len(outer) :]:
        if not isinstance(value, dict):
            break
        if key not in value:
            return value.get(_ALTERNATIVES.get(key)) is not None
        value = value[key]
    return True


def read_limited(path: Path) -> bytes:
    """A config file's content, unless it is past the limit."""
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(f"{path}: a config has a limit of {limits.CONFIG_BYTES // 1024} KiB")
    return content
