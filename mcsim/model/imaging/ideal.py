"""The ideal observer for lumpy backgrounds (Kupinski, Hoppin, Clarkson and Barrett, 2003)."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from mcsim.common.fields import whole, within
from mcsim.kernels.imaging.chain import Scene, run_chains
from mcsim.kernels.imaging.lumps import padded_pixels
from mcsim.model.imaging.lumpy import LumpyImages
from mcsim.model.imaging.observers import Attached, Observer
from mcsim.model.stream import Stream

_DIAGNOSTIC_IMAGES = 16  # of each truth
_DIAGNOSTIC_CHAINS = 4  # for each image


class Ideal(Observer):
    """An observer whose score is the log likelihood ratio, as a Markov chain estimates it.

    All readers are alike, and the chain's error is their internal noise.
    """

    kind: Literal["ideal"] = "ideal"
    steps: Annotated[int, whole(2, 10**8)]
    burn_in: Annotated[float, within(0, 0.9)] = 0.5
    """The share of the steps that is discarded."""

    def check(self, cases: Any) -> None:
        if not isinstance(cases, LumpyImages):
            raise ValueError("needs lumpy cases; in Gaussian noise, hotelling is ideal")

    def attach(self, cases: Any, alone: bool) -> Attached:
        discarded = int(self.burn_in * self.steps)
        return Attached(cases, noise=Chains(cases, discarded, self.steps - discarded))


@dataclass(frozen=True)
class Chains:
    """The ideal observer in the role of noise: each reading runs a new chain for each image."""

    cases: LumpyImages
    burn_in: int
    steps: int
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        step = 80 + self.cases.size**2 * (0.4 if self.cases.poisson else 0.05)
        return n_cases * (self.burn_in + self.steps) * step

    def run(self, rng: Stream, images: np.ndarray, most_lumps: int | None = None) -> np.ndarray:
        """Run a chain for each of the images [..., row, column].

        Returns [..., 3]: the score, then the mean and the variance of the chain's log ratios.
        """
        cases = self.cases
        # With Gaussian noise, the chain works in noise SDs above the background.
        offset = cases.background if cases.noise_sd else 0.0
        scale = cases.noise_sd or 1.0
        mean = cases.lumps.mean
        if not most_lumps:
            most_lumps = int(mean + 10 * math.sqrt(mean) + 20)  # the prior beyond is below 1e-20
        scene = Scene(
            cases.size,
            mean,
            most_lumps,
            cases.seen_lump.amplitude / scale,
            cases.seen_lump.width,
            cases.seen_signal.amplitude / scale,
            cases.seen_signal.width,
            cases.background - offset,
            cases.poisson,
        )
        pixels = padded_pixels(cases.size)
        listed = images.reshape(-1, *cases.case_shape)
        padded = np.zeros((len(listed), cases.size, len(pixels)), np.float32)
        padded[..., : cases.size] = (listed - offset) / scale
        found = run_chains(rng, padded, pixels, scene, self.burn_in, self.steps)
        return found.reshape(*images.shape[:-2], 3)

    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        return self.run(rng, scores)[..., 0].copy()

    def diagnose(self, rng: Stream) -> dict[str, float]:
        """Measure how well the chain has converged, by rerunning it on fresh images.

        R-hat is Gelman and Rubin's, of the log known-background ratio: its median over images, and
        its 90th percentile. The noise share is the part of the scores' variance within a truth
        that reruns account for.
        """
        images = np.array(
            [self.cases.draw(rng, truth, (_DIAGNOSTIC_IMAGES, 1)) for truth in (0, 1)]
        )
        reruns = self.run(rng, images.repeat(_DIAGNOSTIC_CHAINS, axis=2))
        scores, means, variances = np.moveaxis(reruns, -1, 0)  # each is [truth, image, chain]
        within_chains = variances.mean(axis=-1).clip(1e-12)
        r_hat = np.sqrt(1 + means.var(axis=-1, ddof=1) / within_chains)
        noise = scores.var(axis=2, ddof=1).mean()
        total = scores.var(axis=1, ddof=1).mean()
        return {
            "chain_r_hat": float(np.median(r_hat)),
            "chain_r_hat_90": float(np.quantile(r_hat, 0.9)),
            "chain_noise_share": float(noise / total) if total else 0.0,
        }
