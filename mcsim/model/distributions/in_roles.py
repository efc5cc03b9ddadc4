"""Any distribution, in each of the three roles."""

from typing import Any, Literal

import numpy as np
from pydantic import ValidationInfo, model_validator

from mcsim.common.fields import Real
from mcsim.model.distributions.specs import AnyDistribution, Distribution, distribution
from mcsim.model.normal_components import ShiftingReaders
from mcsim.model.roles import Component
from mcsim.model.stream import Stream


class PerTruth(Component):
    """A component with a distribution for each truth.

    A config gives either `absent` and `present`, or the keys of one distribution for both.
    """

    kind: Literal["scipy", "mixture", "empirical"] = "scipy"
    absent: AnyDistribution
    present: AnyDistribution

    @model_validator(mode="wrap")
    @classmethod
    def _share_one_distribution(cls, data: Any, validate: Any, info: ValidationInfo) -> Any:
        if isinstance(data, dict) and not data.keys() & {"absent", "present"}:
            own = {key: value for key, value in data.items() if key in cls.model_fields}
            both = distribution({key: data[key] for key in data if key not in own}, info)
            data = own | {"absent": both, "present": both}
        return validate(data)

    @property
    def distributions(self) -> tuple[Distribution, Distribution]:
        return self.absent, self.present

    def identity(self) -> Any:
        both = {"absent": self.absent.identity(), "present": self.present.identity()}
        return super().describe() | both

    def describe(self) -> dict[str, Any]:
        """The component as it was written, since sweep axes and overrides point into that form."""
        described = super().describe()
        if self.absent is self.present:
            del described["present"]
            described |= described.pop("absent")
        return described

    def cost(self, n_cases: int) -> float:
        return n_cases * (1 + max(part.nanoseconds for part in self.distributions))


class DistributedCases(PerTruth):
    separation: Real = 0.0

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        return rng.draw(self.distributions[truth], shape) + truth * self.separation


class DistributedReaders(PerTruth, ShiftingReaders):
    def cost(self, n_cases: int) -> float:
        return self.nanoseconds * n_cases + super().cost(2)

    def effects(self, rng: Stream, studies: int) -> Any:
        return np.array([rng.draw(part, studies) for part in self.distributions])


class DistributedNoise(PerTruth):
    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        noise = rng.draw(self.distributions[truth], scores.shape)
        return np.add(noise, scores, out=noise)
