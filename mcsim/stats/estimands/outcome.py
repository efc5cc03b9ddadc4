"""The mean of a number that each read has, such as its time. It needs no truth."""

import math
from typing import ClassVar, Literal

import numpy as np

from mcsim.stats.estimands.rates import MeanOfAbsent


class Outcome(MeanOfAbsent):
    """All cases count as absent."""

    has_threshold: ClassVar[bool] = False
    success_type: ClassVar[type[np.number]] = np.float64

    kind: Literal["outcome"] = "outcome"  # type: ignore[assignment]
    name: str
    is_share: bool
    """Whether every number is 0 or 1."""

    @property
    def label(self) -> str:
        return self.name

    @property
    def full_label(self) -> str:
        return self.name

    def describe(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name}

    @property
    def bounds(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.is_share else (-math.inf, math.inf)

    @property
    def chance(self) -> float:
        return math.nan

    def _shifted(self, right: np.ndarray, means: np.ndarray, read: np.ndarray) -> np.ndarray:
        return (right - means[:, None]) * read[..., None]
