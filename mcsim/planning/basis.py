"""What a sizing starts from, whether that is a pilot, a model or assumptions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcsim.analysis.estimands.auc import Auc
from mcsim.analysis.estimands.base import Estimand
from mcsim.analysis.estimands.rates import Sensitivity, Specificity
from mcsim.data.design import Design
from mcsim.errors import InputError, keyword
from mcsim.planning.twin import Twin
from mcsim.theory.expansion import pair_factors
from mcsim.theory.normal import Moments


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

    @property
    def contrast(self) -> np.ndarray:
        return np.array([1.0, -1])[: len(self.moments.means)]

    @property
    def mean(self) -> float:
        return float(self.contrast @ self.moments.means)

    def alpha(self, readings: float) -> np.ndarray:
        return averaged(pair_factors(self.contrast) @ self.moments.terms, readings)


def averaged(ten: np.ndarray, readings: float) -> np.ndarray:
    """α1..α7 for the mean of several readings."""
    return np.append(ten[:4], ten[4:7] + ten[7:10] / readings)


@dataclass(frozen=True)
class Basis:
    name: str
    modalities: tuple[str, ...]
    endpoints: list[Endpoint]
    design: Design
    readings: int
    prevalence: float
    test: Mapping[str, Any]
    """The settings of the source's own analysis: any of alpha, margin, fixed_readers and method."""
    origin: str
    """A sentence on where the variances come from."""
    is_pilot: bool = False
    per_patient: int = 1
    cases_a_patient: tuple[float, float] = (1, 1)
    """Of a pilot whose terms are for one patient."""
    assumed: dict[str, float] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def is_difference(self) -> bool:
        return len(self.modalities) == 2


def the_only(name: str, values: Any, what: str) -> Any:
    distinct = np.unique(values)
    if len(distinct) > 1:
        listed = ", ".join(f"{value:.3g}" for value in distinct[:6])
        raise InputError(
            f"{name}: has several values for the {what} ({listed}); choose one with {keyword(what)}"
        )
    return distinct.item()
