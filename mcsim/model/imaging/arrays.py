"""A user's array of images, channels or a template: from a .npy file, or from memory."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from mcsim.common.fields import existing_file
from mcsim.errors import InputError

_PIXELS_AT_ONCE = 1 << 22
_MOST_BYTES_SENT = 4 << 20
_IN_MEMORY = "object:array"


def _open(path: str) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read as a .npy array of numbers: {error}") from error


def _batch_slices(array: np.ndarray, count: int) -> list[slice]:
    """Slices that cut `count` of the array's images into batches that fit in memory."""
    step = max(1, _PIXELS_AT_ONCE // array[0].size)
    return [slice(start, start + step) for start in range(0, count, step)]


def _checked_digest(name: str, array: np.ndarray) -> str:
    """The SHA-256 of an array's shape and values, if it holds images of finite numbers."""
    if array.ndim < 2 or not array.size or array.dtype.kind not in "biuf":
        found = f"{array.dtype} of shape {array.shape}"
        raise InputError(f"{name} must hold images of real numbers, not {found}")
    digest = hashlib.sha256(repr(array.shape).encode())
    for batch in _batch_slices(array, len(array)):
        # A file is opened each time, so that its pages are unmapped again after use.
        whole = _open(name) if isinstance(array, np.memmap) else array
        part = np.array(whole[batch], float, order="C")
        is_finite = np.isfinite(part).reshape(len(part), -1).all(axis=1)
        if not np.all(is_finite):
            what = "image" if array.ndim > 2 else "row"
            raise InputError(
                f"{name}: {what} {batch.start + np.argmin(is_finite)} holds NaN or infinity"
            )
        digest.update(part.data)
    return digest.hexdigest()


@lru_cache(maxsize=64)
def _digest_at(path: str, size: int, time: int) -> str:
    """The file's `size` and `time` of change are part of the cache's key, and have no other use."""
    return _checked_digest(path, _open(path))


def _file_digest(path: str) -> str:
    status = Path(path).stat()
    return _digest_at(path, status.st_size, status.st_mtime_ns)


class ArraySource:
    """An array that workers can open, and whose digest shows whether it has changed.

    A small array from memory travels with each task. A large one is kept in a temporary file.
    """

    def __init__(self, source: str | np.ndarray) -> None:
        self.is_file = isinstance(source, str)
        self._path = ""
        self._values: np.ndarray | None = None
        if isinstance(source, str):
            self._path = source
            self.digest = _file_digest(source)
            self.shape = _open(source).shape
            return
        source = np.asarray(source)
        self.digest = _checked_digest("the array", source)
        self.shape = source.shape
        if source.nbytes <= _MOST_BYTES_SENT:
            self._values = source.copy()
            return
        handle, self._path = tempfile.mkstemp(".npy", "mcsim-")
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as file:
            np.save(file, source)

    def __repr__(self) -> str:
        return self._path if self.is_file else f"{_IN_MEMORY} {self.shape} {self.digest[:8]}"

    def open(self) -> np.ndarray:
        if self._values is not None:
            return self._values
        if not Path(self._path).is_file() or _file_digest(self._path) != self.digest:
            advice = "" if self.is_file else "; for a cluster, save it as .npy where all can see it"
            raise InputError(
                f"{self} has changed during the run, or a worker cannot see it{advice}"
            )
        return _open(self._path)

    def batches(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """The images with these numbers, as float64, some at a time."""
        for batch in _batch_slices(self.open(), len(numbers)):
            # Opened each time, so that the pages are unmapped again after use.
            yield np.array(self.open()[numbers[batch]], np.float64, order="C")


def array_source(value: Any, info: ValidationInfo) -> ArraySource:
    if isinstance(value, ArraySource):
        return value
    if isinstance(value, str) and value.startswith(_IN_MEMORY):
        raise ValueError("this was an array in memory, which a stored config cannot hold")
    if not isinstance(value, str):
        raise ValueError("must be a .npy file, or in Python a NumPy array of images")
    return ArraySource(existing_file(value, info))


ArrayField = Annotated[Any, PlainValidator(array_source), PlainSerializer(repr)]
