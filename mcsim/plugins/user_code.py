"""A user's class or function, found by name, with its source kept so that it can travel."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import cloudpickle
from pydantic import ValidationInfo

from mcsim.common.fields import KeyProblem, existing_file, refuse_unknown
from mcsim.errors import RunError, suggestion


def explain(error: BaseException) -> str:
    """An exception from user code in one line, with the first place outside mcsim."""
    package = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((package, "<"))]
    place = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


@cache
def _execute(path: str, source: bytes) -> ModuleType:
    module = ModuleType(f"mcsim_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(source, path, "exec"), vars(module))
    return module


_sources: dict[int, tuple[Any, bytes]] = {}


def _imported_source(module: ModuleType) -> bytes:
    """The file as it was when first seen, since editing it changes nothing until a reload."""
    spec = module.__spec__
    if id(spec) not in _sources:
        _sources[id(spec)] = spec, Path(inspect.getfile(module)).read_bytes()
    return _sources[id(spec)][1]


@dataclass(frozen=True)
class UserCode:
    """`file.py:Name` or `package.module:Name` with parameters, or a live object."""

    location: str
    name: str
    parameters: dict[str, Any]
    source: bytes
    live: Any = None

    @classmethod
    def from_config(cls, data: dict[str, Any], info: ValidationInfo) -> Self:
        location, _, name = data["kind"].rpartition(":")
        parameters = {key: value for key, value in data.items() if key != "kind"}
        try:
            if location.endswith(".py"):
                location = existing_file(location, info)
                source = Path(location).read_bytes()
            elif location == "object":
                raise ValueError("this was a Python object, which a stored config cannot hold")
            else:
                source = _imported_source(importlib.import_module(location))
            code = cls(location, name, parameters, source)
            members = vars(code._module())
        except (Exception, SystemExit) as error:
            cause = error if type(error) is ValueError else explain(error)
            raise KeyProblem(f"cannot load {data['kind']}: {cause}", "kind") from error
        if not callable(members.get(name)):
            hint = suggestion(name, [key for key, member in members.items() if callable(member)])
            raise KeyProblem(f"{location} has no class or function '{name}'; {hint}", "kind")
        return code

    @classmethod
    def from_object(cls, live: Any) -> Self:
        name = getattr(live, "__name__", type(live).__name__)
        try:
            return cls("object", name, {}, cloudpickle.dumps(live), live)
        except Exception as error:
            raise ValueError(f"{name} cannot be pickled for workers: {error}") from error

    def _module(self) -> ModuleType:
        if self.location.endswith(".py"):
            return _execute(self.location, self.source)
        module = importlib.import_module(self.location)
        if _imported_source(module) != self.source:
            raise RunError(f"a worker has another version of {self.location}; restart the workers")
        return module

    def target(self) -> Any:
        return self.live if self.location == "object" else getattr(self._module(), self.name)

    def check_parameters(self, positional: int = 0) -> None:
        """Name a misspelt or missing parameter. The first `positional` are mcsim's to give."""
        accepted = list(inspect.signature(self.target()).parameters.values())[positional:]
        named = [p for p in accepted if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if not any(p.kind == p.VAR_KEYWORD for p in accepted):
            refuse_unknown(self.parameters, [p.name for p in named])
        for parameter in named:
            if parameter.default is parameter.empty and parameter.name not in self.parameters:
                raise KeyProblem(f"{self.name} needs this parameter", parameter.name)

    @property
    def label(self) -> str:
        return f"{Path(self.location).name}:{self.name}"

    def describe(self) -> dict[str, Any]:
        return {"kind": f"{self.location}:{self.name}", **self.parameters}

    def identity(self) -> Any:
        return [self.name, self.parameters, hashlib.sha256(self.source).hexdigest()]
