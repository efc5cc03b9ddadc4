"""What a twin is fitted to: some terms, and the study that they are weighed for."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.pilot import (
    case_counts,
    cases_a_patient,
    has_own_cases,
    readers_a_group,
    readers_rows,
    simplest_design,
    usual_readings,
)
from mcsim.planning.pilot_terms import pilot_moments
from mcsim.planning.term_weights import by_cases, fixed_pairs, weights_without_cases
from mcsim.planning.twins.marked import marks_like
from mcsim.planning.twins.rating_scale import Scale, rating_scale, usual_sd
from mcsim.planning.twins.twin import counts_calls
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.estimates import Estimates
from mcsim.stats.inference.expected import variance_weights
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN, terms_for
from mcsim.studies.study import Study


@dataclass(frozen=True)
class Target:
    names: tuple[str, ...]
    estimand: Estimand
    moments: Moments
    design: Design
    cell: Cell
    scale: Scale = Scale()  # noqa: RUF009, as it cannot be changed
    cases_a_patient: tuple[float, float] = (1, 1)
    """By truth. If above 1, the terms of `moments` are those of whole patients."""
    by_case: Moments | None = None
    """With patients: the terms that take no account of them, which tell how alike siblings are."""
    prevalence: float | None = None
    """The prevalence at which the estimand is taken, if its value depends on that."""
    has_own_cases: bool = False
    """Whether no two readers share a case. The terms then hold only for designs like that."""

    @property
    def has_patients(self) -> bool:
        return max(self.cases_a_patient) > 1

    @property
    def contrasts(self) -> np.ndarray:
        """[contrast, modality]: each modality, and then each difference."""
        alone = np.eye(len(self.names))
        differences = [first - second for first, second in itertools.combinations(alone, 2)]
        return np.array([*alone, *differences])

    def as_simulated(self) -> Target:
        """Unless its scale has marks, a merit of marks gives way to its like for plain scores."""
        if self.scale.marks or not self.estimand.needs_marks:
            return self
        assert self.estimand.of_scores is not None
        return replace(self, estimand=self.estimand.of_scores)

    def _weights(self, per_patient: int, cases_a_patient: tuple[float, float]) -> np.ndarray:
        """[pair of modalities, term], in the target's own study."""
        cell = self.cell
        n0, n1 = np.divide([cell.n0, cell.n1], cases_a_patient)
        weights = weights_without_cases(
            self.design, self.names, cell.n_readers, cell.k, per_patient
        )
        return weights * by_cases(n0, n1, terms_for(per_patient))

    def contributions(
        self, moments: Moments, per_patient: int = 1, cases_a_patient: tuple[float, float] = (1, 1)
    ) -> np.ndarray:
        """[contrast, 10]: what some moments add to the variances of the target's study.

        Give `per_patient` if they have terms for siblings, and `cases_a_patient` if their terms are
        those of whole patients.
        """
        terms = terms_for(per_patient)
        coefficients = np.nan_to_num(moments.only(terms).coefficients)
        by_pair = (self._weights(per_patient, cases_a_patient) * coefficients) @ terms.onto_ten
        return pair_factors(self.contrasts) @ by_pair

    def tested_variances(self) -> np.ndarray:
        """[contrast]: as Hillis's test takes them, with a negative part for the cases cut off."""
        fixed = fixed_pairs(self.names, self.design.algorithm, False)
        weights = variance_weights(self._weights(1, self.cases_a_patient), TEN, fixed)
        parts = np.array([weights.spread, weights.cases])
        by_pair = (parts * np.nan_to_num(self.moments.coefficients)).sum(axis=-1)
        return (by_pair @ pair_factors(self.contrasts).T).clip(0).sum(axis=0)


def pilot_target(study: Study, estimates: Estimates, chosen: list[int]) -> Target:
    """The target for some modalities of a pilot, from the estimates on its batch."""
    names = tuple(study.modalities[index] for index in chosen)
    algorithms = [study.modalities[index] for index in chosen if index in study.algorithms]
    if len(algorithms) == len(names) or (algorithms and len(names) > 2):
        raise InputError(
            f"{study.name}: an algorithm is planned for against the readers of one modality; "
            f"choose those two with {keyword('modalities')}. To plan for an algorithm alone, give "
            f"a table of its own reads, with {keyword('fixed_readers', True)}"
        )
    layout = study.batch.layout
    estimand = estimates.estimand
    own_cases = has_own_cases(study, chosen)
    moments = pilot_moments(estimates, chosen, study.algorithms, own_cases)
    design = simplest_design(study.name, moments, names, next(iter(algorithms), None), own_cases)
    rows = readers_rows(study, chosen)
    n0, n1 = case_counts(study, chosen).clip(1).tolist()
    readers = len(np.unique(layout.reader[rows]))
    readings = int(usual_readings(layout, rows).min())
    if own_cases:
        design = design.model_copy(update={"groups": max(readers // readers_a_group(design), 1)})
    cell = Cell(readers, n0, n1, readings)
    target = Target(names, estimand, moments, design, cell, has_own_cases=own_cases)
    if study.batch.patients is None:
        return target
    by_case = None
    if estimand.is_mean_of_successes and not estimand.needs_marks:
        without_patients = Estimates(replace(study.batch, patients=None), estimand)
        by_case = pilot_moments(without_patients, chosen, study.algorithms, own_cases)
    return replace(target, cases_a_patient=tuple(cases_a_patient(study)), by_case=by_case)


def pilot_score_sd(study: Study, estimand: Estimand, chosen: list[int]) -> float:
    """The `Scale.score_sd` of some modalities of a pilot."""
    if estimand.ranks_only or counts_calls(estimand):
        return 1.0
    return usual_sd(study.batch.absent[readers_rows(study, chosen), :, 0])


def with_scale(target: Target, study: Study, chosen: list[int]) -> Target:
    """The target with as much of a pilot's scale as its estimand can use."""
    if counts_calls(target.estimand):
        return target
    rows = readers_rows(study, chosen)
    if study.marks and target.estimand.is_simulated_from_marks and not target.has_patients:
        marks = marks_like(study.marks, rows, target.moments.means.mean())
        return replace(target, scale=Scale(marks=marks))
    batch = study.batch_for(target.estimand)
    scale = rating_scale(batch.absent[rows], batch.present[rows])
    if not target.estimand.ranks_only:  # a model's ratings count from 0, unlike the pilot's
        score_sd = pilot_score_sd(study, target.estimand, chosen)
        scale = Scale(present_sd=scale.present_sd, score_sd=score_sd)
    return replace(target, scale=scale)
