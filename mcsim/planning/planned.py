"""A study that is only planned: its expected test, and the cases that it needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mcsim.common import limits
from mcsim.planning.aims import Aim
from mcsim.planning.basis import Basis, Endpoint
from mcsim.planning.pilot import readers_a_group
from mcsim.planning.pilot_error import Plausible
from mcsim.planning.search import first_enough
from mcsim.planning.term_weights import by_cases, part_weights
from mcsim.stats.design import Cell, Design, present_cases
from mcsim.stats.hypothesis_test import HypothesisTest
from mcsim.stats.inference.expected import Sizes, outlook
from mcsim.stats.inference.power import Outlook, Variance
from mcsim.stats.theory import expansion
from mcsim.stats.theory.terms import SEVEN, TEN

_SCANNED = np.array([60, 150, 400, 1000, 3000, 10_000, limits.CASES])
MOST_READERS = 200
"""Of those that are searched for fixed cases."""
_SCANNED_READERS = np.array([5, 12, 25, 50, MOST_READERS])
_NEXT_TO_NOTHING = 1e-30
_LEAST_MISTAKES = 1  # that a reader expects to make in the better modality
_FEW_CASES = 60
_MEDIAN = 0.5
_NEARLY_SURE = 0.99


def _is_moved_roughly(endpoint: Endpoint) -> bool:
    """Only the terms of a mean of successes are known at another true value."""
    return endpoint.at_effect is not None and not endpoint.estimand.is_mean_of_successes


@dataclass(frozen=True)
class Planned:
    """Methods take readers [row, 1] and total cases [row, column], or what broadcasts to them."""

    basis: Basis
    design: Design
    prevalence: Any
    test: HypothesisTest
    """What the tests of all endpoints share. `test_of` adds the margin or the goal."""
    aims: dict[str, Aim]
    """By the kind of each endpoint."""
    target: float
    """The power to reach, or if `for_width`, the full width of the interval."""
    for_width: bool = False
    is_either_way: bool = False
    """Whether no reference was named, so that this is the harder of a margin's two directions."""
    is_unordered: bool = False
    """Whether nothing says which modality has the higher outcome."""
    quantile: float | None = None
    """Plan for this quantile of the variances that a pilot allows, and not for its estimate."""
    jobs: int | None = None
    """The most processes that may simulate it."""

    @property
    def measure(self) -> str:
        """The name of what must reach the target."""
        return "width" if self.for_width else "power"

    @property
    def least_goodness(self) -> float:
        """The target, on the scale of `goodness`."""
        return -self.target if self.for_width else self.target

    @property
    def has_power(self) -> bool:
        return all(aim.has_power for aim in self.aims.values())

    @property
    def can_be_simulated(self) -> bool:
        return all(endpoint.can_be_simulated for endpoint in self.basis.endpoints)

    @property
    def is_one_sided(self) -> bool:
        return any(aim.is_one_sided for aim in self.aims.values())

    def test_of(self, endpoint: Endpoint) -> HypothesisTest:
        aim = self.aims[endpoint.estimand.kind]
        return self.test.model_copy(update={"margin": aim.margin, "goal": aim.goal})

    def groups(self, n_readers: Any) -> Any:
        """The groups of readers that each have their own cases."""
        if self.basis.has_own_cases:
            return n_readers // readers_a_group(self.design)
        return self.design.groups

    def design_for(self, n_readers: int) -> Design:
        return self.design.model_copy(update={"groups": self.groups(n_readers)})

    def least_total(self, n_readers: Any) -> Any:
        """The fewest cases that leave each group enough of each truth."""
        if not self.basis.has_own_cases:
            return self.least_cases
        shares = 1 - self.prevalence, self.prevalence
        by_truth = zip((self.least.n0, self.least.n1), shares, strict=True)
        of_group = np.max([least / np.ravel(share) for least, share in by_truth if least], axis=0)
        return np.ceil(of_group * self.groups(n_readers))

    @cached_property
    def least(self) -> Cell:
        """The smallest study that can be analysed: one with two patients in every reading."""
        modalities = len(self.basis.modalities)
        _, absent_parts, present_parts = self.design.least_sizes(modalities)
        patient = round(self.basis.patient_size)
        needed = max(endpoint.estimand.least_cases for endpoint in self.basis.endpoints)
        cases = np.multiply([absent_parts, present_parts], patient + max(patient, needed))
        n0, n1 = np.ceil(cases / self.design.least_share).astype(int).tolist()
        return Cell(
            n_readers=self.design.least_analysed_readers(modalities, self.test.fixed_readers),
            n0=n0 if np.any(self.prevalence < 1) else 0,
            n1=n1 if np.any(self.prevalence > 0) else 0,
        )

    @property
    def least_cases(self) -> int:
        return self.least.n0 + self.least.n1

    def split(self, total: Any) -> tuple[Any, Any]:
        """The absent and the present cases among so many in all."""
        total = np.maximum(total, self.least_cases)
        present = present_cases(total, self.prevalence).clip(self.least.n1, total - self.least.n0)
        return total - present, present

    def reads(self, n_readers: Any, total: Any) -> Any:
        """How many scores the readers give, an algorithm aside."""
        design = self.design
        absent, present = self.split(total)
        reads_each = self.basis.readings * (1 - design.missing)
        if design.like:
            of_absent, of_present = design.like.read_shares(self.basis.modalities)
            return n_readers * (absent * of_absent + present * of_present) * reads_each
        modalities = len(self.basis.modalities)
        of_readers, of_absent, of_present = (1 if own else 1 / modalities for own in design.paired)
        cases_a_modality = absent * of_absent + present * of_present
        cases_a_reader = cases_a_modality * np.mean(design.workloads) / self.groups(n_readers)
        read_modalities = modalities - 1 if design.algorithm else modalities
        return n_readers * of_readers * cases_a_reader * read_modalities * reads_each

    def _sampled(self, endpoint: Endpoint, total: Any) -> list[Any]:
        """By truth, what the terms are divided by: its cases, or its patients."""
        sizes = np.divide(self.basis.cases_a_patient, np.multiply(endpoint.counted, endpoint.worth))
        by_truth = zip(self.split(total), sizes, strict=True)
        return [np.maximum(cases / size, 1) for cases, size in by_truth]

    def _patients(self, endpoint: Endpoint, total: Any) -> list[Any]:
        """By truth, the patients who count among so many cases."""
        by_truth = zip(self._sampled(endpoint, total), endpoint.worth, strict=True)
        return [count / worth / self.basis.per_patient for count, worth in by_truth]

    def _part_weights(self, n_readers: int) -> np.ndarray:
        basis = self.basis
        method = self.test.built_in
        assert method is not None
        design = self.design_for(n_readers)
        study = design, basis.modalities, n_readers, basis.readings, basis.per_patient
        weights = part_weights(*study, self.test.fixed_readers, method.pair_terms)
        if not self.test.fixed_cases:
            return weights
        # The effect is that on these cases, so what they would add from study to study is gone.
        parts = Variance(*weights)
        return np.array(parts._replace(cases=0 * parts.cases, untested=0 * parts.untested))

    def _at_quantile(
        self, variance: Variance, plausible: Plausible, n_readers: Any, sampled: list[Any]
    ) -> Variance:
        """The variance at a quantile of those that a pilot allows.

        Its spread and its whole change as they would in a fully crossed study. docs/planning.md
        has the formula.
        """
        assert self.quantile is not None
        ten = expansion.weights(n_readers, *sampled)
        on_whole = ten[..., ~TEN.noise]  # at one reading, these are the weights of α1..α7
        on_spread = np.where(SEVEN.case, 0, on_whole)
        if self.basis.has_own_cases:  # whose variance then shows in how the readers differ
            on_spread = on_whole
        if self.test.fixed_cases:
            on_whole = on_spread
        if self.test.fixed_readers:
            on_whole = np.where(SEVEN.reader, 0, on_whole)
            on_spread = np.zeros_like(on_whole)
        weights = np.array([on_spread, on_whole])
        spreads, wholes = weights @ plausible.draws.T
        if self.quantile < _MEDIAN:
            # Negative draws of other terms would cancel reader×case, which a study cannot lose.
            holds_interaction = SEVEN.case if self.basis.has_own_cases else SEVEN.interaction
            interactions = np.where(holds_interaction, plausible.draws, 0).clip(0)
            wholes = np.maximum(wholes, on_whole @ interactions.T)
        allowed = np.sort(np.maximum([spreads, wholes], _NEXT_TO_NOTHING))
        at_quantile = allowed[..., int(self.quantile * len(plausible.draws))]
        own = np.array([variance.spread, variance.whole])
        if self.quantile < _MEDIAN:  # a sum of skewed draws lies too high, so start from its middle
            spread, whole = own * at_quantile / allowed[..., int(_MEDIAN * len(plausible.draws))]
        else:
            if_crossed = weights @ plausible.estimated
            _, whole_if_crossed = if_crossed
            by_design = variance.whole / whole_if_crossed.clip(_NEXT_TO_NOTHING)
            spread, whole = own + (at_quantile - if_crossed).clip(0) * by_design
        spread = np.minimum(spread, whole - np.minimum(variance.cases, 0))
        interaction = np.minimum(variance.interaction, spread)
        cases = whole - spread - variance.untested
        return Variance(spread - interaction, interaction, cases, variance.untested)

    def outlook(self, endpoint: Endpoint, n_readers: Any, total: Any) -> Outlook:
        """What is expected of the test of an endpoint."""
        moments = endpoint.planned
        weights = np.array([self._part_weights(n) for n in np.ravel(n_readers).tolist()])
        by_pair = weights.swapaxes(0, 1) * np.nan_to_num(moments.coefficients)
        n0, n1 = self._sampled(endpoint, total)
        by_size = by_cases(n0, n1, moments.terms)

        def variance_of(contrast: np.ndarray) -> Variance:
            by_term = expansion.pair_factors(contrast) @ by_pair  # [part, readers, term]
            by_term = by_term.reshape(len(Variance._fields), *np.shape(n_readers), -1)
            variance = Variance(*(by_term * by_size).sum(axis=-1)).possible()
            is_tested = np.array_equal(contrast, endpoint.contrast)
            if is_tested and self.quantile is not None and endpoint.plausible is not None:
                return self._at_quantile(variance, endpoint.plausible, n_readers, [n0, n1])
            return variance

        absent, present = self._patients(endpoint, total)
        reads_a_patient = self.basis.patient_size * self.basis.readings
        sizes = Sizes(n_readers, absent, present, reads_a_patient, worth=endpoint.worth)
        return outlook(
            endpoint.estimand,
            self.design,
            self.basis.modalities,
            self.test,
            sizes._replace(groups=self.groups(n_readers)),
            endpoint.contrast,
            moments.means,
            variance_of,
        )

    def test_names(self, readers: np.ndarray, totals: Any) -> np.ndarray:
        """The name of the test that each study will make. A total of NaN stands for very many."""
        totals = np.nan_to_num(totals, nan=limits.CASES)
        return self.outlook(self.basis.endpoints[0], readers, totals).test_names

    def test_name(self, n_readers: int, total: float) -> str:
        return self.test_names(np.array([n_readers]), total).item()

    def single_test_name(self) -> str:
        """The name of the test that one modality alone would get."""
        ahead = self.outlook(
            self.basis.endpoints[0], np.array([self.least.n_readers]), limits.CASES
        )
        first = ahead.modalities[0]
        return ahead._replace(modalities=[first], variance=first.variance).test_names.item()

    def is_beyond_formula(self, n_readers: int, total: float) -> bool:
        """Whether a size must be simulated, or else be called rough.

        So it is where a score test would turn on single mistakes, which no smooth scatter
        describes; where the variance of one modality has been moved by a rough rule; where a reader
        may well make too few calls for a predictive value; and where the formula would give less
        power for more cases, as it may for the very smallest studies.
        """
        if np.isnan(total) or self.test.fixed_cases:
            return False
        if not self.basis.is_difference and any(map(_is_moved_roughly, self.basis.endpoints)):
            return True
        chances = [self._chance_of_a_value(own, n_readers, total) for own in self.basis.endpoints]
        if min(chances) < _NEARLY_SURE:
            return True
        if total <= _FEW_CASES * self.basis.patient_size:
            sizes = np.array([[total, 2 * total]])
            own, doubled = self.goodness(np.array([[n_readers]]), sizes).ravel()
            if doubled < own:
                return True
        if min(self._mistakes(own, total) for own in self.basis.endpoints) >= _LEAST_MISTAKES:
            return False
        has_margin = any(aim.margin for aim in self.aims.values())
        return has_margin or self.test_name(n_readers, total) == "score"

    def _mistakes(self, endpoint: Endpoint, total: float) -> float:
        """How many a reader expects to make in the better modality; infinite with no bounds."""
        if np.isinf(endpoint.span):
            return np.inf
        estimand = endpoint.estimand
        low, high = estimand.bounds
        patients = np.multiply(self._patients(endpoint, total), endpoint.worth)
        telling = (patients * estimand.telling_shares)[estimand.truths]
        means = endpoint.planned.means
        to_bound = high - means.max()
        if not self.basis.has_truths:  # a share that is an outcome may be near either bound
            to_bound = min(to_bound, means.min() - low)
        return telling.min() * to_bound / endpoint.span

    def null(self, endpoint: Endpoint) -> float:
        """The value that an endpoint's contrast is tested against."""
        null = self.test_of(endpoint).null(endpoint.estimand, self.basis.is_difference).value
        return -null if self.basis.is_difference and self.basis.is_lower_better else null

    def alternative(self, endpoint: Endpoint) -> float:
        """The true value of an endpoint's contrast, at which the power is wanted."""
        effect = self.aims[endpoint.estimand.kind].effect
        return effect if self.basis.is_difference else self.null(endpoint) + effect

    def power_of(self, endpoint: Endpoint, n_readers: Any, total: Any) -> np.ndarray:
        ahead = self.outlook(endpoint, n_readers, total)
        power = ahead.rejection_rate(self.test_of(endpoint), self.basis.is_lower_better)
        return power * self._chance_of_a_value(endpoint, n_readers, total)

    def _chance_of_a_value(self, endpoint: Endpoint, n_readers: Any, total: Any) -> Any:
        """That every reading gives the call to two patients, as a predictive value's test needs."""
        if endpoint.call_shares is None:
            return 1
        panels = len(self.basis.modalities) if self.design.paired_readers else 1
        readings = n_readers * panels * self.basis.readings
        cases_each = np.asarray(self.reads(n_readers, total) / readings)
        patients = np.maximum(cases_each / self.basis.pilot_patient_size, 1)[..., None]
        shares = endpoint.call_shares
        at_most_one = (1 - shares) ** (patients - 1) * (1 + (patients - 1) * shares)
        return (1 - at_most_one.mean(axis=-1)) ** readings

    def power(self, n_readers: Any, total: Any) -> np.ndarray:
        """That every endpoint passes, if their tests are independent.

        Whatever their correlation, it is too high by no more than Bonferroni's bound allows, which
        for two endpoints and a power of 0.8 is 0.011.
        """
        powers = [self.power_of(own, n_readers, total) for own in self.basis.endpoints]
        return np.prod(powers, axis=0)

    def width(self, n_readers: Any, total: Any) -> np.ndarray:
        """The mean width of the widest endpoint's interval."""
        outlooks = [self.outlook(own, n_readers, total) for own in self.basis.endpoints]
        return np.max([own.width(self.test.alpha) for own in outlooks], axis=0)

    def goodness(self, n_readers: Any, total: Any) -> np.ndarray:
        """The power, or the width with a minus sign, so that more is better."""
        return -self.width(n_readers, total) if self.for_width else self.power(n_readers, total)

    @property
    def _scanned(self) -> np.ndarray:
        return np.append(self.least_cases, _SCANNED[self.least_cases < _SCANNED])

    def best(self, readers: np.ndarray) -> np.ndarray:
        """For each number of readers, the highest `goodness` of any number of cases."""
        return self.goodness(readers[:, None], self._scanned).max(axis=1)

    def fewest_cases(self, readers: np.ndarray, target: Any = None) -> np.ndarray:
        """For each number of readers, and perhaps its own target; NaN if no total is enough."""
        targets = np.broadcast_to(self.target if target is None else target, len(readers))
        wanted = -targets if self.for_width else targets

        def surplus(rows: np.ndarray, totals: np.ndarray) -> np.ndarray:
            option = self
            if np.ndim(self.prevalence):
                option = replace(self, prevalence=self.prevalence[rows])
            return option.goodness(readers[rows, None], totals[:, None]).ravel() - wanted[rows]

        found = first_enough(surplus, self._scanned, len(readers))
        return np.maximum(found, self.least_total(readers))

    def fewest_readers(self, total: int | None = None, most: int = MOST_READERS) -> float:
        """For so many cases, or for the best number of them. NaN if `most` are not enough."""
        wanted = self.least_goodness
        least = self.least.n_readers

        def surplus(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
            readers = counts.astype(int)
            return (self.best(readers) if total is None else self.goodness(readers, total)) - wanted

        scanned = np.append(least, _SCANNED_READERS.clip(least, max(least, most)))
        return first_enough(surplus, np.unique(scanned), 1).item()

    def with_groups(self, groups: int) -> Planned:
        return replace(self, design=self.design.model_copy(update={"groups": groups}))
