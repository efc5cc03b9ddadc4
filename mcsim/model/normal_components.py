"""The normal (Roe–Metz) components."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from mcsim.common import limits
from mcsim.common.fields import (
    KeyProblem,
    NonNegative,
    Probability,
    Real,
    Variances,
    as_list,
    whole,
    within,
)
from mcsim.model.roles import UNSAID_IF_ZERO, Component
from mcsim.model.stream import Stream
from mcsim.stats.grouping import Effects, Grouping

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


def _patient_sizes(value: Any) -> int | tuple[int, ...]:
    """One size, or several that differ."""
    is_listed = isinstance(value, list | tuple)
    sizes = []
    for index, size in enumerate(as_list(value)):
        try:
            sizes.append(whole(1, limits.CASES).func(size))
        except ValueError as error:
            raise KeyProblem(str(error), *([index] if is_listed else [])) from None
    return tuple(sizes) if len(set(sizes)) > 1 else sizes[0]


class ClusteredCases(NormalCases):
    """Normal cases, of which those of one patient are correlated."""

    kind: Literal["clustered"] = "clustered"  # type: ignore[assignment]
    per_patient: Annotated[int | tuple[int, ...], BeforeValidator(_patient_sizes)] = 2
    both_truths: Annotated[float, within(0, 1), UNSAID_IF_ZERO] = 0.0
    correlation: Annotated[float, within(0, 1)]
    correlation_between_truths: Annotated[float, within(-1, 1)] | None = None

    @model_validator(mode="after")
    def _truths_are_no_closer(self) -> Self:
        if abs(self.correlation_between_truths or 0) > self.correlation:
            cause = f"cannot be larger in size than the correlation, {self.correlation:g}"
            raise KeyProblem(cause, "correlation_between_truths")
        return self

    @property
    def grouping(self) -> Grouping:
        return Grouping(tuple(as_list(self.per_patient)), self.both_truths)

    @property
    def covariance(self) -> float:
        """That of an absent and a present case of one patient."""
        absent, present = self.variance
        return self.link * self.correlation * math.sqrt(absent * present)

    @property
    def link(self) -> float:
        """The correlation of a patient's effects on the two truths."""
        if not (self.correlation and all(self.variance)):
            return 0.0
        between = self.correlation_between_truths
        return 1.0 if between is None else between / self.correlation

    def draw(self, rng: Stream, truth: int, shape: tuple[int, int]) -> np.ndarray:
        n_cases, studies = shape
        patient_of_case = self.grouping.runs(n_cases)
        patients = rng.normals(
            (int(patient_of_case[-1]) + 1, studies),
            truth * (self.separation or 0.0),
            math.sqrt(self.variance[truth] * self.correlation),
        )
        return self._with_own_effects(rng, truth, patients[patient_of_case])

    def draw_both(self, rng: Stream, effects: Effects, studies: int) -> list[np.ndarray]:
        """Each truth's cases [case, study], for any patients."""
        absent, present = (rng.normals((int(own.max()) + 1, studies)) for own in effects.of_case)
        of_absent, of_present = effects.links.T
        present[of_present] *= math.sqrt(1 - self.link**2)
        present[of_present] += self.link * absent[of_absent]
        cases = []
        for truth, standard in enumerate((absent, present)):
            sd = math.sqrt(self.variance[truth] * self.correlation)
            patients = truth * (self.separation or 0.0) + sd * standard
            cases.append(self._with_own_effects(rng, truth, patients[effects.of_case[truth]]))
        return cases

    def _with_own_effects(self, rng: Stream, truth: int, cases: np.ndarray) -> np.ndarray:
        return rng.jitter(cases, math.sqrt(self.variance[truth] * (1 - self.correlation)))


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
