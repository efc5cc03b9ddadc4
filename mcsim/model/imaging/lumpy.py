"""Lumpy backgrounds (Rolland and Barrett), seen through a Gaussian blur."""

import math
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from mcsim.common.fields import KeyProblem, NonNegative, Positive, Spec, within
from mcsim.kernels.imaging.lumps import padded_pixels, profiles, sum_outer_products
from mcsim.model.imaging.images import (
    Blob,
    Images,
    Projections,
    Side,
    bump,
    correlated,
    project,
    solve_separable,
    square_root,
)
from mcsim.model.stream import Stream

_MOST_COUNTS = 1e9


class Lumps(Blob):
    amplitude: Positive
    mean: Annotated[Positive, within(0, 10_000)]


class Blur(Spec):
    """A point spread function whose integral is `height`."""

    height: Positive = 1.0
    width: Annotated[float, within(0, 1e4)] = 0.0

    def of(self, blob: Blob) -> Blob:
        width = math.hypot(blob.width, self.width)
        peak = blob.amplitude * self.height * (blob.width / width) ** 2
        return Blob.model_construct(amplitude=peak, width=width)


class LumpyImages(Images):
    """A Poisson number of lumps, with centres uniform over the image, and a central signal."""

    kind: Literal["lumpy"] = "lumpy"
    size: Side
    lumps: Lumps
    signal: Blob
    blur: Blur = Blur()
    noise: Literal["gaussian", "poisson"] = "gaussian"
    noise_sd: Positive | None = None
    background: NonNegative = 0.0

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        if self.poisson == (self.noise_sd is not None):
            raise KeyProblem("is needed for Gaussian noise, and only for that", "noise_sd")
        if self.poisson and self.background + min(self.seen_signal.amplitude, 0) <= 0:
            raise KeyProblem("Poisson noise needs a mean above 0 in every pixel", "background")
        heights = self.background, self.seen_lump.amplitude, self.seen_signal.amplitude
        if self.poisson and max(heights) > _MOST_COUNTS:
            raise KeyProblem(f"Poisson noise has a limit of {_MOST_COUNTS:g} counts", "noise")
        return self

    @property
    def poisson(self) -> bool:
        return self.noise == "poisson"

    @cached_property
    def seen_lump(self) -> Blob:
        return self.blur.of(self.lumps)

    @cached_property
    def seen_signal(self) -> Blob:
        return self.blur.of(self.signal)

    @property
    def case_shape(self) -> tuple[int, ...]:
        return self.size, self.size

    @property
    def values_per_case(self) -> int:
        return self.size * (self.size + 2 * math.ceil(self.lumps.mean))

    def cost(self, n_cases: int) -> float:
        return n_cases * self.size**2 * (0.1 * self.lumps.mean + (30 if self.poisson else 2))

    def mean_difference(self) -> np.ndarray:
        return self.seen_signal.centred(self.size)

    def hotelling(self) -> np.ndarray:
        # Campbell's theorem: the covariance is the mean count times the mean of lump·lumpᵀ.
        # The mean over a lump's centre is taken by Gauss–Legendre quadrature within each pixel.
        lump = self.seen_lump
        nodes, node_weights = np.polynomial.legendre.leggauss(8)
        centres = (np.arange(self.size)[:, None] + nodes / 2).ravel()
        weights = np.tile(node_weights, self.size)
        weights /= weights.sum()
        shapes = bump(self.size, centres, lump.width)
        factor = math.sqrt(self.lumps.mean) * lump.amplitude * (shapes.T * weights) @ shapes
        signal = self.mean_difference()
        if self.noise_sd:
            return solve_separable(factor, self.noise_sd**2, signal)
        # The variance of Poisson noise is the mean image, here averaged over the two truths.
        mean_shape = weights @ shapes
        mean_lumps = self.lumps.mean * lump.amplitude * np.outer(mean_shape, mean_shape)
        return solve_separable(factor, self.background + mean_lumps + signal / 2, signal)

    def _draw_lumps(self, rng: Stream, images: int) -> tuple[np.ndarray, np.ndarray]:
        """The number of lumps in each image, and their profiles [(down, across), lump, pixel]."""
        counts = rng.poisson(self.lumps.mean, images)
        centres = rng.uniform(-0.5, self.size - 0.5, 2 * counts.sum())
        pixels = padded_pixels(self.size)
        shapes = profiles(pixels, centres, self.seen_lump.width)
        return counts, shapes.reshape(2, -1, len(pixels))[..., : self.size]

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        counts, shapes = self._draw_lumps(rng, math.prod(shape))
        # Each image has as many slots for lumps as the fullest needs, and fills the first ones.
        slots = np.zeros((2, len(counts), counts.max(), self.size), np.float32)
        is_filled = np.arange(counts.max()) < counts[:, None]
        slots[:, is_filled] = shapes
        down, across = slots
        images = np.multiply(down.swapaxes(1, 2) @ across, self.seen_lump.amplitude, dtype=float)
        images += self.background + truth * self.mean_difference()
        if self.noise_sd:
            images += rng.normals(images.shape, sd=self.noise_sd)
        else:
            images[:] = rng.poisson(images)
        return images.reshape(shape + self.case_shape)

    def projections(self, basis: np.ndarray) -> Projections:
        if not self.noise_sd:
            return super().projections(basis)  # Poisson noise is drawn pixel by pixel
        # Few profiles span a smooth basis, so a lump is projected along each axis on its own.
        both_ways = np.concatenate([basis, basis.swapaxes(1, 2)]).reshape(-1, self.size)
        _, strengths, span = np.linalg.svd(both_ways, full_matrices=False)
        span = span[strengths > 1e-7 * strengths[0]]
        core = self.seen_lump.amplitude * (span @ basis @ span.T).reshape(len(basis), -1).T
        span = span.T.astype(np.float32)
        root = self.noise_sd * square_root(project(basis, basis))
        signal = self.mean_difference()
        means = [project(self.background + truth * signal, basis) for truth in (0, 1)]

        def draw(rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
            counts, shapes = self._draw_lumps(rng, math.prod(shape))
            down, across = shapes @ span
            lumps = sum_outer_products(counts, down, across) @ core
            return lumps.reshape(*shape, -1) + correlated(rng, shape, root) + means[truth]

        nanoseconds = self.lumps.mean * (60 + len(core) / 2) + core.size / 10
        values_per_case = math.ceil(self.lumps.mean) * self.size + len(core)
        return Projections(draw, nanoseconds, values_per_case)
