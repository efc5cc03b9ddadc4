"""What a sizing starts from, whether that is a pilot, a model or assumptions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcsim.common.wording import joined
from mcsim.errors import InputError, keyword
from mcsim.planning.twins.twin import Twin
from mcsim.stats.design import Design
from mcsim.stats.estimands.auc import Auc
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimands.rates import Sensitivity, Specificity
from mcsim.stats.methods import METHODS
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN, averaged

_LEAST_FROM_BOUND = 0.001


def estimand_of(endpoint: str, threshold: Any = 0) -> Estimand:
    rates = {"sensitivity": Sensitivity, "specificity": Specificity}
    return rates[endpoint](threshold=threshold) if endpoint in rates else Auc()


@dataclass(frozen=True)
class Endpoint:
    name: str
    moments: Moments
    """Of the one or two modalities, with no negative terms."""
    twin: Callable[[], Twin]
    """Fitting one takes a while, and most sizings need none."""
    zeroed: tuple[int, ...] = ()
    """Which of α1..α7 had negative estimates."""
    plausible: tuple[np.ndarray, np.ndarray] | None = None
    """From a pilot: some α1..α7, and others [draw, 7] that its sampling error allows."""
    at_effect: Moments | None = None
    """The moments in the planned study, if its true values are not the source's."""

    @property
    def label(self) -> str:
        return estimand_of(self.name).label

    @property
    def planned(self) -> Moments:
        return self.at_effect or self.moments

    def means_at(self, value: float) -> np.ndarray:
        """Those that give the contrast this value. Two modalities keep their mean, so that their
        variances change least."""
        if len(self.contrast) == 1:
            return np.array([value])
        reach = abs(value) / 2 + _LEAST_FROM_BOUND
        return np.clip(self.moments.means.mean(), reach, 1 - reach) + self.contrast * value / 2

    def reversed(self) -> Endpoint:
        """With its two modalities in the other order."""
        before = self.moments
        moments = Moments(before.means[::-1], before.coefficients[::-1], before.terms)
        return replace(self, moments=moments, twin=lambda: self.twin().reversed(), at_effect=None)

    @property
    def contrast(self) -> np.ndarray:
        return np.array([1.0, -1])[: len(self.moments.means)]

    @property
    def mean(self) -> float:
        return float(self.contrast @ self.moments.means)

    def alpha(self, readings: float) -> np.ndarray:
        return averaged(pair_factors(self.contrast) @ self.moments.only(TEN).coefficients, readings)


@dataclass(frozen=True)
class Basis:
    name: str
    modalities: tuple[str, ...]
    endpoints: list[Endpoint]
    design: Design
    readings: int
    prevalence: float
    test: Mapping[str, Any]
    """The settings of the source's own analysis: any of alpha, margin, fixed_readers, reference
    and method."""
    origin: str
    """A sentence on where the variances come from."""
    is_pilot: bool = False
    per_patient: int = 1
    cases_a_patient: tuple[float, float] = (1, 1)
    """Of a pilot whose terms are for one patient."""
    assumed: dict[str, float] = field(default_factory=dict)
    account: tuple[str, ...] = ()
    """Sentences on what a pilot held, and on what was left out."""
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def is_difference(self) -> bool:
        return len(self.modalities) == 2

    def reversed(self) -> Basis:
        endpoints = [endpoint.reversed() for endpoint in self.endpoints]
        return replace(self, modalities=self.modalities[::-1], endpoints=endpoints)


def sized_method(source: str, methods: Sequence[Any]) -> str:
    """The first of a source's methods whose variance the expansion predicts."""
    sizable = [name for name, method in METHODS.items() if method.follows_expansion]
    for method in methods or sizable:
        if method in sizable:
            return method
    label = methods[0]["kind"] if isinstance(methods[0], Mapping) else methods[0]
    raise InputError(
        f"{source}: is analysed by {label}, whose power no formula gives; only "
        f"{joined(sizable)} can be sized"
    )


def the_only(name: str, values: Any, what: str) -> Any:
    distinct = np.unique(values)
    if len(distinct) > 1:
        listed = ", ".join(f"{value:.3g}" for value in distinct[:6])
        raise InputError(
            f"{name}: has several values for the {what} ({listed}); choose one with {keyword(what)}"
        )
    return distinct.item()
