"""A user's own images, resampled with replacement from two .npy files.

Observers learn from some of the images, and are tested on the others.
"""

import hashlib
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from mcsim.common.fields import File, KeyProblem, Probability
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


def _batches(path: str, numbers: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, _PIXELS_AT_ONCE // _open(path)[0].size)
    for start in range(0, len(numbers), step):
        # Opened each time, so that the pages are unmapped again after use.
        yield np.array(_open(path)[numbers[start : start + step]], np.float64, order="C")


def _stamp(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=64)
def _checked_digest(path: str, stamp: tuple[int, int]) -> str:
    digest, seen = hashlib.sha256(), 0
    for batch in _batches(path, np.arange(len(_open(path)))):
        finite = np.isfinite(batch).all(axis=(1, 2))
        if not finite.all():
            raise InputError(f"{path}: image {seen + np.argmin(finite)} holds NaN or infinity")
        digest.update(batch.tobytes())
        seen += len(batch)
    return digest.hexdigest()


class ImageStacks(Images):
    kind: Literal["image_stacks"] = "image_stacks"
    absent: File
    present: File
    training_share: Probability = 0.5

    _part: Literal["all", "training", "test"] = PrivateAttr("all")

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
        return [self.kind, self.case_shape, self._digests, self.training_share]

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

    @cached_property
    def counts(self) -> tuple[int, int]:
        """The images of each truth."""
        return len(_open(self.absent)), len(_open(self.present))

    def _numbers(self, truth: int) -> np.ndarray:
        """The images of this part. Training images are spread evenly, so that a sorted stack is
        split fairly, and image i falls on the same side in every stack."""
        numbers = np.arange(self.counts[truth])
        if self._part == "all":
            return numbers
        trains = np.diff(np.floor(np.arange(len(numbers) + 1) * self.training_share)) > 0
        return numbers[trains == (self._part == "training")]

    def _with_part(self, part: Literal["training", "test"]) -> Self:
        copy = self.model_copy()
        copy._part = part
        return copy

    def held_out(self) -> Self:
        return self._with_part("test")

    def for_training(self) -> Self:
        return self._with_part("training")

    def training_images(self) -> list[int]:
        return [len(self.for_training()._numbers(truth)) for truth in (0, 1)]

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        stack, numbers = _open(self._path(truth)), self._numbers(truth)
        return np.asarray(stack[numbers[rng.integers(len(numbers), size=shape)]], np.float64)

    def _images(self, truth: int) -> Iterator[np.ndarray]:
        return _batches(self._path(truth), self._numbers(truth))

    def _mean(self, truth: int) -> np.ndarray:
        total = np.sum([batch.sum(axis=0) for batch in self._images(truth)], axis=0)
        return total / len(self._numbers(truth))

    def mean_difference(self) -> np.ndarray:
        return self._mean(1) - self._mean(0)

    def suits_hotelling(self) -> bool:
        return self.values_per_case <= min(sum(self.training_images()) - 2, _MOST_HOTELLING_PIXELS)

    def hotelling(self) -> np.ndarray:
        covariance = np.zeros((self.values_per_case,) * 2)
        for truth in (0, 1):
            mean, count = self._mean(truth), len(self._numbers(truth))
            for batch in self._images(truth):
                centred = (batch - mean).reshape(len(batch), -1)
                covariance += centred.T @ centred / count
        template = solve_regularised(covariance, self.mean_difference().ravel())
        return template.reshape(self.case_shape)

    def projections(self, basis: np.ndarray) -> Projections:
        projected = [
            np.concatenate([project(batch, basis) for batch in self._images(truth)])
            for truth in (0, 1)
        ]

        def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
            return projected[truth].take(rng.integers(len(projected[truth]), size=shape), axis=0)

        return Projections(draw, 5.0 + len(basis), len(basis))
