"""The files that a user's code depends on: the modules it imports, and the files it reads.

Installed libraries are left out, as are files that compiled code opens without Python's help.
"""

import ast
import hashlib
import importlib
import os
import site
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import resolve_name, source_from_cache
from pathlib import Path
from typing import Any

_LIBRARIES = tuple(
    os.path.realpath(folder) + os.sep
    for folder in (
        str(Path(os.__file__).parent),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[2]),
        *("/proc", "/sys", "/dev"),
    )
)
_recording = threading.local()
_loaded_from: dict[str, dict[str, str]] = {}
"""For each of the user's modules, the digests of the files that it was loaded with."""


def _note_reading(event: str, arguments: tuple[Any, ...]) -> None:
    """The audit hook that records each file opened for reading within `files_read`."""
    if event != "open":
        return
    opened = getattr(_recording, "opened", None)
    if opened is None:
        return
    path, _, flags = arguments
    if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
        opened.add(os.fsdecode(path))


@cache
def _listen() -> None:
    """Add the audit hook, once only, since it can never be removed."""
    sys.addaudithook(_note_reading)


def _users_own(paths: Iterable[str]) -> set[str]:
    """The real paths of those files that belong to no library. Bytecode stands for its source."""
    found = set()
    for path in paths:
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        real = os.path.realpath(path)
        is_cache = real.endswith((".pyc", ".nbi", ".nbc"))
        if not real.startswith(_LIBRARIES) and not is_cache and Path(real).is_file():
            found.add(real)
    return found


@contextmanager
def files_read() -> Iterator[set[str]]:
    """A set that, afterwards, holds the user's files that this thread opened to read."""
    _listen()
    outer = getattr(_recording, "opened", None)
    opened: set[str] = set()
    found: set[str] = set()
    _recording.opened = opened
    try:
        yield found
    finally:
        _recording.opened = outer
    found |= _users_own(opened)


def file_digest(path: str) -> str:
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return "unreadable"


@lru_cache(maxsize=256)
def imported_names(text: bytes, package: str | None = None) -> frozenset[str]:
    """Every name in a module's import statements that could be a module."""
    names = set()
    with suppress(SyntaxError, ValueError, ImportError):  # loading it will name the fault
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                names |= {parent, *(f"{parent}.{alias.name}" for alias in node.names)}
    return frozenset(names)


def _own_modules(names: Iterable[str], seen: set[str]) -> Iterator[tuple[str, str]]:
    """The user's loaded modules among these, with their files, each after those it imports."""
    for name in sorted(names):
        if name in seen or name == "__main__":
            continue
        seen.add(name)
        module = sys.modules.get(name)
        file = getattr(module, "__file__", None)
        if not file:
            continue
        for path in _users_own([file]):
            imports = imported_names(Path(path).read_bytes(), getattr(module, "__package__", None))
            yield from _own_modules(imports, seen)
            yield name, path


def inputs_of(names: Iterable[str], read: Iterable[str], as_loaded: bool = True) -> dict[str, str]:
    """The digest, by path, of the named modules, of all that they import, and of the files `read`.

    If `as_loaded`, a file keeps the digest that it had when its module was loaded.
    """
    modules = dict(_own_modules(names, set()))
    inputs = {path: file_digest(path) for path in {*read, *modules.values()}}
    if as_loaded:
        for name in modules:
            inputs |= _loaded_from.get(name, {})
        _loaded_from.update(dict.fromkeys(modules, inputs))
    return inputs


def reload_changed(names: Iterable[str]) -> None:
    """Reload those of the user's modules whose files have changed since they were loaded."""
    importlib.invalidate_caches()
    for name, source in list(_own_modules(names, set())):
        if any(file_digest(path) != known for path, known in _loaded_from.get(name, {}).items()):
            # Bytecode is trusted by size and second, which a quick edit can leave as they were.
            exec(compile(Path(source).read_bytes(), source, "exec"), vars(sys.modules[name]))
            del _loaded_from[name]


def changed_input(earlier: dict[str, str], now: dict[str, str]) -> str | None:
    """The path of an `earlier` input that has changed, if any. Its folder may have moved."""
    for path, known in earlier.items():
        namesakes = [digest for other, digest in now.items() if Path(other).name == Path(path).name]
        if known not in (namesakes or [file_digest(path)]):
            return path
    return None
