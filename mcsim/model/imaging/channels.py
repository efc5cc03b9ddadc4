"""Channels for the channelised Hotelling observer: [channel, ...image], about the centre."""

import numpy as np
from numpy.polynomial.laguerre import lagvander

GABOR_ORIENTATIONS = 4
GABOR_PHASES = 2
_OCTAVE_ENVELOPE = 0.562  # the envelope's SD, in wavelengths, that passes one octave


def _coordinates(shape: tuple[int, ...]) -> np.ndarray:
    """[axis, ...image]: each pixel's coordinates, measured from the centre."""
    return (np.indices(shape).T - (np.array(shape) - 1) / 2).T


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


def orthonormal(channels: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the channels' span, which is all that the observer sees of them.

    It comes from Gram–Schmidt, and channels that add nothing are dropped.
    """
    kept = np.empty((0, channels[0].size))
    for channel in channels.reshape(len(channels), -1):
        rest = channel - kept.T @ (kept @ channel)
        rest -= kept.T @ (kept @ rest)  # a second pass removes the first one's rounding
        length = np.linalg.norm(rest)
        if length > 1e-6 * np.linalg.norm(channel) + 1e-12:
            kept = np.vstack([kept, rest / length])
    return kept.reshape(-1, *channels.shape[1:])
