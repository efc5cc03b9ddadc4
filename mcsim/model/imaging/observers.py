"""Linear model observers. Each is attached to the model's images before it reads them."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from mcsim.common.fields import KeyProblem, NonNegative, whole
from mcsim.model.imaging import channels
from mcsim.model.imaging.images import (
    Images,
    Projections,
    Width,
    projections_of_pixels,
    solve_regularised,
)
from mcsim.model.roles import Component
from mcsim.model.stream import Stream

_TRAINING_AT_ONCE = 64


class Attached(NamedTuple):
    """The components that an observer and its images amount to."""

    cases: Any
    readers: Any = None
    noise: Any = None


class Observer(Component):
    def check(self, cases: Any) -> None:
        """Raise a ValueError if it cannot read these cases."""
        raise NotImplementedError

    def attach(self, cases: Any, alone: bool) -> Attached:
        """If it is `alone` in reading the images, it may have just their projections drawn."""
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

    def template(self, cases: Images) -> np.ndarray:
        template = cases.hotelling() if self.kind == "hotelling" else cases.mean_difference()
        return template / (np.linalg.norm(template) or 1)

    def attach(self, cases: Any, alone: bool) -> Attached:
        template = self.template(cases.for_training())
        if alone and not self.perturbation:
            return Attached(cases.projections(template[None]), _Templates(np.ones(1), 0))
        return Attached(cases, _Templates(template.ravel(), self.perturbation))


@dataclass(frozen=True)
class _Templates:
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
    """Not BLAS: its rounding depends on position, which would split ties of identical images."""
    return np.einsum("csv,sv->cs", vectors, weights, order="C")


class Channelised(Observer):
    """Each reader learns a Hotelling template on the channels from its own training images."""

    kind: Literal["channelised"] = "channelised"
    channels: Literal["laguerre_gauss", "gabor"] = "laguerre_gauss"
    count: Annotated[int, whole(1, 30)]
    width: Width
    training: Annotated[int, whole(2, 1_000_000)]
    """Images of each truth."""

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        each = (
            channels.GABOR_ORIENTATIONS * channels.GABOR_PHASES if self.channels == "gabor" else 1
        )
        if self.training < (least := (self.count * each + 3) // 2):
            raise KeyProblem(f"{self.count * each} channels need at least {least}", "training")
        return self

    def check(self, cases: Any) -> None:
        if len(getattr(cases, "case_shape", ())) != 2:
            raise ValueError("needs cases that are images")
        if not len(self.basis(cases)):
            raise KeyProblem("is so small that no channel touches a pixel", "width")

    def basis(self, cases: Any) -> np.ndarray:
        family = channels.gabor if self.channels == "gabor" else channels.laguerre_gauss
        return channels.orthonormal(family(cases.case_shape, self.count, self.width))

    def attach(self, cases: Any, alone: bool) -> Attached:
        basis = self.basis(cases)
        if isinstance(cases, Images):
            learnt, tested = (part.projections(basis) for part in (cases.for_training(), cases))
        else:
            learnt = tested = projections_of_pixels(cases, basis)
        return Attached(tested if alone else cases, _Trained(basis, learnt, self.training))


@dataclass(frozen=True)
class _Trained:
    basis: np.ndarray
    outputs: Projections
    training: int
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        size = len(self.basis)
        return 2 * self.training * (self.outputs.cost(1) + size**2) + 1000 + n_cases * size

    def draw(self, rng: Stream, studies: int) -> tuple[np.ndarray, np.ndarray]:
        """Weights on the channels, and the score midway between the training means."""
        size = len(self.basis)
        means, scatter = np.zeros((2, studies, size)), np.zeros((studies, size, size))
        for truth, mean in enumerate(means):
            for start in range(0, self.training, _TRAINING_AT_ONCE):
                count = min(_TRAINING_AT_ONCE, self.training - start)
                batch = self.outputs.draw(rng, truth, (count, studies))
                if not start:
                    pivot = batch[0].copy()  # keeps a large mean out of the squares
                batch -= pivot
                mean += batch.sum(axis=0) / self.training
                scatter += batch.transpose(1, 2, 0) @ batch.swapaxes(0, 1)
            scatter -= self.training * mean[:, :, None] * mean[:, None]
            mean += pivot
        weights = solve_regularised(scatter / (2 * self.training - 2), means[1] - means[0])
        return weights, (weights * means.mean(axis=0)).sum(axis=-1)

    def in_pixels(self, reader: Any) -> np.ndarray:
        return reader[0] @ self.basis.reshape(len(self.basis), -1)

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        weights, midpoint = self.in_pixels(reader) if cases.ndim == 4 else reader[0], reader[1]
        return _dot(cases.reshape(*cases.shape[:2], -1), weights) - midpoint
