"""Linear model observers. Each is attached to the model's images before it reads them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, NonNegative, whole
from mcsim.errors import suggestion
from mcsim.model.imaging import channels
from mcsim.model.imaging.arrays import ArrayField, ArraySource, array_source
from mcsim.model.imaging.images import (
    Images,
    Projections,
    Width,
    projections_of_pixels,
    solve_regularised,
)
from mcsim.model.imaging.training import for_training, training_batches
from mcsim.model.roles import Component
from mcsim.model.stream import Stream

_TRAINING_AT_ONCE = 64
_MOST_CHANNELS = 240
_FAMILIES = {"laguerre_gauss": channels.laguerre_gauss, "gabor": channels.gabor}


class Attached(NamedTuple):
    """The components that an observer and its images amount to."""

    cases: Any
    readers: Any = None
    noise: Any = None


def check_images(cases: Any, shape: tuple[int, ...] | None = None, key: str = "") -> None:
    """Refuse cases that are no images, or not of the shape of the observer's own `key`."""
    if len(getattr(cases, "case_shape", ())) not in (2, 3):
        raise ValueError("needs cases that are images")
    if shape not in (None, cases.case_shape):
        raise KeyProblem(f"is for images of shape {shape}, and these are {cases.case_shape}", key)


def projected(cases: Any, basis: np.ndarray) -> Projections:
    if isinstance(cases, Images):
        return cases.projections(basis)
    return projections_of_pixels(cases, basis)


class Observer(Component):
    @property
    def learns(self) -> bool:
        """Whether it is made from images, and so must be tested on others."""
        return True

    def check(self, cases: Any) -> None:
        """Raise a ValueError if it cannot read these cases."""
        raise NotImplementedError

    def attach(self, cases: Any, alone: bool) -> Attached:
        """The components that draw this observer's scores of these cases.

        If it is `alone` in reading the images, only their projections need be drawn.
        """
        raise NotImplementedError


class Template(Observer):
    """A template of length 1. Each reader adds white noise whose RMS length is `perturbation`."""

    kind: Literal["npw", "hotelling"]
    perturbation: NonNegative = 0.0

    def check(self, cases: Any) -> None:
        if not isinstance(cases, Images):
            raise ValueError("needs cases of kind gaussian_images, lumpy or image_stacks")
        if self.kind == "hotelling" and not cases.suits_hotelling():
            raise ValueError(
                "needs more training images than pixels, and at most 64 × 64 pixels; "
                "use kind channelised"
            )

    def _weights(self, cases: Images) -> np.ndarray:
        return cases.hotelling() if self.kind == "hotelling" else cases.mean_difference()

    def attach(self, cases: Any, alone: bool) -> Attached:
        template = self._weights(for_training(cases))
        template = template / (np.linalg.norm(template) or 1)
        if alone and not self.perturbation:
            return Attached(projected(cases, template[None]), Templates(np.ones(1), 0))
        return Attached(cases, Templates(template.ravel(), self.perturbation))


class OwnTemplate(Template):
    kind: Literal["template"] = "template"  # type: ignore[assignment]
    template: ArrayField

    @property
    def learns(self) -> bool:
        return False

    def check(self, cases: Any) -> None:
        check_images(cases, self.template.shape, "template")
        if not self.template.open().any():
            raise KeyProblem("is zero everywhere", "template")

    def _weights(self, cases: Images) -> np.ndarray:
        return np.array(self.template.open(), np.float64)


@dataclass(frozen=True)
class Templates:
    """Readers who each apply the `template`, plus white noise of RMS length `perturbation`."""

    template: np.ndarray
    perturbation: float
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        return (1 + 0.3 * self.template.size) * (n_cases + 2)

    def draw(self, rng: Stream, studies: int) -> np.ndarray:
        size = self.template.size
        return self.template + rng.normals((studies, size), sd=self.perturbation / size**0.5)

    def in_pixels(self, reader: np.ndarray) -> np.ndarray:
        return reader

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: np.ndarray) -> np.ndarray:
        return _dot(cases.reshape(*cases.shape[:2], -1), reader)


def _dot(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[case, study]: each case's dot product with its study's weights.

    BLAS is avoided, since its rounding depends on position and would untie identical images.
    """
    return np.einsum("csv,sv->cs", vectors, weights, order="C")


def _channels(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) and not value.lower().endswith(".npy") and ":" not in value:
        if value not in _FAMILIES:
            raise ValueError(f"must be a .npy file or a family; {suggestion(value, _FAMILIES)}")
        return value
    return array_source(value, info)


class Channelised(Observer):
    """Each reader learns a Hotelling template on the channels from its own training images."""

    kind: Literal["channelised"] = "channelised"
    channels: Annotated[Any, PlainValidator(_channels), PlainSerializer(str)] = "laguerre_gauss"
    """The name of a family, which needs a `count` and a `width`, or the user's own array."""
    count: Annotated[int, whole(1, 30)] | None = None
    width: Width | None = None
    training: Annotated[int, whole(2, 1_000_000)]
    """The number of images of each truth that each reader learns from."""

    @property
    def _has_own(self) -> bool:
        return isinstance(self.channels, ArraySource)

    @property
    def _n_channels(self) -> int:
        if self._has_own:
            return self.channels.shape[0]
        assert self.count
        if self.channels == "gabor":
            return self.count * channels.GABOR_ORIENTATIONS * channels.GABOR_PHASES
        return self.count

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        for key in ("count", "width"):
            is_given = getattr(self, key) is not None
            if self._has_own and is_given:
                raise KeyProblem("does not apply to your own channels", key)
            if not self._has_own and not is_given:
                raise KeyProblem("this key is needed", key)
        count = self._n_channels
        if fault := limits.excess((count, "channels", _MOST_CHANNELS)):
            raise KeyProblem(fault, "channels")
        least = (count + 3) // 2  # the covariance has 2·training − 2 degrees of freedom
        if self.training < least:
            raise KeyProblem(f"{count} channels need at least {least}", "training")
        return self

    def check(self, cases: Any) -> None:
        check_images(cases, self.channels.shape[1:] if self._has_own else None, "channels")
        if not len(self.basis(cases)):
            if self._has_own:
                raise KeyProblem("are zero everywhere", "channels")
            raise KeyProblem("is so small that no channel touches a pixel", "width")

    def basis(self, cases: Any) -> np.ndarray:
        if self._has_own:
            own = np.array(self.channels.open(), np.float64)
            peaks = np.abs(own).max(axis=tuple(range(1, own.ndim)), keepdims=True)
            return channels.orthonormal(own / np.where(peaks > 0, peaks, 1))
        assert self.count and self.width
        return channels.orthonormal(
            _FAMILIES[self.channels](cases.case_shape, self.count, self.width)
        )

    def attach(self, cases: Any, alone: bool) -> Attached:
        basis = self.basis(cases)
        trained = _Trained(basis, projected(for_training(cases), basis), self.training)
        return Attached(projected(cases, basis) if alone else cases, trained)


class _TrainedReader(NamedTuple):
    weights: np.ndarray
    """[study, channel]: the reader's template."""
    midpoint: np.ndarray
    """[study]: the score midway between the training means, which is taken off every score."""


@dataclass(frozen=True)
class _Trained:
    """Readers who each learn from the channels' `outputs` for so many images of each truth."""

    basis: np.ndarray
    outputs: Projections
    training: int
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        size = len(self.basis)
        return 2 * self.training * (self.outputs.cost(1) + size**2) + 1000 + n_cases * size

    def draw(self, rng: Stream, studies: int) -> _TrainedReader:
        size = len(self.basis)
        means = np.zeros((2, studies, size))
        scatter = np.zeros((studies, size, size))
        shape = (self.training, studies)
        for truth, mean in enumerate(means):
            batches = training_batches(self.outputs, rng, truth, shape, _TRAINING_AT_ONCE)
            for index, batch in enumerate(batches):
                if index == 0:
                    pivot = batch[0].copy()  # keeps a large mean out of the squares
                batch -= pivot
                mean += batch.sum(axis=0) / self.training
                scatter += batch.transpose(1, 2, 0) @ batch.swapaxes(0, 1)
            scatter -= self.training * mean[:, :, None] * mean[:, None]
            mean += pivot
        covariance = scatter / (2 * self.training - 2)
        weights = solve_regularised(covariance, means[1] - means[0])
        midpoint = (weights * means.mean(axis=0)).sum(axis=-1)
        return _TrainedReader(weights, midpoint)

    def in_pixels(self, reader: _TrainedReader) -> np.ndarray:
        return reader.weights @ self.basis.reshape(len(self.basis), -1)

    def read(
        self, rng: Stream, cases: np.ndarray, truth: int, reader: _TrainedReader
    ) -> np.ndarray:
        are_images = cases.ndim > 3  # and not the channels' outputs
        weights = self.in_pixels(reader) if are_images else reader.weights
        return _dot(cases.reshape(*cases.shape[:2], -1), weights) - reader.midpoint
