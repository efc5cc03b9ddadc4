"""The channelised Hotelling observer."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, whole, within
from mcsim.errors import suggestion
from mcsim.model.imaging import channels
from mcsim.model.imaging.arrays import ArraySource, array_source
from mcsim.model.imaging.images import Projections, Width, project, solve_regularised
from mcsim.model.imaging.observers import Attached, Observer, check_images, dot_products, projected
from mcsim.model.imaging.stacks import ImageStacks
from mcsim.model.imaging.training import for_training, training_batches
from mcsim.model.roles import UNSAID_IF_ZERO
from mcsim.model.stream import Stream

_TRAINING_AT_ONCE = 64
_MOST_CHANNELS = 240
_OF_ANY_WIDTH = {"laguerre_gauss": channels.laguerre_gauss, "gabor": channels.gabor}
_FAMILIES = (*_OF_ANY_WIDTH, *channels.DOGS)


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
    """The name of a family, or the user's own array."""
    count: Annotated[int, whole(1, 30)] | None = None
    width: Width | None = None
    sigma0: Annotated[float, within(1e-5, 1)] | None = None
    training: Annotated[int, whole(2, 1_000_000)] | None = None
    """The number of images of each truth that each reader learns from. Stacks may give all."""
    internal_noise: Annotated[float, within(0, 1e6), UNSAID_IF_ZERO] = 0.0
    """The variance of each channel's own noise, as a multiple of that of its output."""

    @property
    def _has_own(self) -> bool:
        return isinstance(self.channels, ArraySource)

    @property
    def _dog(self) -> channels.Dog | None:
        if self.channels not in channels.DOGS:
            return None
        usual = channels.DOGS[self.channels]
        return usual._replace(
            channels=self.count or usual.channels, sigma0=self.sigma0 or usual.sigma0
        )

    @property
    def _n_channels(self) -> int:
        if self._has_own:
            return self.channels.shape[0]
        if self._dog:
            return self._dog.channels
        assert self.count
        if self.channels == "gabor":
            return self.count * channels.GABOR_ORIENTATIONS * channels.GABOR_PHASES
        return self.count

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        needed = ("count", "width") if self.channels in _OF_ANY_WIDTH else ()
        allowed = ("count", "sigma0") if self._dog else needed
        for key in ("count", "width", "sigma0"):
            is_given = getattr(self, key) is not None
            if is_given and key not in allowed:
                family = "your own" if self._has_own else self.channels
                raise KeyProblem(f"does not apply to {family} channels", key)
            if key in needed and not is_given:
                raise KeyProblem("this key is needed", key)
        count = self._n_channels
        if fault := limits.excess((count, "channels", _MOST_CHANNELS)):
            raise KeyProblem(fault, "channels")
        least = (count + 3) // 2  # the covariance has 2·training − 2 degrees of freedom
        if self.training and self.training < least:
            raise KeyProblem(f"{count} channels need at least {least}", "training")
        return self

    def check(self, cases: Any) -> None:
        check_images(cases, self.channels.shape[1:] if self._has_own else None, "channels")
        if not len(self.basis(cases)):
            if self._has_own:
                raise KeyProblem("are zero everywhere", "channels")
            if self._dog:
                raise KeyProblem("pass no frequency of these images", "channels")
            raise KeyProblem("is so small that no channel touches a pixel", "width")
        if self.training:
            return
        if not isinstance(cases, ImageStacks):
            raise KeyProblem("this key is needed", "training")
        absent, present = cases.training_images()
        if min(absent, present) < 2 or absent + present < self._n_channels + 2:
            raise ValueError(
                f"needs {self._n_channels + 2} images to learn from, with 2 of each truth, but "
                f"has {absent} absent and {present} present ones"
            )

    def basis(self, cases: Any) -> np.ndarray:
        return channels.orthonormal(self._images(cases.case_shape))

    def _images(self, shape: tuple[int, ...]) -> np.ndarray:
        if self._has_own:
            own = np.array(self.channels.open(), np.float64)
            peaks = np.abs(own).max(axis=tuple(range(1, own.ndim)), keepdims=True)
            return own / np.where(peaks > 0, peaks, 1)
        if self._dog:
            return self._dog.images(shape)
        assert self.count and self.width
        return _OF_ANY_WIDTH[self.channels](shape, self.count, self.width)

    def attach(self, cases: Any, alone: bool) -> Attached:
        basis = self.basis(cases)
        noise = None
        if self.internal_noise:
            each = channels.of_unit_length(self._images(cases.case_shape))
            noise = _ChannelNoise(project(each, basis), self.internal_noise)
        counts = [self.training] * 2 if self.training else cases.training_images()
        trained = _Trained(basis, projected(for_training(cases), basis), counts, noise)
        return Attached(projected(cases, basis) if alone else cases, trained, noise)


class _TrainedReader(NamedTuple):
    weights: np.ndarray
    """[study, channel]: the reader's template."""
    midpoint: np.ndarray
    """[study]: the score midway between the training means, which is taken off every score."""
    noise_sd: np.ndarray
    """[study]: that of what the channels' internal noise adds to a score."""


@dataclass(frozen=True)
class _ChannelNoise:
    """Independent normal noise in each channel, of `ratio` times the variance of its output."""

    channels: np.ndarray
    """[channel, basis image]. Unlike all else, the noise depends on more than their span."""
    ratio: float
    takes_vectors = False

    def cost(self, n_cases: int) -> float:
        return n_cases

    def template(self, covariance: np.ndarray, difference: np.ndarray) -> tuple[Any, Any]:
        """The Hotelling weights [study, basis image] that allow for it, and its SD in a score."""
        of_channels = self.channels @ covariance @ self.channels.T
        variances = self.ratio * np.einsum("sii->si", of_channels)
        of_channels += variances[:, None] * np.eye(len(self.channels))
        weights = solve_regularised(of_channels, difference @ self.channels.T)
        return weights @ self.channels, np.sqrt((weights**2 * variances).sum(axis=1).clip(0))

    def perturb(
        self, rng: Stream, scores: np.ndarray, truth: int, reader: _TrainedReader
    ) -> np.ndarray:
        return scores + reader.noise_sd * rng.normals(scores.shape)


@dataclass(frozen=True)
class _Trained:
    """Readers who each learn from the channels' `outputs` for so many images of each truth."""

    basis: np.ndarray
    outputs: Projections
    training: list[int]
    noise: _ChannelNoise | None
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        size = len(self.basis)
        return sum(self.training) * (self.outputs.cost(1) + size**2) + 1000 + n_cases * size

    def draw(self, rng: Stream, studies: int) -> _TrainedReader:
        size = len(self.basis)
        means = np.zeros((2, studies, size))
        scatter = np.zeros((studies, size, size))
        df = sum(self.training) - 2
        for truth, (mean, count) in enumerate(zip(means, self.training, strict=True)):
            weight = df / (2 * count - 2)  # the truths count alike, however many images each has
            shape = (count, studies)
            batches = training_batches(self.outputs, rng, truth, shape, _TRAINING_AT_ONCE)
            for index, batch in enumerate(batches):
                if index == 0:
                    pivot = batch[0].copy()  # keeps a large mean out of the squares
                batch -= pivot
                mean += batch.sum(axis=0) / count
                scatter += weight * (batch.transpose(1, 2, 0) @ batch.swapaxes(0, 1))
            scatter -= weight * count * mean[:, :, None] * mean[:, None]
            mean += pivot
        if self.noise:
            weights, noise_sd = self.noise.template(scatter / df, means[1] - means[0])
        else:
            weights = solve_regularised(scatter / df, means[1] - means[0])
            noise_sd = np.zeros(studies)
        midpoint = (weights * means.mean(axis=0)).sum(axis=-1)
        return _TrainedReader(weights, midpoint, noise_sd)

    def in_pixels(self, reader: _TrainedReader) -> np.ndarray:
        return reader.weights @ self.basis.reshape(len(self.basis), -1)

    def read(
        self, rng: Stream, cases: np.ndarray, truth: int, reader: _TrainedReader
    ) -> np.ndarray:
        are_images = cases.ndim > 3  # and not the channels' outputs
        weights = self.in_pixels(reader) if are_images else reader.weights
        return dot_products(cases.reshape(*cases.shape[:2], -1), weights) - reader.midpoint
