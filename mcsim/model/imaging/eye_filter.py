"""The eye filter of the non-prewhitening observer."""

from typing import Annotated

import numpy as np

from mcsim.common.fields import Spec, within
from mcsim.model.imaging.channels import frequencies


class EyeFilter(Spec):
    """E(f) = f^exponent·exp(−c·f²), with the c that puts its `peak` where that says."""

    pixels_per_degree: Annotated[float, within(0.01, 1e4)]
    peak: Annotated[float, within(0.01, 1e4)] = 4.0
    """In cycles per degree."""
    exponent: Annotated[float, within(0.01, 10)] = 1.3

    def gains(self, shape: tuple[int, ...]) -> np.ndarray:
        """E at the Fourier frequencies of one slice of such an image. It is 1 at the peak."""
        radii = np.linalg.norm(frequencies(shape[-2:]), axis=0)
        ratio = radii * self.pixels_per_degree / self.peak
        return (ratio * np.exp((1 - ratio**2) / 2)) ** self.exponent

    def template(self, signal: np.ndarray) -> np.ndarray:
        """The eye filters the image and the expected signal, so the template has it twice."""
        return np.fft.ifft2(self.gains(signal.shape) ** 2 * np.fft.fft2(signal)).real
