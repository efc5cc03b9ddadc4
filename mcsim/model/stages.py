"""One modality's components, in the order in which the sampler calls them."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from mcsim.stats.design import Cell

SHARED = 0
_RANKING_NANOSECONDS = 0.5


class Noise(Enum):
    """How normal internal noise is drawn."""

    APART = auto()
    MERGED = auto()
    """As one draw with the reader×case effect, which is quicker for a single reading."""
    REDRAWN = auto()
    """A second reading of a MERGED study, drawn given that one draw."""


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


@dataclass(frozen=True)
class Pipeline:
    modality: int
    cases: list[Stage]
    readers: list[Stage]
    noise: list[Stage]
    thresholds: np.ndarray | None
    score_unit: float = 1.0
    offset: float = 0.0
    """The model's scores are offset + score_unit·drawn."""

    def as_drawn(self, scores: Any) -> np.ndarray:
        """Scores on the scale of what is drawn. Whole steps from the offset stay whole."""
        shifted = list(np.ravel(scores))
        if self.offset:
            shifted = [without_rounding_error(score - self.offset) for score in shifted]
        return np.array([in_steps(score, self.score_unit) for score in shifted])

    def cost(self, cell: Cell) -> float:
        """Rough nanoseconds a study."""
        n = cell.n0 + cell.n1
        cases, readers, noise = (
            sum(stage.component.cost(n) for stage in stages)
            for stages in (self.cases, self.readers, self.noise)
        )
        return cases + cell.n_readers * (readers + cell.k * (noise + _RANKING_NANOSECONDS * n))
