"""A user's own images, resampled with replacement from two .npy files."""

import hashlib
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from mcsim.common.fields import File, KeyProblem
from mcsim.errors import InputError
from mcsim.model.imaging.images import Images, Projections, project, solve_regularised
from mcsim.model.stream import Stream

_PIXELS_AT_ONCE = 1 << 22
_MOST_HOTELLING_PIXELS = 64 * 64


def _open(path: str) -> np.ndarray:
    try:
        stack = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read as a .npy array of numbers: {error}") from error
    if stack.ndim != 3 or not stack.size or stack.dtype.kind not in "biuf":
        found = f"{stack.dtype} of shape {stack.shape}"
        raise InputError(f"{path} must hold real numbers as [images, rows, columns], not {found}")
    return stack


def _batches(path: str) -> Iterator[np.ndarray]:
    stack = _open(path)
    step = max(1, _PIXELS_AT_ONCE // stack[0].size)
    for start in range(0, len(stack), step):
        yield np.array(_open(path)[start : start + step], np.float64)  # unmapped again after use


def _stamp(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=64)
def _checked_digest(path: str, stamp: tuple[int, int]) -> str:
    digest, seen = hashlib.sha256(), 0
    for batch in _batches(path):
        for index in np.flatnonzero(~np.isfinite(batch).all(axis=(1, 2)))[:1]:
            raise InputError(f"{path}: image {seen + index} holds NaN or infinity")
        digest.update(batch.tobytes())
        seen += len(batch)
    return digest.hexdigest()


class ImageStacks(Images):
    kind: Literal["image_stacks"] = "image_stacks"
    absent: File
    present: File

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        for key, path in {"absent": self.absent, "present": self.present}.items():
            try:
                _checked_digest(path, _stamp(path))
            except InputError as error:
                raise KeyProblem(str(error), key) from error
        if (shape := _open(self.present).shape[1:]) != self.case_shape:
            raise KeyProblem(f"its images are {shape}, and the absent {self.case_shape}", "present")
        return self

    @cached_property
    def _digests(self) -> list[str]:
        return [_checked_digest(path, _stamp(path)) for path in (self.absent, self.present)]

    def identity(self) -> Any:
        return [self.kind, self.case_shape, self._digests]

    def _path(self, truth: int) -> str:
        path = self.present if truth else self.absent
        if not Path(path).is_file() or _checked_digest(path, _stamp(path)) != self._digests[truth]:
            raise InputError(f"{path} has changed during the run, or a worker cannot see it")
        return path

    @cached_property
    def case_shape(self) -> tuple[int, ...]:
        return _open(self.absent).shape[1:]

    def cost(self, n_cases: int) -> float:
        return n_cases * self.values_per_case

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        stack = _open(self._path(truth))
        return np.asarray(stack[rng.integers(len(stack), size=shape)], np.float64)

    def _mean(self, truth: int) -> np.ndarray:
        path = self._path(truth)
        return sum(batch.sum(axis=0) for batch in _batches(path)) / np.array(len(_open(path)))

    def mean_difference(self) -> np.ndarray:
        return self._mean(1) - self._mean(0)

    def suits_hotelling(self) -> bool:
        images = len(_open(self.absent)) + len(_open(self.present))
        return self.values_per_case <= min(images - 2, _MOST_HOTELLING_PIXELS)

    def hotelling(self) -> np.ndarray:
        covariance = np.zeros((self.values_per_case,) * 2)
        for truth in (0, 1):
            mean, path = self._mean(truth), self._path(truth)
            for batch in _batches(path):
                centred = (batch - mean).reshape(len(batch), -1)
                covariance += centred.T @ centred / len(_open(path))
        return solve_regularised(covariance, self.mean_difference().ravel()).reshape(
            self.case_shape
        )

    def projections(self, basis: np.ndarray) -> Projections:
        projected = [
            np.concatenate([project(batch, basis) for batch in _batches(self._path(truth))])
            for truth in (0, 1)
        ]

        def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
            return projected[truth].take(rng.integers(len(projected[truth]), size=shape), axis=0)

        return Projections(draw, 5.0 + len(basis), len(basis))
