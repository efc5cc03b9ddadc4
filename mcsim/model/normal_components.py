"""The normal (Roe–Metz) components."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from mcsim.common import limits
from mcsim.common.fields import KeyProblem, NonNegative, Probability, Real, Variances, whole, within
from mcsim.model.roles import UNSAID_IF_ZERO, Component
from mcsim.model.stream import Stream

_NOISE_FACTOR = 2  # the row of a reader that follows its effects on the two truths


class NormalCases(Component):
    kind: Literal["normal"] = "normal"
    separation: Real | None = None
    auc: Probability | None = None
    variance: Variances

    @model_validator(mode="after")
    def _one_way_to_separate(self) -> Self:
        if self.auc is not None and self.separation is not None:
            raise KeyProblem("give either separation or auc, not both", "auc")
        return self

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        mean = truth * (self.separation or 0.0)
        return rng.normals(shape, mean, math.sqrt(self.variance[truth]))


class ClusteredCases(NormalCases):
    """Normal cases, of which each `per_patient` in a row are correlated, as one patient's."""

    kind: Literal["clustered"] = "clustered"  # type: ignore[assignment]
    per_patient: Annotated[int, whole(1, limits.CASES)] = 2
    correlation: Annotated[float, within(0, 1)]

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        n_cases, studies = shape
        patient_of_case = np.arange(n_cases) // self.per_patient
        n_patients = int(patient_of_case[-1]) + 1
        variance = self.variance[truth]
        patients = rng.normals(
            (n_patients, studies),
            truth * (self.separation or 0.0),
            math.sqrt(variance * self.correlation),
        )
        return rng.jitter(patients[patient_of_case], math.sqrt(variance * (1 - self.correlation)))


def _noise_factors(rng: Stream, studies: int, noise_spread: float) -> np.ndarray:
    """[study]: a reader's lognormal factor on the internal noise.

    Its mean square is 1, so that the mean noise variance stays what the noise component says.
    """
    return np.exp(rng.normals((studies,), -(noise_spread**2), noise_spread))


class ShiftingReaders(Component):
    """Readers who add one effect for each truth, and a normal reader×case effect.

    A reader is an array of rows: the two effects, then any factor on the reader's internal noise.
    """

    case_interaction: Variances = (0.0, 0.0)
    noise_spread: Annotated[float, within(0, 10)] = 0.0
    threshold_variance: Annotated[NonNegative, UNSAID_IF_ZERO] = 0.0
    threshold_spread: Annotated[float, within(0, 3), UNSAID_IF_ZERO] = 0.0

    def effects(self, rng: Stream, studies: int) -> Any:
        raise NotImplementedError

    def draw(self, rng: Stream, studies: int) -> Any:
        effects = self.effects(rng, studies)
        if not self.noise_spread:
            return effects
        return np.array([*effects, _noise_factors(rng, studies, self.noise_spread)])

    def read(self, rng: Stream, cases: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        return rng.jitter(cases, math.sqrt(self.case_interaction[truth]), reader[truth])

    def noise_scale(self, reader: Any) -> np.ndarray:
        """[study]: the factor on the noise, which a reader has only with a `noise_spread`."""
        return reader[_NOISE_FACTOR]


class NormalReaders(ShiftingReaders):
    kind: Literal["normal"] = "normal"
    variance: Variances
    correlation: Annotated[float, within(-1, 1), UNSAID_IF_ZERO] = 0.0

    @property
    def covariance(self) -> float:
        """That of a reader's two effects."""
        absent, present = self.variance
        return self.correlation * math.sqrt(absent * present)

    def effects(self, rng: Stream, studies: int) -> Any:
        absent, unrelated = rng.normals((2, studies))
        present = self.correlation * absent + math.sqrt(1 - self.correlation**2) * unrelated
        return np.array([absent, present]) * np.sqrt(self.variance)[:, None]


class NormalNoise(Component):
    kind: Literal["normal"] = "normal"
    variance: Variances

    def perturb(self, rng: Stream, scores: np.ndarray, truth: int, reader: Any) -> np.ndarray:
        return rng.jitter(scores, math.sqrt(self.variance[truth]))
