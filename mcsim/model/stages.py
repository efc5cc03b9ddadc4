"""One modality's components, in the order in which the sampler calls them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mcsim.kernels.random.recipes import Tables

SHARED = 0
OBSERVERS_NOISE = 99  # a layer of its own, and so a random stream of its own
_RANKING_NANOSECONDS = 0.5


class Stage(NamedTuple):
    layer: int
    """SHARED, or 1 + the modality. Modalities replay a shared layer's random streams."""
    component: Any


def in_steps(value: float, step: float) -> float:
    """value / step, made exactly whole where it is whole in decimals, as 0.3 / 0.1 is."""
    steps = value / step
    nearest = float(np.round(steps))
    return nearest if step != 1 and math.isclose(steps, nearest, rel_tol=1e-14) else steps


def without_rounding_error(value: float) -> float:
    """A sum or a difference cut to 14 digits, so that 1.1 − 0.1 is exactly 1."""
    return float(f"{value:.14g}")


class Summed(NamedTuple):
    """An additive model's stages as the terms of a sum, which compiled code draws."""

    terms: np.ndarray
    layers: list[int]
    """[term]: the layer that it comes from."""
    tables: Tables
    separation: float


@dataclass(frozen=True)
class Pipeline:
    modality: int
    cases: list[Stage]
    readers: list[Stage]
    noise: list[Stage]
    thresholds: np.ndarray | None
    reader_thresholds: list[Stage]
    """How each layer's readers move the thresholds, if they do."""
    score_unit: float = 1.0
    offset: float = 0.0
    """The model's scores are offset + score_unit·drawn."""
    summed: Summed | None = None
    """If it is there, it is drawn in place of the stages."""

    @property
    def middle(self) -> float:
        """The mean of the thresholds, about which a reader's own are spread."""
        return 0.0 if self.thresholds is None else float(self.thresholds.mean(dtype=float))

    def as_drawn(self, scores: Any) -> np.ndarray:
        """Scores on the scale of what is drawn. Whole steps from the offset stay whole."""
        shifted = list(np.ravel(scores))
        if self.offset:
            shifted = [without_rounding_error(score - self.offset) for score in shifted]
        return np.array([in_steps(score, self.score_unit) for score in shifted])

    def cost(self, n_cases: int, n_readers: int, n_readings: int) -> float:
        """Rough nanoseconds for a study, whose readers make so many readings in all."""
        cases, readers, noise = (
            sum(stage.component.cost(n_cases) for stage in stages)
            for stages in (self.cases, self.readers, self.noise)
        )
        return cases + n_readers * readers + n_readings * (noise + _RANKING_NANOSECONDS * n_cases)
