"""A user's own images, resampled with replacement from two stacks.

Observers learn from some of the images, and are tested on the others.
"""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from mcsim.common.fields import KeyProblem, Probability
from mcsim.model.imaging import split
from mcsim.model.imaging.arrays import ArrayField, ArraySource
from mcsim.model.imaging.images import Images, Projections, project, solve_regularised
from mcsim.model.stream import Stream

_MOST_HOTELLING_PIXELS = 64 * 64
_USUAL_SHARE = 0.5
TRUTHS = "absent", "present"


@dataclass(frozen=True)
class Pool(Projections):
    """Cases that are drawn from a fixed set, from which they can also be taken by position."""

    values: list[np.ndarray]  # for each truth, [case, value]

    def available(self, truth: int) -> int:
        return len(self.values[truth])

    def take(self, truth: int, positions: np.ndarray) -> np.ndarray:
        return self.values[truth].take(positions, axis=0)


class ImageStacks(Images):
    kind: Literal["image_stacks"] = "image_stacks"
    absent: ArrayField
    present: ArrayField
    training_share: Probability = _USUAL_SHARE
    groups: split.GroupsField | None = None
    training_absent: ArrayField | None = None
    training_present: ArrayField | None = None

    _part: Literal["all", "training", "test"] = PrivateAttr("all")

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        for key, stack in self._arrays.items():
            if len(stack.shape) not in (3, 4):
                wanted = "[images, rows, columns] or [images, slices, rows, columns]"
                raise KeyProblem(
                    f"{stack} must hold real numbers as {wanted}, not {stack.shape}", key
                )
        for key, stack in self._arrays.items():
            shape = stack.shape[1:]
            if shape != self.case_shape:
                raise KeyProblem(f"its images are {shape}, and the absent {self.case_shape}", key)
        return self

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        if self.groups is not None:
            try:
                split.ids_by_truth(self.groups, self.counts)
            except ValueError as error:
                raise KeyProblem(str(error), "groups") from None
        if not self._has_training_stacks:
            return self
        for key in ("training_absent", "training_present"):
            if key not in self._arrays:
                raise KeyProblem("this key is needed, as the other truth has a training stack", key)
            if self._arrays[key].digest in (self.absent.digest, self.present.digest):
                raise KeyProblem("holds the very images that are tested", key)
        if self.training_share != _USUAL_SHARE:
            raise KeyProblem(
                "does not apply, since training stacks leave nothing to split", "training_share"
            )
        return self

    @property
    def _has_training_stacks(self) -> bool:
        return self.training_absent is not None or self.training_present is not None

    def _key(self, truth: int) -> str:
        """That of the stack that holds this part."""
        is_apart = self._part == "training" and self._has_training_stacks
        return f"training_{TRUTHS[truth]}" if is_apart else TRUTHS[truth]

    def _stack(self, truth: int) -> ArraySource:
        return getattr(self, self._key(truth))

    @property
    def case_shape(self) -> tuple[int, ...]:
        return self.absent.shape[1:]

    def cost(self, n_cases: int) -> float:
        return n_cases * self.values_per_case

    @property
    def counts(self) -> tuple[int, int]:
        """The number of images in the absent stack, and in the present one."""
        return self.absent.shape[0], self.present.shape[0]

    @cached_property
    def _trains(self) -> list[np.ndarray]:
        """For each truth, whether each image is kept for training."""
        if self.groups is None:
            return split.in_runs(self.counts, self.training_share)
        return split.by_groups(split.ids_by_truth(self.groups, self.counts), self.training_share)

    def numbers(self, truth: int) -> np.ndarray:
        """The positions in the stack of the images that belong to this part."""
        if self._part == "all" or self._has_training_stacks:
            return np.arange(self._stack(truth).shape[0])
        return np.flatnonzero(self._trains[truth] == (self._part == "training"))

    def available(self, truth: int) -> int:
        return len(self.numbers(truth))

    def group_ids(self, truth: int) -> list[Any] | None:
        """That of each image that is tested, if there are groups."""
        if self.groups is None:
            return None
        ids = split.ids_by_truth(self.groups, self.counts)[truth]
        return [ids[number] for number in self.numbers(truth)]

    def leak(self) -> str | None:
        """What is wrong, if some test image has the very pixels of one for training."""
        trained_on = dict(self.for_training()._fingerprints())
        for fingerprint, name in self.held_out()._fingerprints():
            if fingerprint in trained_on:
                return (
                    f"{name} is tested, but is a copy of {trained_on[fingerprint]}, which "
                    "observers learn from; leave one of them out"
                )
        return None

    def _fingerprints(self) -> Iterator[tuple[bytes, str]]:
        """A digest of each image of this part, and the image's name."""
        for truth in (0, 1):
            images = itertools.chain.from_iterable(self._images(truth))
            for number, image in zip(self.numbers(truth), images, strict=True):
                pixels = image + 0.0  # which turns −0.0 into 0.0
                yield hashlib.sha256(pixels.data).digest(), f"image {number} of {self._key(truth)}"

    def tests_the_same_as(self, other: ImageStacks, truth: int) -> bool:
        return np.array_equal(self.held_out().numbers(truth), other.held_out().numbers(truth))

    def _with_part(self, part: Literal["training", "test"]) -> Self:
        copy = self.model_copy()
        copy._part = part
        return copy

    def held_out(self) -> Self:
        return self._with_part("test")

    def for_training(self) -> Self:
        return self._with_part("training")

    def training_images(self) -> list[int]:
        return [self.for_training().available(truth) for truth in (0, 1)]

    def check_can_train(self, wanted: int | None) -> None:
        """Refuse too few training images. Each reader needs `wanted` of each truth, if given."""
        if self._has_training_stacks:
            advice = "give larger training stacks"
        elif self.groups is not None:
            advice = "raise the training_share, or give more groups"
        else:
            advice = "raise the training_share"
        for name, count in zip(TRUTHS, self.training_images(), strict=True):
            if not count:
                raise ValueError(f"has no {name} image to learn from; {advice}")
            if wanted is not None and count < wanted:
                raise KeyProblem(
                    f"needs {wanted:,} different images of each truth, but only {count:,} {name} "
                    f"ones are for training; lower it, or {advice}",
                    "training",
                )

    def take(self, truth: int, positions: np.ndarray) -> np.ndarray:
        """The images at these positions among those of this part."""
        return np.asarray(self._stack(truth).open()[self.numbers(truth)[positions]], np.float64)

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        return self.take(truth, rng.integers(self.available(truth), size=shape))

    def _images(self, truth: int) -> Iterator[np.ndarray]:
        return self._stack(truth).batches(self.numbers(truth))

    def _mean(self, truth: int) -> np.ndarray:
        total = np.sum([batch.sum(axis=0) for batch in self._images(truth)], axis=0)
        return total / self.available(truth)

    def mean_difference(self) -> np.ndarray:
        return self._mean(1) - self._mean(0)

    def suits_hotelling(self) -> bool:
        return self.values_per_case <= min(sum(self.training_images()) - 2, _MOST_HOTELLING_PIXELS)

    def hotelling(self) -> np.ndarray:
        covariance = np.zeros((self.values_per_case, self.values_per_case))
        for truth in (0, 1):
            mean = self._mean(truth)
            count = self.available(truth)
            for batch in self._images(truth):
                centred = (batch - mean).reshape(len(batch), -1)
                covariance += centred.T @ centred / count
        template = solve_regularised(covariance, self.mean_difference().ravel())
        return template.reshape(self.case_shape)

    def projections(self, basis: np.ndarray) -> Projections:
        return self.mapped(lambda images: project(images, basis))

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> Projections:
        """Cases that are a function [image, value] of the images, which is computed only once."""
        values = [np.concatenate([*map(function, self._images(truth))]) for truth in (0, 1)]

        def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
            return values[truth].take(rng.integers(len(values[truth]), size=shape), axis=0)

        width = values[0].shape[1]
        return Pool(draw, nanoseconds=5.0 + width, values_per_case=width, values=values)
