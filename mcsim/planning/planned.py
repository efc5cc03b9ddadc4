"""A study that is only planned: its expected test, and the cases that it needs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcsim.common import limits
from mcsim.planning.basis import Basis, Endpoint, estimand_of, sized_method
from mcsim.planning.search import first_enough
from mcsim.planning.term_weights import by_cases, part_weights
from mcsim.stats.design import Design, present_cases
from mcsim.stats.inference.expected import Sizes, outlook
from mcsim.stats.inference.power import Outlook, Variance
from mcsim.stats.methods import METHODS
from mcsim.stats.theory.expansion import pair_factors, weights

_SCANNED = np.array([60, 150, 400, 1000, 3000, 10_000, limits.CASES])
_NEXT_TO_NOTHING = 1e-30
_LEAST_MISTAKES = 1  # that a reader expects to make in the better modality


@dataclass(frozen=True)
class Planned:
    """Methods take readers [row, 1] and total cases [row, column], or what broadcasts to them."""

    basis: Basis
    design: Design
    prevalence: Any
    level: float
    effect: float
    margin: float | None
    fixed_readers: bool
    target: float
    """The power to reach, or if `for_width`, the full width of the interval."""
    for_width: bool = False
    is_either_way: bool = False
    """Whether no reference was named, so that this is the harder of a margin's two directions."""
    quantile: float | None = None
    """Plan for this quantile of the variances that a pilot allows, and not for its estimate."""

    @property
    def method(self) -> str:
        return self.basis.test.get("method") or sized_method(self.basis.name, [])

    @property
    def least_sizes(self) -> list[int]:
        """The fewest readers, absent cases and present cases that can be analysed."""
        modalities = len(self.basis.modalities)
        cases = self.design.least_sizes(modalities)[1:]
        patient = max(self.basis.per_patient, *np.round(self.basis.cases_a_patient).astype(int))
        least = np.ceil(np.multiply(cases, 2 * patient) / min(self.design.workloads)).astype(int)
        least *= np.any(self.prevalence < 1), np.any(self.prevalence > 0)
        return [self.design.least_analysed_readers(modalities, self.fixed_readers), *least.tolist()]

    def split(self, total: Any) -> tuple[Any, Any]:
        _, absent, present = self.least_sizes
        total = np.maximum(total, absent + present)
        present = np.clip(present_cases(total, self.prevalence), present, total - absent)
        return total - present, present

    def reads(self, n_readers: Any, total: Any) -> Any:
        """How many scores the readers give, an algorithm aside."""
        design, modalities = self.design, len(self.basis.modalities)
        shares = [1 if paired else 1 / modalities for paired in design.paired]
        absent, present = self.split(total)
        cases = (
            (absent * shares[1] + present * shares[2]) * np.mean(design.workloads) / design.groups
        )
        return (
            n_readers
            * shares[0]
            * cases
            * (modalities - bool(design.algorithm))
            * self.basis.readings
        )

    def _units(self, total: Any) -> list[Any]:
        """The cases, or the patients, of each truth."""
        sizes = zip(self.split(total), self.basis.cases_a_patient, strict=True)
        return [np.maximum(cases / size, 1) for cases, size in sizes]

    def _weights(self, n_readers: int) -> np.ndarray:
        basis = self.basis
        study = self.design, basis.modalities, n_readers, basis.readings, basis.per_patient
        return part_weights(*study, self.fixed_readers, METHODS[self.method].pair_terms)

    def _variance(
        self, endpoint: Endpoint, contrast: np.ndarray, n_readers: Any, total: Any
    ) -> Variance:
        terms = np.nan_to_num(endpoint.planned.coefficients)
        by_readers = np.array([*map(self._weights, np.ravel(n_readers).tolist())])
        coefficients = pair_factors(contrast) @ (by_readers.swapaxes(0, 1) * terms)
        coefficients = coefficients.reshape(4, *np.shape(n_readers), -1)
        n0, n1 = self._units(total)
        return Variance(
            *(coefficients * by_cases(n0, n1, endpoint.planned.terms)).sum(axis=-1)
        ).possible()

    def _at_quantile(
        self, variance: Variance, usual: np.ndarray, others: np.ndarray, n_readers: Any, total: Any
    ) -> Variance:
        """The spread and the whole change as they would in a fully crossed study."""
        assert self.quantile is not None
        whole = weights(n_readers, *self._units(total))[..., :7]
        if self.fixed_readers:
            whole[..., 3] = 0
        both = np.array([whole * (np.arange(7) >= 3) * (not self.fixed_readers), whole])
        allowed = np.sort((both @ others.T).clip(_NEXT_TO_NOTHING))
        middle, end = (allowed[..., int(q * allowed.shape[-1])] for q in (0.5, self.quantile))
        parts = np.array([variance.readers + variance.interaction, variance.whole])
        if self.quantile < 0.5:  # a sum of skewed draws lies too high, so measure from its middle
            spread, changed = parts * end / middle
        else:
            crossed = both @ usual
            scale = parts[1] / crossed[1].clip(_NEXT_TO_NOTHING)
            spread, changed = parts + (end - crossed).clip(0) * scale
        spread = np.minimum(spread, changed - np.minimum(variance.cases, 0))
        interaction = np.minimum(variance.interaction, spread)
        cases = changed - spread - variance.untested
        return Variance(spread - interaction, interaction, cases, variance.untested)

    def outlook(self, endpoint: Endpoint, n_readers: Any, total: Any) -> Outlook:
        def variance_of(contrast: np.ndarray) -> Variance:
            variance = self._variance(endpoint, contrast, n_readers, total)
            is_tested = np.array_equal(contrast, endpoint.contrast)
            if is_tested and self.quantile is not None and endpoint.plausible is not None:
                return self._at_quantile(variance, *endpoint.plausible, n_readers, total)
            return variance

        absent, present = (n / self.basis.per_patient for n in self._units(total))
        cases_a_patient = max(self.basis.per_patient, *self.basis.cases_a_patient)
        sizes = Sizes(n_readers, absent, present, cases_a_patient * self.basis.readings)
        estimand = estimand_of(endpoint.name)
        study = estimand, self.design, self.basis.modalities, self.fixed_readers, sizes
        return outlook(*study, endpoint.contrast, endpoint.planned.means, variance_of)

    def test(self, n_readers: int, total: float) -> str:
        """The name of the one that the study will make."""
        total = np.nan_to_num(total, nan=limits.CASES)
        return self.outlook(self.basis.endpoints[0], np.array([n_readers]), total).test

    def is_beyond_formula(self, n_readers: int, total: float) -> bool:
        """Whether a score test would turn on single mistakes, which no smooth scatter describes."""
        if np.isnan(total) or not (self.margin or self.test(n_readers, total) == "score"):
            return False
        patients = np.divide(self._units(total), self.basis.per_patient)
        mistakes = [
            patients[estimand_of(endpoint.name).truths].min() * (1 - endpoint.planned.means.max())
            for endpoint in self.basis.endpoints
        ]
        return min(mistakes) < _LEAST_MISTAKES

    @property
    def null(self) -> float:
        return -(self.margin or 0) if self.basis.is_difference else 0.5

    @property
    def alternative(self) -> float:
        return self.effect + (0 if self.basis.is_difference else 0.5)

    def power(self, n_readers: Any, total: Any) -> np.ndarray:
        """That every endpoint passes. The two rates have no case in common, so theirs multiply."""
        outlooks = [self.outlook(e, n_readers, total) for e in self.basis.endpoints]
        if self.margin is None:
            return np.prod([own.power(self.null, self.level) for own in outlooks], axis=0)
        return np.prod([own.margin_power(self.margin, self.level) for own in outlooks], axis=0)

    def width(self, n_readers: Any, total: Any) -> np.ndarray:
        """That of the widest endpoint."""
        outlooks = [self.outlook(e, n_readers, total) for e in self.basis.endpoints]
        return np.max([own.width(self.level) for own in outlooks], axis=0)

    def merit(self, n_readers: Any, total: Any) -> np.ndarray:
        """The power, or the width with a minus sign: more is better."""
        return -self.width(n_readers, total) if self.for_width else self.power(n_readers, total)

    @property
    def _scanned(self) -> np.ndarray:
        least = sum(self.least_sizes[1:])
        return np.append(least, _SCANNED[least < _SCANNED])

    def best(self, readers: np.ndarray) -> np.ndarray:
        """For each number of readers, the highest `merit` of any number of cases."""
        return self.merit(readers[:, None], self._scanned).max(axis=1)

    def fewest_cases(self, readers: np.ndarray, target: Any = None) -> np.ndarray:
        """For each number of readers, and perhaps its own target; NaN if no total is enough."""
        targets = np.broadcast_to(self.target if target is None else target, len(readers))

        def surplus(rows: np.ndarray, totals: np.ndarray) -> np.ndarray:
            option = self
            if np.ndim(self.prevalence):
                option = replace(self, prevalence=self.prevalence[rows])
            merit = option.merit(readers[rows, None], totals[:, None])[:, 0]
            return merit + targets[rows] if self.for_width else merit - targets[rows]

        return first_enough(surplus, self._scanned, len(readers))

    def with_groups(self, groups: int) -> Planned:
        return replace(self, design=self.design.model_copy(update={"groups": groups}))
