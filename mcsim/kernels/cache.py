"""numba's disk cache, made safe for read-only installs and for several first runs at once."""

import hashlib
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class _Files(IndexDataCacheFile):
    def save(self, key: Any, data: Any) -> None:
        """numba numbers a kernel's versions 1, 2, ..., so two processes that compile different
        ones at once both write file 1. Here the version itself names the file."""
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first load all of its compiler's tables, which takes a quarter of a second.
        Code that is compiled already needs only the runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next run's compiling
            super().save_overload(signature, data)


def cache_if_possible(dispatcher: Any) -> None:
    """With no folder to write to, each process compiles the kernels that it needs."""
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func)
