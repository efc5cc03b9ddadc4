"""What a twin is fitted to: some terms, and the study that they are weighed for."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from mcsim.errors import InputError, keyword
from mcsim.planning.pilot import (
    case_counts,
    cases_a_patient,
    pilot_moments,
    rows_of,
    simplest_design,
    usual_readings,
)
from mcsim.planning.term_weights import (
    by_cases,
    fixed_pairs,
    unit_weights,
)
from mcsim.planning.twins.rating_scale import Scale, rating_scale
from mcsim.stats.design import Cell, Design
from mcsim.stats.estimands.estimand import Estimand
from mcsim.stats.inference.expected import variance_weights
from mcsim.stats.theory.expansion import pair_factors
from mcsim.stats.theory.normal_moments import Moments
from mcsim.stats.theory.terms import TEN, terms_for
from mcsim.studies.study import Study


@dataclass(frozen=True)
class Target:
    names: tuple[str, ...]
    moments: Moments
    design: Design
    cell: Cell
    is_rate: bool = False
    scale: Scale = Scale()  # noqa: RUF009, as it cannot be changed
    cases_a_patient: tuple[float, float] = (1, 1)
    """If above 1, the moments' terms are for one patient."""
    by_case: Moments | None = None
    """Then also those that take no account of patients."""

    @property
    def contrasts(self) -> np.ndarray:
        unit = np.eye(len(self.names))
        return np.array([*unit, *itertools.starmap(np.subtract, itertools.combinations(unit, 2))])

    def contributions(
        self, moments: Moments, per_patient: int = 1, sizes: tuple[float, float] = (1, 1)
    ) -> np.ndarray:
        """[contrast, 10]: what they add to the variances, if so many cases make one unit."""
        n_readers, n0, n1, k = self.cell
        terms = terms_for(per_patient)
        weights = unit_weights(self.design, self.names, n_readers, k, per_patient)
        weights = weights * by_cases(n0 / sizes[0], n1 / sizes[1], terms)
        by_pair = (weights * np.nan_to_num(moments.only(terms).coefficients)) @ terms.onto_ten
        return pair_factors(self.contrasts) @ by_pair

    def tested_variances(self) -> np.ndarray:
        """[contrast]: as Hillis's test takes them, with a negative part for the cases cut off."""
        n_readers, n0, n1, k = self.cell
        weights = unit_weights(self.design, self.names, n_readers, k, 1)
        weights = weights * by_cases(
            n0 / self.cases_a_patient[0], n1 / self.cases_a_patient[1], TEN
        )
        own = variance_weights(weights, TEN, fixed_pairs(self.names, self.design.algorithm, False))
        parts = own.readers + own.interaction, own.cases
        by_pair = (np.array(parts) * np.nan_to_num(self.moments.coefficients)).sum(axis=-1)
        return (by_pair @ pair_factors(self.contrasts).T).clip(0).sum(axis=0)


def as_rate(target: Target, truth: int) -> Target:
    """A specificity is fitted as the sensitivity of a model with the truths exchanged."""
    if truth:
        return replace(target, is_rate=True)
    return replace(
        target,
        is_rate=True,
        moments=target.moments.with_truths_exchanged(),
        cell=target.cell._replace(n0=target.cell.n1, n1=target.cell.n0),
        cases_a_patient=target.cases_a_patient[::-1],
        by_case=target.by_case and target.by_case.with_truths_exchanged(),
    )


def pilot_target(study: Study, estimand: Estimand, chosen: list[int]) -> Target:
    names = tuple(study.modalities[index] for index in chosen)
    algorithms = [study.modalities[index] for index in chosen if index in study.algorithms]
    if len(algorithms) == len(names) or (algorithms and len(names) > 2):
        raise InputError(
            f"{study.name}: an algorithm is planned for against the readers of one modality; "
            f"choose those two with {keyword('modalities')}"
        )
    batch, layout = study.batch, study.batch.layout
    moments = pilot_moments(batch, estimand, chosen, study.algorithms)
    design = simplest_design(study.name, moments, names, next(iter(algorithms), None))
    rows = rows_of(layout, [index for index in chosen if index not in study.algorithms])
    n0, n1 = case_counts(study, chosen).clip(1).tolist()
    cell = Cell(len(np.unique(layout.reader[rows])), n0, n1, int(usual_readings(layout, rows)[0]))
    target = Target(names, moments, design, cell)
    if batch.patients is None:
        return target
    by_case = pilot_moments(replace(batch, patients=None), estimand, chosen, study.algorithms)
    return replace(target, cases_a_patient=tuple(cases_a_patient(study)), by_case=by_case)


def with_scale(target: Target, study: Study, chosen: list[int]) -> Target:
    rows = rows_of(study.batch.layout, [index for index in chosen if index not in study.algorithms])
    return replace(target, scale=rating_scale(study.batch.absent[rows], study.batch.present[rows]))
