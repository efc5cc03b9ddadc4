"""Linear model observers. Each is attached to the model's images before it reads them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from mcsim.common.fields import KeyProblem, NonNegative
from mcsim.model.imaging.arrays import ArrayField
from mcsim.model.imaging.eye_filter import EyeFilter
from mcsim.model.imaging.images import Images, Projections, projections_of_pixels
from mcsim.model.imaging.training import for_training
from mcsim.model.roles import Component
from mcsim.model.stream import Stream

_LEAST_GAIN = 1e-6  # of an eye filter's peak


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
    eye_filter: EyeFilter | None = None

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.eye_filter and self.kind == "hotelling":
            raise KeyProblem("is for kind npw or template; hotelling would undo it", "eye_filter")
        return self

    def _check_eye_sees(self, cases: Any) -> None:
        if self.eye_filter and self.eye_filter.gains(cases.case_shape).max() < _LEAST_GAIN:
            raise KeyProblem(
                "passes no frequency of these images; check its pixels_per_degree", "eye_filter"
            )

    def check(self, cases: Any) -> None:
        if not isinstance(cases, Images):
            raise ValueError("needs cases of kind gaussian_images, lumpy or image_stacks")
        if self.kind == "hotelling" and not cases.suits_hotelling():
            raise ValueError(
                "needs more training images than pixels, and at most 64 × 64 pixels; "
                "use kind channelised"
            )
        self._check_eye_sees(cases)

    def _weights(self, cases: Images) -> np.ndarray:
        return cases.hotelling() if self.kind == "hotelling" else cases.mean_difference()

    def attach(self, cases: Any, alone: bool) -> Attached:
        template = self._weights(for_training(cases))
        if self.eye_filter:
            template = self.eye_filter.template(template)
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
        self._check_eye_sees(cases)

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
        return dot_products(cases.reshape(*cases.shape[:2], -1), reader)


def dot_products(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[case, study]: each case's dot product with its study's weights.

    BLAS is avoided, since its rounding depends on position and would untie identical images.
    """
    return np.einsum("csv,sv->cs", vectors, weights, order="C")
