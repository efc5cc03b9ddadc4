"""Digests that tell experiments apart, and are the same in every process."""

import hashlib
import io
import json
import pickle
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from mcsim.common.plugins.scipy_types import derives_from, is_random_variable, pickle_faithfully

# Filled in by Python or by libraries, and different from one process to the next.
_BOOKKEEPING = ("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl")
_PASSING_STATE = ("_cache", "_random_state")


def _importable(item: type | FunctionType) -> bool:
    module = sys.modules.get(item.__module__)
    return item.__module__ != "__main__" and getattr(module, item.__qualname__, None) is item


def _names_used(code: CodeType) -> set[str]:
    inner = (_names_used(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*inner)


def _lasting_state(distribution: Any) -> dict[str, Any]:
    """A SciPy distribution's state, without the caches and generator that change with use."""
    state = distribution.__getstate__()
    return {key: value for key, value in state.items() if not key.endswith(_PASSING_STATE)}


class _Describer(cloudpickle.Pickler):
    """Writes what an object would do. Classes and functions of a notebook are written out in
    full, without the line numbers and random tags that a real pickle of them would have."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=pickle.HIGHEST_PROTOCOL)
        self.modules: set[str] = set()
        self._numbers: dict[int, int] = {}

    def persistent_id(self, item: Any) -> Any:
        """What pickle is to write in place of an item, or None to write it as usual."""
        if isinstance(item, str):  # equal texts are then written alike, shared or not
            return item.encode(errors="surrogatepass")
        if isinstance(item, set | frozenset):
            return sorted(item, key=repr)
        if isinstance(item, CodeType):
            return [item.co_code, item.co_consts, item.co_names, item.co_varnames]
        if isinstance(item, ModuleType):
            self.modules.add(item.__name__)
            return [item.__name__]
        if is_random_variable(item):
            pickle_faithfully(item)  # all that is described may be sent to workers
        if is_random_variable(item) or derives_from(item, "rv_generic"):
            return [type(item), _lasting_state(item)]
        if not isinstance(item, type | FunctionType):
            return None
        if _importable(item):
            self.modules.add(item.__module__)
            return None
        return self._definition(item)

    def _definition(self, item: type | FunctionType) -> Any:
        """What a class or a function consists of. When it is met again, a number stands for it."""
        if id(item) in self._numbers:
            return self._numbers[id(item)]
        self._numbers[id(item)] = len(self._numbers)
        if isinstance(item, type):
            members = {
                name: member
                for name, member in vars(item).items()
                if name not in _BOOKKEEPING and not name.startswith("__pydantic")
            }
            return [item.__name__, item.__bases__, members]
        used = sorted(_names_used(item.__code__) & item.__globals__.keys())
        outer = [item.__globals__[name] for name in used]
        return [item.__code__, item.__defaults__, item.__kwdefaults__, item.__closure__, outer]


def describe_object(item: Any) -> tuple[bytes, set[str]]:
    """Bytes that change with an object's state and code, and the modules that they refer to."""
    file = io.BytesIO()
    describer = _Describer(file)
    describer.dump(item)
    return file.getvalue(), describer.modules


def digest(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, default=lambda item: describe_object(item)[0].hex())
    return hashlib.sha256(text.encode()).hexdigest()[:24]
