"""What a sizing starts from, whether that is a pilot, a model or assumptions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.apart import means_apart
from mcsim.planning.pilot_error import Plausible
from mcsim.planning.size_request import SizeRequest
from mcsim.planning.twins.twin import Twin
from mcsim.stats.by_endpoint import HypothesesByEndpoint
from mcsim.stats.design import Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN, averaged
lazy from mcsim.planning.own_model import OwnModel
lazy from mcsim.planning.study_check.score_models import ScoreModel

_MOST_LISTED = 6


def tested_contrast(modalities: int) -> np.ndarray:
    """The weights of the one modality, or of the first less the second."""
    return np.array([1.0, -1.0] if modalities == 2 else [1.0])


@dataclass(frozen=True)
class Endpoint:
    """An estimand that the planned study tests, and what the source says of it."""

    estimand: Estimand
    moments: Moments
    """The means and terms of the one or two modalities. No variance has a negative term."""
    twin: Callable[[], Twin]
    """Makes its twin on demand, since fitting one takes a while and most sizings need none."""
    score_sd: float = 1.0
    """The standard deviation of one reader's absent scores, which an estimand may depend on."""
    zeroed: tuple[str, ...] = ()
    """The names of the coefficients whose estimates were negative."""
    plausible: Plausible | None = None
    """What a pilot's sampling error allows. Other sources have none."""
    at_effect: Moments | None = None
    """The moments in the planned study, if its true values are not the source's."""
    prevalence: float | None = None
    """The prevalence at which the estimand is taken, if its value depends on that."""
    at_means: Callable[[np.ndarray], Endpoint] | None = None
    """Gives the endpoint of the source's own model at other true values, if that can be moved."""
    own_model: OwnModel | None = None
    """That model, if it can be simulated in place of the twin."""
    outcome_model: Callable[[tuple[str, ...], bool], ScoreModel] | None = None
    """For an outcome, what is simulated instead: from the modalities, and whether their readers
    are fixed."""
    unmodelled: str = ""
    """What no twin has, such as "sampling weights", if the endpoint involves that."""
    counted: tuple[float, float] = (1, 1)
    """By truth, the patients that its terms are divided by, for each patient of the study."""
    worth: tuple[float, float] = (1, 1)
    """By truth, how many patients of equal weight those are worth, over their number."""
    call_shares: np.ndarray | None = None
    """For a predictive value, [reading of the pilot]: the share of patients who get its call."""

    @property
    def can_be_simulated(self) -> bool:
        return self.outcome_model is not None or not self.unmodelled

    @property
    def planned(self) -> Moments:
        return self.at_effect or self.moments

    @property
    def contrast(self) -> np.ndarray:
        return tested_contrast(len(self.moments.means))

    @property
    def source_value(self) -> float:
        """The value of the contrast in the source."""
        return float(self.contrast @ self.moments.means)

    @property
    def planned_value(self) -> float:
        """The value of the contrast in the planned study."""
        return float(self.contrast @ self.planned.means)

    @property
    def span(self) -> float:
        """The distance between the estimand's bounds, which may be infinite."""
        low, high = self.estimand.bounds
        return high - low

    def means_at(self, value: float) -> np.ndarray:
        """The means that give the contrast this value."""
        if len(self.contrast) == 1:
            return np.array([value])
        return means_apart(self.moments.means, self.contrast, value, self.estimand.bounds)

    def reversed(self) -> Endpoint:
        """The same endpoint with its two modalities in the other order."""
        before = self.moments
        moments = Moments(before.means[::-1], before.coefficients[::-1], before.terms)
        at_means = self.at_means
        return replace(
            self,
            moments=moments,
            twin=lambda: self.twin().reversed(),
            at_effect=None,
            at_means=at_means and (lambda means: at_means(means[::-1]).reversed()),
            own_model=self.own_model and self.own_model.reversed(),
        )

    def alpha(self, readings: float) -> np.ndarray:
        """The contrast's α1..α7 in the source, for the mean of so many readings."""
        return averaged(pair_factors(self.contrast) @ self.moments.only(TEN).coefficients, readings)


@dataclass(frozen=True, kw_only=True)
class Basis:
    name: str
    modalities: tuple[str, ...]
    endpoints: list[Endpoint]
    design: Design
    readings: int
    prevalence: float
    hypotheses: HypothesesByEndpoint
    """Those of the source's own analysis."""
    method: str
    """That analysis's method, or one that can be sized."""
    origin: str
    """A sentence on where the variances come from."""
    reference: str | None = None
    """The modality that the source's own analysis compared the others with."""
    threshold: str = ""
    """A clause on which scores are called positive, if an endpoint has a threshold."""
    pilot_cases: int | None = None
    """The number of a pilot's cases. Other sources have none."""
    has_own_cases: bool = False
    """Whether no two of a pilot's readers share a case, so that none of the plan's may."""
    has_lone_reader: bool = False
    """Whether that is because a modality has one reader."""
    remade: Callable[[SizeRequest], Basis] | None = None
    """Makes the basis for another request, if it depends on the effect that is asked for."""
    per_patient: int = 1
    """The cases of a patient, where the terms include those for siblings."""
    cases_a_patient: tuple[float, float] = (1, 1)
    """The cases of a patient by truth, where the terms are instead those of whole patients."""
    pilot_patient_size: float = 1
    """The mean number of cases of a pilot's patient, of both truths together."""
    assumed: dict[str, float] = field(default_factory=dict)
    account: tuple[str, ...] = ()
    """Sentences on what a pilot held, and on what was left out."""
    checksums: dict[str, str] = field(default_factory=dict)
    is_unnamed: bool = False
    """Whether a pilot has one modality, whose name only stands in for a column that it lacks."""
    has_truths: bool = True
    is_lower_better: bool = False
    """Whether a margin or a goal is for an outcome that should fall."""
    least_mean: float = -np.inf
    """0 for an outcome that is never negative in the pilot."""
    weighting: str = ""
    """A sentence on the sampling weights, if there are any."""
    procedure: tuple[str, ...] = ()
    """Sentences for a protocol on what the analysis does beyond the usual."""

    @property
    def is_pilot(self) -> bool:
        return self.pilot_cases is not None

    @property
    def direction(self) -> int:
        """The sign of an effect that is a gain."""
        return -1 if self.is_lower_better else 1

    @property
    def better_side(self) -> str:
        return "below" if self.is_lower_better else "above"

    @property
    def unmodelled(self) -> str:
        """What no twin has, if some endpoint involves that."""
        return max(endpoint.unmodelled for endpoint in self.endpoints)

    @property
    def is_quickly_moved(self) -> bool:
        """Whether a formula gives its terms at any other effect."""
        return self.remade is None and all(
            own.estimand.is_mean_of_successes and not own.at_means for own in self.endpoints
        )

    @property
    def is_difference(self) -> bool:
        return len(self.modalities) == 2

    @property
    def depends_on_prevalence(self) -> bool:
        return any(endpoint.prevalence is not None for endpoint in self.endpoints)

    @property
    def patient_size(self) -> float:
        """The cases of a patient, however the terms allow for them."""
        return max(self.per_patient, *self.cases_a_patient)

    def reversed(self) -> Basis:
        endpoints = [endpoint.reversed() for endpoint in self.endpoints]
        return replace(self, modalities=self.modalities[::-1], endpoints=endpoints)


def the_only(name: str, values: Any, what: str) -> Any:
    """The one value that a source has for a keyword. The user must choose among several."""
    distinct = np.unique(values)
    if len(distinct) > 1:
        listed = ", ".join(f"{value:.3g}" for value in distinct[:_MOST_LISTED])
        raise InputError(
            f"{name}: has several values for the {what} ({listed}); choose one with {keyword(what)}"
        )
    return distinct.item()
