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

_DIAGNOSTIC_IMAGES, _DIAGNOSTIC_CHAINS = 16, 4  # images of each truth


class Ideal(Observer):
    """Its score is the log likelihood ratio. Readers are alike; the chain is the internal noise."""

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
    cases: LumpyImages
    burn_in: int
    steps: int
    takes_vectors = True

    def cost(self, n_cases: int) -> float:
        step = 80 + self.cases.size**2 * (0.4 if self.cases.poisson else 0.05)
        return n_cases * (self.burn_in + self.steps) * step

    def run(self, rng: Stream, images: np.ndarray, most_lumps: int | None = None) -> np.ndarray:
        """[..., 3] for images [..., row, column], as `run_chains` returns."""
        cases, pixels = self.cases, padded_pixels(self.cases.size)
        offset, unit = (cases.background, cases.noise_sd) if cases.noise_sd else (0.0, 1.0)
        lump, signal, mean = cases.seen_lump, cases.seen_signal, cases.lumps.mean
        scene = Scene(
            cases.size,
            mean,
            most_lumps or int(mean + 10 * math.sqrt(mean) + 20),  # the prior beyond is below 1e-20
            lump.amplitude / unit,
            lump.width,
            signal.amplitude / unit,
            signal.width,
            cases.background - offset,
            cases.poisson,
        )
        padded = np.zeros((images[..., 0, 0].size, cases.size, len(pixels)), np.float32)
        padded[..., : cases.size] = (images.reshape(-1, *cases.case_shape) - offset) / unit
        found = run_chains(rng, padded, pixels, scene, self.burn_in, self.steps)
        return found.reshape(*images.shape[:-2], 3)

    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        return self.run(rng, scores)[..., 0].copy()

    def diagnose(self, rng: Stream) -> dict[str, float]:
        """From rerunning the chain on fresh images.

        R-hat is Gelman and Rubin's, of the log known-background ratio: its median over images, and
        its 90th percentile. The noise share is the part of the scores' variance within a truth
        that reruns account for.
        """
        images = np.array(
            [self.cases.draw(rng, truth, (_DIAGNOSTIC_IMAGES, 1)) for truth in (0, 1)]
        )
        reruns = self.run(rng, images.repeat(_DIAGNOSTIC_CHAINS, axis=2))
        scores, means, variances = np.moveaxis(reruns, -1, 0)
        within_chains = variances.mean(axis=-1).clip(1e-12)
        r_hat = np.sqrt(1 + means.var(axis=-1, ddof=1) / within_chains)
        noise, total = scores.var(axis=2, ddof=1).mean(), scores.var(axis=1, ddof=1).mean()
        return {
            "chain_r_hat": float(np.median(r_hat)),
            "chain_r_hat_90": float(np.quantile(r_hat, 0.9)),
            "chain_noise_share": float(noise / total) if total else 0.0,
        }
