"""Channels for the channelised Hotelling observer: [channel, ...image], about the centre."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.laguerre import lagvander

GABOR_ORIENTATIONS = 4
GABOR_PHASES = 2
_OCTAVE_ENVELOPE = 0.562  # the envelope's SD, in wavelengths, that passes one octave
_ROUNDING = 1e-12  # a channel no longer than this is zero


def _coordinates(shape: tuple[int, ...]) -> np.ndarray:
    """[axis, ...image]: each pixel's coordinates, measured from the centre."""
    return (np.indices(shape).T - (np.array(shape) - 1) / 2).T


def frequencies(shape: tuple[int, ...]) -> np.ndarray:
    """[axis, ...image]: those of the discrete Fourier transform, in cycles per pixel."""
    return np.array(np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij"))


def laguerre_gauss(shape: tuple[int, ...], count: int, width: float) -> np.ndarray:
    """exp(−πr²/width²)·L_n(2πr²/width²), for the first `count` orders."""
    x = 2 * np.pi * (_coordinates(shape) ** 2).sum(axis=0) / width**2
    return np.exp(-x / 2) * np.moveaxis(lagvander(x.clip(max=1000), count - 1), -1, 0)


def gabor(shape: tuple[int, ...], count: int, width: float) -> np.ndarray:
    """`count` octave bands, from the wavelength `width` down, in each orientation and phase.

    In three dimensions the waves run within the slices, and the envelope is a sphere.
    """
    coordinates = _coordinates(shape)
    *_, y, x = coordinates
    squared_radius = (coordinates**2).sum(axis=0)
    channels = []
    for wavelength in width / 2.0 ** np.arange(count):
        envelope = np.exp(-squared_radius / (2 * (_OCTAVE_ENVELOPE * wavelength) ** 2))
        for angle in np.pi * np.arange(GABOR_ORIENTATIONS) / GABOR_ORIENTATIONS:
            along_wave = x * np.cos(angle) + y * np.sin(angle)
            for phase in np.pi / 2 * np.arange(GABOR_PHASES):
                channels.append(envelope * np.cos(2 * np.pi * along_wave / wavelength + phase))
    return np.array(channels)


class Dog(NamedTuple):
    """Differences of Gaussians: exp(−½(ρ/Qσ)²) − exp(−½(ρ/σ)²) at the radial frequency ρ.

    Channel j, from 1 on, has σ = sigma0·alpha^j.
    """

    channels: int
    sigma0: float
    alpha: float
    q: float

    def images(self, shape: tuple[int, ...]) -> np.ndarray:
        by_axis = frequencies(shape)
        squares = (by_axis**2).sum(axis=0)
        to_centre = np.exp(-1j * np.pi * np.tensordot(np.subtract(shape, 1), by_axis, 1))
        images = []
        for sigma in self.sigma0 * self.alpha ** np.arange(1, self.channels + 1):
            exponent = -squares / (2 * sigma**2)
            response = np.exp(exponent / self.q**2) - np.exp(exponent)
            images.append(np.fft.ifftn(response * to_centre).real)
        return np.array(images)


DOGS = {"dense_dog": Dog(10, 0.005, 1.4, 1.67), "sparse_dog": Dog(3, 0.015, 2.0, 2.0)}
"""The two sets of Abbey and Barrett (2001)."""


def of_unit_length(channels: np.ndarray) -> np.ndarray:
    """Each channel scaled to a length of 1, without those that are zero."""
    flat = channels.reshape(len(channels), -1)
    lengths = np.linalg.norm(flat, axis=1)
    is_kept = lengths > _ROUNDING
    return (flat[is_kept] / lengths[is_kept, None]).reshape(-1, *channels.shape[1:])


def orthonormal(channels: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the channels' span, which is all that the observer sees of them.

    It comes from Gram–Schmidt, and channels that add nothing are dropped.
    """
    kept = np.empty((0, channels[0].size))
    for channel in channels.reshape(len(channels), -1):
        rest = channel - kept.T @ (kept @ channel)
        rest -= kept.T @ (kept @ rest)  # a second pass removes the first one's rounding
        length = np.linalg.norm(rest)
        if length > 1e-6 * np.linalg.norm(channel) + _ROUNDING:
            kept = np.vstack([kept, rest / length])
    return kept.reshape(-1, *channels.shape[1:])
