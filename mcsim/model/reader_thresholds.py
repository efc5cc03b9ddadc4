"""Readers who place the thresholds of a rating scale in their own way."""

import math
from typing import Any, NamedTuple

import numpy as np

from mcsim.model.stream import Stream


class ReaderThresholds(NamedTuple):
    """A reader's thresholds are middle + shift + factor·(threshold − middle).

    They are drawn by moving the reader's scores the other way, so that all are rated alike.
    """

    variance: float
    """That of the normal shift."""
    spread: float
    """The SD of the log of the factor. The factor's mean is 1."""

    @classmethod
    def of(cls, readers: Any) -> ReaderThresholds:
        """Those of any readers component, or of None."""
        return cls(*(getattr(readers, f"threshold_{name}", 0.0) for name in cls._fields))

    def draw(self, rng: Stream, studies: int) -> Any:
        """The shift and the factor [study] of one reader."""
        for_shift, for_factor = rng.normals((2, studies))
        factor = np.exp(self.spread * for_factor - self.spread**2 / 2)
        return math.sqrt(self.variance) * for_shift, factor


def as_rated_by(scores: np.ndarray, middle: float, readers: list[Any]) -> np.ndarray:
    """Scores that reach the model's thresholds where these reach a reader's own.

    `readers` has what each layer drew of that reader. Their shifts add, and their factors multiply.
    """
    shifts, factors = zip(*readers, strict=True)
    return middle + (scores - middle - sum(shifts)) / math.prod(factors)
