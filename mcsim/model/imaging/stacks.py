"""A user's own images, resampled with replacement from two stacks.

Observers learn from some of the images, and are tested on the others.
"""

from collections.abc import Callable, Iterator
from typing import Literal, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from mcsim.common.fields import KeyProblem, Probability
from mcsim.model.imaging.arrays import ArrayField, ArraySource
from mcsim.model.imaging.images import Images, Projections, project, solve_regularised
from mcsim.model.stream import Stream

_MOST_HOTELLING_PIXELS = 64 * 64


class ImageStacks(Images):
    kind: Literal["image_stacks"] = "image_stacks"
    absent: ArrayField
    present: ArrayField
    training_share: Probability = 0.5

    _part: Literal["all", "training", "test"] = PrivateAttr("all")

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        for key, stack in self._arrays.items():
            if len(stack.shape) not in (3, 4):
                wanted = "[images, rows, columns] or [images, slices, rows, columns]"
                raise KeyProblem(
                    f"{stack} must hold real numbers as {wanted}, not {stack.shape}", key
                )
        if (shape := self.present.shape[1:]) != self.case_shape:
            raise KeyProblem(f"its images are {shape}, and the absent {self.case_shape}", "present")
        return self

    def _stack(self, truth: int) -> ArraySource:
        return self.present if truth else self.absent

    @property
    def case_shape(self) -> tuple[int, ...]:
        return self.absent.shape[1:]

    def cost(self, n_cases: int) -> float:
        return n_cases * self.values_per_case

    @property
    def counts(self) -> tuple[int, int]:
        """The images of each truth."""
        return self.absent.shape[0], self.present.shape[0]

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
        stack, numbers = self._stack(truth).open(), self._numbers(truth)
        return np.asarray(stack[numbers[rng.integers(len(numbers), size=shape)]], np.float64)

    def _images(self, truth: int) -> Iterator[np.ndarray]:
        return self._stack(truth).batches(self._numbers(truth))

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
        return self.mapped(lambda images: project(images, basis))

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> Projections:
        """Cases that are a function [image, value] of the images, which is computed only once."""
        values = [np.concatenate([*map(function, self._images(truth))]) for truth in (0, 1)]

        def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
            return values[truth].take(rng.integers(len(values[truth]), size=shape), axis=0)

        return Projections(draw, 5.0 + values[0].shape[1], values[0].shape[1])
