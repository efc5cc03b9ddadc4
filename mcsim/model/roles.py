"""The three roles that a component can play.

Components fill many studies at once: scores are [cases, studies], and vector cases such as images
are [cases, studies, ...]. `truth` is 0 for signal absent and 1 for signal present.
"""

from operator import not_
from typing import Any, ClassVar, Protocol

import numpy as np
from pydantic import Field

from mcsim.common.fields import Spec
from mcsim.model.imaging.arrays import ArraySource
from mcsim.model.stream import Stream

UNSAID_IF_ZERO = Field(exclude_if=not_)
"""Keeps a parameter at 0 out of a model's digest, which a stored result without it must match."""


class Cases(Protocol):
    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        """Independent cases of one truth."""


class Readers(Protocol):
    def draw(self, rng: Stream, studies: int) -> Any:
        """One reader for each study, in any form."""

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        """What the reader makes of each case. It stays the same at every reading."""


class Noise(Protocol):
    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        """The scores at one reading."""


class Component(Spec):
    """A built-in component: its parameters and its methods in one class."""

    nanoseconds: ClassVar[float] = 0.3
    takes_vectors: ClassVar[bool] = False

    @property
    def values_per_case(self) -> int:
        return 1

    @property
    def _arrays(self) -> dict[str, ArraySource]:
        return {key: value for key, value in self if isinstance(value, ArraySource)}

    def as_data(self) -> Any:
        return self.describe() | self._arrays

    def identity(self) -> Any:
        return self.describe() | {key: source.digest for key, source in self._arrays.items()}

    def cost(self, n_cases: int) -> float:
        """Rough nanoseconds for one call on one study. It changes no number."""
        return self.nanoseconds * n_cases
