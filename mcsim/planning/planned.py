"""A study that is only planned: its expected test, and the cases that it needs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcsim.analysis.expected import Sizes, outlook, variance_weights
from mcsim.analysis.power import Outlook, Variance
from mcsim.common import limits
from mcsim.data.design import Design, present_cases
from mcsim.planning.basis import Basis, Endpoint, estimand_of
from mcsim.planning.weights import by_cases, fixed_pairs, unit_weights
from mcsim.theory.expansion import pair_factors, weights

_SEARCHED = np.unique(np.geomspace(2, limits.CASES, 166).astype(int))
_NEXT_TO_NOTHING = 1e-30
_STEPS = 16  # into which the search cuts its bracket at each pass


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
    quantile: float | None = None
    """Plan for this quantile of the variances that a pilot allows, and not for its estimate."""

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

    def _variance(
        self, endpoint: Endpoint, contrast: np.ndarray, n_readers: Any, total: Any
    ) -> np.ndarray:
        """The readers' spread, and the whole variance."""
        basis, terms = self.basis, np.nan_to_num(endpoint.moments.terms)
        fixed = fixed_pairs(basis.modalities, self.design.algorithm, self.fixed_readers)
        by_readers = []
        for count in np.ravel(n_readers).tolist():
            own = unit_weights(
                self.design, basis.modalities, count, basis.readings, basis.per_patient
            )
            spread, cases, _ = variance_weights(own, fixed)
            by_readers.append(pair_factors(contrast) @ (np.array([spread, spread + cases]) * terms))
        coefficients = np.stack(by_readers, axis=1).reshape(2, *np.shape(n_readers), -1)
        n0, n1 = self._units(total)
        return (coefficients * by_cases(n0, n1, terms.shape[-1])).sum(axis=-1).clip(0)

    def _at_quantile(
        self, parts: np.ndarray, usual: np.ndarray, others: np.ndarray, n_readers: Any, total: Any
    ) -> np.ndarray:
        """The parts change as they would in a fully crossed study."""
        assert self.quantile is not None
        whole = weights(n_readers, *self._units(total))[..., :7]
        if self.fixed_readers:
            whole[..., 3] = 0
        both = np.array([whole * (np.arange(7) >= 3) * (not self.fixed_readers), whole])
        allowed = np.sort((both @ others.T).clip(_NEXT_TO_NOTHING))
        middle, end = (allowed[..., int(q * allowed.shape[-1])] for q in (0.5, self.quantile))
        if self.quantile < 0.5:  # a sum of skewed draws lies too high, so measure from its middle
            return parts * end / middle
        crossed = both @ usual
        return parts + (end - crossed).clip(0) * (parts[1] / crossed[1].clip(_NEXT_TO_NOTHING))

    def outlook(self, endpoint: Endpoint, n_readers: Any, total: Any) -> Outlook:
        usual = tested = self._variance(endpoint, endpoint.contrast, n_readers, total)
        if self.quantile is not None and endpoint.plausible is not None:
            tested = self._at_quantile(usual, *endpoint.plausible, n_readers, total)

        def variance_of(contrast: np.ndarray) -> Variance:
            parts = tested
            if not np.array_equal(contrast, endpoint.contrast):
                parts = self._variance(endpoint, contrast, n_readers, total)
            spread = parts.min(axis=0)
            return Variance(spread, parts[1] - spread, 0)

        names = self.basis.modalities
        fixed = [self.fixed_readers or name == self.design.algorithm for name in names]
        sizes = Sizes(n_readers, *(n / self.basis.per_patient for n in self._units(total)))
        estimand, means = estimand_of(endpoint.name), endpoint.moments.means
        return outlook(estimand, self.design, fixed, sizes, endpoint.contrast, means, variance_of)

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
    def searched(self) -> np.ndarray:
        least = sum(self.least_sizes[1:])
        step = 1 if self.quantile is None else 4  # a range costs far more at each size
        return np.append(least, _SEARCHED[least < _SEARCHED][::step])

    def fewest_cases(self, readers: np.ndarray, target: float | None = None) -> np.ndarray:
        """For each number of readers; NaN if no total is enough.

        Power can fall again as cases take degrees of freedom away, so scan before refining.
        """
        goal = -self.target if self.for_width else target or self.target
        totals, each = np.tile(self.searched, (len(readers), 1)), np.arange(len(readers))
        enough = self.merit(readers[:, None], totals) >= goal
        reached = enough.any(axis=1)
        while True:
            first = enough.argmax(axis=1)
            short, needed = totals[each, (first - 1).clip(0)], totals[each, first]
            if (needed - short <= 1).all():
                return np.where(reached, needed, np.nan)
            totals = np.linspace(short, needed, _STEPS + 1, axis=1).round()
            enough = self.merit(readers[:, None], totals) >= goal

    def with_groups(self, groups: int) -> "Planned":
        return replace(self, design=self.design.model_copy(update={"groups": groups}))
