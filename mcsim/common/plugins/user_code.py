"""A user's class or function, with its text kept so that it can travel to workers."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self
from uuid import uuid4

from pydantic import ValidationInfo

from mcsim.common.fields import KeyProblem, existing_file, refuse_unknown
from mcsim.common.plugins.calling import USER_FAULTS, blaming, explain
from mcsim.common.plugins.identity import describe_object
from mcsim.common.plugins.inputs import files_read, imported_names, inputs_of, reload_changed
from mcsim.common.plugins.reach import reached_text
from mcsim.errors import RunError, suggestion

_OBJECT = "object"  # the location of a live Python object
_MAIN = "__main__"


def names_user_code(kind: Any) -> bool:
    return callable(kind) or (isinstance(kind, str) and ":" in kind)


class Infinity(str):
    """An infinite number in a config, as the text that JSON can hold. A distribution takes it."""


def _holds_infinity(value: Any) -> bool:
    """Whether a parameter holds an infinity outside a distribution, which may have one."""
    if isinstance(value, dict):
        is_distribution = "name" in value
        return not is_distribution and _holds_infinity(list(value.values()))
    if isinstance(value, list):
        return any(map(_holds_infinity, value))
    return isinstance(value, Infinity)


class _Loaded(NamedTuple):
    module: ModuleType
    text: bytes
    imports: frozenset[str]
    inputs: dict[str, str]


@lru_cache(maxsize=64)
def _load(location: str, text: bytes | None, load_id: str) -> _Loaded:
    """Run a file's `text`, or import a module: once in each process, for each config loaded."""
    imports = frozenset([location]) if text is None else imported_names(text)
    with files_read() as read:
        reload_changed(imports)
        if text is None:
            module = importlib.import_module(location)
            text = Path(inspect.getfile(module)).read_bytes()
        else:
            name = f"mcsim_plugin_{hashlib.sha256(text).hexdigest()[:16]}"
            spec = importlib.util.spec_from_file_location(name, location)
            assert spec is not None
            module = importlib.util.module_from_spec(spec)
            sys.modules[module.__name__] = module  # dataclasses look their module up
            exec(compile(text, location, "exec"), vars(module))
    return _Loaded(module, text, imports, inputs_of(imports, read))


def _callable_member(module: ModuleType, location: str, name: str) -> Any:
    """The module's class or function of this name. Raises a KeyProblem if it has none."""
    members = vars(module)
    if not callable(members.get(name)):
        hint = suggestion(name, [key for key, member in members.items() if callable(member)])
        raise KeyProblem(f"{location} has no class or function '{name}'; {hint}", "kind")
    return members[name]


@dataclass(frozen=True)
class UserCode:
    """`file.py:Name` or `package.module:Name` with parameters, or a live Python object."""

    location: str
    name: str
    parameters: dict[str, Any]
    text: bytes
    imports: frozenset[str]
    load_id: str
    """Tells one loading from the next, since the files behind equal texts can change."""
    live: Any = None
    inputs: dict[str, str] = field(default_factory=dict)
    """The digest of each file that the code has been seen to depend on."""

    @classmethod
    def from_config(cls, data: dict[str, Any], info: ValidationInfo) -> Self:
        parameters = {key: value for key, value in data.items() if key != "kind"}
        for key, value in parameters.items():
            if _holds_infinity(value):
                raise KeyProblem("must be a finite number, not infinity", key)
        if not isinstance(data["kind"], str):
            return cls.from_object(data["kind"], parameters)
        location, _, name = data["kind"].rpartition(":")
        load_id = (info.context or {}).get("load_id") or uuid4().hex
        if location == _MAIN:  # a notebook has no file to tell one definition from the next
            live = _callable_member(sys.modules[_MAIN], location, name)
            return cls.from_object(live, parameters, location, name)
        try:
            if location == _OBJECT:
                raise ValueError("this was a Python object, which a stored config cannot hold")
            text = None
            if location.endswith(".py"):
                location = existing_file(location, info)
                text = Path(location).read_bytes()
            loaded = _load(location, text, load_id)
        except USER_FAULTS as error:
            cause = error if type(error) is ValueError else explain(error)
            raise KeyProblem(f"cannot load {data['kind']}: {cause}", "kind") from error
        _callable_member(loaded.module, location, name)
        inputs = dict(loaded.inputs)
        return cls(location, name, parameters, loaded.text, loaded.imports, load_id, inputs=inputs)

    @classmethod
    def from_object(
        cls,
        live: Any,
        parameters: dict[str, Any] | None = None,
        location: str = _OBJECT,
        name: str | None = None,
    ) -> Self:
        name = name or str(getattr(live, "__name__", type(live).__name__))
        try:
            text, modules = describe_object(live)
        except Exception as error:
            raise ValueError(f"{name} cannot be pickled for workers: {error}") from error
        return cls(location, name, parameters or {}, text, frozenset(modules), uuid4().hex, live)

    def target(self) -> Any:
        """The class, function or object itself, which is loaded if this process lacks it."""
        if self.live is not None:
            return self.live
        with blaming(self.location):
            sent = self.text if self.location.endswith(".py") else None
            loaded = _load(self.location, sent, self.load_id)
        if loaded.text != self.text:
            raise RunError(f"a worker has another version of {self.location}; install the same one")
        return attrgetter(self.name)(loaded.module)

    def attribute(self, name: str) -> Any:
        """That of the target, or None. A function comes as code that can travel to workers too."""
        value = getattr(self.target(), name, None)
        if not callable(value):
            return value
        if self.live is not None:
            return self.from_object(value)
        return replace(self, name=f"{self.name}.{name}", parameters={})

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Add the files that the code reads or imports within this block to its `inputs`."""
        with files_read() as read:
            yield
        if self.live is None:
            self.inputs.update(inputs_of(self.imports, read) | self.inputs)
        else:  # Python will not reload the class of an object, so only its files can be compared
            self.inputs.update(inputs_of(self.imports, read, as_loaded=False))

    def check_parameters(self, positional: int = 0, offered: tuple[str, ...] = ()) -> None:
        """Refuse a misspelt or a missing parameter.

        mcsim itself passes the first `positional` arguments, and the keywords that are `offered`.
        """
        accepted = list(inspect.signature(self.target()).parameters.values())[positional:]
        named = [p for p in accepted if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if not any(p.kind == p.VAR_KEYWORD for p in accepted):
            refuse_unknown(self.parameters, [p.name for p in named])
        given = {*self.parameters, *offered}
        for parameter in named:
            if parameter.default is parameter.empty and parameter.name not in given:
                raise KeyProblem(f"{self.name} needs this parameter", parameter.name)

    @property
    def label(self) -> str:
        return f"{Path(self.location).name}:{self.name}"

    def describe(self) -> dict[str, Any]:
        return {"kind": f"{self.location}:{self.name}", **self.parameters}

    def as_data(self) -> Any:
        """Like `describe`, but a live object stays as it is."""
        if self.location != _OBJECT:
            return self.describe()
        has_parameters = inspect.isclass(self.live) or self.parameters
        return {"kind": self.live, **self.parameters} if has_parameters else self.live

    def identity(self) -> Any:
        return [self.name, self.parameters, hashlib.sha256(self.text).hexdigest()]

    def identity_within_file(self) -> Any:
        """Like `identity`, but it outlasts other functions being added to its file."""
        if not self.location.endswith(".py"):
            return self.identity()
        text = reached_text(self.text, f"{self.name}({self.parameters})")
        return replace(self, text=text).identity()
