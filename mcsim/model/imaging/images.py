"""What observers need to know of images, and images with a known signal in Gaussian noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, cg

from mcsim.common import limits
from mcsim.common.fields import NonNegative, Positive, Real, Spec, whole, within
from mcsim.model.roles import Component
from mcsim.model.stream import Stream

Side = Annotated[int, whole(1, limits.IMAGE_SIDE)]
Width = Annotated[float, within(0.01, 1e4)]


@dataclass(frozen=True)
class Projections:
    """Cases that are images' projections on a few basis images: [cases, studies, basis]."""

    draw: Callable[[Stream, int, tuple[int, int]], np.ndarray]
    nanoseconds: float
    values_per_case: int

    def cost(self, n_cases: int) -> float:
        return self.nanoseconds * n_cases


def project(images: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """[..., basis]: the dot product of each of the images with each basis image."""
    image_axes = basis.ndim - 1
    flat = images.reshape(-1, basis[0].size) @ basis.reshape(len(basis), -1).T
    return flat.reshape(*images.shape[:-image_axes], len(basis))


def projections_of_pixels(cases: Any, basis: np.ndarray) -> Projections:
    """Projections that are had by drawing whole images, which suits any cases."""

    def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        return project(cases.draw(rng, truth, shape), basis)

    return Projections(draw, cases.cost(1) + 0.05 * basis.size, cases.values_per_case)


def correlated(rng: Stream, shape: tuple[int, int], root: np.ndarray) -> np.ndarray:
    """Normal vectors with the covariance root.T @ root."""
    return (rng.normals((math.prod(shape), len(root))) @ root).reshape(*shape, -1)


def square_root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric square root, which does not depend on the signs of LAPACK's eigenvectors."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def bump(side: int, centres: Any, width: float) -> np.ndarray:
    """[..., pixel]: Gaussian profiles of height 1."""
    return np.exp(-0.5 * ((np.arange(side) - np.asarray(centres)[..., None]) / width) ** 2)


class Blob(Spec):
    """A round Gaussian: its peak, and its standard deviation."""

    amplitude: Real
    width: Width

    def centred(self, side: int) -> np.ndarray:
        profile = bump(side, (side - 1) / 2, self.width)
        return self.amplitude * np.outer(profile, profile)


class Images(Component):
    @property
    def case_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def values_per_case(self) -> int:
        return math.prod(self.case_shape)

    def mean_difference(self) -> np.ndarray:
        raise NotImplementedError

    def for_training(self) -> Images:
        """The images that observers learn from. No test image may be among them."""
        return self

    def suits_hotelling(self) -> bool:
        return True

    def hotelling(self) -> np.ndarray:
        """The inverse covariance times the mean difference."""
        raise NotImplementedError

    def projections(self, basis: np.ndarray) -> Projections:
        return projections_of_pixels(self, basis)


def solve_regularised(covariance: np.ndarray, difference: np.ndarray) -> np.ndarray:
    """covariance⁻¹ · difference along the last axes. A tiny ridge lets it be singular."""
    size = difference.shape[-1]
    scale = np.trace(covariance, axis1=-2, axis2=-1) + (difference**2).sum(axis=-1)
    diagonal = np.einsum("...ii->...i", covariance)
    diagonal += np.where(scale > 0, 1e-12 * scale / size, 1)[..., None]
    return np.linalg.solve(covariance, difference[..., None])[..., 0]


def solve_separable(factor: np.ndarray, noise: Any, signal: np.ndarray) -> np.ndarray:
    """Solve factor @ w @ factor + noise·w = signal for w, by conjugate gradients.

    The preconditioner is exact where the noise variance is the same in every pixel.
    """
    values, vectors = np.linalg.eigh(factor)
    spectrum = np.outer(values, values).clip(0) + np.mean(noise)

    def on_images(function: Callable[[np.ndarray], np.ndarray]) -> Any:
        shape = (signal.size, signal.size)
        return LinearOperator(shape, lambda flat: function(flat.reshape(signal.shape)).ravel())

    covariance = on_images(lambda w: factor @ w @ factor + noise * w)
    inverse = on_images(lambda w: vectors @ (vectors.T @ w @ vectors / spectrum) @ vectors.T)
    solution, _ = cg(covariance, signal.ravel(), rtol=1e-10, M=inverse)
    return solution.reshape(signal.shape)


class GaussianImages(Images):
    """White noise, plus noise whose correlation falls as a Gaussian of the distance."""

    kind: Literal["gaussian_images"] = "gaussian_images"
    size: Side
    slices: Side | None = None
    """The number of slices, if the images are three-dimensional."""
    signal: Blob
    noise_sd: Positive
    correlated_sd: NonNegative = 0.0
    correlation_length: Width = 1.0

    @property
    def case_shape(self) -> tuple[int, ...]:
        return (self.slices, self.size, self.size) if self.slices else (self.size, self.size)

    def cost(self, n_cases: int) -> float:
        return n_cases * self.values_per_case * (4 if self.correlated_sd else 0.5)

    @cached_property
    def _factor(self) -> np.ndarray:
        """The correlated part's covariance is this along rows, times this along columns."""
        return self.correlated_sd * bump(self.size, np.arange(self.size), self.correlation_length)

    @cached_property
    def _root(self) -> np.ndarray:
        return square_root(self._factor)

    @cached_property
    def _between_slices(self) -> np.ndarray:
        """[slice, slice]: the correlation of the correlated part."""
        return bump(self.slices or 1, np.arange(self.slices or 1), self.correlation_length)

    def _mix_slices(self, matrix: np.ndarray, images: np.ndarray) -> np.ndarray:
        """Multiply each image by a matrix [slice, slice]. Flat images are left as they are."""
        if not self.slices:
            return images
        return (matrix @ images.reshape(-1, self.slices, self.size**2)).reshape(images.shape)

    def mean_difference(self) -> np.ndarray:
        signal = self.signal.centred(self.size)
        if not self.slices:
            return signal
        return bump(self.slices, (self.slices - 1) / 2, self.signal.width)[:, None, None] * signal

    def hotelling(self) -> np.ndarray:
        # Along the eigenvectors across slices, the problem falls apart into flat ones.
        values, vectors = np.linalg.eigh(self._between_slices)
        signal = self._mix_slices(vectors.T, self.mean_difference())
        planes = signal.reshape(-1, self.size, self.size)
        solved = [
            solve_separable(np.sqrt(value) * self._factor, self.noise_sd**2, plane)
            for value, plane in zip(values.clip(0), planes, strict=True)
        ]
        return self._mix_slices(vectors, np.reshape(solved, self.case_shape))

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        images = rng.normals(shape + self.case_shape, sd=self.noise_sd)
        if self.correlated_sd:
            planes = self._root @ rng.normals(images.shape) @ self._root
            images += self._mix_slices(square_root(self._between_slices), planes)
        if truth:
            images += self.mean_difference()
        return images

    def projections(self, basis: np.ndarray) -> Projections:
        planes = self._factor @ basis @ self._factor
        correlated_part = self._mix_slices(self._between_slices, planes)
        covariance_times_basis = correlated_part + self.noise_sd**2 * basis
        root = square_root(project(covariance_times_basis, basis))
        signal = project(self.mean_difference(), basis)

        def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
            return correlated(rng, shape, root) + truth * signal

        return Projections(draw, 2.0 * len(basis), len(basis))
